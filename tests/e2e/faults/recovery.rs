//! Damage that the daemon finds at startup never moves an own port, and one bad row costs only itself.

use std::fs;
use std::net::TcpListener;
use std::path::Path;

use portzero_tests::http::Request;
use portzero_tests::{Run, World, find_row, json, release, row, world};

use super::usage::problem_codes;
use crate::naming::ask::{name_of, serve_in};
use crate::server::person::between;

fn execute_sql(world: &World, statement: &str) {
    world.python("faults/stored.py").arg("sql").arg(world.state().join("state.db")).arg(statement).ok();
}

/// Returns an own port for `name` that is not the one which its hash gives, as after a collision.
fn assign_displaced_port(world: &World, name: &str) -> u16 {
    let hashed_port = world.own_port(name);
    world.portzero(&["remove", name]).ok();
    world.portzero(&["stop"]).ok();
    let blocker = TcpListener::bind(("127.0.0.1", hashed_port)).unwrap();
    let displaced_port = world.own_port(name);
    release(blocker);
    assert_ne!(displaced_port, hashed_port);
    displaced_port
}

#[test]
fn own_port_after_database_damage_reaches_same_name() {
    let world = world!();
    let saved_port = assign_displaced_port(&world, "db");
    let service = world.serve("db");
    let database = world.state().join("state.db");
    let damages: [&dyn Fn(&Path); 5] = [
        &|path| fs::write(path, [7; 4096]).unwrap(),
        &|path| fs::write(path, []).unwrap(),
        &|path| fs::remove_file(path).unwrap(),
        &|_| execute_sql(&world, "UPDATE names SET record = '{'"),
        &|_| execute_sql(&world, "UPDATE names SET domain = '!' || domain"),
    ];
    for (index, apply_damage) in damages.iter().enumerate() {
        world.portzero(&["stop"]).ok();
        apply_damage(&database);
        assert_eq!(world.own_port("db"), saved_port, "damage {index}");
        assert_eq!(Request::new(saved_port, "GET", "/").send().json()["pid"], service.pid());
    }
}

#[test]
fn worktree_labels_after_database_damage_are_unchanged() {
    let world = world!();
    world.start();
    let first = serve_in(&world, &world.repo("a/shop"), "web.{worktree}");
    assert_eq!(name_of(&world, first.pid()), "web.shop");
    let second = serve_in(&world, &world.repo("b/shop"), "web.{worktree}");
    let expected = name_of(&world, second.pid());
    world.portzero(&["stop"]).ok();
    drop(first);
    fs::write(world.state().join("state.db"), [7; 4096]).unwrap();
    world.start();
    assert_eq!(name_of(&world, second.pid()), expected);
}

#[test]
fn stale_database_does_not_restore_removed_alias() {
    let world = world!();
    let service = world.listen(&mut world.python("server.py"));
    let database = world.state().join("state.db");
    world.portzero(&["add", "legacy", &service.port.to_string()]).ok();
    world.portzero(&["stop"]).ok();
    let checkpoint = fs::read(&database).unwrap();
    world.start();
    world.portzero(&["remove", "legacy"]).ok();
    world.portzero(&["stop"]).ok();
    // The state after the loss of the write-ahead log.
    fs::write(&database, checkpoint).unwrap();
    world.start();
    assert_eq!(world.overview()["services"], json!([]));
}

#[test]
fn undecodable_row_is_skipped_reported_and_kept() {
    let world = world!();
    let service = world.serve("web");
    world.portzero(&["add", "alias", &service.port.to_string()]).ok();
    world.get("web", "/kept");
    for statement in [
        "INSERT INTO names VALUES ('bad.portzero.local', 'MARKER')",
        "INSERT INTO worktrees VALUES ('/MARKER', CAST(x'ff' AS TEXT))",
        "INSERT INTO ledgers VALUES (99, 'MARKER', 0, '[]')",
        "UPDATE ledgers SET edges = 'MARKER'",
        "INSERT INTO routes SELECT id, 'GET', '/bad', 'MARKER' FROM ledgers",
    ] {
        world.portzero(&["stop"]).ok();
        // Without the backup, the alias can only come from the database.
        let _ = fs::remove_file(world.state().join("names-backup.json"));
        execute_sql(&world, statement);
        world.start();
        let overview = world.overview();
        row(&overview["services"], json!({"domain": "alias.portzero.local"}));
        let problem = row(&overview["problems"], json!({"code": "database_damaged"}));
        let dump = fs::read(between(problem["fix"].as_str().unwrap(), "kept as ", ". ")).unwrap();
        assert!(String::from_utf8_lossy(&dump).contains("MARKER"), "{statement}");

        world.portzero(&["restart"]).ok();
        assert!(!problem_codes(&world).contains(&"database_damaged".into()), "{statement}");
        let routes = &world.overview()["exercised_routes"];
        assert!(find_row(routes, &json!({"path": "/kept", "count": 1})).is_some(), "{statement}: {routes}");
    }
}

#[test]
fn ledger_with_outdated_key_stays_cleared_after_restart() {
    let world = world!();
    let _service = world.serve("web");
    world.start();
    world.get("web", "/cleared");
    world.portzero(&["stop"]).ok();
    execute_sql(&world, "UPDATE ledgers SET party = json_set(party, '$.obsolete_field', 1)");
    world.start();
    world.portzero(&["clear"]).ok();
    world.portzero(&["restart"]).ok();
    assert_eq!(world.overview()["exercised_routes"], json!([]));
}
