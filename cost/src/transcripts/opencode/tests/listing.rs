//! Which databases and sessions are found.

use super::*;
use crate::transcripts::Stores;

/// Later than every time in the sample.
const LATER: Millis = 1_900_000_000_000;

/// Returns the count of sessions in the directory of `database`, and the errors.
fn list_store(database: &TestDatabase) -> (usize, Vec<String>) {
    let data_home = database.directory.path();
    let stores = Stores::locate(data_home, |name| (name == "XDG_DATA_HOME").then(|| data_home.into()));
    let (transcripts, errors) = stores.list(0);
    (transcripts.len(), errors)
}

#[test]
fn each_root_session_is_listed_once() {
    let expected = [INTERRUPTED, REVERTED, MOVED, V2_FORK, V1_FORK, RESUMED];
    assert_eq!(TestDatabase::from_sample("").list_ids(0), expected);
}

#[test]
fn a_change_in_a_nested_subagent_lists_its_root() {
    for table in ["message", "session_message"] {
        let database = TestDatabase::from_sample(&format!(
            "UPDATE session SET parent_id = '{V2_SUBAGENT}' WHERE id = '{V1_FORK}';
            UPDATE session_v2 SET parent_id = '{V2_SUBAGENT}' WHERE id = '{V1_FORK}'"
        ));
        assert_eq!(database.list_ids(LATER), [""; 0]);
        database
            .execute(&format!("UPDATE {table} SET time_updated = {LATER} WHERE session_id = '{V1_FORK}'"));
        assert_eq!(database.list_ids(LATER), [RESUMED], "{table}");
        assert!(list_outputs(&database.read(RESUMED)).contains(&21));
    }
}

#[test]
fn a_subagent_whose_parent_was_deleted_is_a_root() {
    let sql = format!("UPDATE session_v2 SET parent_id = 'ses_deleted' WHERE id = '{V2_SUBAGENT}'");
    assert_eq!(list_outputs(&TestDatabase::from_sample(&sql).read(V2_SUBAGENT)), [34, 35]);
}

#[test]
fn a_session_that_is_not_migrated_yet_is_read() {
    let database = TestDatabase::from_sample(&format!(
        "DELETE FROM session_v2 WHERE id = '{V1_FORK}'; DELETE FROM session_message WHERE session_id = '{V1_FORK}'"
    ));
    assert_eq!(list_outputs(&database.read(V1_FORK)), [21, 22]);
}

#[test]
fn without_session_v2_a_session_is_read_from_one_message_table() {
    let database = TestDatabase::from_sample(&format!(
        "INSERT INTO session (id, directory, time_created, time_updated)
            SELECT id, directory, time_created, time_updated FROM session_v2 WHERE id = '{MOVED}';
        DROP TABLE session_v2; UPDATE session_message SET id = id || '_copy'"
    ));
    assert_eq!(list_outputs(&database.read(MOVED)), [61, 62, 63]);
    assert_eq!(list_outputs(&database.read(V1_FORK)), [21, 22]);
}

#[test]
fn an_unknown_schema_is_an_error() {
    let cases = [
        ("CREATE TABLE session_v3 (id text)", "table `session_v3`"),
        ("ALTER TABLE session RENAME TO a; ALTER TABLE session_v2 RENAME TO b", "no table `session` or"),
        ("DROP TABLE session_message", "no table `session_message`"),
        ("DROP TABLE part", "no table `part`"),
        ("ALTER TABLE session_v2 RENAME directory TO location", "no such column: directory"),
    ];
    for (sql, expected) in cases {
        let (_, errors) = list_store(&TestDatabase::from_sample(sql));
        assert!(errors.len() == 1 && errors[0].contains(expected), "{sql}: {errors:?}");
    }
}

#[test]
fn databases_of_other_channels_are_listed_and_an_empty_one_is_no_error() {
    let database = TestDatabase::from_sample("");
    std::fs::rename(&database.path, database.path.with_file_name("opencode-local.db")).unwrap();
    std::fs::write(&database.path, "").unwrap();
    assert_eq!(list_store(&database), (6, Vec::new()));
}
