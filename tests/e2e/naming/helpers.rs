//! A helper's listener is never taken for the app's.

use portzero_tests::{Run, Signal, json, signal, wait_until, world};

use super::ask::{assert_mentions, problem, refusal, served_by};

#[test]
fn helper_does_not_answer_during_reload_without_port_variable() {
    let world = world!();
    let app = world.free_port();
    let script = format!(
        "import os, socket, subprocess, time
helpers = [socket.create_server(('127.0.0.1', 0))]
subprocess.run(['python3', '{}'], env={{**os.environ, 'PORT': '{app}'}})
helpers.append(socket.create_server(('127.0.0.1', 0)))
print('reloading', flush=True)
time.sleep(600)",
        world.fixture("server.py").display()
    );
    let reloader =
        world.listen_on(app, world.command("python3").args(["-c", &script]).env("PZ_TUNNEL", "web"));
    world.portzero(&["wait", "web"]).ok();
    signal(served_by(&world, "web"), Signal::SIGKILL);
    reloader.wait_for_output("reloading");
    assert_mentions(&problem(&world, json!({"code": "app_not_listening"})), &["helper ports"]);
    refusal(&mut world.portzero(&["wait", "web", "--timeout=0"]));
}

#[test]
fn wait_does_not_return_on_declared_or_reserved_helper_ports() {
    let world = world!(Root);
    let [metrics, app] = [world.free_port(), world.free_port()];
    let mut command = world.python("naming/ports.py");
    command.args([&metrics.to_string(), "35729", "1099"]).env("METRICS_PORT", metrics.to_string());
    let server = world.spawn(command.env("PZ_TUNNEL", "web").env("LATER", app.to_string()));
    server.wait_for_output("listening");
    assert_mentions(&refusal(&mut world.portzero(&["wait", "web", "--timeout=0.3"])), &["35729", "web=PORT"]);

    signal(server.pid(), Signal::SIGUSR1);
    world.portzero(&["wait", "web"]).ok();
    assert_eq!(world.get("web", "/").json()["port"], app);
}

#[test]
fn wait_does_not_return_at_once_on_kernel_chosen_port_when_port_is_set() {
    let world = world!();
    world.start();
    let app = world.free_port();
    let mut command = world.python("naming/ports.py");
    let server = world.spawn(
        command.arg("0").env("PZ_TUNNEL", "web").envs(["PORT", "LATER"].map(|name| (name, app.to_string()))),
    );
    server.wait_for_output("listening");
    let mut wait = world.spawn(&mut world.portzero(&["wait", "web"]));
    assert_mentions(&refusal(&mut world.portzero(&["wait", "web", "--timeout=0"])), &["not its PORT"]);
    signal(server.pid(), Signal::SIGUSR1);
    assert!(wait.wait().success());
    wait_until("the app to be chosen", || world.get("web", "/").json()["port"] == app);
}

#[test]
fn vite_hot_reload_port_loses_to_its_default_port() {
    let world = world!(Root, NodePackages);
    world.link_node_packages();
    world.write("app/vite.config.mjs", "export default { server: { hmr: { port: 3999 } } };");
    let app = world.repo_from("vite", "app");
    let vite = world.spawn(world.command("vite").current_dir(app).env("PZ_TUNNEL", "web"));
    vite.wait_for_output("ready in");
    world.portzero(&["wait", "web"]).ok();
    assert!(world.is_listening(3999));
    assert_eq!(world.get("web", "/").status, 200);
}
