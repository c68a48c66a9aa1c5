//! A container's debugger, control, management and metrics ports are never taken for its app.

use portzero_tests::{Engine, Run, World, json, wait_until, world};

use super::assert_served_by;

/// Starts the container `app`, tagged `web`, with `options`. `arguments` follow its idle shell script.
fn start_container(engine: &Engine<'_>, options: &[&str], arguments: &[&str]) {
    let mut command = engine.docker(&["run", "--detach", "--name=app", "--env=PZ_TUNNEL=web"]);
    command.args(options).args(["busybox", "sh", "-c", "sleep 600; true", "java"]).args(arguments).ok();
}

/// Opens a listener in the container `app` that answers with its port number.
fn open_listener(engine: &Engine<'_>, port: u16) {
    let script =
        format!("mkdir /tmp/{port}; echo {port} >/tmp/{port}/index.html; httpd -p {port} -h /tmp/{port}");
    engine.docker(&["exec", "app", "sh", "-c", &script]).ok();
}

#[track_caller]
fn assert_not_ready(world: &World) {
    let output = world.portzero(&["wait", "web", "--timeout", "0"]).run();
    assert_eq!(output.code, Some(1), "{output:?}");
}

#[test]
fn helper_port_that_listens_first_is_not_served() {
    let world = world!(Docker);
    let engine = world.engine();
    world.start();
    let jmx_flag = "-Dcom.sun.management.jmxremote.port=7199";
    let cases: [(&[&str], &[&str], u16, u16); 7] = [
        (&[], &[], 2019, 8080),
        (&["--expose=2019", "--expose=8080"], &[], 2019, 8080),
        (&["--publish=7199"], &[jmx_flag], 7199, 8080),
        (&["--env=METRICS_PORT=2112"], &[], 2112, 8080),
        (&["--env=PORT=8080"], &[], 4000, 8080),
        (&[], &[], 15672, 5672),
        (&["--expose=4369", "--expose=5671-5672", "--publish=15672", "--expose=25672"], &[], 15672, 5672),
    ];
    for (options, arguments, helper_port, app_port) in cases {
        start_container(&engine, options, arguments);
        open_listener(&engine, helper_port);
        assert_not_ready(&world);
        open_listener(&engine, app_port);
        world.portzero(&["wait", "web"]).ok();
        assert_served_by(&world, "web", &app_port.to_string());
        engine.docker(&["rm", "--force", "app"]).ok();
    }
}

#[test]
fn unrecognized_first_listener_is_replaced_by_likelier_port() {
    let world = world!(Docker);
    let engine = world.engine();
    start_container(&engine, &[], &[]);
    open_listener(&engine, 9100);
    world.portzero(&["wait", "web"]).ok();
    open_listener(&engine, 3000);
    wait_until("port 3000 to be served", || world.get("web", "/").text().trim() == "3000");
}

#[test]
fn helper_port_named_in_tag_is_served() {
    let world = world!(Docker);
    let engine = world.engine();
    start_container(&engine, &["--env=PZ_TUNNEL=web=2019,admin:2019", "--expose=2019", "--expose=80"], &[]);
    open_listener(&engine, 2019);
    world.start();
    world.wait_for_row("services", json!({"domain": "web.portzero.local"}));
    assert_served_by(&world, "web", "2019");
    assert_served_by(&world, "admin", "2019");
}

#[test]
fn container_protocol_is_guessed_from_image_or_port() {
    let world = world!(Docker);
    let engine = world.engine();
    engine.docker(&["tag", "busybox", "example/postgres:17"]).ok();
    for (tag, image) in [("db=7000", "example/postgres:17"), ("cache=6379", "busybox"), ("web=80", "busybox")]
    {
        engine.docker(&["run", "--detach", "--env", &format!("PZ_TUNNEL={tag}"), image, "sleep", "600"]).ok();
    }
    world.start();
    for (name, expected) in [("db", json!("postgres")), ("cache", json!("redis")), ("web", json!(null))] {
        assert_eq!(world.portzero(&["url", name, "--json"]).json()["protocol"], expected, "{name}");
    }
}
