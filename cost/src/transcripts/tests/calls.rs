//! The files that requests edit, and the prompts that divide turns.

use serde_json::Value;

use super::*;
use crate::session::Effect;

/// Describes the effects of the calls that the requests of `session` made, in order.
fn describe_effects(session: &Session) -> Vec<String> {
    let calls = session.requests.iter().flat_map(|request| &request.calls);
    let effects = calls.flat_map(|index| &session.calls[*index as usize].effects);
    let describe = |effect: &Effect| match effect {
        Effect::Edit(path) => path.display().to_string(),
        Effect::Commit { .. } => "commit".into(),
        _ => "unknown".into(),
    };
    effects.map(describe).collect()
}

fn read_rows(file: &str, rows: impl IntoIterator<Item = Value>) -> Session {
    let home = tempfile::tempdir().unwrap();
    let lines = rows.into_iter().enumerate().map(|(second, mut row)| {
        row["timestamp"] = json!(format!("1970-01-01T00:00:{second:02}Z"));
        row["cwd"] = json!("/shop");
        format!("{row}\n")
    });
    write_file(&home.path().join(file), lines.collect::<String>());
    read_sessions(home.path()).remove(0).1
}

fn read_codex_call(mut call: Value) -> Vec<String> {
    call["call_id"] = json!("1");
    let rows = [
        json!({"type": "session_meta", "payload": {"id": "a", "cwd": "/shop"}}),
        json!({"type": "response_item", "payload": call}),
        json!({"type": "token_usage_record", "payload": {"usage": {"output_tokens": 1}}}),
    ];
    describe_effects(&read_rows(".codex/sessions/a.jsonl", rows))
}

#[test]
fn each_agents_edit_tools_name_their_files() {
    let expected: [(_, &[&str], _); 6] = [
        (Agent::Claude, &["/home/dev/shop/b.txt", "/home/dev/shop/b.txt"], 2),
        (Agent::Codex, &["b.txt", "commit", "/home/dev/shop/b.txt"], 1),
        (Agent::Codex, &["c.txt"], 2),
        (Agent::Pi, &["p.txt", "@p.txt"], 1),
        (Agent::Grok, &["g.txt", "g.txt"], 1),
        (Agent::Gemini, &["m.txt", "m.txt"], 1),
    ];
    let sessions = read_sessions(&get_sample_home("edits"));
    assert_eq!(sessions.len(), expected.len());
    for ((agent, session), (expected_agent, effects, prompt_count)) in sessions.iter().zip(expected) {
        assert_eq!(describe_effects(session), effects, "{agent:?}");
        assert_eq!((*agent, session.prompts.len()), (expected_agent, prompt_count));
        assert!(session.calls.iter().all(|call| call.ended.is_some()), "{agent:?}");
    }
    assert_eq!(sessions[0].1.requests.len(), 5);
}

#[test]
fn each_form_of_codexs_apply_patch_names_its_files() {
    let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-1\n+2\n*** End Patch";
    let script = format!("apply_patch <<'EOF'\n{patch}\nEOF");
    let function_call = |name: &str, arguments: Value| json!({"type": "function_call", "name": name, "arguments": arguments.to_string()});
    let local_action = json!({"command": ["apply_patch", patch], "working_directory": "src"});
    let cases = [
        (json!({"type": "custom_tool_call", "name": "apply_patch", "input": patch}), ["a", "b"]),
        (function_call("apply_patch", json!({"input": patch})), ["a", "b"]),
        (function_call("shell", json!({"command": ["bash", "-lc", script]})), ["a", "b"]),
        (function_call("exec_command", json!({"cmd": script, "workdir": "src"})), ["src/a", "src/b"]),
        (json!({"type": "local_shell_call", "action": local_action}), ["src/a", "src/b"]),
    ];
    for (call, expected) in cases {
        assert_eq!(read_codex_call(call.clone()), expected, "{call}");
    }
}

#[test]
fn a_codex_script_is_read_as_javascript() {
    let cases: [(_, &[&str]); 10] = [
        ("const f = x => x > limit; text(f(2))", &[]),
        ("// tools.exec_command({cmd: 'rm a'})\n/* it's */ text('tools.apply_patch')", &[]),
        (r#"{ await tools.exec_command({"cmd":"echo \"1\" > \u0061","workdir":"src"}) }"#, &["src/a"]),
        ("await tools.exec_command({env: {cmd: 'rm a'}, cmd: `git commit -m ${title}`})", &["commit"]),
        ("await tools.exec_command({cmd: 'rm ' + name})", &["unknown"]),
        ("await tools.exec_command({cmd: 'rm a', workdir})", &["unknown"]),
        ("await tools.exec_command(options)", &["unknown"]),
        (r"await tools.apply_patch(['*** Begin Patch', '*** Add File: a', '+1'].join('\n'))", &["a"]),
        (r"await tools.apply_patch('*** Add File: a\n*** Add File: src/' + name)", &["a", "unknown"]),
        ("await tools.apply_patch(load('patch'))", &["unknown"]),
    ];
    for (script, expected) in cases {
        let call = json!({"type": "custom_tool_call", "name": "exec", "input": script});
        assert_eq!(read_codex_call(call), expected, "{script}");
    }
}

#[test]
fn a_pi_script_has_the_effects_of_its_nested_calls() {
    let call = json!({"type": "toolCall", "id": "1", "name": "codemode", "arguments": {"code": ""}});
    let nested = json!({"calls": [{"name": "write", "arguments": {"path": "a", "content": "usage"}}]});
    let rows = [
        json!({"type": "session", "id": "s"}),
        json!({"type": "message", "message": {"role": "assistant", "content": [call], "usage": {"output": 1}}}),
        json!({"type": "message", "message": {"role": "toolResult", "toolCallId": "1", "nestedCalls": nested}}),
    ];
    let session = read_rows(".pi/agent/sessions/s.jsonl", rows);
    assert_eq!((describe_effects(&session), session.calls[0].ended), (vec!["a".into()], Some(2000)));
}

#[test]
fn only_a_persons_messages_are_claudes_prompts() {
    let notification = json!({"content": "<task-notification>"});
    let rows = [
        json!({"message": {"content": "tool_result"}}),
        json!({"message": notification, "permissionMode": "default"}),
        json!({"message": notification, "origin": {"kind": "human"}}),
        json!({"message": notification}),
        json!({"origin": {"kind": "task-notification"}, "permissionMode": "default"}),
        json!({"message": {"content": [{"type": "text", "text": "[Request interrupted by user]"}]}}),
        json!({"isMeta": true}),
        json!({"isCompactSummary": true}),
        json!({"isSidechain": true}),
    ];
    let rows = rows.map(|mut row| {
        row["type"] = json!("user");
        row
    });
    assert_eq!(read_rows(".claude/projects/p/s.jsonl", rows).prompts, [0, 1000, 2000]);
}

#[test]
fn a_codex_subagents_task_and_a_goals_continuation_are_no_prompts() {
    let cases =
        [(json!("cli"), "user", 1), (json!("cli"), "goal", 0), (json!({"subagent": "review"}), "user", 0)];
    for (source, trigger, expected) in cases {
        let task = json!({"type": "task_started", "turn_attribution": {"turn_trigger": trigger}});
        let rows = [
            json!({"type": "session_meta", "payload": {"id": "a", "cwd": "/shop", "source": source}}),
            json!({"type": "event_msg", "payload": task}),
        ];
        assert_eq!(read_rows(".codex/sessions/a.jsonl", rows).prompts.len(), expected, "{source} {trigger}");
    }
}

#[test]
fn a_commit_is_announced_after_the_preview_of_a_long_output() {
    let call = json!({"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "git commit"}});
    let result = json!({"type": "tool_result", "tool_use_id": "t", "content": "preview"});
    let stdout = "hook output\n".repeat(1000) + "[main 8223c2e] Fix";
    let rows = [
        json!({"type": "assistant", "message": {"id": "1", "content": [call], "usage": {"output_tokens": 1}}}),
        json!({"type": "user", "message": {"content": [result]}, "toolUseResult": {"stdout": stdout}}),
    ];
    let call = read_rows(".claude/projects/p/s.jsonl", rows).calls.remove(0);
    assert_eq!((call.ended, &*call.announced[0].prefix), (Some(1000), "8223c2e"));
}
