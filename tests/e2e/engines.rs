//! Finding the container engine, and losing it.

use std::path::Path;

use portzero_tests::{Process, Run, World, json, wait_until, world};

use crate::containers::{LOG_SCRIPT, assert_follows_log_script, assert_served_by};

#[test]
fn no_engine_is_not_a_problem() {
    let world = world!(Root);
    world.start();
    assert_eq!(world.overview()["problems"], json!([]));
}

#[test]
fn an_engine_that_starts_late_or_restarts_is_picked_up() {
    let world = world!(Docker);
    let pid = world.start();
    let mut engine = world.engine();
    engine.serve("first", "one", &["--publish=80", "--restart=always"]);
    assert_served_by(&world, "one", "first");

    engine.stop();
    wait_until("the container to be dropped", || world.overview()["services"] == json!([]));
    engine.start();
    world.portzero(&["wait", "one"]).ok();
    assert_served_by(&world, "one", "first");
    engine.serve("second", "two", &["--publish=80"]);
    assert_served_by(&world, "two", "second");
    assert_eq!(world.daemon_pid(), pid);
}

#[test]
fn docker_host_comes_before_the_current_context() {
    let world = world!(Docker);
    let engine = world.engine_at(Path::new("/run/elsewhere.sock"));
    engine.serve("site", "web", &["--publish=80"]);
    let use_context = |name, host: &str| {
        world.command("docker").args(["context", "create", name, "--docker", &format!("host={host}")]).ok();
        world.command("docker").args(["context", "use", name]).ok();
    };

    use_context("working", &engine.host());
    world.start();
    assert_served_by(&world, "web", "site");

    use_context("broken", "unix:///run/missing.sock");
    world.portzero(&["restart"]).env("DOCKER_HOST", engine.host()).ok();
    assert_served_by(&world, "web", "site");
}

#[test]
fn rootless_docker_podman_colima_and_desktop_are_found_at_their_own_paths() {
    let world = world!(Docker);
    let engine = world.engine_at(Path::new("/run/elsewhere.sock"));
    engine.serve("site", "web", &["--publish=80"]);
    let runtime = Path::new("/run/user").join(world.user.uid.to_string());
    let (colima, desktop) = (".colima/default/docker.sock", ".docker/run/docker.sock");
    for socket in [
        runtime.join("docker.sock"),
        runtime.join("podman/podman.sock"),
        world.home().join(colima),
        world.home().join(desktop),
    ] {
        std::fs::create_dir_all(socket.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink("/run/elsewhere.sock", &socket).unwrap();
        world.portzero(&["restart"]).ok();
        assert_eq!(world.overview()["services"][0]["source"]["name"], "site", "{socket:?}");
        std::fs::remove_file(socket).unwrap();
    }
}

/// Starts the daemon with a faulty relay between it and the engine.
fn start_behind_relay(world: &World, fault: &str) -> Process {
    let socket = world.home().join("relay.sock");
    let relay = world.spawn(world.python("engine_relay.py").arg(&socket).args(["/run/docker.sock", fault]));
    relay.wait_for_output("ready");
    world.portzero(&["start"]).env("DOCKER_HOST", format!("unix://{}", socket.display())).ok();
    relay
}

#[test]
fn an_engine_that_refuses_our_api_version_is_a_problem() {
    let world = world!(Docker);
    let _engine = world.engine();
    let _relay = start_behind_relay(&world, "unknown-version");
    let problems = &world.overview()["problems"];
    assert!(problems[0]["cause"].as_str().is_some_and(|cause| cause.contains("version")), "{problems}");
}

#[test]
fn a_request_that_comes_before_the_start_event_is_served() {
    let world = world!(Docker);
    let engine = world.engine();
    engine.serve("early", "api", &["--publish=80"]);
    let _relay = start_behind_relay(&world, "no-events");
    assert_served_by(&world, "api", "early");

    engine.serve("late", "web", &["--publish=80"]);
    assert_served_by(&world, "web", "late");
    assert_eq!(world.get("nothing", "/").status, 502);
}

#[test]
fn docker_host_with_localhost_prefix_is_remote() {
    let world = world!(Root);
    for host in ["tcp://localhost.example.com:2375", "tcp://127.example.com:2375"] {
        world.portzero(&["restart"]).env("DOCKER_HOST", host).ok();
        let problems = &world.overview()["problems"];
        assert!(problems[0]["cause"].as_str().unwrap().contains("another machine"), "{problems}");
    }
}

#[test]
fn container_with_reset_health_status_is_served_and_not_yet_healthy() {
    let world = world!(Docker);
    let engine = world.engine();
    let _relay = start_behind_relay(&world, "reset-health");
    engine.serve("unchecked", "web", &["--publish=80"]);
    world.portzero(&["wait", "web", "--timeout", "20"]).ok();

    engine.serve("checked", "api", &["--publish=80", "--health-cmd=true", "--health-interval=1h"]);
    assert_served_by(&world, "api", "checked");
    let output = world.portzero(&["wait", "api", "--timeout", "0"]).run();
    assert!(output.code == Some(1) && output.stderr.contains("starting"), "{output:?}");
}

#[test]
fn followed_logs_with_whole_second_times_have_every_line_once() {
    let world = world!(Docker);
    let engine = world.engine();
    let _relay = start_behind_relay(&world, "whole-seconds");
    let mut run = engine.docker(&["run", "--detach", "--name=site", "--env=PZ_TUNNEL=web=80"]);
    run.args(["busybox", "sh", "-c", LOG_SCRIPT]).ok();
    assert_follows_log_script(&world, &mut engine.docker(&[]));
}
