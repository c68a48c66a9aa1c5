//! `doctor` tells apart the reasons why a service is missing.

mod lost_tags;

use std::process::Command;

use portzero_tests::{Run, Value, World, json, row, world};

use crate::naming::ask::{assert_mentions, assert_nothing_wrong, explanation, refusal};

/// The causes that concern one service. A diagnosis must name the right one and none of the others.
const SERVICE_CAUSES: [&str; 4] = ["dotenv_only", "tag_stripped", "environment_erased", "not_listening"];

fn doctor(world: &World) -> Command {
    world.portzero(&["doctor", "--json"])
}

fn findings(command: &mut Command) -> Value {
    let output = command.run();
    let report: Value = output.stdout.parse().unwrap_or_else(|_| panic!("{output:?}"));
    report["findings"].clone()
}

/// The cause and the fix of the finding with this code.
#[track_caller]
fn diagnosis(command: &mut Command, code: &str) -> String {
    let findings = findings(command);
    for finding in findings.as_array().unwrap() {
        let found = finding["code"].as_str().unwrap();
        assert!(found == code || !SERVICE_CAUSES.contains(&found), "not only {code}: {findings:#}");
    }
    explanation(&row(&findings, json!({"code": code})))
}

#[test]
fn a_working_setup_passes() {
    let world = world!(Root);
    let _web = world.serve("web");
    world.start();
    assert_eq!(doctor(&world).json()["findings"], json!([]));
}

#[test]
fn a_value_that_is_only_in_a_dotenv_file() {
    let world = world!();
    world.write("shop/.env", "SECRET=hunter2\nPZ_TUNNEL=web\n");
    let shop = world.repo("shop");
    let _web = world.listen(world.python("server.py").current_dir(&shop));
    world.start();
    let text = diagnosis(doctor(&world).current_dir(&shop), "dotenv_only");
    assert_mentions(&text, &[".env", "portzero run"]);
    assert!(!text.contains("hunter2"));
}

#[test]
fn a_value_that_a_task_runner_stripped() {
    let world = world!();
    world.write("shop/turbo.json", "{}");
    let shop = world.repo("shop");
    let script = format!("env -u PZ_TUNNEL python3 {}; true", world.fixture("server.py").display());
    let _web =
        world.listen(world.command("sh").args(["-c", &script]).current_dir(&shop).env("PZ_TUNNEL", "web"));
    world.start();
    assert_mentions(&diagnosis(doctor(&world).current_dir(&shop), "tag_stripped"), &["PZ_TUNNEL"]);
}

#[test]
fn an_environment_that_the_server_erased() {
    let world = world!(Redis);
    let port = world.free_port();
    let mut redis = world.command("redis-server");
    redis.args(["--bind", "127.0.0.1", "--save", "", "--port", &port.to_string()]);
    let redis = world.listen_on(port, redis.env("PZ_TUNNEL", "cache"));
    redis.wait_for_output("Ready to accept");
    world.start();
    assert_mentions(&diagnosis(&mut doctor(&world), "environment_erased"), &["portzero run", "portzero add"]);
}

#[test]
fn a_tagged_process_with_no_listener_yet() {
    let world = world!();
    let starting = world.spawn(world.python("naming/late.py").env("PZ_TUNNEL", "web"));
    starting.wait_for_output("waiting");
    world.start();
    assert_mentions(&diagnosis(&mut doctor(&world), "not_listening"), &["listen"]);
}

#[test]
fn a_container_port_that_cannot_be_reached() {
    let world = world!(Docker);
    let engine = world.engine();
    engine.serve("sealed", "web=80", &["--network=none"]);
    world.start();
    assert_mentions(&diagnosis(&mut doctor(&world), "container_unreachable"), &["80", "ublish"]);
}

#[test]
fn an_engine_that_cannot_be_reached() {
    let world = world!();
    let socket = world.write("engine.sock", "");
    let host = format!("unix://{}", socket.display());
    world.portzero(&["start"]).env("DOCKER_HOST", &host).ok();
    let text = diagnosis(doctor(&world).env("DOCKER_HOST", &host), "engine_unreachable");
    assert_mentions(&text, &["engine.sock"]);
}

#[test]
fn a_name_that_does_not_resolve() {
    let world = world!(Root);
    std::fs::write("/etc/nsswitch.conf", "passwd: files\nhosts: files\n").unwrap();
    let _web = world.serve("web");
    world.start();
    assert_mentions(
        &diagnosis(doctor(&world).arg("web.localhost"), "name_unresolved"),
        &["web.localhost", "portzero url web"],
    );
}

#[test]
fn proxy_variables_that_would_catch_local_names() {
    let world = world!();
    world.start();
    let mut command = doctor(&world);
    command.env("HTTP_PROXY", format!("http://me:hunter2@127.0.0.1:{}", world.free_port()));
    let text = diagnosis(&mut command, "proxy_variables");
    assert_mentions(&text, &["HTTP_PROXY", "NO_PROXY"]);
    assert!(!text.contains("hunter2"), "{text}");
    assert_nothing_wrong(&findings(command.env("NO_PROXY", "*")));
}

#[test]
fn a_denied_socket_is_not_a_stopped_daemon() {
    let world = world!();
    diagnosis(&mut doctor(&world), "daemon_not_running");
    world.start();
    world.command("chmod").arg("0").arg(world.state().join("daemon.sock")).ok();
    assert_mentions(&diagnosis(&mut doctor(&world), "permission_denied"), &["sandbox"]);
    assert_mentions(&refusal(&mut world.portzero(&["inspect"])), &["Permission denied"]);
}
