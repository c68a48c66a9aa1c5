//! The account pages in a browser.

use portzero_tests::{Database, Run, json, world};

use super::person::Person;
use super::shop::Shop;

#[test]
fn browser_confirms_each_action_and_reloads_without_repeating_it() {
    let world = world!(Chromium);
    let cloud = world.cloud(Database::Sqlite);
    let invitation = cloud.add_user("admin", &["--admin"]);
    let dev = Person::join(&cloud, "dev", &[]);
    dev.change("/teams", "name=acme");
    dev.change("/teams/acme", "name=admin&role=admin");
    cloud.login("admin");
    let _shop = Shop::publish(&cloud, "admin");
    let observed = world.node("server/accounts.cjs").arg(invitation).json();
    let questions = [
        "Make web--admin public?",
        "Deny web--admin?",
        "Reset the password of guest?",
        "Lock out dev?",
        "Remove dev from acme?",
        "Unlock dev?",
        "Delete the user dev?",
        "Delete the team acme?",
        "Reset the password of admin?",
    ];
    assert_eq!(observed, json!({"questions": questions, "changedByReload": []}));
}
