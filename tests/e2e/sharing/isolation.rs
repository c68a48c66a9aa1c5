//! What a visitor must not reach: another visitor's connection, dotfiles, and a shared cache.

use std::collections::HashSet;
use std::io::BufReader;

use portzero_tests::http::{Request, connect};
use portzero_tests::{World, json, world};

use super::stage::{NAME, Stage, logged_in, publish, refusal, reply};

/// Publishes `strict_app.py`, accepting the Hosts that match `hosts`.
pub fn publish_strict_app<'w>(world: &'w World, hosts: &str) -> Stage<'w> {
    let cloud = logged_in(world);
    let mut command = world.python("forwarding/strict_app.py");
    let app =
        world.listen(command.env("PZ_TUNNEL", NAME).env("HOSTS", hosts).current_dir(world.repo("shop")));
    Stage { cloud, app, key: publish(world, &[NAME]) }
}

/// Sends `request` 10 times on one connection, and returns the ports from which the app saw it come.
fn collect_peer_ports(stage: &Stage, request: &Request) -> HashSet<String> {
    let mut connection = BufReader::new(connect(stage.cloud.port));
    (0..10).map(|_| request.send_on(&mut connection).json()["peer_port"].to_string()).collect()
}

#[test]
fn backend_connection_is_reused_by_its_visitor_and_no_other() {
    let world = world!();
    let stage = publish_strict_app(&world, ".*");
    let request = stage.request("GET", "/").header("X-PZ-Connection", "1");
    let first_ports = collect_peer_ports(&stage, &request);
    assert!(first_ports.len() < 10, "{first_ports:?}");
    assert!(first_ports.is_disjoint(&collect_peer_ports(&stage, &request)));
}

#[test]
fn requests_through_reverse_proxy_never_share_backend_connection() {
    let world = world!();
    let stage = publish_strict_app(&world, ".*");
    let request =
        stage.request("GET", "/").header("X-Forwarded-For", "192.0.2.1").header("X-PZ-Connection", "1");
    assert_eq!(collect_peer_ports(&stage, &request).len(), 10);
}

#[test]
fn dotfile_request_never_reaches_app() {
    let world = world!();
    let stage = publish_strict_app(&world, ".*");
    for target in
        ["/.env", "/.git/config", "/%252eNPMRC", "/a%5c.aws/x", "/.vite/..;/a", "/a?file=.env.local"]
    {
        let response = stage.request("GET", target).send();
        assert_eq!((response.status, refusal(&response)), (403, Some("dotfile_denied")), "{target}");
    }
    assert_eq!(stage.app.output(), "");
    for target in ["/.well-known/security.txt", "/node_modules/.vite/deps/a.js?v=1"] {
        assert_eq!(stage.request("GET", target).send().status, 200, "{target}");
    }
    assert_eq!(Request::new(world.own_port(NAME), "GET", "/.env").send().status, 200);
}

#[test]
fn public_host_rejected_by_app_is_replaced() {
    let world = world!();
    let stage = publish_strict_app(&world, "localhost");
    let response = stage.request("POST", "/form").header("Origin", &stage.origin()).body("a=1").send();
    assert_eq!(response.json()["host"], format!("localhost:{}", stage.app.port));
    let response = stage.request("GET", "/redirect?http://{host}/a").send();
    assert_eq!(response.header("location"), Some(&*format!("{}/a", stage.origin())));
}

#[test]
fn visitor_override_headers_never_reach_app() {
    let world = world!(NodePackages);
    let stage = Stage::new(&world);
    let names = ["X-Real-IP", "X-Original-URL", "X-Forwarded-Prefix", "X_Forwarded_For", "X-PZ-Connection"];
    let request =
        names.iter().fold(stage.request("GET", "/"), |request, name| request.header(name, "forged"));
    let received = request.send().text();
    assert!(!received.contains("forged") && !received.contains("x-pz-connection"), "{received}");
}

#[test]
fn private_tunnel_response_has_no_shared_cache_headers() {
    let world = world!(NodePackages);
    let stage = Stage::new(&world);
    let names = ["cdn-cache-control", "vercel-cdn-cache-control", "surrogate-control", "x-accel-expires"];
    let mut headers = json!({"cache-control": "public, s-maxage=60, private=\"a, b\", max-age=5"});
    for name in names {
        headers[name] = json!("max-age=60");
    }
    let target = reply(json!({"headers": headers}));
    let response = stage.request("GET", &target).send();
    assert_eq!(response.header("cache-control"), Some("private, max-age=5"));
    assert_eq!(names.map(|name| response.header(name)), [None; 4]);
    publish(&world, &[NAME, "--public"]);
    assert_eq!(stage.request("GET", &target).send().header(names[0]), Some("max-age=60"));
}
