//! Services in containers, in a real engine.

mod networks;
mod podman;
mod ports;

use std::process::Command;

use portzero_tests::http::Request;
use portzero_tests::{Run, World, json, row, wait_until, world};

#[track_caller]
pub fn assert_served_by(world: &World, name: &str, page: &str) {
    assert_eq!(world.get(name, "/").text().trim(), page);
}

/// Prints identical lines, and once `/tmp/start` exists, several lines in each second.
pub const LOG_SCRIPT: &str = "echo first; echo first; echo first; until [ -e /tmp/start ]; do sleep 0.1; done; \
    for index in $(seq 30); do echo $index; sleep 0.07; done; sleep 1; echo last; sleep 600";

/// Follows the logs of `web`, which is the container `site` running [`LOG_SCRIPT`] under `engine_client`.
pub fn assert_follows_log_script(world: &World, engine_client: &mut Command) {
    wait_until("the first lines", || world.portzero(&["logs", "web"]).run().stdout.lines().count() == 3);
    let follower = world.spawn(&mut world.portzero(&["logs", "web", "-n", "1", "-f"]));
    follower.wait_for_output("first");
    engine_client.args(["exec", "site", "touch", "/tmp/start"]).ok();
    follower.wait_for_output("last");
    let numbers: String = (1..=30).map(|index| format!("{index}\n")).collect();
    assert_eq!(follower.output(), format!("first\n{numbers}last\n"));
}

#[test]
fn containers_are_found_by_listing_and_by_events() {
    let world = world!(Docker);
    let engine = world.engine();
    let id = engine.serve("early", "api", &["--publish=127.0.0.1:8080:80", "--env=PZ_HEALTH_PATH=/health"]);
    engine.docker(&["run", "--detach", "--publish=80", "busybox", "sleep", "600"]).ok();
    world.start();
    let expected = json!({
        "domain": "api.portzero.local",
        "real_addr": "127.0.0.1:8080",
        "health_path": "/health",
        "source": {"type": "container", "id": id, "name": "early"},
    });
    row(&world.overview()["services"], expected);
    assert!(world.portzero(&["inspect"]).ok().contains(&format!("container early ({id:.12})")));

    engine.serve("late", "web", &["--publish=80"]);
    assert_served_by(&world, "web", "late");
    row(&world.overview()["exercised_routes"], json!({"domain": "web.portzero.local", "count": 1}));

    engine.docker(&["rm", "--force", "early", "late"]).ok();
    assert_eq!(world.overview()["services"], json!([]));
}

#[test]
fn an_unpublished_port_is_reached_at_the_containers_address() {
    let world = world!(Docker);
    let engine = world.engine();
    world.start();
    engine.serve("exposed", "one", &["--expose=80"]);
    engine.serve("named", "two=80", &[]);
    assert_served_by(&world, "one", "exposed");
    assert_served_by(&world, "two", "named");
}

#[test]
fn the_right_tcp_port_is_chosen() {
    let world = world!(Docker);
    let engine = world.engine();
    world.start();
    // Each family's port leads somewhere else in the other family.
    let _decoys = [("127.0.0.1", 8081), ("::1", 8082)].map(|addr| std::net::TcpListener::bind(addr).unwrap());
    engine.serve("families", "one", &["--publish=[::1]:8081:80", "--publish=127.0.0.1:8082:80"]);
    engine.serve("udp-first", "two", &["--publish=53:53/udp", "--publish=8083:80/udp", "--publish=8084:80"]);
    engine.serve("several", "three=80", &["--publish=8085:22", "--publish=8086:80"]);
    assert_served_by(&world, "one", "families");
    assert_served_by(&world, "two", "udp-first");
    assert_served_by(&world, "three", "several");
}

#[test]
fn a_bad_tag_names_its_container() {
    let world = world!(Docker);
    let engine = world.engine();
    world.start();
    engine.serve("typo", "web:99999", &["--publish=80"]);
    let problem =
        row(&world.overview()["problems"], json!({"source": {"type": "container", "name": "typo"}}));
    assert!(problem["cause"].as_str().unwrap().contains("99999"), "{problem}");
}

#[test]
fn placeholders_are_filled_from_composes_labels() {
    let world = world!(Compose);
    let engine = world.engine();
    world.start();
    let login = world.worktree(&world.repo_from("compose", "shop"), "login", "feat/Login");
    engine.compose(&login, &["up", "--detach"]).ok();
    for name in ["web.login", "feat-login.shop"] {
        world.portzero(&["wait", name]).current_dir(&login).ok();
        assert_served_by(&world, name, "login");
    }
    row(&world.overview()["services"], json!({"domain": "web.login.portzero.local", "checkout": login}));
}

#[test]
fn logs_are_the_containers_own() {
    let world = world!(Docker);
    let engine = world.engine();
    world.start();
    engine.serve("site", "web", &["--publish=80"]);
    assert_eq!(world.portzero(&["logs", "web"]).ok(), "ready");

    let follower = world.spawn(&mut world.portzero(&["logs", "web", "-f"]));
    follower.wait_for_output("ready");
    world.get("web", "/missing");
    follower.wait_for_output("response:404");
    assert_eq!(follower.output().matches("ready").count(), 1);
    let last = world.portzero(&["logs", "web", "-n", "1"]).ok();
    assert!(last.lines().count() == 1 && last.contains("response:404"), "{last}");
}

#[test]
fn service_restart_keeps_the_address_and_stop_stops() {
    let world = world!(Docker);
    let engine = world.engine();
    world.start();
    engine.serve("site", "web", &["--publish=80"]);
    let state = || engine.docker(&["inspect", "site"]).json()[0]["State"].take();
    let (before, port) = (state(), world.own_port("web"));

    world.portzero(&["service", "restart", "web"]).ok();
    assert_ne!(state()["StartedAt"], before["StartedAt"]);
    world.portzero(&["wait", "web"]).ok();
    assert_eq!(Request::new(port, "GET", "/").send().text().trim(), "site");

    world.portzero(&["service", "stop", "web"]).ok();
    assert_eq!(state()["Running"], false);
}

#[test]
fn wait_heeds_the_containers_health_check() {
    let world = world!(Docker);
    let engine = world.engine();
    engine.serve(
        "site",
        "web",
        &["--publish=80", "--health-cmd=test -e /tmp/well", "--health-interval=200ms"],
    );
    let early = world.portzero(&["wait", "web", "--timeout", "1"]).run();
    assert!(early.code == Some(1) && early.stderr.contains("health"), "{early:?}");
    engine.docker(&["exec", "site", "touch", "/tmp/well"]).ok();
    world.portzero(&["wait", "web"]).ok();
}

#[test]
fn wait_is_not_fooled_by_a_published_port_with_nothing_behind_it() {
    let world = world!(Docker);
    let engine = world.engine();
    engine
        .docker(&[
            "run",
            "--detach",
            "--name=slow",
            "--env=PZ_TUNNEL=web",
            "--publish=80",
            "busybox",
            "sleep",
            "600",
        ])
        .ok();
    assert_eq!(world.portzero(&["wait", "web", "--timeout", "1"]).run().code, Some(1));
    engine.docker(&["exec", "slow", "httpd", "-p", "80"]).ok();
    world.portzero(&["wait", "web"]).ok();
}

#[test]
fn one_that_was_paused_when_the_daemon_started_is_found_when_it_resumes() {
    let world = world!(Docker);
    let engine = world.engine();
    engine.serve("web", "web", &[]);
    engine.docker(&["pause", "web"]).ok();
    world.start();
    engine.docker(&["unpause", "web"]).ok();
    world.wait_for_row("services", json!({"source": {"name": "web"}}));
}

#[test]
fn paused_container_is_not_ready_until_it_resumes() {
    let world = world!(Docker);
    let engine = world.engine();
    world.start();
    engine.serve("site", "web", &["--publish=80"]);
    assert_served_by(&world, "web", "site");
    engine.docker(&["pause", "site"]).ok();
    for _ in ["event", "listing"] {
        for arguments in [&["wait", "web", "--timeout", "0"][..], &["doctor", "web"]] {
            let output = world.portzero(arguments).run();
            assert!(output.code == Some(1) && output.text().contains("docker unpause site"), "{output:?}");
        }
        assert_eq!(world.get("web", "/").status, 502);
        world.portzero(&["restart"]).ok();
    }
    engine.docker(&["unpause", "site"]).ok();
    world.portzero(&["wait", "web"]).ok();
    assert_served_by(&world, "web", "site");
}

#[test]
fn compose_run_is_served_only_with_service_ports() {
    let world = world!(Compose);
    let engine = world.engine();
    world.start();
    let shop = world.repo_from("compose", "shop");
    engine.compose(&shop, &["run", "--detach", "web"]).ok();
    assert_eq!(world.overview()["services"], json!([]));
    engine.compose(&shop, &["run", "--detach", "--service-ports", "web"]).ok();
    world.portzero(&["wait", "web.shop", "--timeout", "20"]).current_dir(&shop).ok();
    assert_served_by(&world, "web.shop", "shop");
}
