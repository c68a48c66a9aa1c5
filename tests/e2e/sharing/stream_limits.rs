//! One tunnel's open streams do not stall another's.

use std::io::{BufReader, Write};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use portzero_tests::http::{Response, connect};
use portzero_tests::{json, wait_until, world};

use super::stage::{Stage, app, publish, refusal};
use crate::server::person::with_json;

#[test]
fn websockets_at_their_limit_stall_no_request_or_publish() {
    let world = world!(NodePackages);
    let (_, hard_limit) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, hard_limit, hard_limit).unwrap();
    let stage = Stage::new(&world);
    let handshake = (stage.request("GET", "/socket").header("Connection", "Upgrade"))
        .header("Upgrade", "websocket")
        .header("Sec-WebSocket-Key", "dGhlIHNhbXBsZSBub25jZQ==")
        .header("Sec-WebSocket-Version", "13");
    let open_websocket = || {
        let mut connection = BufReader::new(connect(stage.cloud.port));
        connection.get_mut().write_all(&handshake.bytes()).unwrap();
        let response = Response::read_head(&mut connection);
        (connection, response)
    };
    let mut websockets: Vec<_> = (0..1024).map(|_| open_websocket()).collect();
    assert!(websockets.iter().all(|(_, response)| response.status == 101));
    assert_eq!(refusal(&open_websocket().1), Some("too_many_streams"));

    let _second_app = app(&world, "second", &world.repo("second"));
    let key = publish(&world, &["second"]);
    assert_eq!(stage.cloud.visit("GET", "second--dev", "/").header("X-PZ-Key", &key).send().status, 200);
    assert_eq!(stage.request("GET", "/").send().status, 200);
    let pin = json!({"request_id": "1", "author": "A", "body": "B", "route": "/", "selector": "p"});
    assert_eq!(with_json(stage.request("POST", "/.portzero/threads"), &pin).send().status, 200);

    websockets.pop();
    wait_until("a free WebSocket", || open_websocket().1.status == 101);
}
