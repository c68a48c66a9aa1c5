//! Backends whose idea of their origin differs from the client's.

use portzero_tests::http::Request;
use portzero_tests::{Run, World, world};

use super::host_checks::start_strict_app;
use super::stage::{Stage, get, values};

#[test]
fn redirect_to_backend_address_keeps_client_origin() {
    let world = world!();
    let app = start_strict_app(&world, ".*");
    let follow =
        |url: &str| world.get("web", &format!("/redirect?{url}")).header("location").unwrap().to_owned();
    for host in ["http://localhost", "https://localhost", "http://127.0.0.1", "//[::1]", "http://0.0.0.0"] {
        let expected = format!("http://web.localhost:{}/account?a=1", world.port);
        assert_eq!(follow(&format!("{host}:{}/account?a=1", app.port)), expected);
    }
    for url in ["http://localhost:1/a", &format!("http://example.com:{}/a", app.port), "/a//b"] {
        assert_eq!(follow(url), url);
    }
}

#[test]
fn redirect_to_same_path_on_backend_address_does_not_loop() {
    let world = world!();
    let stage = Stage::new(&world);
    let (mut client, mut backend, _) = stage.call(stage.shared, get("/a", ""));
    let location = format!("http://localhost:{}/a", backend.socket().local_addr().unwrap().port());
    backend.send(format!("HTTP/1.1 301 Moved\r\nLocation: {location}\r\nContent-Length: 0\r\n\r\n"));
    assert_eq!(client.response().header("location"), Some(&*location));
}

#[test]
fn same_origin_get_rejected_for_its_origin_is_repeated_with_localhost() {
    let world = world!();
    let _app = start_strict_app(&world, ".*");
    let host = format!("web.localhost:{}", world.port);
    let fetch = |origin: &str| world.request("GET", "web", "/assets").header("Origin", origin).send();
    assert_eq!(fetch(&format!("http://{host}")).json()["host"], host);
    assert_eq!(fetch("http://example.com").status, 403);
}

#[test]
fn same_origin_form_over_https_is_accepted_and_foreign_one_is_not() {
    let world = world!();
    let _app = start_strict_app(&world, ".*");
    let own_origin = format!("https://web.localhost:{}", world.port);
    let post = |origin: &str| {
        let mut curl = world.command("curl");
        curl.args(["-skL", "-o", "/dev/null", "-w", "%{http_code} %{num_redirects}", "-d", "a=1"]);
        curl.args(["-H", &format!("Origin: {origin}"), &format!("{own_origin}/form")]).ok()
    };
    assert_eq!(post(&own_origin), "200 0");
    assert_eq!(post(&own_origin), "200 0");
    assert_eq!(post("https://example.com"), "403 0");
}

#[test]
fn large_first_form_over_https_is_resent_by_client() {
    let world = world!();
    let _app = start_strict_app(&world, ".*");
    let origin = format!("https://web.localhost:{}", world.port);
    let mut curl = world.command("curl");
    curl.args(["-skL", "-o", "/dev/null", "-w", "%{http_code} %{num_redirects}", "-d", &"a".repeat(70_000)]);
    assert_eq!(curl.args(["-H", &format!("Origin: {origin}"), &format!("{origin}/form")]).ok(), "200 1");
}

#[test]
fn outer_proxy_forwarding_headers_are_kept_unless_a_page_may_have_forged_them() {
    let world = world!();
    let stage = Stage::new(&world);
    let outer = "X-Forwarded-Host: shop.example.com\r\nX-Forwarded-Proto: https\r\n";
    let origin = "Origin: https://shop.example.com\r\n";
    let kept = ["shop.example.com", "https"];
    let replaced = ["app.localhost", "http"];
    stage.complete_exchange();
    for (fields, expected) in [
        (String::new(), kept),
        (format!("{origin}Sec-Fetch-Site: same-origin\r\n"), kept),
        (format!("{origin}Via: 1.1 outer\r\n"), kept),
        (format!("{origin}Sec-Fetch-Site: cross-site\r\n"), replaced),
        (origin.to_owned(), replaced),
        ("X-PZ-Hop: 1\r\n".to_owned(), replaced),
    ] {
        let (.., head) = stage.call(stage.shared, get("/", &format!("{outer}{fields}")));
        let received =
            ["x-forwarded-host", "x-forwarded-proto"].map(|name| values(&head.fields, name).join(","));
        assert_eq!(received, expected, "{fields}");
    }
}

fn fetch_over_https(world: &World, path: &str, header: &str) {
    let url = format!("https://web.localhost:{}{path}", world.port);
    world.command("curl").args(["-skf", "--http1.1", "-H", header, "-H", "Connection: Upgrade", &url]).ok();
}

#[test]
fn doctor_names_setting_when_hot_reload_bypasses_proxy() {
    for (program, path, setting) in
        [("webpack", "/", "client.webSocketURL"), ("storybook", "/@vite/client", "viteFinal")]
    {
        let world = world!();
        let script = world.write(program, std::fs::read(world.fixture("forwarding/strict_app.py")).unwrap());
        let _app = world.listen(world.command("python3").arg(script).env("PZ_TUNNEL", "web"));
        let is_reported = || world.portzero(&["doctor", "web"]).run().text().contains(setting);
        assert!(!is_reported());
        assert_eq!(
            Request::new(world.own_port("web"), "GET", path).header("Accept", "text/html").send().status,
            200
        );
        assert!(!is_reported());
        fetch_over_https(&world, path, "Accept: text/html");
        fetch_over_https(&world, "/storybook-server-channel", "Upgrade: websocket");
        assert!(is_reported(), "{program}");
        fetch_over_https(&world, "/ws", "Upgrade: websocket");
        assert!(!is_reported());
    }
}
