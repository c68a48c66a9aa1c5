//! Which requests are counted, and what is known of each.

use std::path::Path;

use portzero_proto::cost::Tokens;

use super::*;
use crate::session::{Effect, digest};

const V1_OUTPUTS: [u64; 8] = [11, 12, 13, 14, 15, 16, 7, 17];

#[test]
fn each_request_is_counted_once_in_the_session_that_made_it() {
    let database = TestDatabase::from_sample("");
    let resumed_outputs = [&V1_OUTPUTS[..], &[31, 32, 33, 34, 35, 36, 41, 71]].concat();
    let cases: [(_, &[u64]); 5] = [
        (RESUMED, &resumed_outputs),
        (V1_FORK, &[21, 22]),
        (V2_FORK, &[51, 52]),
        (MOVED, &[61, 62, 63]),
        (INTERRUPTED, &[101]),
    ];
    for (id, expected) in cases {
        let session = database.read(id);
        assert_eq!((&list_outputs(&session)[..], session.gap), (expected, None), "{id}");
    }
}

#[test]
fn keys_are_the_same_before_and_after_the_migration() {
    let before = TestDatabase::from_sample(
        "DROP TABLE session_v2; DELETE FROM session_message; DELETE FROM message WHERE data ->> '$.tokens.output' = 71",
    );
    let after = TestDatabase::from_sample("");
    let copies_only = TestDatabase::from_sample(DROP_V1_TABLES);
    assert_eq!(list_outputs(&before.read(RESUMED)), V1_OUTPUTS);
    for id in [RESUMED, V1_FORK] {
        let (after, copies_only) = (after.read(id), copies_only.read(id));
        for request in before.read(id).requests {
            let output = request.tokens.output;
            assert_eq!(find_request(&after, output).key, request.key, "request {output}");
            // The migration does not copy a compaction's usage.
            if output != 7 {
                assert_eq!(find_request(&copies_only, output).key, request.key, "request {output}");
            }
        }
    }
    assert_eq!(find_request(&after.read(RESUMED), 11).key, digest("msg_2f7c87f3f001qIW5XiwUhjWuOw"));
}

#[test]
fn version_2_usage_has_its_model_price_and_reasoning_tokens() {
    let sql = format_update(
        "session_message",
        51,
        "json_set(data, '$.tokens.reasoning', 9, '$.tokens.cache.write', 5)",
    );
    let session = TestDatabase::from_sample(&sql).read(V2_FORK);
    let request = find_request(&session, 60);
    let expected = Tokens {
        input: 100,
        cache_read: 2000,
        cache_write_5m: 5,
        cache_write_1h: 0,
        output: 60,
        reasoning: 9,
    };
    assert_eq!((&*request.model, request.tokens), ("gpt-5.5", expected));
    assert_eq!(request.nanos, Some(100 * 5000 + 2000 * 500 + 51 * 30_000));
}

#[test]
fn a_failed_compaction_has_the_model_of_the_preceding_request() {
    let sql =
        format_update("session_message", 41, "json_set(json_remove(data, '$.model'), '$.status', 'failed')");
    let session = TestDatabase::from_sample(&sql).read(RESUMED);
    assert_eq!(&*find_request(&session, 41).model, "claude-sonnet-4-6");
}

#[test]
fn requests_have_the_directory_in_which_they_were_made() {
    let database = TestDatabase::from_sample("UPDATE session SET directory = '/home/dev/moved'");
    let session = database.read(MOVED);
    let directories: Vec<_> = session.requests.iter().map(|request| &*request.cwd).collect();
    assert_eq!(directories, ["/home/dev/shop", "/home/dev/second", "/home/dev/second"]);
    assert_eq!(&*database.read(V1_FORK).requests[0].cwd, "/home/dev/shop");
    for id in [MOVED, V1_FORK] {
        assert_eq!(database.get_header(id).cwd, "/home/dev/shop", "{id}");
    }
}

fn list_edited_files(session: &Session, output: u64) -> Vec<PathBuf> {
    let request = find_request(session, output);
    let effects = request.calls.iter().flat_map(|&index| &session.calls[index as usize].effects);
    let paths = effects.filter_map(|effect| match effect {
        Effect::Edit(path) => Some(Path::new(&*request.cwd).join(path)),
        _ => None,
    });
    paths.map(|path| path.strip_prefix("/home/dev").unwrap().into()).collect()
}

#[test]
fn write_edit_patch_and_shell_calls_name_their_files() {
    let cases: [(_, _, &[&str]); 11] = [
        (RESUMED, 11, &["shop/a.txt"]),
        (RESUMED, 12, &["shop/a.txt"]),
        (RESUMED, 13, &[]),
        (RESUMED, 14, &["shop/src/b.txt"]),
        (V1_FORK, 21, &["shop/c.txt"]),
        (RESUMED, 31, &["shop/d.txt"]),
        (RESUMED, 32, &["shop/d.txt"]),
        (RESUMED, 33, &[]),
        (RESUMED, 34, &["shop/src/e.txt"]),
        (V2_FORK, 51, &["shop/d.txt", "shop/f.txt"]),
        (MOVED, 62, &["second/g.txt"]),
    ];
    let move_content_to_parts = "
        INSERT INTO session_part (message_id, session_id, ordinal, data)
            SELECT message.id, session_id, key, value FROM session_message AS message, json_each(data, '$.content');
        UPDATE session_message SET data = json_replace(data, '$.content', json('[]'))";
    for sql in ["", DROP_V1_TABLES, "DROP TABLE session_part", move_content_to_parts] {
        let database = TestDatabase::from_sample(sql);
        for (id, output, expected) in cases {
            let expected: Vec<_> = expected.iter().map(PathBuf::from).collect();
            assert_eq!(
                list_edited_files(&database.read(id), output),
                expected,
                "request {output} after {sql:?}"
            );
        }
    }
}

#[test]
fn only_shell_calls_announce_commits() {
    let add_slash_command = "UPDATE part SET data = json_set(data, '$.state.input.command', 'review') WHERE data ->> '$.tool' = 'task'";
    let session = TestDatabase::from_sample(add_slash_command).read(RESUMED);
    let shell_calls: Vec<_> = session.calls.iter().filter(|call| call.is_shell).collect();
    let mut prefixes: Vec<_> = shell_calls.iter().map(|call| call.announced[0].prefix.as_str()).collect();
    prefixes.sort_unstable();
    assert_eq!(prefixes, ["221457e", "d13e315"]);
    assert!(
        shell_calls
            .iter()
            .all(|call| !call.list_commit_directories().is_empty() && call.ended > Some(call.began))
    );
}

#[test]
fn prompts_exclude_subagents_compactions_and_copies() {
    let database = TestDatabase::from_sample("");
    assert_eq!([RESUMED, V1_FORK, V2_FORK].map(|id| database.read(id).prompts.len()), [3, 1, 1]);
}
