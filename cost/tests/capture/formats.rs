//! Older versions and damaged files, which the samples lack.

use portzero_proto::cost::{Gap, Total};
use serde_json::{Value, json};

use crate::shop::Shop;

#[test]
fn a_reply_written_several_times_counts_once_at_its_largest() {
    let shop = Shop::new();
    let (main, child) = (shop.agent("a"), shop.agent("a/subagents/agent-1"));
    for (agent, tokens) in [(&main, 9), (&main, 9), (&main, 159), (&child, 9)] {
        agent.reply("msg_1", json!({"output_tokens": tokens}), json!([]));
    }
    assert_eq!(shop.summary(), ["none 159 Measured"]);
}

#[test]
fn a_half_written_last_line_is_no_damage_until_another_follows() {
    let shop = Shop::new();
    let agent = shop.agent("a");
    agent.says(1);
    shop.append(&agent.file, r#"{"type":"assistant","message":{"usage":{"output_to"#);
    assert_eq!((shop.entries()[0].tokens.output, shop.entries()[0].gap), (1, None));
    shop.append(&agent.file, b"\xff\n");
    agent.says(2);
    assert_eq!((shop.entries()[0].tokens.output, shop.entries()[0].gap), (3, Some(Gap::DamagedLines)));
}

#[test]
fn no_line_is_lost_or_repeated_where_blocks_meet() {
    let shop = Shop::new();
    let agent = shop.agent("a");
    let length = || shop.home.join(&agent.file).metadata().unwrap().len() as usize;
    let block = 256 << 10;
    for (index, offset) in (block - 3..block + 3).chain([block + 9000, 3 * block]).enumerate() {
        shop.append(&agent.file, " ".repeat(block - length() % block + offset - 1) + "\n");
        let text = json!([{"type": "text", "text": "x".repeat(index * 100_000)}]);
        agent.reply(&index.to_string(), json!({"output_tokens": 1 << index}), text);
    }
    assert_eq!((shop.summary(), shop.entries()[0].gap), (vec!["none 255 Measured".into()], None));
}

#[test]
fn old_claude_code_has_placeholders_and_no_usage_for_compaction() {
    let shop = Shop::new();
    let mut agent = shop.agent("a");
    agent.says(1).row(json!({"type": "system", "subtype": "compact_boundary"}));
    agent.model = "<synthetic>";
    agent.says(0);
    let [entry] = &shop.entries()[..] else { panic!("{:?}", shop.entries()) };
    assert_eq!((entry.requests, entry.gap), (1, Some(Gap::Compaction)));
}

#[test]
fn old_codex_has_only_a_counter_that_repeats_and_that_forks_replay() {
    let shop = Shop::new();
    let row = |file: &str, kind: &str, payload: Value| {
        let row = json!({"timestamp": shop.tick(), "type": kind, "payload": payload});
        shop.append(&format!(".codex/sessions/{file}.jsonl"), format!("{row}\n"));
    };
    let count = |file, total: u64, last: u64| {
        let info = json!({"total_token_usage": {"output_tokens": total}, "last_token_usage": {"output_tokens": last}});
        row(file, "event_msg", json!({"type": "token_count", "info": info}));
    };
    row("b", "session_meta", json!({"id": "b", "forked_from_id": "a", "cwd": shop.dir}));
    for file in ["a", "b"] {
        row(file, "session_meta", json!({"id": "a", "cwd": shop.dir}));
        row(file, "turn_context", json!({"model": "gpt-5.5"}));
        row(file, "event_msg", json!({"type": "token_count", "info": null}));
        row(file, "response_item", json!({"type": "message", "role": "assistant"}));
        [(1, 1), (1, 1), (3, 2), (3, 99)].into_iter().for_each(|(total, last)| count(file, total, last));
    }
    count("b", 7, 4);
    let total = Total::of(&shop.entries());
    assert_eq!((total.requests, total.tokens.output, total.cost_usd), (3, 7, Some(0.00021)));
}

#[test]
fn old_gemini_wrote_one_document() {
    let shop = Shop::new();
    let tokens = json!({"input": 10, "cached": 4, "output": 2, "thoughts": 3});
    let message = json!({"id": "1", "timestamp": shop.tick(), "type": "gemini", "model": "gemini-2.5-pro", "tokens": tokens});
    let document = json!({"sessionId": "s", "projectHash": "", "messages": [message]});
    shop.append(".gemini/tmp/shop/chats/session-1.json", format!("{document:#}"));
    shop.append(".gemini/tmp/shop/.project_root", shop.dir.to_str().unwrap());
    let tokens = shop.entries()[0].tokens;
    assert_eq!((tokens.input, tokens.cache_read, tokens.output), (6, 4, 5));
}

#[test]
fn a_grok_turn_whose_time_is_no_date_is_damage() {
    let shop = Shop::new();
    shop.append(
        ".grok/sessions/shop/s/summary.json",
        json!({"info": {"id": "s", "cwd": shop.dir}}).to_string(),
    );
    for at in [i64::MIN, shop.tick().as_millisecond()] {
        let usage = json!({"modelUsage": {"grok-4.5": {"outputTokens": 7}}});
        let update = json!({"sessionUpdate": "turn_completed", "elapsed_ms": 1, "usage": usage});
        let params =
            json!({"sessionId": "s", "_meta": {"eventId": "s1", "agentTimestampMs": at}, "update": update});
        shop.append(".grok/sessions/shop/s/updates.jsonl", format!("{}\n", json!({"params": params})));
    }
    let entries: Vec<_> = shop.entries().iter().map(|entry| (entry.tokens.output, entry.gap)).collect();
    assert_eq!(entries, [(7, Some(Gap::DamagedLines))]);
}

#[test]
fn a_gemini_message_with_unreadable_usage_is_damage() {
    let shop = Shop::new();
    let file = ".gemini/tmp/shop/chats/session-1.jsonl";
    shop.append(".gemini/tmp/shop/.project_root", shop.dir.to_str().unwrap());
    shop.append(file, format!("{}\n", json!({"sessionId": "s", "projectHash": ""})));
    let search =
        json!({"id": "t", "name": "google_web_search", "status": "success", "timestamp": shop.tick()});
    for (id, output) in [("1", json!(3)), ("2", json!("many"))] {
        let message = json!({
            "id": id, "timestamp": shop.tick(), "type": "gemini", "model": "gemini-2.5-pro",
            "tokens": {"output": output}, "toolCalls": [search],
        });
        shop.append(file, format!("{message}\n"));
    }
    let entry = shop.entries().remove(0);
    assert_eq!(entry.tokens.output, 3);
    assert!(
        [Gap::DamagedLines, Gap::WebTools].iter().all(|gap| entry.gap.unwrap().contains(*gap)),
        "{entry:?}"
    );
}

#[test]
fn a_grok_turn_may_lack_its_models_and_be_incomplete() {
    let shop = Shop::new();
    shop.append(
        ".grok/sessions/shop/s/summary.json",
        json!({"info": {"id": "s", "cwd": shop.dir}}).to_string(),
    );
    let usage = json!({"outputTokens": 7, "usageIsIncomplete": true});
    let update = json!({"sessionUpdate": "turn_completed", "usage": usage, "result": "agent_message_chunk"});
    let meta = json!({"eventId": "s1", "agentTimestampMs": shop.tick().as_millisecond()});
    let row = json!({"params": {"sessionId": "s", "_meta": meta, "update": update}});
    shop.append(".grok/sessions/shop/s/updates.jsonl", format!("{row}\n"));
    let entries = shop.entries();
    assert_eq!((Total::of(&entries).unpriced_tokens, entries[0].gap), (7, Some(Gap::IncompleteUsage)));
}

#[test]
fn pi_counts_a_tools_usage_and_skips_debug_copies() {
    let shop = Shop::new();
    for directory in ["shop", "shop/subagent-artifacts"] {
        let message = json!({"role": "toolResult", "toolCallId": "t", "usage": {"cost": {"total": 0.25}}});
        let header = json!({"type": "session", "id": directory, "timestamp": shop.tick(), "cwd": shop.dir});
        let row = json!({"type": "message", "id": "1", "timestamp": shop.tick(), "message": message});
        shop.append(&format!(".pi/agent/sessions/{directory}/s.jsonl"), format!("{header}\n{row}\n"));
    }
    assert_eq!(Total::of(&shop.entries()).cost_usd, Some(0.25));
}

#[test]
fn stored_gap_names_parse_alone_and_combined() {
    let parse = |names: &str| serde_json::from_value::<Gap>(names.into());
    let stored_names = [
        ("cache_lifetime", Gap::CacheLifetime),
        ("compaction", Gap::Compaction),
        ("request_sizes", Gap::RequestSizes),
        ("damaged_lines", Gap::DamagedLines),
        ("agent_disagrees", Gap::AgentDisagrees),
    ];
    for (name, gap) in stored_names {
        assert_eq!(parse(name).unwrap(), gap);
        assert_eq!(serde_json::to_value(gap).unwrap(), name);
    }
    assert_eq!(serde_json::to_value(parse("region,compaction").unwrap()).unwrap(), "compaction,region");
    assert!(parse("").is_err());
}
