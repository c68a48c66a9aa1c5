//! Ports that several programs are behind, or that one program passes to another.

use std::path::Path;
use std::process::Command;

use portzero_tests::{Process, Run, Signal, World, json, signal, wait_until, world};

use super::ask::{assert_mentions, assert_nothing_wrong, fetch_error_page, problem, refusal};

fn identity_server(world: &World, label: &str, port: u16) -> Command {
    let mut command = world.python("naming/identity.py");
    command.args([label, &port.to_string()]);
    command
}

fn start_with_reuseport(world: &World, directory: &Path, label: &str, port: u16, tag: &str) -> Process {
    let server = world.spawn(
        identity_server(world, label, port).arg("reuseport").current_dir(directory).env("PZ_TUNNEL", tag),
    );
    server.wait_for_output("listening");
    server
}

#[test]
fn reuseport_across_worktrees_is_refused_until_one_stops() {
    let world = world!();
    let shop = world.repo("shop");
    let feature = world.worktree(&shop, "feature", "feature");
    let port = world.free_port();
    let _first = start_with_reuseport(&world, &shop, "shop", port, "api.{worktree}");
    world.portzero(&["wait", "api.shop"]).ok();
    let mut second = start_with_reuseport(&world, &feature, "feature", port, "api.{worktree}");

    for name in ["api.shop", "api.feature"] {
        assert_mentions(&fetch_error_page(&world, name, "*/*"), &["SO_REUSEPORT", &port.to_string()]);
    }
    assert_mentions(
        &refusal(world.portzero(&["wait", "api.feature"]).current_dir(&feature)),
        &["SO_REUSEPORT"],
    );
    second.terminate();
    assert_eq!(world.get("api.shop", "/").text(), "shop");
}

#[test]
fn reuseport_with_untagged_program_is_a_problem() {
    let world = world!();
    let port = world.free_port();
    let _tagged = start_with_reuseport(&world, world.home(), "app", port, "api");
    let _untagged = start_with_reuseport(&world, world.home(), "other", port, "");
    world.start();
    assert_mentions(&problem(&world, json!({"code": "port_shared"})), &["without that tag"]);
    assert_eq!(world.overview()["services"][0]["state"], "rejected");
}

#[test]
fn reuseport_replicas_of_one_checkout_are_served() {
    let world = world!();
    let shop = world.repo("shop");
    let port = world.free_port();
    let _replicas = [0, 1, 2].map(|_| start_with_reuseport(&world, &shop, "shop", port, "api"));
    world.start();
    assert!((0..20).all(|_| world.get("api", "/").text() == "shop"));
}

#[test]
fn pm2_cluster_never_serves_another_projects_app() {
    let world = world!(NodePackages);
    world.start();
    let [blog_port, shop_port] = [world.free_port(), world.free_port()];
    let start_app = |name: &str, tag: &str, port: u16| {
        let mut pm2 = world.command("pm2");
        pm2.args(["start", "-i", "1", "--name", name]).arg(world.fixture("naming/labelled.cjs"));
        pm2.args(["--", name, &port.to_string()]).current_dir(world.repo(name)).env("PZ_TUNNEL", tag);
        pm2.env("PM2_DISCRETE_MODE", "true").ok();
        wait_until("the app to listen", || world.is_listening(port));
    };
    start_app("shop", "shop", shop_port);
    assert_eq!(world.get("shop", "/").text(), "shop");
    start_app("blog", "blog", blog_port);
    let fix = format!("blog={blog_port}");
    assert_mentions(&problem(&world, json!({"domain": "blog.portzero.local"})), &[&fix]);
    assert_eq!(world.get("shop", "/").text(), "shop");

    world.command("pm2").args(["delete", "blog"]).ok();
    wait_until("the socket to close", || !world.is_listening(blog_port));
    start_app("blog", &fix, blog_port);
    assert_eq!([world.get("shop", "/").text(), world.get("blog", "/").text()], ["shop", "blog"]);
    assert_nothing_wrong(&world.overview()["problems"]);
}

#[test]
fn untagged_pm2_serves_apps_by_their_port_variable() {
    let world = world!(NodePackages);
    world.start();
    world.command("pm2").arg("ping").env("PM2_DISCRETE_MODE", "true").ok();
    for name in ["shop", "blog"] {
        let port = world.free_port();
        let mut pm2 = world.command("pm2");
        pm2.args(["start", "-i", "2", "--name", name]).arg(world.fixture("naming/labelled.cjs"));
        pm2.args(["--", name, &port.to_string()]).current_dir(world.repo(name));
        pm2.env("PZ_TUNNEL", name).env("PORT", port.to_string()).ok();
        world.portzero(&["wait", name, "--timeout=20"]).ok();
    }
    world.portzero(&["restart"]).ok();
    assert_eq!([world.get("shop", "/").text(), world.get("blog", "/").text()], ["shop", "blog"]);
    assert_nothing_wrong(&world.overview()["problems"]);
}

#[test]
fn listener_inherited_from_untagged_parent_is_served() {
    let world = world!();
    let activator = world.listen(world.python("naming/activator.py").arg("web"));
    world.start();
    assert_eq!(world.overview()["services"], json!([]));
    signal(activator.pid(), Signal::SIGUSR1);
    world.portzero(&["wait", "web", "--timeout=20"]).ok();
    assert_eq!(world.get("web", "/").text(), "activated");
}

#[test]
fn alias_refuses_listener_of_another_user() {
    let world = world!(Root);
    let port = world.free_port();
    let mut own = world.listen_on(port, &mut identity_server(&world, "own", port));
    world.portzero(&["add", "api", &port.to_string()]).ok();
    assert_eq!(world.get("api", "/").text(), "own");
    own.terminate();

    let mut command = world.command_as(&world.add_user("other"), "python3");
    command.arg(world.fixture("naming/identity.py")).args(["foreign", &port.to_string()]);
    let foreign = world.listen_on(port, &mut command);
    assert_eq!(world.get("api", "/private").status, 502);
    world.portzero(&["restart"]).ok();
    assert_mentions(&problem(&world, json!({"code": "alias_other_user"})), &["portzero add api"]);
    assert!(!foreign.output().contains("/private"));

    world.portzero(&["add", "api", &port.to_string()]).ok();
    assert_eq!(world.get("api", "/").text(), "foreign");
}
