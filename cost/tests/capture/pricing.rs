use portzero_cost::Prices;
use portzero_proto::cost::{Gap, Total};
use serde_json::json;

use crate::shop::Shop;

fn cost(model: &'static str, usage: serde_json::Value, users_table: &str) -> Total {
    let shop = Shop::new();
    shop.append("prices.toml", users_table);
    let mut agent = shop.agent("a");
    agent.model = model;
    agent.reply("1", usage, json!([]));
    Total::of(&shop.entries())
}

#[test]
fn an_unknown_model_keeps_its_tokens_until_the_user_prices_it() {
    let unknown = cost("house-model", json!({"output_tokens": 1000}), "");
    assert_eq!((unknown.cost_usd, unknown.unpriced_tokens), (None, 1000));
    let table = "house-model = { input = 1, output = 2.5 }";
    assert_eq!(cost("house-model", json!({"output_tokens": 1000}), table).cost_usd, Some(0.0025));
}

#[test]
fn a_model_is_known_by_a_clouds_name_and_from_the_catalogue() {
    let usage = || json!({"output_tokens": 1000});
    assert_eq!(cost("global.anthropic.claude-haiku-4-5-20251001-v1:0", usage(), "").cost_usd, Some(0.005));
    assert_eq!(cost("claude-opus-4-1", usage(), "").cost_usd, Some(0.075));
}

#[test]
fn long_context_prices_apply_to_the_whole_request() {
    let usage = |cached: u64| json!({"input_tokens": 1000, "cache_read_input_tokens": cached});
    assert_eq!(cost("claude-haiku-5-5", usage(99_000), "").cost_usd, Some(0.00109));
    assert_eq!(cost("claude-haiku-5-5", usage(100_000), "").cost_usd, Some(0.0055));
}

#[test]
fn a_bad_table_is_refused_with_its_fault() {
    for (line, fault) in
        [("m = { input = -1, output = 1 }", "0 or more"), ("m = { input = 1, outpt = 1 }", "outpt")]
    {
        let shop = Shop::new();
        shop.append("prices.toml", line);
        let failure = Prices::load(&shop.home.join("prices.toml")).err().unwrap();
        assert!(failure.message.contains(fault) && failure.message.contains("prices.toml"), "{failure}");
    }
}

#[test]
fn the_agents_total_adds_what_the_transcript_lacks_unless_that_is_implausible() {
    for (stated, usd, expected, gap) in
        [(1100, 0.0265, 0.0265, None), (9000, 0.135, 0.015, Some(Gap::AgentDisagrees))]
    {
        let shop = Shop::new();
        let agent = shop.agent("a");
        let models = json!({"claude-sonnet-4-6[1m]": {"outputTokens": stated, "costUSD": usd}});
        agent.says(1000).row(json!({"type": "cost-state", "modelUsage": models}));
        assert_eq!((Total::of(&shop.entries()).cost_usd, shop.entries()[0].gap), (Some(expected), gap));
        agent.prompt().says(1000);
        let resumed = Total::of(&shop.entries()).cost_usd.unwrap();
        assert!((resumed - expected - 0.015).abs() < 1e-9, "{resumed}");
    }
}

#[test]
fn a_spelling_never_takes_another_versions_price() {
    let cases = [
        ("claude-opus-5.6", Some(0.4)),
        ("anthropic/Claude-Opus-5.6", Some(0.4)),
        ("claude-opus-4.1", Some(1.5)),
        ("claude-opus-5.9", None),
        ("claude-sonnet-5.9", None),
        ("grok-4.7-fast", None),
    ];
    for (model, expected) in cases {
        assert_eq!(cost(model, json!({"input_tokens": 100_000}), "").cost_usd, expected, "{model}");
    }
}

#[test]
fn fast_mode_multiplies_the_list_price_or_the_users() {
    let cases = [
        ("claude-opus-4-6", "", Some(0.15)),
        ("claude-opus-5-6", "", Some(0.04)),
        ("claude-sonnet-4-6", "", None),
        ("claude-opus-5-6", "claude-opus-5-6 = { input = 1, output = 3 }", Some(0.006)),
        ("claude-opus-5-6", "claude-opus-5-6-fast = { input = 1, output = 3 }", Some(0.003)),
    ];
    for (model, table, expected) in cases {
        let total = cost(model, json!({"output_tokens": 1000, "speed": "fast"}), table);
        assert_eq!(total.cost_usd, expected, "{model} {table}");
    }
}

#[test]
fn fast_mode_region_and_searches_give_the_price_that_claude_code_states() {
    let usage = json!({
        "input_tokens": 1000, "output_tokens": 100, "speed": "fast", "inference_geo": "us",
        "server_tool_use": {"web_search_requests": 3},
    });
    assert_eq!(cost("claude-opus-5-6", usage.clone(), "").cost_usd, Some(0.0432));
    assert_eq!(cost("claude-opus-4-6", usage, "").cost_usd, Some(0.0795));
}

#[test]
fn regional_bedrock_endpoints_cost_more_from_version_4_5() {
    let cases = [
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", 0.0055),
        ("anthropic.claude-sonnet-4-6", 0.0165),
        ("eu.anthropic.claude-opus-4-1-20250805-v1:0", 0.075),
    ];
    for (model, expected) in cases {
        assert_eq!(cost(model, json!({"output_tokens": 1000}), "").cost_usd, Some(expected), "{model}");
    }
}

#[test]
fn a_bedrock_region_comes_from_the_requested_model_and_survives_the_agents_total() {
    let arn = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-sonnet-4-6";
    let cases = [
        (Some(arn), "us.anthropic.claude-sonnet-4-6", 0.0165, None),
        (Some("global.anthropic.claude-sonnet-4-6"), "global.anthropic.claude-sonnet-4-6", 0.015, None),
        (
            Some("us-gov.anthropic.claude-sonnet-4-6"),
            "us-gov.anthropic.claude-sonnet-4-6",
            0.015,
            Some(Gap::Region),
        ),
        (None, "claude-sonnet-4-6", 0.015, Some(Gap::Region)),
    ];
    for (requested, model, usd, gap) in cases {
        let shop = Shop::new();
        let agent = shop.agent("a");
        let message = json!({"id": "msg_bdrk_1", "model": agent.model, "usage": {"output_tokens": 1000}});
        agent.row(json!({"type": "assistant", "requestedModel": requested, "message": message}));
        agent.row(
            json!({"type": "cost-state", "modelUsage": {model: {"outputTokens": 1000, "costUSD": 0.015}}}),
        );
        let entries = shop.entries();
        assert_eq!(
            (&*entries[0].model, Total::of(&entries).cost_usd, entries[0].gap),
            (model, Some(usd), gap)
        );
    }
}

#[test]
fn the_totals_of_two_spellings_of_one_model_are_summed() {
    let shop = Shop::new();
    let total = json!({"outputTokens": 1000, "costUSD": 0.02});
    let models = json!({"claude-sonnet-4-6": total, "claude-sonnet-4-6[1m]": total});
    shop.agent("a").says(2000).row(json!({"type": "cost-state", "modelUsage": models}));
    assert_eq!(Total::of(&shop.entries()).cost_usd, Some(0.04));
}
