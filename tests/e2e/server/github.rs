//! Pull requests, against `fixtures/github/server.py`.

mod collaborators;
mod forks;
mod renames;
mod replicas;

use std::process::Command;

use portzero_tests::{Cloud, Database, Run, Service, Value, World, json, wait_for, wait_until, world};

use super::person::Person;
use super::shop::Shop;
use crate::cost::shop::{self as work, REQUEST};

const TOKEN: &str = "made-up-token";

on_both_databases!(signed_replies_that_name_a_thread_flow_back_once);

struct GitHub<'w> {
    world: &'w World,
    server: Service,
}

impl<'w> GitHub<'w> {
    fn start(world: &'w World) -> Self {
        let files = [world.write("github/state", "{}"), world.write("github/log", "")];
        Self { world, server: world.listen(world.python("github/server.py").args(files)) }
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.server.port)
    }

    /// Pull request 7 has these commits after 120 others, and a stranger's copy of our comment after 120 others.
    fn has(&self, commits: &[&str], limit: Option<&str>) {
        let commits: Vec<_> =
            (0..120).map(|n| format!("{n:040}")).chain(commits.iter().map(|sha| sha.to_string())).collect();
        let comments = vec![json!({"login": "stranger", "body": "<!-- portzero-cost -->"}); 120];
        self.write_state(json!({"pulls": {"7": {"branch": "topic", "commits": commits}}, "comments": comments, "limit": limit}));
    }

    fn write_state(&self, state: Value) {
        std::fs::rename(
            self.world.write("github/next", state.to_string()),
            self.world.home().join("github/state"),
        )
        .unwrap();
    }

    fn log(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.world.home().join("github/log")).unwrap();
        log.lines().flat_map(serde_json::from_str).collect()
    }

    fn writes(&self) -> Vec<Value> {
        self.log().into_iter().filter(|request| request["method"] != "GET").collect()
    }
}

fn topic(world: &World) -> work::Shop<'_> {
    let shop = work::Shop::new(world);
    shop.sh("git remote add origin git@github.example:team/shop.git; git checkout -b topic");
    shop.portzero("cost enable --yes").ok();
    shop
}

/// Sends a webhook delivery that is signed with `secret`, and returns the status.
fn deliver(cloud: &Cloud, url: &Value, secret: &Value, event: &str, body: &Value) -> u16 {
    let body = body.to_string();
    let sign = "import hmac, sys; print(hmac.new(*map(str.encode, sys.argv[1:]), 'sha256').hexdigest())";
    let signature = cloud.world.command("python3").args(["-c", sign, secret.as_str().unwrap(), &body]).ok();
    let path = url.as_str().unwrap().strip_prefix(&cloud.url).unwrap();
    let request = cloud.request("POST", path).header("X-GitHub-Event", event).body(body);
    request.header("X-Hub-Signature-256", &format!("sha256={signature}")).send().status
}

#[test]
fn a_token_makes_github_the_source_of_a_pull_requests_commits() {
    let world = world!();
    world.portzero(&["login", "--local"]).ok();
    let (github, shop) = (GitHub::start(&world), topic(&world));
    let first = shop.commits("one", 1);
    shop.commits("two", 1);
    let with = |token: &str| -> Command {
        let mut command = shop.portzero("cost pr 7 --json");
        command.env("GITHUB_API_URL", github.url()).env("GITHUB_TOKEN", token);
        command
    };
    github.has(&[&first], None);
    assert_eq!(with(TOKEN).json()["cost_usd"], REQUEST);
    assert!(with("wrong").run().stderr.contains("Bad credentials"));
    shop.sh("git update-ref refs/pull/7/head topic");
    github.has(&[&first], Some("secondary"));
    let local = with(TOKEN).json();
    assert!(
        local["cost_usd"] == 2.0 * REQUEST && local["missing"].to_string().contains("rate limit"),
        "{local}"
    );
}

#[test]
fn one_comment_keeps_the_total_through_pages_and_rate_limits() {
    let world = world!();
    let github = GitHub::start(&world);
    let cloud = world.cloud_with(Database::Sqlite, &["--github-api", &github.url()]);
    cloud.login("dev");
    let shop = topic(&world);
    assert!(shop.portzero("cost settings --post-to-pr on").run().stderr.contains("needs a GitHub token"));
    shop.sh(&format!("echo {TOKEN} | portzero cost settings --github-token-stdin"));
    let stored = crate::cost::shop::contents(&cloud.data);
    assert!(stored.contains("team/shop") && !stored.contains(TOKEN), "the token is stored in the clear");
    let first = shop.commits("one", 1);
    shop.cost("commit");
    assert_eq!(github.log(), [Value::Null; 0], "posting is a switch of its own");

    github.has(&[&first], Some("primary"));
    shop.portzero("cost settings --post-to-pr on").ok();
    shop.sh("git update-ref refs/pull/7/head topic; portzero cost pr 7");
    wait_until("the comment", || github.writes().len() == 1);
    github.has(&[&first, &shop.commits("two", 1)], Some("secondary"));
    shop.hook();
    let writes = wait_for("its update", || Some(github.writes()).filter(|writes| writes.len() > 1));

    let body = |total| {
        format!(
            "<!-- portzero-cost -->\nCost of agents' work on this pull request, at list price: **{total}**"
        )
    };
    let expected = [
        json!({"method": "POST", "path": "/repos/team/shop/issues/7/comments", "status": 201, "body": body("$0.0150")}),
        json!({"method": "PATCH", "path": "/repos/team/shop/issues/comments/10000", "status": 200, "body": body("$0.0300")}),
    ];
    assert_eq!(writes, expected);
    let refusals: Vec<_> = github
        .log()
        .iter()
        .filter_map(|request| request["status"].as_u64())
        .filter(|status| *status >= 400)
        .collect();
    assert_eq!(refusals, [403, 429], "a request came before the limit had passed");
}

fn signed_replies_that_name_a_thread_flow_back_once(cloud: Cloud) {
    Person::join(&cloud, "dev", &[]).log_in();
    let shop = Shop::publish(&cloud, "dev");
    let thread = shop.pin("The button is misspelt");
    shop.portzero(&["cost", "enable", "--yes"]).ok();
    let settings = shop.portzero(&["cost", "settings", "--json"]).json();
    let deliver = |id: u32, association: &str, repository: &str, secret: &Value| {
        let comment = json!({"id": id, "body": format!("Reply {id} to pz-{thread}, and PZ-999."), "user": {"login": "octo"}, "author_association": association});
        let repository_id = if repository == "acme/other" { 2 } else { 1 };
        let repository = json!({"id": repository_id, "full_name": repository, "private": false});
        let body = json!({"action": "created", "issue": {"number": 7, "pull_request": {}}, "comment": comment, "repository": repository});
        deliver(&cloud, &settings["webhook_url"], secret, "issue_comment", &body)
    };
    let secret = &settings["webhook_secret"];
    assert_eq!([1, 2, 1].map(|id| deliver(id, "MEMBER", "Acme/Shop", secret)), [200; 3]);
    assert_eq!(deliver(3, "MEMBER", "acme/shop", &json!("guess")), 401);
    assert_eq!(
        [deliver(4, "NONE", "acme/shop", secret), deliver(5, "MEMBER", "acme/other", secret)],
        [200; 2]
    );
    shop.portzero(&["cost", "disable"]).ok();
    assert_eq!(deliver(6, "MEMBER", "acme/shop", secret), 403);

    let comments = shop.thread(thread)["comments"].take();
    let replies: Vec<_> = comments.as_array().unwrap()[1..]
        .iter()
        .map(|reply| format!("{} {:.8}", reply["author"], reply["body"].to_string()))
        .collect();
    assert_eq!(replies, [r#""octo (GitHub)" "Reply 1"#, r#""octo (GitHub)" "Reply 2"#]);
}
