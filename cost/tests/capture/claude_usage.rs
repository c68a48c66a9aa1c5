//! Claude Code's usage beyond one plain reply, and its copies of replies.

use portzero_proto::cost::{Charge, Confidence, Figure, Gap, Total};
use serde_json::{Value, json};

use crate::shop::{Agent, Shop};

const PROVIDER_ID: &str = "msg_01AbCdEfGhIjKlMnOpQrStUv";

/// Writes a reply's row, with `fields` at its top level.
fn write_reply(agent: &Agent, id: &str, usage: Value, mut fields: Value) {
    fields["type"] = json!("assistant");
    fields["message"] = json!({"id": id, "model": agent.model, "usage": usage});
    agent.row(fields);
}

fn get_counts(shop: &Shop) -> (u64, u64) {
    let total = Total::of(&shop.entries());
    (total.requests, total.tokens.total())
}

#[test]
fn an_advisor_is_priced_as_its_own_model_with_or_without_a_session_total() {
    let shop = Shop::new();
    let agent = shop.agent("a");
    let usage = json!({"input_tokens": 1000, "output_tokens": 100, "iterations": [
        {"type": "message", "model": null, "input_tokens": 1000, "output_tokens": 100},
        {"type": "advisor_message", "model": "claude-opus-4-7", "input_tokens": 100_000, "output_tokens": 4000},
    ]});
    agent.reply("1", usage.clone(), json!([]));
    agent.reply("1", usage, json!([]));
    assert_eq!(Total::of(&shop.entries()).cost_usd, Some(0.6045));
    agent.row(json!({"type": "cost-state", "modelUsage": {
        "claude-sonnet-4-6": {"inputTokens": 1000, "outputTokens": 100, "costUSD": 0.0045},
        "claude-opus-4-7": {"inputTokens": 100_000, "outputTokens": 4000, "costUSD": 0.6},
    }}));
    let total = Total::of(&shop.entries());
    assert_eq!((total.cost_usd, total.confidence), (Some(0.6045), Some(Confidence::High)));
}

#[test]
fn iterations_count_only_where_the_top_level_excludes_them() {
    let fallback = json!({"type": "fallback_message", "model": "claude-sonnet-4-6", "output_tokens": 10});
    let declined = |output: u64| json!({"type": "message", "model": "claude-fable-5", "input_tokens": 500, "output_tokens": output});
    let message = json!({"type": "message", "output_tokens": 10});
    let advisor = json!({"type": "advisor_message", "model": "claude-opus-4-7", "output_tokens": 7});
    let cases = [
        (10, json!([{"type": "compaction", "input_tokens": 500}, message]), 510, None),
        (10, json!([declined(3), fallback]), 513, None),
        (10, json!([declined(0), fallback]), 10, Some(Gap::DeclinedAttempt)),
        // The copy that follows a compaction.
        (0, json!([message, advisor]), 0, None),
    ];
    for (output, iterations, expected, gap) in cases {
        let shop = Shop::new();
        shop.agent("a").reply("1", json!({"output_tokens": output, "iterations": iterations}), json!([]));
        let first_gap = shop.entries().first().and_then(|entry| entry.gap);
        assert_eq!((get_counts(&shop).1, first_gap), (expected, gap), "{iterations}");
    }
}

#[test]
fn paused_responses_count_and_unmetered_rows_do_not() {
    let shop = Shop::new();
    let agent = shop.agent("a");
    let paused = json!([{"usage": {"output_tokens": 2}}]);
    let message =
        json!({"id": "1", "model": agent.model, "usage": {"output_tokens": 1}, "pausedResponses": paused});
    agent.row(json!({"type": "assistant", "message": message}));
    write_reply(&agent, "msg_cut_1", json!({"output_tokens": 5}), json!({"isUnmetered": true}));
    write_reply(&agent, "2", json!({"output_tokens": 100}), json!({"isUnmetered": true}));
    assert_eq!(get_counts(&shop), (2, 7));
}

#[test]
fn totals_win_over_breakdowns_that_exceed_or_contradict_them() {
    let shop = Shop::new();
    let agent = shop.agent("a");
    let mut usage = json!({"cache_creation_input_tokens": 100, "output_tokens": 10});
    agent.reply("1", usage.clone(), json!([]));
    usage["cache_creation"] = json!({"ephemeral_1h_input_tokens": 900});
    usage["output_tokens_details"] = json!({"thinking_tokens": 50});
    agent.reply("1", usage, json!([]));
    let tokens = shop.entries()[0].tokens;
    assert_eq!((tokens.cache_write_5m, tokens.cache_write_1h, tokens.reasoning), (0, 100, 10));
}

#[test]
fn a_gateways_reused_message_id_counts_each_request() {
    for id in ["relay", PROVIDER_ID] {
        let shop = Shop::new();
        let main = shop.agent("a");
        let child = shop.agent("a/subagents/agent-1");
        let other_session = shop.agent("b");
        for (agent, input) in [(&main, 1), (&main, 2), (&child, 4), (&main, 8), (&other_session, 16)] {
            agent.reply(id, json!({"input_tokens": input}), json!([]));
            agent.reply(id, json!({"input_tokens": input, "output_tokens": 100}), json!([]));
        }
        assert_eq!(get_counts(&shop), (5, 531), "{id}");
    }
}

#[test]
fn request_ids_and_prompts_separate_replies_with_equal_ids_and_usage() {
    let shop = Shop::new();
    let usage = || json!({"input_tokens": 10});
    let agent = shop.agent("a");
    for request_id in ["1", "1", "2"] {
        write_reply(&agent, "relay", usage(), json!({"requestId": request_id}));
    }
    agent.prompt().reply("relay", usage(), json!([]));
    agent.prompt().reply("relay", usage(), json!([]));
    assert_eq!(get_counts(&shop), (4, 40));
}

#[test]
fn a_side_questions_replay_and_an_sdk_forks_copy_do_not_count() {
    for id in ["msg_1", PROVIDER_ID] {
        let shop = Shop::new();
        let usage = || json!({"input_tokens": 10});
        write_reply(&shop.agent("a"), id, usage(), json!({"requestId": "1"}));
        write_reply(&shop.agent("a/subagents/agent-aside"), id, usage(), json!({"requestId": "2"}));
        let fork = shop.agent("b");
        write_reply(&fork, id, usage(), json!({"sessionId": "b", "forkedFrom": {"sessionId": "a"}}));
        fork.says(1);
        assert_eq!(get_counts(&shop), (2, 11), "{id}");
    }
}

#[test]
fn a_web_search_is_a_gap_until_the_session_total_includes_it() {
    let shop = Shop::new();
    let agent = shop.agent("a");
    let call = json!({"type": "tool_use", "id": "t", "name": "WebSearch", "input": {"query": "rust"}});
    agent.reply("1", json!({"input_tokens": 1000}), json!([call]));
    assert_eq!(shop.entries()[0].gap, Some(Gap::WebTools));
    let total = json!({"inputTokens": 21_000, "webSearchRequests": 3, "costUSD": 0.093});
    agent.row(json!({"type": "cost-state", "modelUsage": {"claude-sonnet-4-6": total}}));
    let total = Total::of(&shop.entries());
    assert_eq!((total.cost_usd, total.confidence), (Some(0.093), Some(Confidence::High)));
}

#[test]
fn a_figure_names_every_gap_of_one_request() {
    let shop = Shop::new();
    let agent = shop.agent("a");
    let call = json!({"type": "tool_use", "id": "t", "name": "WebFetch", "input": {}});
    agent.reply("msg_vrtx_1", json!({"output_tokens": 1}), json!([call]));
    agent.row(json!({"type": "system", "subtype": "compact_boundary"}));
    shop.append(&agent.file, "not JSON\n");
    agent.row(json!({"type": "cost-state", "modelUsage": {"claude-sonnet-4-6": {"outputTokens": 900_000}}}));
    let entry = shop.entries().remove(0);
    let missing = Figure::of(&[Charge { agent: "claude".into(), person: "dev".into(), entry }]).missing;
    let subjects = ["compaction", "cannot be read", "session total", "web fetch", "region"];
    assert_eq!(missing.len(), subjects.len(), "{missing:?}");
    assert!(missing.iter().zip(subjects).all(|(line, subject)| line.contains(subject)), "{missing:?}");
}
