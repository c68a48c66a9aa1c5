//! Connections on both sides: reuse, closing, cancellation and loops.

use std::io::Read;
use std::net::Shutdown;

use portzero_tests::http::{Request, Response};
use portzero_tests::{wait_for, world};

use super::stage::{CHUNKED_OK, End, OK, Stage, get, post};

#[test]
fn a_backend_on_ipv6_loopback_alone_is_reached() {
    let world = world!();
    let web = world.listen(world.python("server.py").env("PZ_TUNNEL", "web").env("HOST", "::1"));
    world.start();
    assert_eq!(world.get("web", "/").json()["pid"], web.pid());
    assert_eq!(Request::new(world.own_port("web"), "GET", "/").send().json()["pid"], web.pid());
}

#[test]
fn one_connection_reaches_each_name_that_it_asks_for() {
    let world = world!();
    let (web, api) = (world.serve("web"), world.serve("api"));
    world.start();
    let mut client = End::connect(world.port);
    for (name, service) in [("web", &web), ("api", &api), ("web", &web)] {
        assert_eq!(world.request("GET", name, "/").send_on(&mut client.0).json()["pid"], service.pid());
    }
}

/// A client and a backend that have finished one request and kept their connections.
fn idle_pair(stage: &Stage) -> (End, End) {
    let (mut client, mut backend, _) = stage.call(stage.shared, get("/", ""));
    backend.send(OK);
    assert_eq!(client.response().status, 200);
    (client, backend)
}

#[test]
fn a_post_after_the_backend_closed_an_idle_connection_gets_a_new_one() {
    let world = world!();
    let stage = Stage::new(&world);
    let (mut client, backend) = idle_pair(&stage);
    drop(backend);
    client.send(post("Content-Length: 2\r\n", "hi"));
    let mut backend = stage.accept();
    assert_eq!(backend.head().line, "POST /orders HTTP/1.1");
    backend.expect("hi");
    backend.send(OK);
    assert_eq!(client.response().status, 200);
}

#[test]
fn a_get_that_crosses_the_backends_close_is_sent_again() {
    let world = world!();
    let stage = Stage::new(&world);
    let (mut client, mut backend) = idle_pair(&stage);
    client.send(get("/again", ""));
    backend.head();
    drop(backend);
    let mut backend = stage.accept();
    assert_eq!(backend.head().line, "GET /again HTTP/1.1");
    backend.send(OK);
    assert_eq!(client.response().status, 200);
}

#[test]
fn a_post_never_loses_the_race_with_the_backends_idle_timeout() {
    let world = world!();
    let stage = Stage::new(&world);
    let (mut client, idle) = idle_pair(&stage);
    client.send(post("Content-Length: 2\r\n", "hi"));
    // The timeout strikes at the worst moment: just as something arrives, and before it is read.
    let mut backend = wait_for("the POST", || {
        if idle.has_input() {
            let _ = idle.socket().shutdown(Shutdown::Both);
        }
        assert!(!client.has_input(), "{:?}", client.response());
        stage.try_accept()
    });
    backend.head();
    backend.expect("hi");
    backend.send(OK);
    assert_eq!(client.response().status, 200);
}

#[test]
fn a_post_that_the_backend_has_read_is_never_sent_again() {
    let world = world!();
    let stage = Stage::new(&world);
    // The proxy may keep POSTs off a used connection until it has come to trust the backend.
    for (body, earlier) in [("", 0), ("hi", 0), ("", 20), ("hi", 20)] {
        let (mut client, mut backend) = idle_pair(&stage);
        for answered in 0..=earlier {
            client.send(post(&format!("Content-Length: {}\r\n", body.len()), body));
            backend = stage.same_or_next(backend);
            backend.head();
            backend.expect(body);
            if answered < earlier {
                backend.send(OK);
                client.response();
            }
        }
        drop(backend);
        assert_eq!(client.response().status, 502);
        assert!(stage.try_accept().is_none(), "the POST was sent twice");
    }
}

#[test]
fn a_client_that_shuts_its_write_half_gets_the_whole_reply() {
    let world = world!();
    let _app = world.serve("app");
    let body = "x".repeat(1 << 20);
    for port in [world.own_port("app"), world.port] {
        let mut client = End::connect(port);
        client.send(post(&format!("Content-Length: {}\r\n", body.len()), &body));
        client.socket().shutdown(Shutdown::Write).unwrap();
        assert!(client.response().json()["body"] == body);
    }
}

#[test]
fn a_client_that_gives_up_waiting_cancels_its_request() {
    let world = world!();
    let stage = Stage::new(&world);
    for port in stage.ports() {
        let (client, mut backend, _) = stage.call(port, get("/slow", ""));
        drop(client);
        assert_eq!(backend.rest(), b"");
    }
}

#[test]
fn a_client_that_leaves_a_quiet_stream_cancels_it() {
    let world = world!();
    let stage = Stage::new(&world);
    for port in stage.ports() {
        let (mut client, mut backend, _) = stage.call(port, get("/events", ""));
        backend.send(CHUNKED_OK);
        Response::read_head(&mut client.0);
        drop(client);
        assert_eq!(backend.rest(), b"");
    }
}

#[test]
fn bytes_sent_along_with_an_upgrade_are_kept() {
    let world = world!();
    let stage = Stage::new(&world);
    let upgrade = "Connection: keep-alive, Upgrade\r\nUpgrade: websocket\r\n";
    for port in stage.ports() {
        let (mut client, mut backend, _) = stage.call(port, get("/hmr", upgrade) + "early");
        backend.send(format!("HTTP/1.1 101 Switching Protocols\r\n{upgrade}\r\nconnected"));
        assert_eq!(client.response().header("upgrade"), Some("websocket"));
        client.expect("connected");
        backend.expect("early");
    }
}

#[test]
fn the_end_of_an_upgraded_connection_passes_both_ways() {
    let world = world!();
    let stage = Stage::new(&world);
    let (client, mut backend) = stage.upgraded();
    drop(client);
    assert_eq!(backend.rest(), b"");
    let (mut client, backend) = stage.upgraded();
    drop(backend);
    assert_eq!(client.rest(), b"");
}

#[test]
fn a_dev_server_that_proxies_back_to_itself_gets_508_and_the_fix() {
    let world = world!();
    let mut relay = world.python("forwarding/relay.py");
    let web = world.listen(relay.arg(world.port.to_string()).env("PZ_TUNNEL", "web"));
    world.start();
    let response = world.get("web", "/api/users");
    assert_eq!(response.status, 508);
    assert!(response.text().contains("changeOrigin"), "{}", response.text());
    assert!(web.output().matches("/api/users").count() <= 5, "{}", web.output());
}

#[test]
fn a_service_that_calls_its_own_name_is_not_a_loop() {
    let world = world!();
    let web = world.serve("web");
    let target = format!("/call?url=http://127.0.0.1:{}/data", world.own_port("web"));
    let seen = world.get("web", &target).json();
    assert_eq!((&seen["pid"], &seen["target"]), (&web.pid().into(), &"/data".into()));
}

#[test]
fn backend_connection_of_departed_client_is_closed_and_never_reused() {
    let world = world!();
    let stage = Stage::new(&world);
    for port in stage.ports().repeat(10) {
        let (client, mut backend) = idle_pair(&stage);
        drop(client);
        // Lets the proxy see the close first, which a reuse would need. The result never depends on it.
        std::thread::sleep(std::time::Duration::from_millis(5));
        let mut next_client = End::connect(port);
        next_client.send(get("/next", ""));
        assert_eq!(backend.0.read(&mut [0]).unwrap(), 0, "the next client got the connection");
        let mut next_backend = stage.accept();
        next_backend.head();
        next_backend.send(OK);
        assert_eq!(next_client.response().status, 200);
    }
}

#[test]
fn clients_that_connect_for_each_request_each_get_their_own_answer() {
    let world = world!();
    let (web, api) = (world.serve("web"), world.serve("api"));
    world.start();
    let own_port = world.own_port("web");
    for _ in 0..20 {
        assert_eq!(world.get("web", "/").json()["pid"], web.pid());
        assert_eq!(world.get("api", "/").json()["pid"], api.pid());
        assert_eq!(Request::new(own_port, "POST", "/").body("x").send().json()["pid"], web.pid());
    }
}
