//! What crosses a published tunnel, and how.

use std::io::{BufReader, Read, Write};
use std::net::TcpStream;

use portzero_tests::http::{Response, connect, read_chunk};
use portzero_tests::{Run, json, wait_until, world};

use super::isolation::publish_strict_app;
use super::stage::{LABEL, NAME, Stage, assert_websocket_echoes, reply};

const GIGABYTE: u64 = 1 << 30;

/// Sends a GET, and reads only the head of its answer.
#[track_caller]
pub fn begin(stage: &Stage, target: &str) -> BufReader<TcpStream> {
    let mut connection = BufReader::new(connect(stage.cloud.port));
    connection.get_mut().write_all(&stage.request("GET", target).bytes()).unwrap();
    assert_eq!(Response::read_head(&mut connection).status, 200);
    connection
}

fn peak_bytes(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kilobytes = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
    kilobytes.parse::<u64>().unwrap() << 10
}

#[test]
fn a_request_arrives_whole_and_is_recorded_like_a_local_one() {
    let world = world!(NodePackages);
    let stage = Stage::new(&world);
    let upload = stage.request("POST", "/orders/17?a=1").header("X-Forwarded-For", "192.0.2.9");
    let seen = upload.body(vec![b'x'; 5 << 20]).send().json();
    assert_eq!((&seen["target"], &seen["received"]), (&json!("/orders/17?a=1"), &json!(5 << 20)));
    assert_eq!(seen["headers"]["x-forwarded-host"], stage.cloud.tunnel_host(LABEL));
    assert!(!seen["headers"].to_string().contains("192.0.2.9"), "{seen}");
    world.wait_for_row("exercised_routes", json!({"domain": NAME, "method": "POST", "path": "/orders/{id}"}));
}

#[test]
fn events_arrive_as_they_are_sent_and_websockets_work() {
    let world = world!(NodePackages);
    let stage = Stage::new(&world);
    let events = json!({"headers": {"content-type": "text/event-stream"}, "body": "first", "rest": "last"});
    let mut stream = begin(&stage, &reply(events));
    assert_eq!(read_chunk(&mut stream).unwrap(), b"first");
    stage.request("GET", "/release").send().json();
    assert_eq!(read_chunk(&mut stream).unwrap(), b"last");
    assert_eq!(read_chunk(&mut stream), None);
    assert_websocket_echoes(&world, stage.cloud.port, &stage.cloud.tunnel_host(LABEL), &stage.key);
}

#[test]
fn stalled_readers_stall_nobody_else() {
    let world = world!(NodePackages);
    let stage = Stage::new(&world);
    let mut stalled: Vec<_> = (0..12).map(|_| begin(&stage, &format!("/bytes/{GIGABYTE}"))).collect();
    // Far more than the others can have buffered, so they are all stuck before it ends.
    assert_eq!(stage.request("GET", "/bytes/100000000").send().body.len(), 100_000_000);
    stalled[0].read_exact(&mut vec![0; 20 << 20]).expect("the stalled one to go on");
}

#[test]
fn uploads_that_the_app_does_not_read_stall_nobody_else() {
    const UPLOADS: usize = 24;
    let world = world!(NodePackages);
    let stage = Stage::new(&world);
    let head = stage.request("POST", "/deaf").header("Content-Length", &GIGABYTE.to_string()).bytes();
    let mut uploads: Vec<_> = (0..UPLOADS).map(|_| connect(stage.cloud.port)).collect();
    for upload in &mut uploads {
        upload.write_all(&head).unwrap();
        upload.set_nonblocking(true).unwrap();
    }
    let block = vec![0; 1 << 20];
    wait_until("every upload to be stuck", || {
        let sent = uploads.iter_mut().map(|upload| std::iter::from_fn(|| upload.write(&block).ok()).count());
        let is_stuck = sent.sum::<usize>() == 0;
        assert_eq!(stage.request("POST", "/").body(block.clone()).send().json()["received"], block.len());
        is_stuck && stage.app.output().matches("POST /deaf").count() == UPLOADS
    });
}

#[test]
fn a_gigabyte_crosses_in_flat_memory() {
    let world = world!(NodePackages);
    let stage = Stage::new(&world);
    let pids = [stage.cloud.server.pid(), world.daemon_pid()];
    let before = pids.map(peak_bytes);
    let mut download = stage.curl(&format!("/bytes/{GIGABYTE}"));
    assert_eq!(download.args(["-o", "/dev/null", "-w", "%{size_download}"]).json(), GIGABYTE);
    for (pid, before) in pids.into_iter().zip(before) {
        let growth = peak_bytes(pid) - before;
        assert!(growth < 32 << 20, "process {pid} grew by {growth} bytes");
    }
}

#[test]
fn a_page_that_the_app_cuts_short_does_not_look_complete() {
    let world = world!(NodePackages);
    let mut stage = Stage::new(&world);
    let mut curl = stage.curl(&reply(json!({"body": "<!doctype html><p>begun</p>", "rest": ""})));
    let mut curl = world.spawn(curl.args(["-H", "Accept: text/html"]));
    curl.wait_for_output("begun");
    stage.app.terminate();
    assert!(!curl.wait().success());
}

#[test]
fn early_response_to_upload_reaches_visitor() {
    let world = world!();
    let stage = publish_strict_app(&world, ".*");
    // The app has no handler for PUT, so it answers without reading the body.
    let upload = stage.request("PUT", "/").body(vec![0; 16 << 20]);
    for _ in 0..5 {
        assert_eq!(upload.send().status, 501);
    }
}
