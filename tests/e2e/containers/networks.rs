//! Containers that share another container's network namespace.

use portzero_tests::{Engine, Run, json, world};

use super::assert_served_by;
use crate::naming::ask::{assert_mentions, problem, unserved};

/// Starts a container in the network of `owner`, which answers with "member" on port 3000.
fn start_member(engine: &Engine<'_>, owner: &str, tag: &str) {
    let script = "echo member >/tmp/index.html; exec httpd -f -p 3000 -h /tmp";
    let mut command = engine.docker(&["run", "--detach", "--stop-signal=KILL", "--name=member"]);
    command.arg(format!("--network=container:{owner}")).arg(format!("--env=PZ_TUNNEL={tag}"));
    command.args(["busybox", "sh", "-c", script]).ok();
}

#[test]
fn shared_network_container_is_reached_through_its_owner() {
    let world = world!(Docker);
    let engine = world.engine();
    for options in [&["--expose=80"][..], &["--expose=80", "--publish=127.0.0.1::3000"]] {
        engine.serve("owner", "db", options);
        start_member(&engine, "owner", "web=3000");
        world.portzero(&["wait", "web", "--timeout", "20"]).ok();
        assert_served_by(&world, "web", "member");
        assert_served_by(&world, "db", "owner");
        engine.docker(&["rm", "--force", "member", "owner"]).ok();
    }
}

#[test]
fn shared_network_container_without_port_never_gets_owners_listener() {
    let world = world!(Docker);
    let engine = world.engine();
    engine.serve("owner", "db", &["--publish=80"]);
    start_member(&engine, "owner", "web");
    world.start();
    let text = problem(&world, json!({"code": "container_port_unknown"}));
    assert!(text.contains("PZ_TUNNEL=web=") && !text.contains("Publish"), "{text}");
    unserved(&world, "web");
}

#[test]
fn shared_network_container_after_owner_restart_has_working_fix() {
    let world = world!(Docker);
    let engine = world.engine();
    engine.serve("owner", "db", &["--expose=80"]);
    start_member(&engine, "owner", "web=3000");
    engine.docker(&["restart", "owner"]).ok();
    world.start();
    assert_mentions(&problem(&world, json!({"code": "container_unreachable"})), &["docker restart member"]);
    engine.docker(&["restart", "member"]).ok();
    world.portzero(&["wait", "web"]).ok();
    assert_served_by(&world, "web", "member");
}

#[test]
fn shared_network_container_without_route_names_its_owner_in_fix() {
    let world = world!(Docker);
    let engine = world.engine();
    engine.serve("owner", "", &["--network=none"]);
    start_member(&engine, "owner", "web=3000");
    world.start();
    assert_mentions(
        &problem(&world, json!({"code": "container_unreachable"})),
        &["`none` from container owner"],
    );
}
