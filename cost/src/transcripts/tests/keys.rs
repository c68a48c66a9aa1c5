//! Ledgers store `Request::key`, so a key that changes counts its request twice.

use std::collections::BTreeSet;

use super::*;
use crate::session::digest;

fn read_keys(home: &Path) -> BTreeSet<u64> {
    read_sessions(home).iter().flat_map(|(_, session)| &session.requests).map(|request| request.key).collect()
}

#[test]
fn the_keys_of_the_samples_are_pinned() {
    let expected: [u64; 10] = [
        8781598570742111801,
        1836640292962990002,
        2169017540698048829,
        15556905921359864548,
        7631379312022367305,
        11746566383336519706,
        11863448931736022976,
        1961909903853381433,
        2799047689549168647,
        12565788187911563224,
    ];
    assert_eq!(SAMPLES.map(|sample| digest(read_keys(&get_sample_home(sample)))), expected);
}

#[test]
fn the_keys_of_provider_ids_and_counters_are_pinned() {
    let timestamp = "2027-01-01T00:00:00Z";
    let usage = json!({"input_tokens": 1, "iterations": [{"type": "compaction", "input_tokens": 2}]});
    let message =
        json!({"id": "msg_01AbCdEfGhIjKlMnOpQrStUv", "usage": usage, "pausedResponses": [{"usage": usage}]});
    let claude = json!({"type": "assistant", "timestamp": timestamp, "cwd": "/shop", "message": message});
    let codex = [
        ("session_meta", json!({"id": "a", "cwd": "/shop"})),
        ("event_msg", json!({"type": "token_count", "info": {"total_token_usage": usage}})),
        ("token_usage_record", json!({"response_id": "resp_0123456789abcdef01234567", "usage": usage})),
    ];
    let codex = codex.map(|(kind, payload)| {
        format!("{}\n", json!({"type": kind, "timestamp": timestamp, "payload": payload}))
    });
    let home = tempfile::tempdir().unwrap();
    write_file(&home.path().join(".claude/projects/p/s.jsonl"), claude.to_string());
    write_file(&home.path().join(".codex/sessions/a.jsonl"), codex.concat());
    let keys = read_keys(home.path());
    assert_eq!((keys.len(), digest(keys)), (5, 13567059786202561186));
}

#[test]
fn a_file_that_is_shorter_or_absent_gives_no_other_keys() {
    for sample in SAMPLES {
        let home = tempfile::tempdir().unwrap();
        copy_files(&get_sample_home(sample), home.path(), &String::into_bytes);
        let final_keys = read_keys(home.path());
        for Transcript { path, .. } in list_transcripts(home.path()) {
            let text = fs::read_to_string(&path).unwrap();
            for (length, _) in [(0, "")].into_iter().chain(text.match_indices('\n')) {
                fs::write(&path, &text[..length]).unwrap();
                assert!(read_keys(home.path()).is_subset(&final_keys), "{} at byte {length}", path.display());
            }
        }
    }
}

#[test]
fn compressing_and_archiving_keeps_the_keys() {
    let home = tempfile::tempdir().unwrap();
    for Transcript { path, .. } in list_transcripts(&get_sample_home("codex-b")) {
        let target = home.path().join(".codex/archived_sessions").join(path.file_name().unwrap());
        write_file(
            &target.with_extension("jsonl.zst"),
            zstd::encode_all(&*fs::read(path).unwrap(), 3).unwrap(),
        );
    }
    assert_eq!(read_keys(home.path()), read_keys(&get_sample_home("codex-b")));
}
