//! Messages that two parsers could read differently never reach the other side as they are.

use portzero_tests::http::Response;
use portzero_tests::{wait_for, world};

use super::stage::{CHUNKED, End, HOST, OK, Stage, get, post, values};

#[test]
fn a_malformed_request_is_refused() {
    let world = world!();
    let stage = Stage::new(&world);
    let faults = [
        "Content-Length: 5\r\nContent-Length: 6\r\n",
        "Content-Length: +5\r\n",
        "Content-Length: 99999999999999999999999\r\n",
        "Content-Length : 5\r\n",
        "Transfer-Encoding: chunked, gzip\r\n",
        "Transfer-Encoding: xchunked\r\n",
        "Transfer-Encoding:\r\n chunked\r\n",
        "X-A: 1\rContent-Length: 5\r\n",
        "Host: other.localhost\r\n",
    ];
    for fault in faults {
        let mut client = End::connect(stage.shared);
        client.send(post(fault, "0\r\n\r\n "));
        let status = answer_unless_forwarded(&stage, &mut client).err().map(|response| response.status);
        assert!(matches!(status, Some(400 | 431 | 501)), "{fault:?} got {status:?}");
    }
}

/// RFC 9112, section 6.1, allows both outcomes.
#[test]
fn a_request_with_both_framings_is_refused_or_loses_its_length() {
    let world = world!();
    let stage = Stage::new(&world);
    let mut client = End::connect(stage.shared);
    client.send(post("Content-Length: 3\r\nTransfer-Encoding: chunked\r\n", "5\r\nhello\r\n0\r\n\r\n"));
    match answer_unless_forwarded(&stage, &mut client) {
        Err(refusal) => assert_eq!(refusal.status, 400),
        Ok(mut backend) => {
            assert!(values(&backend.head().fields, "content-length").is_empty());
            assert_eq!(backend.chunks(), b"hello");
        }
    }
}

#[test]
fn naming_the_length_as_hop_by_hop_does_not_turn_a_body_into_a_request() {
    let world = world!();
    let stage = Stage::new(&world);
    let body = get("/hidden", "");
    let fields = format!("Connection: content-length\r\nContent-Length: {}\r\n", body.len());
    let mut client = End::connect(stage.shared);
    client.send(post(&fields, &body));
    match answer_unless_forwarded(&stage, &mut client) {
        Err(refusal) => assert_eq!(refusal.status, 400),
        Ok(mut backend) => match values(&backend.head().fields, "content-length")[..] {
            [length] => assert_eq!(length, body.len().to_string()),
            _ => assert_eq!(backend.chunks(), body.as_bytes()),
        },
    }
}

#[test]
fn the_body_of_a_get_stays_a_body() {
    let world = world!();
    let stage = Stage::new(&world);
    let hidden = get("/hidden", "");
    let chunked = format!("{:x}\r\n{hidden}\r\n0\r\n\r\n", hidden.len());
    let (_client, mut backend, head) = stage.call(stage.shared, get("/", CHUNKED) + &chunked);
    assert_eq!(values(&head.fields, "transfer-encoding"), ["chunked"]);
    assert_eq!(backend.chunks(), hidden.as_bytes());
}

#[test]
fn nothing_after_a_malformed_chunk_reaches_the_backend() {
    let world = world!();
    let stage = Stage::new(&world);
    let faults =
        ["2\nhi\r\n", "2;a\nb\r\nhi\r\n", "0x2\r\nhi\r\n", "2\r\nhi..", "10000000000000002\r\nhi\r\n"];
    for fault in faults {
        let (mut client, mut backend, _) = stage.call(stage.shared, post(CHUNKED, ""));
        client.send(format!("{fault}0\r\n\r\n{}", get("/hidden", "")));
        let received = String::from_utf8(backend.rest()).unwrap();
        assert!(!received.contains("hidden") && !received.contains("0\r\n\r\n"), "{fault:?}: {received:?}");
        client.rest();
        assert!(stage.try_accept().is_none(), "{fault:?}");
    }
}

#[test]
fn a_malformed_response_is_a_bad_gateway() {
    let world = world!();
    let stage = Stage::new(&world);
    stage.complete_exchange();
    for reply in ["HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 3\r\n\r\nabc", "-ERR what\r\n\r\n"]
    {
        let (mut client, mut backend, _) = stage.call(stage.shared, get("/", ""));
        backend.send(reply);
        assert_eq!(client.response().status, 502, "{reply:?}");
    }
}

#[test]
fn bytes_after_a_response_never_answer_the_next_request() {
    let world = world!();
    let stage = Stage::new(&world);
    let (mut client, mut first, _) = stage.call(stage.shared, get("/", ""));
    first.send(format!("{OK}HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nstale"));
    assert_eq!(client.response().text(), "ok");
    client.send(get("/", ""));
    let mut second = answer_unless_forwarded(&stage, &mut client).expect("a fresh connection");
    second.head();
    second.send(OK);
    assert_eq!(client.response().text(), "ok");
}

#[test]
fn pipelined_requests_are_answered_in_order() {
    let world = world!();
    let _app = world.serve("app");
    world.start();
    let mut client = End::connect(world.port);
    client.send([get("/1", ""), post("Content-Length: 2\r\n", "hi"), get("/3", "")].concat());
    for target in ["/1", "/orders", "/3"] {
        assert_eq!(client.response().json()["target"], target);
    }
}

#[test]
fn pipelined_requests_share_one_backend_connection() {
    let world = world!();
    let stage = Stage::new(&world);
    let (mut client, mut backend, _) = stage.call(stage.shared, [get("/1", ""), get("/2", "")].concat());
    backend.send(OK);
    assert_eq!(client.response().text(), "ok");
    assert_eq!(backend.head().line, "GET /2 HTTP/1.1");
}

#[test]
fn an_http_1_0_client_is_never_sent_chunks() {
    let world = world!();
    let stage = Stage::new(&world);
    let (mut client, mut backend, _) = stage.call(stage.shared, format!("GET / HTTP/1.0\r\n{HOST}\r\n"));
    backend.send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n");
    assert_eq!(Response::read_head(&mut client.0).header("transfer-encoding"), None);
    assert_eq!(client.rest(), b"ok");
}

/// The backend's end if the proxy connects, or else the proxy's own answer.
fn answer_unless_forwarded(stage: &Stage, client: &mut End) -> Result<End, Response> {
    wait_for("the proxy to forward or answer", || {
        if client.has_input() { Some(Err(client.response())) } else { stage.try_accept().map(Ok) }
    })
}
