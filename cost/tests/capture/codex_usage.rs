//! Codex's service tiers, reviews, searches, counters and compressed rollouts.

use std::fs;

use portzero_proto::cost::{Gap, Total};
use serde_json::{Value, json};

use crate::shop::Shop;

struct Rollout<'a> {
    shop: &'a Shop,
    file: String,
}

impl<'a> Rollout<'a> {
    fn start(shop: &'a Shop, mut meta: Value, model: &str) -> Self {
        let rollout = Self { shop, file: format!(".codex/sessions/{}.jsonl", meta["id"].as_str().unwrap()) };
        meta["cwd"] = json!(shop.dir);
        rollout.write_row("session_meta", meta);
        rollout.write_row("turn_context", json!({"model": model}));
        rollout
    }

    fn write_row(&self, kind: &str, payload: Value) {
        let row = json!({"timestamp": self.shop.tick(), "type": kind, "payload": payload});
        self.shop.append(&self.file, format!("{row}\n"));
    }

    fn set_tier(&self, tier: Option<&str>) {
        let settings = json!({"service_tier": tier});
        self.write_row("event_msg", json!({"type": "thread_settings_applied", "thread_settings": settings}));
    }

    fn write_record(&self, response_id: &str, usage: Value) {
        self.write_row(
            "token_usage_record",
            json!({"session_id": "a", "response_id": response_id, "usage": usage}),
        );
    }

    fn write_counters(&self, info: Value) {
        self.write_row("event_msg", json!({"type": "token_count", "info": info}));
    }
}

#[test]
fn the_service_tier_sets_the_price_and_an_unknown_one_is_a_gap() {
    let cases = [
        ("gpt-5.5", "priority", 1000, Some(0.0125), None),
        ("gpt-6-sol", "fast", 1000, Some(0.004), None),
        ("gpt-5.3-codex", "priority", 1000, Some(0.0035), None),
        ("gpt-5.5", "flex", 1000, Some(0.0025), None),
        ("gpt-6-astra", "ultrafast", 1000, Some(0.06), None),
        ("gpt-5.5", "default", 1000, Some(0.005), None),
        ("gpt-5.5", "scale", 1000, Some(0.005), Some(Gap::ServiceTier)),
        ("gpt-5.5", "ultrafast", 1000, None, None),
        ("gpt-5.5", "priority", 300_000, None, None),
    ];
    for (model, tier, input, usd, gap) in cases {
        let shop = Shop::new();
        let rollout = Rollout::start(&shop, json!({"id": "a"}), model);
        rollout.set_tier(Some(tier));
        rollout.write_record("1", json!({"input_tokens": input}));
        let entries = shop.entries();
        assert_eq!((Total::of(&entries).cost_usd, entries[0].gap), (usd, gap), "{model} {tier}");
    }
}

#[test]
fn each_request_has_the_tier_that_was_last_applied() {
    let shop = Shop::new();
    let rollout = Rollout::start(&shop, json!({"id": "a"}), "gpt-5.5");
    rollout.write_record("1", json!({"output_tokens": 1}));
    rollout.set_tier(Some("priority"));
    rollout.write_record("2", json!({"output_tokens": 2}));
    rollout.set_tier(None);
    rollout.write_record("3", json!({"output_tokens": 4}));
    let mut entries: Vec<_> =
        shop.entries().into_iter().map(|entry| (entry.tokens.output, entry.model, entry.gap)).collect();
    entries.sort();
    let expected = [(1, "gpt-5.5", Some(Gap::ServiceTier)), (2, "gpt-5.5-fast", None), (4, "gpt-5.5", None)];
    assert_eq!(entries, expected.map(|(output, model, gap)| (output, model.to_owned(), gap)));
}

#[test]
fn an_automatic_review_counts_once_at_an_estimated_price() {
    let shop = Shop::new();
    let usage = json!({"input_tokens": 100_000});
    let review = json!({
        "type": "raw_response_completed", "response_id": "1", "token_usage": usage,
        "guardian": {"model": "codex-auto-review"},
    });
    Rollout::start(&shop, json!({"id": "a"}), "gpt-5.5").write_row("event_msg", review);
    let get_entries = || shop.entries().iter().map(|entry| (entry.nanos, entry.gap)).collect::<Vec<_>>();
    assert_eq!(get_entries(), [(Some(20_000_000), Some(Gap::ModelAlias))]);
    let reviewer = Rollout::start(&shop, json!({"id": "b", "session_id": "a"}), "codex-auto-review");
    reviewer.set_tier(None);
    reviewer.write_record("1", usage);
    assert_eq!(get_entries(), [(Some(20_000_000), Some(Gap::ModelAlias))]);
}

#[test]
fn web_searches_are_charged_and_cached_tokens_stay_within_the_input() {
    let shop = Shop::new();
    let rollout = Rollout::start(&shop, json!({"id": "a"}), "gpt-5.5");
    for action in ["search", "open_page", "search"] {
        rollout.write_row("response_item", json!({"type": "web_search_call", "action": {"type": action}}));
    }
    rollout.write_record("1", json!({"input_tokens": 1000, "cached_input_tokens": 9000}));
    let total = Total::of(&shop.entries());
    assert_eq!((total.tokens.total(), total.cost_usd), (1000, Some(0.0205)));
}

#[test]
fn a_first_counter_counts_unless_it_is_inherited() {
    for (total, expected) in [(10, 10), (500, 0)] {
        let shop = Shop::new();
        Rollout::start(&shop, json!({"id": "child"}), "gpt-5.5").write_counters(
            json!({"total_token_usage": {"output_tokens": total}, "last_token_usage": {"output_tokens": 10}}),
        );
        assert_eq!(Total::of(&shop.entries()).tokens.output, expected);
    }
}

#[test]
fn sibling_subagents_with_equal_counters_both_count() {
    let shop = Shop::new();
    for id in ["b", "c"] {
        let meta =
            json!({"id": id, "session_id": "a", "forked_from_id": "a", "subagent_history_start_ordinal": 0});
        let rollout = Rollout::start(&shop, meta, "gpt-5.5");
        for total in [10, 25] {
            rollout.write_counters(json!({"total_token_usage": {"output_tokens": total}}));
        }
    }
    let total = Total::of(&shop.entries());
    assert_eq!((total.requests, total.tokens.output), (4, 50));
}

#[test]
fn a_compressed_rollout_counts_once_and_a_truncated_one_is_damaged() {
    let shop = Shop::new();
    let rollout = Rollout::start(&shop, json!({"id": "a"}), "gpt-5.5");
    rollout.set_tier(None);
    rollout.write_record("1", json!({"output_tokens": 7}));
    let expected = shop.entries();
    let path = shop.home.join(&rollout.file);
    let compressed = zstd::encode_all(fs::File::open(&path).unwrap(), 3).unwrap();
    shop.append(".codex/archived_sessions/a.jsonl.zst", &compressed);
    assert_eq!(shop.entries(), expected);
    fs::remove_file(path).unwrap();
    assert_eq!(shop.entries(), expected);
    shop.append(".codex/archived_sessions/a.jsonl.zst", &compressed[..20]);
    let entry = shop.entries().remove(0);
    assert_eq!((entry.tokens.output, entry.gap), (7, Some(Gap::DamagedLines)));
}
