//! Tags that `docker exec`, tmux or screen lose. Each test ends by following the fix.

use std::path::Path;
use std::process::Command;

use portzero_tests::{Run, World, find_row, json, wait_until, world};

use super::{diagnosis, doctor, findings};
use crate::naming::ask::{assert_mentions, assert_nothing_wrong};

#[test]
fn tag_set_by_docker_exec_is_explained() {
    let world = world!(Docker);
    let engine = world.engine();
    world.start();
    engine.serve("unrelated", "", &[]);
    engine.docker(&["run", "--detach", "--name=dev", "busybox", "sleep", "600"]).ok();
    assert_nothing_wrong(&findings(&mut doctor(&world)));

    let start_server = ["exec", "--detach", "--env=PZ_TUNNEL=web", "dev", "httpd", "-f", "-p", "3000"];
    engine.docker(&start_server).ok();
    wait_until("the listener", || engine.docker(&["exec", "dev", "netstat", "-ltn"]).ok().contains(":3000"));
    let text = diagnosis(doctor(&world).arg("web"), "tag_in_container_exec");
    assert_mentions(&text, &["Container dev", "docker run -e PZ_TUNNEL=NAME=3000"]);

    engine.docker(&["rm", "--force", "dev"]).ok();
    engine
        .docker(&["run", "--detach", "--name=dev", "-e", "PZ_TUNNEL=web=3000", "busybox", "sleep", "600"])
        .ok();
    engine.docker(&start_server).ok();
    world.portzero(&["wait", "web"]).ok();
    assert_nothing_wrong(&findings(&mut doctor(&world)));
}

#[test]
fn tag_on_attached_docker_exec_is_explained_by_name() {
    let world = world!(Docker);
    let engine = world.engine();
    world.start();
    engine.serve("site", "web", &[]);
    let script = "echo started; exec httpd -f -p 3000";
    let client =
        world.spawn(&mut engine.docker(&["exec", "-e", "PZ_TUNNEL=api", "site", "sh", "-c", script]));
    client.wait_for_output("started");
    assert_mentions(&diagnosis(doctor(&world).arg("api"), "tag_in_container_exec"), &["docker exec"]);
}

/// Has `multiplexer` open a window in `directory` that runs the stock server after `prefix`.
fn open_window(world: &World, multiplexer: &mut Command, directory: &Path, prefix: &str) {
    let port = world.free_port();
    let server = world.fixture("server.py");
    let script =
        format!("cd {}; PORT={port} exec {prefix} python3 {}", directory.display(), server.display());
    multiplexer.current_dir(directory).args(["sh", "-c", &script]).ok();
    if prefix.is_empty() {
        wait_until("the window's server", || world.is_listening(port));
    }
}

fn build_tmux_command(world: &World, tag: Option<&str>) -> Command {
    let mut command = world.command("tmux");
    command.arg("-S").arg(world.home().join("tmux.sock")).envs(tag.map(|tag| ("PZ_TUNNEL", tag)));
    command
}

#[test]
fn stale_tag_from_tmux_server_is_explained() {
    let world = world!(Root, Tmux);
    world.start();
    let shop = world.repo("shop");
    let blog = world.repo("blog");
    open_window(&world, build_tmux_command(&world, Some("web.{worktree}")).args(["new", "-d"]), &shop, "");
    assert_nothing_wrong(&findings(&mut doctor(&world)));

    let new_session = ["new", "-d", "-s", "blog"];
    open_window(&world, build_tmux_command(&world, Some("api.{worktree}")).args(new_session), &blog, "");
    let text = diagnosis(doctor(&world).arg("api.blog"), "stale_tag");
    assert_mentions(
        &text,
        &["tmux server", "web.{worktree}", "portzero run", "tmux set-environment -gu PZ_TUNNEL"],
    );

    build_tmux_command(&world, None).args(["kill-session", "-t", "blog"]).ok();
    build_tmux_command(&world, None).args(["set-environment", "-gu", "PZ_TUNNEL"]).ok();
    open_window(
        &world,
        build_tmux_command(&world, None).args(new_session),
        &blog,
        "portzero run --name api.blog --",
    );
    world.portzero(&["wait", "api.blog"]).current_dir(&blog).ok();
    open_window(&world, build_tmux_command(&world, None).args(["new", "-d"]), &blog, "");
    wait_until("no findings", || findings(&mut doctor(&world)) == json!([]));
}

#[test]
fn tag_lost_in_untagged_tmux_server_is_explained() {
    let world = world!(Root, Tmux);
    world.start();
    let shop = world.repo("shop");
    build_tmux_command(&world, None).args(["new", "-d", "sleep", "600"]).ok();
    open_window(&world, build_tmux_command(&world, Some("web")).args(["new", "-d"]), &shop, "");
    let text = diagnosis(doctor(&world).arg("web").current_dir(&shop), "tag_lost_in_multiplexer");
    assert_mentions(&text, &["tmux", "portzero run"]);
    assert_nothing_wrong(&findings(doctor(&world).current_dir(world.repo("blog"))));

    let _client = world.spawn(build_tmux_command(&world, Some("api")).args(["wait-for", "never"]));
    let expected = json!({"code": "tag_lost_in_multiplexer", "domain": "api.portzero.local"});
    wait_until("the client's finding", || find_row(&findings(&mut doctor(&world)), &expected).is_some());

    open_window(
        &world,
        build_tmux_command(&world, None).args(["new", "-d"]),
        &shop,
        "portzero run --name web --",
    );
    world.portzero(&["wait", "web"]).current_dir(&shop).ok();
}

#[test]
fn stale_tag_from_screen_server_is_explained() {
    let world = world!(Root, Screen);
    world.start();
    let shop = world.repo("shop");
    let blog = world.repo("blog");
    let build_screen_command = |tag: &str, arguments: &[&str]| {
        let mut command = world.command("screen");
        command.env("SCREENDIR", world.home().join("screen")).env("PZ_TUNNEL", tag).args(arguments);
        command
    };
    open_window(&world, &mut build_screen_command("web.{worktree}", &["-dm"]), &shop, "");
    assert_nothing_wrong(&findings(&mut doctor(&world)));
    open_window(&world, &mut build_screen_command("api.{worktree}", &["-X", "screen"]), &blog, "");
    assert_mentions(
        &diagnosis(doctor(&world).arg("api.blog"), "stale_tag"),
        &["screen -X unsetenv PZ_TUNNEL"],
    );

    build_screen_command("", &["-X", "unsetenv", "PZ_TUNNEL"]).ok();
    open_window(
        &world,
        &mut build_screen_command("", &["-X", "screen"]),
        &blog,
        "portzero run --name api.blog --",
    );
    world.portzero(&["wait", "api.blog"]).current_dir(&blog).ok();
}
