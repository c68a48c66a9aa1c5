//! What a client gets when a backend closes or resets its connection.

use std::io::{ErrorKind, Read, Write};
use std::thread;

use portzero_tests::http::Response;
use portzero_tests::{wait_until, world};

use super::stage::{End, HOST, OK, Stage, get, post};

/// Closing a socket with unread data resets the connection.
fn reset_with_unread_data(end: End) {
    wait_until("data to leave unread", || end.has_input());
}

#[track_caller]
fn assert_reset(mut end: End) {
    assert_eq!(
        end.0.read_to_end(&mut Vec::new()).map_err(|error| error.kind()),
        Err(ErrorKind::ConnectionReset)
    );
}

#[test]
fn early_response_to_upload_reaches_client_that_keeps_sending() {
    const UPLOAD_BYTES: usize = 32 << 20;
    let world = world!();
    let stage = Stage::new(&world);
    for port in stage.ports().repeat(5) {
        let (mut client, mut backend, _) =
            stage.call(port, post(&format!("Content-Length: {UPLOAD_BYTES}\r\n"), ""));
        let mut socket = client.socket().try_clone().unwrap();
        let upload = thread::spawn(move || socket.write_all(&vec![0; UPLOAD_BYTES]));
        backend.0.read_exact(&mut vec![0; 1 << 20]).unwrap();
        backend.send("HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\nConnection: close\r\n\r\nno");
        drop(backend);
        upload.join().unwrap().expect("the upload to be drained");
        let response = client.response();
        assert_eq!((response.status, &*response.text()), (413, "no"));
    }
}

#[test]
fn backend_reset_reaches_http10_client_as_reset() {
    let world = world!();
    let stage = Stage::new(&world);
    let (mut client, mut backend, _) =
        stage.call(stage.shared, format!("POST / HTTP/1.0\r\n{HOST}Content-Length: 1\r\n\r\n"));
    client.send("x");
    backend.send("HTTP/1.0 200 OK\r\n\r\npartial");
    Response::read_head(&mut client.0);
    client.expect("partial");
    reset_with_unread_data(backend);
    assert_reset(client);
}

#[test]
fn reset_of_upgraded_connection_passes_both_ways() {
    let world = world!();
    let stage = Stage::new(&world);
    let (mut client, backend) = stage.upgraded();
    client.send("x");
    reset_with_unread_data(backend);
    assert_reset(client);
    let (client, mut backend) = stage.upgraded();
    backend.send("x");
    reset_with_unread_data(client);
    assert_reset(backend);
}

#[test]
fn delete_or_put_read_by_backend_is_never_resent() {
    let world = world!();
    let stage = Stage::new(&world);
    for method in ["DELETE", "PUT"] {
        let (mut client, mut backend, _) = stage.call(stage.shared, get("/", ""));
        backend.send(OK);
        client.response();
        client.send(format!("{method} /queue/head HTTP/1.1\r\n{HOST}\r\n"));
        stage.same_or_next(backend).head();
        wait_until("the response", || {
            assert!(stage.try_accept().is_none(), "the {method} was sent twice");
            client.has_input()
        });
        assert_eq!(client.response().status, 502);
    }
}
