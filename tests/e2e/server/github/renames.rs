//! The server learns of a rename from GitHub, even if no clone has changed its remote.

use portzero_tests::{Database, Run, json, wait_for, world};

use super::{GitHub, TOKEN, deliver, topic};

#[test]
fn comment_goes_to_the_repositorys_present_name() {
    let world = world!();
    let github = GitHub::start(&world);
    let cloud = world.cloud_with(Database::Sqlite, &["--github-api", &github.url()]);
    cloud.login("dev");
    let shop = topic(&world);
    shop.sh(&format!("echo {TOKEN} | portzero cost settings --post-to-pr on --github-token-stdin"));
    let mut commits = Vec::new();
    // After the second rename, the name that the server knows no longer redirects.
    for (name, old_name) in [("company/store", Some("team/shop")), ("company/market", None)] {
        commits.push(shop.commits("file", 1));
        let pulls = json!({"7": {"branch": "topic", "commits": commits}});
        github.write_state(json!({"name": name, "old_name": old_name, "pulls": pulls}));
        shop.cost("commit");
        let write = wait_for("the comment", || github.writes().get(commits.len() - 1).cloned());
        assert!(write["path"].as_str().unwrap().starts_with(&format!("/repos/{name}/issues/")), "{write}");
        assert_eq!(shop.cost("status")["ledger"]["key"], format!("github.example/{name}"));
    }
}

#[test]
fn delivery_renames_the_record_only_for_the_same_github_id() {
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    cloud.login("dev");
    let shop = topic(&world);
    let settings = shop.portzero("cost settings --json").json();
    for (id, name, expected) in [
        (2, "team/unrelated", "team/shop"),
        (1, "team/shop", "team/shop"),
        (1, "Team/Store", "team/store"),
        (3, "team/shop", "team/store"),
    ] {
        let body = json!({"repository": {"id": id, "full_name": name, "private": true}});
        assert_eq!(
            deliver(&cloud, &settings["webhook_url"], &settings["webhook_secret"], "ping", &body),
            200
        );
        assert_eq!(shop.cost("status")["ledger"]["key"], format!("github.example/{expected}"));
    }
}
