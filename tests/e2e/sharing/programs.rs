//! An approval covers one program, whatever takes its name or its port afterwards.

use std::path::Path;

use portzero_tests::{Run, Service, World, json, wait_until, world};

use super::stage::{LABEL, NAME, Stage, app, logged_in, publish};
use crate::naming::ask::{assert_mentions, problem, serve_in};

fn serve_untagged(world: &World, directory: &Path, port: u16) -> Service {
    world.listen_on(port, world.python("server.py").current_dir(directory).env("PORT", port.to_string()))
}

#[test]
fn link_does_not_follow_name_to_another_program() {
    let world = world!(NodePackages);
    let cloud = logged_in(&world);
    let shop = world.repo("shop");
    let mut approved = app(&world, "web", &shop);
    let visit = cloud.visit("GET", LABEL, "/").header("X-PZ-Key", &publish(&world, &["web"]));
    approved.terminate();
    assert_mentions(
        &world.portzero(&["run", "--name", "web", "--", "true"]).run().stderr,
        &["is published", "app.cjs"],
    );

    let other = serve_in(&world, &shop, "web");
    for command in ["status", "restart"] {
        world.portzero(&[command]).ok();
        assert_mentions(
            &problem(&world, json!({"code": "program_changed"})),
            &["app.cjs", "server.py", "portzero publish web"],
        );
        assert_eq!(visit.send().status, 502);
    }
    assert_eq!(other.output(), "");
    world.portzero(&["publish", "web"]).ok();
    assert_eq!(visit.send().json()["pid"], other.pid());
}

#[test]
fn visitor_waiting_for_restart_does_not_reach_another_program() {
    let world = world!(NodePackages);
    let mut stage = Stage::new(&world);
    stage.app.terminate();
    let mut visitor = world.spawn(&mut stage.curl("/early"));
    let mut other = serve_in(&world, &world.home().join("shop"), NAME);
    assert!(!visitor.wait().success());
    assert_eq!(other.output(), "");

    other.terminate();
    world.portzero(&["remove", NAME]).ok();
    let _other = serve_in(&world, &world.home().join("shop"), NAME);
    world.wait_for_row("problems", json!({"code": "program_changed"}));
}

#[test]
fn approval_without_program_binds_to_first_program_served() {
    let world = world!(NodePackages);
    let cloud = logged_in(&world);
    let shop = world.repo("shop");
    let link = world.portzero(&["publish", NAME]).current_dir(&shop).ok();
    let visit = cloud.visit("GET", LABEL, "/").header("X-PZ-Key", link.split_once("pz_key=").unwrap().1);
    let mut first = app(&world, NAME, &shop);
    wait_until("the first program to be served", || visit.send().status == 200);
    first.terminate();
    let _second = serve_in(&world, &shop, NAME);
    assert_eq!(visit.send().status, 502);
}

#[test]
fn published_alias_does_not_follow_port_to_another_project() {
    let world = world!();
    let cloud = logged_in(&world);
    let shop = world.repo("shop");
    let port = world.free_port();
    let mut approved = serve_untagged(&world, &shop, port);
    world.portzero(&["add", "web", &port.to_string()]).current_dir(&shop).ok();
    let visit = cloud.visit("GET", LABEL, "/").header("X-PZ-Key", &publish(&world, &["web"]));
    assert_eq!(visit.send().json()["pid"], approved.pid());

    approved.terminate();
    let mut other = serve_untagged(&world, &world.repo("blog"), port);
    assert_eq!(visit.send().status, 502);
    assert_eq!(other.output(), "");
    other.terminate();
    let restarted = serve_untagged(&world, &shop, port);
    wait_until("the approved program to be served", || visit.send().status == 200);
    assert_eq!(visit.send().json()["pid"], restarted.pid());
}

#[test]
fn link_does_not_follow_name_to_another_directory_of_same_server() {
    let world = world!();
    let cloud = logged_in(&world);
    world.write("shop/public/index.html", "public");
    let shop = world.repo("shop");
    let serve_directory = |directory: &str| {
        let port = world.free_port();
        let mut server = world.command("python3");
        server.args(["-m", "http.server", "-b", "127.0.0.1", "-d", directory, &port.to_string()]);
        world.listen_on(port, server.current_dir(&shop).env("PZ_TUNNEL", "web"))
    };
    let mut approved = serve_directory("public");
    let visit = cloud.visit("GET", LABEL, "/").header("X-PZ-Key", &publish(&world, &["web"]));
    approved.terminate();
    let mut whole_checkout = serve_directory(".");
    assert_eq!(visit.send().status, 502);
    whole_checkout.terminate();
    let _restarted = serve_directory("./public");
    wait_until("the approved directory to be served", || visit.send().text() == "public");
}

#[test]
fn link_outlasts_move_of_running_checkout() {
    let world = world!(NodePackages);
    let stage = Stage::new(&world);
    std::fs::rename(world.home().join("shop"), world.home().join("moved")).unwrap();
    world.wait_for_row("services", json!({"checkout": world.home().join("moved")}));
    assert_eq!(stage.request("GET", "/").send().status, 200);
}
