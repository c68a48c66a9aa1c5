//! Usage that cannot be counted is reported.

use portzero_proto::cost::Gap;

use super::*;

#[test]
fn tokens_that_an_undo_deleted_are_a_gap() {
    let session = TestDatabase::from_sample("").read(REVERTED);
    assert_eq!((list_outputs(&session), session.gap), (vec![91], Some(Gap::AgentDisagrees)));
}

#[test]
fn a_forks_copies_do_not_explain_its_total() {
    let sql = format!("UPDATE session_v2 SET tokens_input = tokens_input + 9000 WHERE id = '{V2_FORK}'");
    assert_eq!(TestDatabase::from_sample(&sql).read(V2_FORK).gap, Some(Gap::AgentDisagrees));
}

#[test]
fn the_title_request_for_a_long_prompt_is_no_gap() {
    let database = TestDatabase::from_sample(&format!(
        "UPDATE session_v2 SET tokens_input = tokens_input + 9000 WHERE id = '{MOVED}';
        UPDATE session_message SET data = json_set(data, '$.text', hex(zeroblob(18000))) WHERE type = 'user'"
    ));
    assert_eq!(database.read(MOVED).gap, None);
}

#[test]
fn a_migrated_compaction_without_its_original_is_a_gap() {
    assert_eq!(TestDatabase::from_sample(DROP_V1_TABLES).read(RESUMED).gap, Some(Gap::Compaction));
}

#[test]
fn a_response_without_usage_is_a_gap_once_it_has_ended() {
    for (table, id, output) in [("message", V1_FORK, 21), ("session_message", V2_FORK, 51)] {
        let ended = format_update(table, output, "json_remove(data, '$.tokens')");
        assert_eq!(TestDatabase::from_sample(&ended).read(id).gap, Some(Gap::UnrecordedUsage), "{table}");

        let running = format_update(table, output, "json_remove(data, '$.tokens', '$.time.completed')");
        assert_eq!(TestDatabase::from_sample(&running).read(id).gap, None, "{table}");

        let rejected = format_update(table, output, "json_remove(data, '$.tokens', '$.content')");
        assert_eq!(TestDatabase::from_sample(&(rejected + "DELETE FROM part")).read(id).gap, None, "{table}");
    }
}

#[test]
fn a_malformed_row_is_a_gap_and_the_others_are_counted() {
    for (table, id, output) in [("message", V1_FORK, 21), ("session_message", V2_FORK, 51)] {
        for data in ["'{\"tokens\":'", "x'ff00'", "json_set(data, '$.tokens.input', 'many')"] {
            let session = TestDatabase::from_sample(&format_update(table, output, data)).read(id);
            let expected = (vec![output + 1], Some(Gap::DamagedLines));
            assert_eq!((list_outputs(&session), session.gap), expected, "{table}: {data}");
        }
    }
}

#[test]
fn a_malformed_tool_call_keeps_the_usage_of_its_request() {
    let database = TestDatabase::from_sample(&format!(
        "UPDATE part SET data = '{{' WHERE data ->> '$.tool' = 'apply_patch'; {}",
        format_update("session_message", 51, "json_set(data, '$.content[1].state', 7)")
    ));
    for (id, expected) in [(V1_FORK, [21, 22]), (V2_FORK, [51, 52])] {
        let session = database.read(id);
        assert_eq!((list_outputs(&session), session.gap), (expected.into(), Some(Gap::DamagedLines)), "{id}");
    }
}

#[test]
fn a_session_whose_messages_have_an_unknown_format_has_a_gap() {
    let database =
        TestDatabase::from_sample("UPDATE session_message SET type = 'response' WHERE type = 'assistant'");
    let session = database.read(MOVED);
    assert_eq!((session.requests.len(), session.gap), (0, Some(Gap::AgentDisagrees)));
}
