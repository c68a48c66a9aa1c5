//! Which records a repository selects, and how their keys change.

use jiff::Timestamp;
use portzero_proto::cloud::repository::{PathKey, Record, RecordKeys, Repository};

const OLD: &str = "example.com/acme/shop";
const NEW: &str = "example.com/acme/store";

struct TestRecord {
    keys: RecordKeys,
    owner: &'static str,
    has_ledger: bool,
}

impl Record for TestRecord {
    fn get_keys(&self) -> &RecordKeys {
        &self.keys
    }

    fn get_owner(&self) -> &str {
        self.owner
    }

    fn has_ledger(&self) -> bool {
        self.has_ledger
    }
}

fn build_keys(key: &str, aliases: &[&str], root_commit: &str) -> RecordKeys {
    let aliases = aliases.iter().map(ToString::to_string).collect();
    RecordKeys { key: key.into(), aliases, root_commit: Some(root_commit.into()), ..RecordKeys::default() }
}

fn build_repository(key: &str, previous_keys: &[&str], root_commit: &str) -> Repository {
    let previous_keys = previous_keys.iter().map(ToString::to_string).collect();
    Repository {
        key: key.into(),
        previous_keys,
        root_commit: Some(root_commit.into()),
        ..Repository::default()
    }
}

#[test]
fn alias_matches_only_the_same_history() {
    let keys = build_keys(NEW, &[OLD], "a");
    assert!(keys.matches_current_key(&build_repository(OLD, &[], "a")));
    assert!(!keys.matches_current_key(&build_repository(OLD, &[], "b")));
    assert!(keys.matches_current_key(&build_repository(NEW, &[], "rewritten")));
    assert!(keys.is_related_to(&build_keys(OLD, &[], "a")));
    assert!(!keys.is_related_to(&build_keys(OLD, &[], "b")));
}

#[test]
fn previous_key_yields_to_another_project_of_the_same_account() {
    let is_old_selected = |owner, root_commit, has_ledger| {
        let old = TestRecord { keys: build_keys(OLD, &[], "a"), owner: "acme", has_ledger: true };
        let new = TestRecord { keys: build_keys(NEW, &[], root_commit), owner, has_ledger };
        build_repository(NEW, &[OLD], "a").select_records(vec![old, new]).len() == 2
    };
    assert!(is_old_selected("acme", "a", false));
    assert!(is_old_selected("dev", "a", true));
    assert!(!is_old_selected("acme", "b", false));
    assert!(!is_old_selected("acme", "a", true));
}

#[test]
fn record_from_before_the_first_remote_is_never_superseded() {
    let records = ["local/id", NEW].map(|key| TestRecord {
        keys: build_keys(key, &[], "a"),
        owner: "acme",
        has_ledger: true,
    });
    assert_eq!(build_repository(NEW, &["local/id"], "a").select_records(records.into()).len(), 2);
}

#[test]
fn path_key_matches_only_a_repository_older_than_the_record() {
    let at = |second| Timestamp::from_second(second).unwrap();
    let keys = RecordKeys { key: "local/hash".into(), registered_at: at(20), ..RecordKeys::default() };
    let created_at = |second| Repository {
        path_key: Some(PathKey { key: "local/hash".into(), created_at: at(second) }),
        ..build_repository("local/id", &[], "a")
    };
    assert!(keys.matches_previous_key(&created_at(10)));
    assert!(!keys.matches_previous_key(&created_at(30)));
}

#[test]
fn update_renames_only_to_a_new_key() {
    let renamed = build_keys(OLD, &[], "a").update_from(&build_repository(NEW, &[OLD], "a"));
    assert_eq!(renamed, build_keys(NEW, &[OLD], "a"));
    assert_eq!(renamed.update_from(&build_repository(OLD, &[], "a")), renamed);
    assert_eq!(renamed.update_from(&build_repository(NEW, &[], "b")), renamed);
    assert_eq!(renamed.update_from(&build_repository("local/id", &[NEW], "a")).key, NEW);
    let fork =
        Repository { has_previous_remote: true, ..build_repository("example.com/dev/store", &[NEW], "a") };
    assert_eq!(renamed.update_from(&fork), renamed);
}
