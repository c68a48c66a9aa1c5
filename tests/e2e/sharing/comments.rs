//! The API behind the widget.

use portzero_tests::http::Request;
use portzero_tests::{Value, json, world};

use super::stage::{Stage, app, publish};

const THREADS: &str = "/.portzero/threads";

fn pin(request_id: &str) -> Value {
    json!({"request_id": request_id, "author": "Reviewer", "body": "Wider", "route": "/", "selector": "h1"})
}

fn with_json(request: Request, body: Value) -> Request {
    request.header("Content-Type", "application/json").body(body.to_string())
}

#[test]
fn a_reviewer_pins_once_replies_resolves_and_reopens() {
    let world = world!(NodePackages);
    let stage = Stage::new(&world);
    let post = |path: &str, body| with_json(stage.request("POST", &format!("{THREADS}{path}")), body).send();
    let thread = post("", pin("a")).json();
    assert_eq!(post("", pin("a")).json(), thread);
    let fields: Vec<_> = thread.as_object().unwrap().keys().collect();
    assert_eq!(
        fields,
        ["id", "ref", "status", "route", "selector", "text", "comments", "fixes", "status_changes"]
    );

    let replied = post("/1/comments", json!({"author": "dev", "body": "Much wider"})).json();
    assert_eq!(replied["comments"][1]["is_member"], false);
    assert_eq!(post("/1/status", json!({"status": "fix_proposed"})).status, 400);
    for status in ["resolved", "open"] {
        post("/1/status", json!({"status": status})).json();
        assert_eq!(stage.request("GET", THREADS).send().json()["threads"][0]["status"], status);
    }
    assert_eq!(stage.app.output(), "");
}

#[test]
fn a_link_reaches_only_its_own_tunnels_threads() {
    let world = world!(NodePackages);
    let stage = Stage::new(&world);
    with_json(stage.request("POST", THREADS), pin("a")).send().json();
    let _api = app(&world, "api", &world.home().join("shop"));
    let key = publish(&world, &["api"]);
    let other = |method, path: &str| stage.cloud.visit(method, "api--dev", path).header("X-PZ-Key", &key);
    assert_eq!(other("GET", THREADS).send().json()["threads"], json!([]));
    let resolve = with_json(other("POST", "/.portzero/threads/1/status"), json!({"status": "resolved"}));
    assert_eq!(resolve.send().status, 404);
}

#[test]
fn writes_must_be_json_from_the_tunnels_own_page_and_are_rate_limited() {
    let world = world!(NodePackages);
    let stage = Stage::new(&world);
    let from =
        |origin: &str, body| with_json(stage.request("POST", THREADS).header("Origin", origin), body).send();
    let sibling = format!("http://{}", stage.cloud.tunnel_host("other--dev"));
    for origin in [&sibling, "null"] {
        assert_eq!(from(origin, pin("a")).status, 403);
    }
    let as_a_form = stage.request("POST", THREADS).header("Content-Type", "text/plain");
    assert_eq!(as_a_form.body(pin("a").to_string()).send().status, 415);
    for (field, value, status) in
        [("route", "@elsewhere", 400), ("body", " ", 400), ("body", &"x".repeat(20_001), 413)]
    {
        let mut pin = pin("a");
        pin[field] = value.into();
        assert_eq!(from(&stage.origin(), pin).status, status, "{field}");
    }
    assert_eq!(stage.request("GET", THREADS).send().json()["threads"], json!([]));

    let mut statuses = (0..200).map(|id| from(&stage.origin(), pin(&id.to_string())).status);
    assert_eq!(statuses.next(), Some(200));
    assert_eq!(statuses.find(|status| *status != 200), Some(429));
}
