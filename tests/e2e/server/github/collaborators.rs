//! Replies in a public repository, by authors whose association does not show their access.

use portzero_tests::{Database, Run, json, world};

use super::{GitHub, TOKEN, deliver};
use crate::server::shop::Shop;

#[test]
fn reply_is_copied_if_github_confirms_its_authors_permission() {
    let world = world!();
    let github = GitHub::start(&world);
    let roles = json!({"maintainer": "maintain", "triager": "triage", "stranger": "read"});
    github.write_state(json!({"name": "acme/store", "old_name": "acme/shop", "pulls": {}, "roles": roles}));
    let cloud = world.cloud_with(Database::Sqlite, &["--github-api", &github.url()]);
    cloud.login("dev");
    let shop = Shop::publish(&cloud, "dev");
    shop.pin("A typo");
    shop.portzero(&["cost", "enable", "--yes"]).ok();
    let get_settings = || shop.portzero(&["cost", "settings", "--json"]).json();
    let settings = get_settings();
    let set_token = |token: &str| {
        let script = format!("echo {token} | portzero cost settings --github-token-stdin");
        world.command("sh").args(["-ec", &script]).current_dir(&shop.dir).ok();
    };
    let deliver_reply = |id: u32, login: &str, body: &str, repository_name: &str| {
        let comment =
            json!({"id": id, "body": body, "user": {"login": login}, "author_association": "CONTRIBUTOR"});
        let repository = json!({"id": 1, "full_name": repository_name, "private": false});
        let delivery = json!({"action": "created", "issue": {"pull_request": {}}, "comment": comment, "repository": repository});
        deliver(&cloud, &settings["webhook_url"], &settings["webhook_secret"], "issue_comment", &delivery)
    };

    assert_eq!(deliver_reply(1, "maintainer", "PZ-1", "acme/shop"), 200);
    assert!(get_settings()["github_fault"].as_str().unwrap().contains("no GitHub token"));
    set_token("revoked");
    assert_eq!(deliver_reply(1, "maintainer", "PZ-1", "acme/shop"), 502);
    assert!(get_settings()["github_fault"].as_str().unwrap().contains("Bad credentials"));
    assert_eq!(shop.thread(1)["comments"].as_array().unwrap().len(), 1);

    // A new token resets the stored id, and the next delivery has a name that the server has not seen.
    set_token(TOKEN);
    for (id, login) in
        [(1, "maintainer"), (1, "maintainer"), (2, "stranger"), (3, "unknown[bot]"), (4, "triager")]
    {
        assert_eq!(deliver_reply(id, login, "PZ-1", "acme/store"), 200);
    }
    let request_count = github.log().len();
    assert_eq!(deliver_reply(5, "stranger", "PZ-99", "acme/store"), 200);
    assert_eq!(github.log().len(), request_count);
    let thread = shop.thread(1);
    let authors: Vec<_> =
        thread["comments"].as_array().unwrap().iter().map(|comment| &comment["author"]).collect();
    assert_eq!(authors, ["Reviewer", "maintainer (GitHub)", "triager (GitHub)"]);
}
