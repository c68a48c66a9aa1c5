//! `clear` keeps the edges of connections that are still in use.

use std::path::Path;

use portzero_tests::{Run, Service, Value, World, find_row, json, wait_until, world};

use super::edges;

fn start_peer(world: &World, directory: &Path, tag: &str, arguments: &[&str]) -> Service {
    let mut command = world.python("picture/long_lived.py");
    world.listen(command.args(arguments).current_dir(directory).env("PZ_TUNNEL", tag))
}

fn start_caller(world: &World, directory: &Path, tag: &str, port: u16, kind: &str) -> Service {
    let caller = start_peer(world, directory, tag, &[&port.to_string(), kind]);
    caller.wait_for_output("connected");
    caller
}

#[test]
fn clear_with_active_tunnel_connections_keeps_their_edges() {
    let world = world!();
    let api = start_peer(&world, world.home(), "api", &[]);
    let port = world.own_port("api");
    let callers = ["tcp", "websocket", "stream", "idle"]
        .map(|kind| start_caller(&world, world.home(), kind, port, kind));
    assert_eq!(edges(&world).len(), 4);

    let expected =
        ["stream -> api tunnel http", "tcp -> api tunnel tcp", "websocket -> api tunnel websocket"];
    for arguments in [&["clear"][..], &["clear", "api"], &["clear", "tcp"]] {
        let message = world.portzero(arguments).ok();
        assert_eq!(edges(&world), expected, "{arguments:?}");
        assert!(message.contains("still open"), "{message}");
    }
    assert_eq!(world.overview()["exercised_routes"], json!([]));

    drop((callers, api));
    wait_until("the edges of closed connections to be cleared", || {
        world.portzero(&["clear"]).ok();
        edges(&world).is_empty()
    });
}

#[test]
fn clear_with_open_cross_checkout_connection_keeps_problem() {
    let world = world!();
    let shop = world.repo("shop");
    let login = world.worktree(&shop, "login", "login");
    let database = start_peer(&world, &shop, "db", &[]);
    for (tag, port) in [("tunneled", world.own_port("db")), ("direct", database.port)] {
        let _worker = start_caller(&world, &login, tag, port, "tcp");
        world.portzero(&["clear", "--here"]).current_dir(&login).ok();
        // Unlike `inspect`, `doctor` does not sample the socket tables.
        let report: Value = world.portzero(&["doctor", "--json"]).run().stdout.parse().unwrap();
        let expected = json!({"code": "cross_checkout", "domain": format!("{tag}.portzero.local")});
        assert!(find_row(&report["findings"], &expected).is_some(), "{tag}: {report:#}");
    }
}
