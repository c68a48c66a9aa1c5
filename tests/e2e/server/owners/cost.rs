//! The owner selects the ledger for `cost enable`, and never moves consent by itself.

use portzero_tests::{Cloud, Run, Value};

use super::{assert_failure, assert_output};
use crate::server::team_ledger::{TeamLedger, URL};

on_both_databases!(changing_the_owner_keeps_consent, consent_alone_does_not_select_a_team_for_code);

fn changing_the_owner_keeps_consent(cloud: Cloud) {
    let team = TeamLedger::new(&cloud);
    let clone = &team.dev_clone;
    let get_ledger_owner = || clone.cost("status")["ledger"]["owner"].take();
    let expected_parts = ["ledger of acme", "`portzero cost enable --team dev --switch`"];
    assert_output(&clone.portzero("repository owner dev").run(), &expected_parts);
    assert_output(&clone.portzero("cost status").run(), &expected_parts);
    assert_failure(&clone.portzero("cost enable --yes").run(), &["--switch"]);
    assert_eq!(get_ledger_owner(), "acme");

    clone.portzero("cost enable --yes --switch").ok();
    assert_eq!(get_ledger_owner(), "dev");
    assert_failure(&clone.portzero("cost enable --yes --team acme").run(), &["--switch"]);
    assert_eq!(clone.portzero("repository owner --json").json()["owner"], "dev");

    // With no consent anywhere, queries read the owner's ledger.
    clone.portzero("cost disable").ok();
    assert_eq!(get_ledger_owner(), "dev");
    clone.portzero("repository owner acme").ok();
    assert_eq!(get_ledger_owner(), "acme");
}

fn consent_alone_does_not_select_a_team_for_code(cloud: Cloud) {
    let team = TeamLedger::new(&cloud);
    let fresh = team.clone_for_dev("fresh", URL);
    assert_eq!(fresh.cost("enable --yes")["owner"], "acme");
    assert_eq!(fresh.portzero("repository owner --json").json()["owner"], Value::Null);
}
