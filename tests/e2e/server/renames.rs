//! A team's record through a rename on the forge.

use portzero_tests::{Cloud, Run, Value, json};

use super::person::Person;
use super::shop::Shop;
use super::team_ledger::{TeamLedger, URL};
use crate::cost::shop::{self as work, REQUEST};

on_both_databases!(
    old_and_fresh_clones_reach_the_renamed_record,
    member_cannot_rename_merge_or_unlink_a_record,
    owner_cannot_extend_a_members_consent_to_another_repository,
    threads_and_reviews_follow_a_rename,
);

const NEW_URL: &str = "git@git.example:acme/store.git";

fn get_ledger(clone: &work::Shop) -> Value {
    clone.cost("status")["ledger"].take()
}

fn old_and_fresh_clones_reach_the_renamed_record(cloud: Cloud) {
    let team = TeamLedger::new(&cloud);
    let fresh = team.clone_for_dev("fresh", NEW_URL);
    assert_eq!(get_ledger(&fresh), Value::Null);
    team.lead_clone.sh(&format!("git remote set-url origin {NEW_URL}"));
    assert_eq!(team.get_total("dev"), REQUEST);
    for clone in [&fresh, &team.dev_clone] {
        let ledger = get_ledger(clone);
        assert!(ledger["id"] == 1 && ledger["key"] == "git.example/acme/store", "{ledger}");
    }

    cloud.world.write("dev/successor/README", "Another project under the old name");
    let successor =
        work::Shop::at(cloud.world, cloud.world.repo("dev/successor"), team.dev_clone.home.clone());
    successor.sh(&format!("git remote add origin {URL}"));
    assert_eq!(get_ledger(&successor), Value::Null);
    successor.portzero("cost enable --yes").ok();
    assert_eq!(successor.cost("report")["total"]["cost_usd"], Value::Null);
    assert_eq!(get_ledger(&fresh)["agreement"]["by"], "dev");
}

fn member_cannot_rename_merge_or_unlink_a_record(cloud: Cloud) {
    let team = TeamLedger::new(&cloud);
    let get_keys = || {
        let mut ledger = team.lead.api("GET", "/api/cost/consents", Value::Null).json()[0].take();
        ["key", "aliases", "root_commit"].map(|field| ledger[field].take())
    };
    let keys = get_keys();
    let claim = json!({
        "key": "git.example/dev/mine", "name": "mine", "root_commit": "abcdef0",
        "equivalent_keys": ["git.example/acme/secret"], "previous_keys": ["git.example/acme/shop"],
    });
    for operation in ["find", "link", "unlink"] {
        assert_eq!(
            team.dev.api("POST", &format!("/api/repositories/{operation}"), claim.clone()).status,
            200
        );
    }
    let approval = json!({"offer": {"label": "web--acme", "repository": claim}, "is_public": false});
    assert_eq!(team.dev.api("POST", "/api/tunnels", approval).status, 200);
    team.dev_clone.portzero("repository unlink").ok();

    // A member's own clone follows the rename, and a fresh one registers the new name first.
    team.dev_clone.sh(&format!("git remote set-url origin {NEW_URL}"));
    assert_eq!(get_ledger(&team.dev_clone)["id"], 1);
    let fresh = team.clone_for_dev("fresh", NEW_URL);
    fresh.sh("git switch -c topic; git commit --allow-empty -m Topic");
    fresh.portzero("review --team acme").ok();
    assert_eq!(get_keys(), keys);
    assert_eq!(get_ledger(&fresh), Value::Null);

    team.lead_clone.sh(&format!("git remote set-url origin {NEW_URL}"));
    assert_eq!(team.get_total("dev"), REQUEST);
    assert_eq!(get_ledger(&fresh)["id"], 1);
}

fn owner_cannot_extend_a_members_consent_to_another_repository(cloud: Cloud) {
    let team = TeamLedger::new(&cloud);
    cloud.world.write("dev/private/README", "A project of dev's own");
    let private = work::Shop::at(cloud.world, cloud.world.repo("dev/private"), team.dev_clone.home.clone());
    private.sh("git remote add origin git@git.example:dev/private.git");
    let claim =
        json!({"key": "git.example/dev/private", "name": "shop", "previous_keys": ["git.example/acme/shop"]});
    assert_eq!(
        team.lead.api("POST", "/api/repositories/link", claim).json()[0]["key"],
        "git.example/dev/private"
    );

    private.commits("private", 3);
    assert_eq!(private.cost("status")["enabled"], false);
    assert_eq!(private.cost("enable --yes --team dev")["owner"], "dev");
    assert_eq!(team.get_total("dev"), REQUEST);
    assert_eq!(team.dev_clone.cost("status")["enabled"], true);
}

fn threads_and_reviews_follow_a_rename(cloud: Cloud) {
    let dev = Person::join(&cloud, "dev", &[]);
    dev.log_in();
    let shop = Shop::publish(&cloud, "dev");
    let thread = shop.pin("The button is misspelt");
    let count_threads =
        || shop.portzero(&["feedback", "list", "--json"]).json()["threads"].as_array().unwrap().len();
    shop.git(&["remote", "set-url", "origin", NEW_URL]);
    assert_eq!(count_threads(), 1);
    shop.commit("Pay now", &format!("Fixes PZ-{thread}"));
    assert_eq!(shop.portzero(&["review", "--json"]).json()["advanced"], json!([format!("PZ-{thread}")]));
    let page = dev.read("/repositories");
    assert!(page.contains("acme/store") && !page.contains("acme/shop"), "{page}");

    shop.portzero(&["repository", "unlink"]).ok();
    assert_eq!(count_threads(), 0);
}
