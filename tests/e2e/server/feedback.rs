//! `portzero feedback`, and writes that arrive twice.

use portzero_tests::{Cloud, Run, Value, json};

use super::person::{Person, bearing, with_json};
use super::shop::{Shop, pin};

on_both_databases!(a_thread_goes_from_open_to_resolved, a_write_that_is_sent_again_is_not_doubled);

fn a_thread_goes_from_open_to_resolved(cloud: Cloud) {
    cloud.login("dev");
    let shop = Shop::publish(&cloud, "dev");
    let served = shop.git(&["rev-parse", "HEAD"]);
    let id = shop.pin("A typo \u{1b}[2J\0here");
    let list = |flags: &[&str]| shop.portzero(&["feedback", "list"]).args(flags).ok();
    let shown = shop.portzero(&["feedback", "show", "1"]).ok();
    for part in ["PZ-1", "/cart", "main > button", "Pya now", "390x844", "checkout", &served[..12], "A typo"]
    {
        assert!(shown.contains(part), "no {part} in {shown}");
    }
    assert!(list(&[]).contains("PZ-1") && !(list(&[]) + &shown).contains('\u{1b}'));
    shop.git(&["switch", "main"]);
    assert!(!list(&[]).contains("PZ-1") && list(&["--all"]).contains("PZ-1"));
    shop.git(&["switch", "checkout"]);

    shop.portzero(&["feedback", "reply", "pz-1", "On it"]).ok();
    let sha = shop.commit("Pay now", "Spell it right");
    shop.portzero(&["feedback", "fix", "PZ-1", "--summary", "Spelt right"]).ok();
    let thread = shop.thread(id);
    assert_eq!([&thread["status"], &thread["fixes"][0]["commit"]], ["fix_proposed", &sha]);
    assert_eq!([&thread["comments"][1]["author"], &thread["comments"][1]["body"]], ["dev", "On it"]);
    assert!(!list(&[]).contains("PZ-1") && list(&["--status", "fix_proposed"]).contains("PZ-1"));

    shop.portzero(&["feedback", "resolve", "PZ-1"]).ok();
    assert_eq!(shop.thread(id)["status"], "resolved");
    let failures: [(&[&str], _, _); 4] = [
        (&["fix", "PZ-1", "-m", "Again", "--commit", "main"], 1, "is resolved"),
        (&["fix", "PZ-1", "-m", "Again", "--commit", "nowhere"], 1, "not a commit"),
        (&["show", "PZ-9"], 1, "no thread PZ-9"),
        (&["show", "nine"], 2, "not a thread"),
    ];
    for (args, code, message) in failures {
        let failed = shop.portzero(&["feedback"]).args(args).run();
        assert!(failed.code == Some(code) && failed.stderr.contains(message), "{failed:?}");
    }
}

fn a_write_that_is_sent_again_is_not_doubled(cloud: Cloud) {
    let dev = Person::join(&cloud, "dev", &["--admin"]);
    dev.log_in();
    let shop = Shop::publish(&cloud, "dev");
    // At once, because a retry can overtake a first try that is still being served.
    let thrice = |request: portzero_tests::http::Request| -> Value {
        std::thread::scope(|scope| {
            let tries = [(); 3].map(|()| scope.spawn(|| request.send().json()["id"].take()));
            let [first, second, third] = tries.map(|sent| sent.join().unwrap());
            assert!(first == second && second == third);
            first
        })
    };
    let post = |target: &str, body: &Value| with_json(bearing(&cloud, &dev.token, "POST", target), body);
    let widget = cloud.visit("POST", &shop.label, "/.portzero/threads").header("X-PZ-Key", &shop.key);
    let id = thrice(with_json(widget, &pin("A typo"))).as_i64().unwrap();
    let fix = json!({"commit": "a".repeat(40), "summary": "Spelt right", "reported": {}});
    thrice(post(&format!("/api/threads/{id}/comments"), &json!({"body": "On it", "request_id": "1"})));
    thrice(post(&format!("/api/threads/{id}/fixes"), &fix));
    thrice(post("/api/reports", &json!({"kind": "bug", "title": "Only once", "body": "It broke."})));
    let repository = json!({"key": "git.example/acme/shop", "name": "shop"});
    thrice(post(
        "/api/reviews",
        &json!({"repository": repository, "branch": "b", "commits": [], "diff": ""}),
    ));

    let threads = dev.api("GET", "/api/threads", Value::Null).json()["threads"].take();
    let counts =
        [&threads, &threads[0]["comments"], &threads[0]["fixes"]].map(|list| list.as_array().unwrap().len());
    assert_eq!(counts, [1, 2, 1]);
    assert_eq!(dev.read("/reports").matches("Only once").count(), 1);

    shop.as_reviewer(&format!("/{id}/status"), &json!({"status": "open"})).json();
    let late = post(&format!("/api/threads/{id}/fixes"), &fix).send().json();
    assert_eq!(late["status"], "open", "a late retry undid the reviewer's reopening");
}
