//! What attribution and the ledger rely on, and entries do not show: keys, headers, edits and prompts.

mod calls;
mod keys;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use portzero_proto::cost::Agent;
use serde_json::json;

use super::{Stores, Transcript, read};
use crate::session::Session;

const SAMPLES: [&str; 10] =
    ["claude-a", "claude-b", "codex-a", "codex-b", "gemini-a", "grok-a", "grok-b", "pi-a", "pi-b", "edits"];

fn get_sample_home(sample: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(sample).join("home")
}

fn list_transcripts(home: &Path) -> Vec<Transcript> {
    Stores::locate(home, |_| None).list(0).0
}

/// Reads every session under `home`, in order of agent and id.
fn read_sessions(home: &Path) -> Vec<(Agent, Session)> {
    let mut groups = BTreeMap::new();
    for transcript in list_transcripts(home) {
        if let Some(header) = transcript.read_header(&["/home/dev/shop".into()]).unwrap() {
            let group =
                groups.entry((transcript.agent, header.session.clone())).or_insert((header, Vec::new()));
            group.1.push(transcript.path);
        }
    }
    let sessions = groups.into_iter().map(|((agent, _), (header, paths))| {
        let paths: Vec<_> = paths.iter().map(PathBuf::as_path).collect();
        (agent, read(agent, &header, &paths).unwrap())
    });
    sessions.collect()
}

fn write_file(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Copies the files under `source` to `target`, with the content that `transform` returns for each.
fn copy_files(source: &Path, target: &Path, transform: &impl Fn(String) -> Vec<u8>) {
    if source.is_file() {
        return write_file(target, transform(fs::read_to_string(source).unwrap()));
    }
    for entry in fs::read_dir(source).unwrap().map(Result::unwrap) {
        copy_files(&entry.path(), &target.join(entry.file_name()), transform);
    }
}

#[test]
fn a_byte_order_mark_and_invalid_utf8_lose_nothing() {
    let corrupt = |text: String| {
        // Each row gets a first key with an invalid byte.
        let lines = text.split_inclusive('\n').map(|line| match line.strip_prefix('{') {
            Some(rest) => [b"{\"\xff\":\"\xc3\",", rest.as_bytes()].concat(),
            None => line.into(),
        });
        ["\u{feff}".into()].into_iter().chain(lines).flatten().collect()
    };
    let describe = |home: &Path| {
        let sessions = read_sessions(home).into_iter();
        sessions
            .map(|(_, session)| format!("{:?}", (session.requests, session.prompts, session.gap)))
            .collect::<Vec<_>>()
    };
    let home = tempfile::tempdir().unwrap();
    copy_files(&get_sample_home("edits"), home.path(), &corrupt);
    assert_eq!(describe(home.path()), describe(&get_sample_home("edits")));
}

#[test]
fn a_header_is_an_error_only_if_usage_may_be_lost() {
    let timestamp = "2027-01-01T00:00:00Z";
    let claude = json!({"type": "assistant", "timestamp": timestamp, "message": {"id": "1", "usage": {"output_tokens": 1}}});
    let codex = json!({"type": "token_usage_record", "timestamp": timestamp, "payload": {"usage": {"output_tokens": 1}}});
    let pi = json!({"type": "usage", "timestamp": timestamp, "usage": {"output": 1}});
    let gemini = json!({"type": "gemini", "id": "1", "timestamp": timestamp, "tokens": {"output": 1}});
    let grok = json!({"params": {
        "sessionId": "s", "_meta": {"eventId": "s1", "agentTimestampMs": 1},
        "update": {"sessionUpdate": "turn_completed", "usage": {"outputTokens": 1}},
    }});
    let cases = [
        (".claude/projects/p/s.jsonl", claude),
        (".codex/sessions/s.jsonl", codex),
        (".pi/agent/sessions/s.jsonl", pi),
        (".gemini/tmp/p/chats/s.jsonl", gemini),
        (".grok/sessions/p/s/updates.jsonl", grok),
    ];
    for (file, row) in cases {
        let home = tempfile::tempdir().unwrap();
        let get_error = |content: &str| {
            write_file(&home.path().join(file), content);
            list_transcripts(home.path())[0].read_header(&[]).err().map(|error| error.to_string())
        };
        assert_eq!(get_error(""), None, "{file}");
        assert_eq!(get_error("{\"type\":\"unfini"), None, "{file}");
        assert!(get_error("not JSON\n").unwrap().contains("invalid JSON"), "{file}");
        assert!(get_error(&format!("{row}\n")).unwrap().contains("has usage"), "{file}");
    }
}
