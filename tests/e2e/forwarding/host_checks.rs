//! Backends that reject a tunnel's name as Host.

use portzero_tests::http::Request;
use portzero_tests::{Service, World, world};

const REAL_NAME: &str = "web.portzero.local";

/// Starts `strict_app.py` as `web`, accepting the Hosts that match the regular expression `hosts`.
pub fn start_strict_app(world: &World, hosts: &str) -> Service {
    let mut command = world.python("forwarding/strict_app.py");
    let app = world.listen(command.env("PZ_TUNNEL", "web").env("HOSTS", hosts));
    world.start();
    app
}

fn build_request(world: &World, method: &str, target: &str) -> Request {
    Request::new(world.port, method, target).host(REAL_NAME)
}

#[test]
fn host_rejected_with_unknown_text_is_replaced_after_one_comparison() {
    let world = world!();
    let app = start_strict_app(&world, r"web\.localhost");
    for _ in 0..3 {
        assert_eq!(build_request(&world, "GET", "/page").send().json()["host"], "web.localhost");
    }
    assert_eq!(app.output().matches("GET / ").count(), 2, "{}", app.output());
}

#[test]
fn localhost_name_rejected_is_replaced_with_bare_localhost() {
    let world = world!();
    let app = start_strict_app(&world, "localhost");
    let expected = format!("localhost:{}", app.port);
    assert_eq!(world.get("web", "/page").json()["host"], expected);
    assert_eq!(build_request(&world, "GET", "/page").send().json()["host"], expected);
    let foreign = Request::new(world.own_port("web"), "GET", "/page").host("example.com");
    assert_eq!(foreign.send().status, 403);
}

#[test]
fn post_before_any_get_is_accepted_and_only_its_own_origin_changes() {
    let world = world!();
    let app = start_strict_app(&world, r"web\.localhost");
    let post =
        |origin: &str| build_request(&world, "POST", "/form").header("Origin", origin).body("a=1").send();
    assert_eq!(post("http://web.portzero.local").json()["origin"], "http://web.localhost");
    assert_eq!(app.output().matches("POST").count(), 1);
    for origin in
        ["http://example.com", "http://web.portzero.local.example.com", "http://web.portzero.local:1"]
    {
        assert_eq!(post(origin).status, 403, "{origin}");
    }
}

#[test]
fn first_post_under_rejected_localhost_name_is_redirected_and_not_resent() {
    let world = world!();
    let app = start_strict_app(&world, "localhost");
    let post = world.request("POST", "web", "//orders?a=1").body("a=1");
    let response = post.send();
    assert_eq!((response.status, response.header("location")), (307, Some("/.//orders?a=1")));
    assert_eq!(app.output().matches("POST").count(), 1);
    assert_eq!(post.send().status, 200);
}

#[test]
fn page_for_localhost_only_stays_closed() {
    let world = world!();
    let _app = start_strict_app(&world, ".*");
    assert_eq!(build_request(&world, "GET", "/admin").send().status, 403);
    let upgrade = build_request(&world, "GET", "/admin").header("Connection", "Upgrade");
    let upgrade = upgrade.header("Upgrade", "websocket").header("Origin", "http://web.portzero.local");
    assert_eq!(upgrade.send().status, 403);
    assert_eq!(build_request(&world, "GET", "/page").send().json()["host"], REAL_NAME);
}
