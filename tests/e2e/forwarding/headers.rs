//! Request lines and header fields.

use portzero_tests::http::Response;
use portzero_tests::world;

use super::stage::{HOST, OK, Stage, get, post, values};

#[test]
fn origin_is_untouched_and_the_host_keeps_its_port() {
    let world = world!();
    let _web = world.serve("web");
    world.start();
    let host = format!("web.localhost:{}", world.port);
    let origin = format!("http://{host}");
    let seen = world.request("POST", "web", "/action").header("Origin", &origin).body("x").send().json();
    assert_eq!(seen["headers"]["origin"], origin);
    assert_eq!(seen["headers"]["host"], host);
    assert_eq!(seen["headers"]["x-forwarded-host"], host);
}

#[test]
fn the_request_target_arrives_byte_for_byte() {
    let world = world!();
    let stage = Stage::new(&world);
    stage.complete_exchange();
    let targets = [
        "//a//b/",
        "/a/../b/./c",
        "/%2e%2E/%2f%2F%41%zz%",
        "/a;v=1?x=1&x=2&&=+%20?",
        "/empty?",
        "/@fs/[slug]/(group)/~a|b^c",
        "/q?filter={a:[1]}&b=`\\",
        "/caf\u{e9}?q=\u{2603}",
    ];
    for port in stage.ports() {
        for target in targets {
            let (.., head) = stage.call(port, get(target, ""));
            assert_eq!(head.line, format!("GET {target} HTTP/1.1"));
        }
        for line in ["OPTIONS * HTTP/1.1", "PROPFIND /dav HTTP/1.1"] {
            assert_eq!(stage.call(port, format!("{line}\r\n{HOST}\r\n")).2.line, line);
        }
    }
}

/// Browsers escape these, but curl and Python send them as typed, and Node and Python serve them.
#[test]
fn characters_that_should_have_been_escaped_arrive_too() {
    let world = world!();
    let stage = Stage::new(&world);
    stage.complete_exchange();
    for port in stage.ports() {
        for target in ["/q?filter={\"a\":1}", "/q?age>=18&name=<none>", "/a\"b/<c>/`d`"] {
            assert_eq!(stage.call(port, get(target, "")).2.line, format!("GET {target} HTTP/1.1"));
        }
    }
}

#[test]
fn hop_by_hop_fields_stop_at_the_proxy() {
    let world = world!();
    let stage = Stage::new(&world);
    let hop = "Connection: keep-alive, X-Hop\r\nConnection: x-other\r\nX-Hop: 1\r\nX-Other: 1\r\n\
               Keep-Alive: timeout=5\r\nProxy-Connection: keep-alive\r\nX-End: 1\r\n";
    for port in stage.ports() {
        let (mut client, mut backend, head) = stage.call(port, get("/", hop));
        backend.send(format!("HTTP/1.1 204 No Content\r\n{hop}\r\n"));
        for fields in [head.fields, client.response().headers] {
            assert_eq!(values(&fields, "x-end"), ["1"]);
            for name in ["x-hop", "x-other", "keep-alive", "proxy-connection"] {
                assert!(values(&fields, name).is_empty(), "{name} was forwarded: {fields:?}");
            }
        }
    }
}

#[test]
fn large_heads_and_repeated_fields_pass_both_ways() {
    let world = world!();
    let stage = Stage::new(&world);
    let token = "t".repeat(20_000);
    let cookies: Vec<_> = (0..150).map(|n| format!("c{n}={n}; Path=/")).collect();
    let repeat = |name| cookies.iter().map(|value| format!("{name}: {value}\r\n")).collect::<String>();
    for port in stage.ports() {
        let request = get("/", &format!("Authorization: {token}\r\n{}", repeat("X-Item")));
        let (mut client, mut backend, head) = stage.call(port, request);
        assert_eq!(values(&head.fields, "authorization"), [&token]);
        assert_eq!(values(&head.fields, "x-item"), cookies);
        backend.send(format!("HTTP/1.1 204 No Content\r\n{}\r\n", repeat("Set-Cookie")));
        assert_eq!(values(&client.response().headers, "set-cookie"), cookies);
    }
}

#[test]
fn the_backend_decides_whether_a_body_may_continue() {
    let world = world!();
    let stage = Stage::new(&world);
    let request = post("Expect: 100-continue\r\nContent-Length: 5\r\n", "");
    for port in stage.ports() {
        let (mut client, mut backend, head) = stage.call(port, &request);
        assert_eq!(values(&head.fields, "expect"), ["100-continue"]);
        backend.send("HTTP/1.1 100 Continue\r\n\r\n");
        assert_eq!(client.response().status, 100);
        client.send("hello");
        backend.expect("hello");
        backend.send(OK);
        assert_eq!(client.response().status, 200);

        let (mut client, mut backend, _) = stage.call(port, &request);
        backend.send("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n");
        assert_eq!(client.response().status, 413);
    }
}

#[test]
fn early_hints_arrive_before_the_response_exists() {
    let world = world!();
    let stage = Stage::new(&world);
    for port in stage.ports() {
        let (mut client, mut backend, _) = stage.call(port, get("/", ""));
        backend.send("HTTP/1.1 103 Early Hints\r\nLink: </app.css>; rel=preload\r\n\r\n");
        let hints = client.response();
        assert_eq!((hints.status, hints.header("link")), (103, Some("</app.css>; rel=preload")));
        backend.send(OK);
        assert_eq!(client.response().text(), "ok");
    }
}

#[test]
fn responses_without_a_body_keep_their_length_and_the_connection() {
    let world = world!();
    let stage = Stage::new(&world);
    let (mut client, mut backend, _) = stage.call(stage.shared, format!("HEAD / HTTP/1.1\r\n{HOST}\r\n"));
    backend.send("HTTP/1.1 200 OK\r\nContent-Length: 1234\r\n\r\n");
    assert_eq!(Response::read_head(&mut client.0).header("content-length"), Some("1234"));
    for (reply, status) in [("HTTP/1.1 304 Not Modified\r\nContent-Length: 1234\r\n\r\n", 304), (OK, 200)] {
        client.send(get("/", ""));
        backend.head();
        backend.send(reply);
        assert_eq!(client.response().status, status);
    }
}

#[test]
fn a_head_at_the_limits_passes_and_one_past_them_is_refused() {
    let world = world!();
    let stage = Stage::new(&world);
    let many = |count| (0..count).map(|number| format!("X-{number}: 1\r\n")).collect::<String>();
    let long = |bytes| format!("X-Long: {}\r\n", "x".repeat(bytes));
    for (fits, too_much) in [(many(255), many(256)), (long(255 << 10), long(256 << 10))] {
        let (mut client, mut backend, _) = stage.call(stage.shared, get("/", &fits));
        backend.send(format!("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n{too_much}\r\n"));
        let refusal = client.response();
        assert_eq!((refusal.status, refusal.header("x-pz-error")), (502, Some("head_too_large")));
        client.send(get("/", &too_much));
        assert_eq!(client.response().status, 431);
    }
}
