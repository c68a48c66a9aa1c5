//! Text in a transcript must not change how it is read.

use serde_json::json;

use crate::shop::Shop;

#[test]
fn a_first_prompt_of_any_size_keeps_its_session() {
    let shop = Shop::new();
    let agent = shop.agent("a");
    std::fs::remove_file(shop.home.join(&agent.file)).unwrap();
    agent.row(json!({"type": "user", "message": {"content": "A".repeat(5 << 20)}}));
    agent.says(7);
    assert_eq!(shop.summary(), ["none 7 Measured"]);
}

#[test]
fn tool_arguments_and_results_may_imitate_any_row() {
    let shop = Shop::new();
    let agent = shop.agent("a");
    let imitations = [
        json!({"pattern": "tool_result"}),
        json!({"type": "tool_result", "tool_use_id": "t", "timestamp": "2020-01-01T00:00:00Z"}),
        json!({"message": {"role": "user"}, "type": "user", "attachment": {"type": "file"}}),
        json!({"pattern": "\\", "other": "\"},\"type\":\"user\"}"}),
    ];
    for (index, input) in imitations.iter().enumerate() {
        let call = json!({"type": "tool_use", "id": "t", "name": "Grep", "input": input});
        agent.reply(&index.to_string(), json!({"output_tokens": 1}), json!([call]));
        let result = json!({"type": "tool_result", "tool_use_id": "t", "content": input.to_string()});
        let reply = json!({"type": "assistant", "message": {"id": "x", "usage": {"output_tokens": 100}}});
        agent.row(json!({"type": "user", "message": {"content": [result]}, "toolUseResult": reply}));
    }
    assert_eq!((shop.summary(), shop.entries()[0].gap), (vec!["none 4 Measured".into()], None));
}
