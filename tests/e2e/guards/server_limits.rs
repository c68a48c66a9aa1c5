//! Each limit of the server, at it and just past it.

use portzero_tests::http::Response;
use portzero_tests::{Database, Run, Value, json, world};

use crate::server::person::{Person, bearing, form};
use crate::server::shop::{Shop, pin};

const TEXT: usize = 20_000;
const BODY: usize = 1 << 20;
const REVIEW: usize = 20 << 20;

#[track_caller]
fn assert_too_long(response: Response, limit: impl ToString) {
    let text = response.text();
    assert!(response.status == 413 && text.contains(&limit.to_string()), "{} {text:.2000}", response.status);
    assert!(
        ["Shorten it.", "Send less.", "nearer --base.", "Start a new one."]
            .iter()
            .any(|fix| text.contains(fix)),
        "{text}"
    );
}

#[test]
fn a_comment_by_every_way_in() {
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    let dev = Person::join(&cloud, "dev", &[]);
    dev.log_in();
    let shop = Shop::publish(&cloud, "dev");
    // Two bytes each, and six in a form.
    let (longest, too_long) = ("é".repeat(TEXT / 2), "é".repeat(TEXT / 2) + "x");
    let pinned = |body: &str| {
        let mut pin = pin("A typo");
        pin["body"] = body.into();
        shop.as_reviewer("", &pin)
    };
    assert_too_long(pinned(&too_long), TEXT);
    assert_eq!(pinned(&longest).json()["comments"][0]["body"], longest);
    assert_too_long(dev.submit("/threads/1", &format!("body={}x", "%C3%A8".repeat(TEXT / 2))), TEXT);
    dev.change("/threads/1", &format!("body={}", "%C3%A8".repeat(TEXT / 2)));
    let refusal = shop.portzero(&["feedback", "reply", "1", &too_long]).run().stderr;
    assert_eq!(refusal, "error: The comment has 20001 bytes, and the limit is 20000.\nfix:   Shorten it.\n");
    shop.portzero(&["feedback", "reply", "1", &longest]).ok();
    assert_eq!(shop.thread(1)["comments"].as_array().unwrap().len(), 3);

    let mut mcp = world.mcp();
    let mut report = |body: &str| mcp.try_call("submit_bug_report", json!({"title": "Slow", "body": body}));
    assert_eq!(report(&longest), Ok(json!({"id": 1})));
    assert_eq!(report(&too_long).unwrap_err()["code"], "too_long");

    for (field, limit) in [("author", 100), ("route", 16_000), ("selector", 2000), ("text", 2000)] {
        let sent = |bytes: usize| {
            let mut pin = pin(field);
            pin[field] = "/".repeat(bytes).into();
            shop.as_reviewer("", &pin)
        };
        assert_too_long(sent(limit + 1), limit);
        assert_eq!(sent(limit).status, 200);
    }
}

#[test]
fn a_threads_comments() {
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    cloud.login("dev");
    let shop = Shop::publish(&cloud, "dev");
    shop.pin("A typo");
    // Sending them would take a quarter of an hour, at the rate that is allowed.
    let copy = "import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as db:
    columns = 'thread_id, author, is_member, body, created_at'
    db.executemany(f'INSERT INTO comments ({columns}) SELECT {columns} FROM comments LIMIT 1', [()] * 498)";
    world.command("python3").args(["-c", copy]).arg(cloud.data.join("cloud.db")).ok();
    let reply = |body| {
        shop.as_reviewer("/1/comments", &json!({"author": "Reviewer", "body": body, "request_id": body}))
    };
    for _retry in 0..2 {
        assert_eq!(reply("The last").json()["comments"].as_array().unwrap().len(), 500);
    }
    assert_too_long(reply("One more"), 500);
}

#[test]
fn a_requests_body() {
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    let dev = Person::join(&cloud, "dev", &[]);
    dev.log_in();
    let shop = Shop::publish(&cloud, "dev");
    let padded = |text: &str, bytes: usize| format!("{text}{}", " ".repeat(bytes - text.len()));
    let as_json = |request: portzero_tests::http::Request, body: Value, bytes| {
        request.header("Content-Type", "application/json").body(padded(&body.to_string(), bytes)).send()
    };
    let widget = |bytes| {
        let request = cloud.visit("POST", &shop.label, "/.portzero/threads").header("X-PZ-Key", &shop.key);
        as_json(request, pin("A typo"), bytes)
    };
    let api = |bytes| {
        as_json(bearing(&cloud, &dev.token, "POST", "/api/threads/1/comments"), json!({"body": "Yes"}), bytes)
    };
    let page = |bytes| dev.submit("/threads/1", &padded("body=Thanks", bytes));
    let stranger =
        |bytes| form(&cloud, "/oauth/device_authorization", &padded("device_name=laptop", bytes)).send();
    assert_eq!(
        [widget(BODY), api(BODY), page(BODY), stranger(BODY)].map(|sent| sent.status),
        [200, 200, 303, 200]
    );
    for refusal in [widget(BODY + 1), api(BODY + 1), page(BODY + 1), stranger(BODY + 1)] {
        assert_too_long(refusal, BODY);
    }

    shop.portzero(&["cost", "enable", "--yes"]).ok();
    for (path, limit, status) in
        [("/api/cost/ledgers/1/sessions", 8 << 20, 200), ("/hooks/github/1", 2 << 20, 401)]
    {
        let upload = |bytes| {
            as_json(bearing(&cloud, &dev.token, "POST", path), json!({"sessions": [], "links": []}), bytes)
        };
        assert_eq!(upload(limit).status, status);
        assert_too_long(upload(limit + 1), limit);
    }
}

#[test]
fn a_review() {
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    let dev = Person::join(&cloud, "dev", &[]);
    let upload = |commits: usize, message: &str, diff: usize| {
        let commit = |number| json!({"sha": format!("{number:040}"), "message": message, "patch": "+"});
        let commits: Vec<_> = (0..commits).map(commit).collect();
        let repository = json!({"key": "git.example/acme/shop", "name": "shop"});
        let review = json!({"repository": repository, "branch": "topic", "commits": commits, "diff": "DIFF"});
        let request =
            bearing(&cloud, &dev.token, "POST", "/api/reviews").header("Content-Type", "application/json");
        request.body(review.to_string().replace("DIFF", &"x".repeat(diff))).send()
    };
    assert_eq!(upload(1, "m", REVIEW - 2).json()["commits"], 1);
    assert_too_long(upload(1, "m", REVIEW - 1), "20 MiB");
    assert_eq!(upload(1000, "Fixes PZ-1", 0).json()["commits"], 1000);
    assert_too_long(upload(1001, "m", 0), "1000 commits");
    assert_too_long(upload(143, "Fixes PZ-1 PZ-2 PZ-3 PZ-4 PZ-5 PZ-6 PZ-7", 0), "1000 threads");

    dev.log_in();
    world.write("shop/large.txt", "A line of data.\n".repeat(REVIEW / 16));
    let refusal = world.portzero(&["review"]).current_dir(world.repo("shop")).run().stderr;
    assert!(refusal.contains("20 MiB") && refusal.contains("fix:   Name a nearer --base."), "{refusal}");
}
