//! `login --local`: the server that the daemon runs, which is always on SQLite.

use portzero_tests::http::Request;
use portzero_tests::{Database, Run, Signal, World, json, signal, wait_for, wait_until, world};

use super::person::between;

/// Logs in, and returns the server's port.
fn log_in(world: &World) -> u16 {
    let login = world.portzero(&["login", "--local", "--json"]).json();
    login["server"].as_str().unwrap().rsplit(':').next().unwrap().parse().unwrap()
}

fn get(port: u16, target: &str) -> Request {
    Request::new(port, "GET", target).host(&format!("cloud.localhost:{port}"))
}

/// The one-time path that `open --server` hands to the browser.
fn sign_in_path(world: &World, port: u16) -> String {
    let opened = world.portzero(&["open", "--server"]).env("BROWSER", "no-such-browser").run();
    between(&opened.stderr, &format!("localhost:{port}"), "\n").to_owned()
}

/// Follows a sign-in link, and returns the `Authorization` header that the page's script would send.
fn redeem_link(port: u16, path: &str) -> String {
    let response = get(port, path).send();
    assert_eq!(response.header("set-cookie"), None);
    format!("Bearer {}", between(&response.text(), "data-session=\"", "\""))
}

#[test]
fn the_owner_signs_in_with_a_link_that_works_once() {
    let world = world!();
    let port = log_in(&world);
    let page = get(port, "/sign-in").send().text();
    assert!(page.contains("portzero open --server") && !page.contains("<input"));
    assert_eq!(get(port, "/api/me").send().status, 401);

    let path = sign_in_path(&world, port);
    let session = redeem_link(port, &path);
    assert_eq!(get(port, "/reports").header("Authorization", &session).send().status, 200);
    assert_eq!(get(port, &path).send().status, 401);
}

#[test]
fn the_daemon_keeps_it_running() {
    let world = world!();
    let port = log_in(&world);
    let server = || {
        let found =
            world.command("pgrep").args(["-P", &world.daemon_pid().to_string(), "-f", "cloud serve"]).run();
        found.stdout.trim().parse::<u32>().ok()
    };
    let first = server().unwrap();
    signal(first, Signal::SIGKILL);
    wait_for("a new server", || server().filter(|pid| *pid != first && world.is_listening(port)));
    assert_eq!(get(port, "/health").send().status, 200);

    world.portzero(&["stop"]).ok();
    wait_until("it to stop with the daemon", || !world.is_listening(port));
    world.start();
    wait_until("it to start with the daemon", || world.is_listening(port));
}

#[test]
fn a_login_elsewhere_loses_nothing() {
    let world = world!();
    let port = log_in(&world);
    let _web = world.serve("web");
    world.wait_for_row("tunnels", json!({"kind": "local"}));
    let link = world.portzero(&["publish", "web"]).ok();
    world.mcp().call("submit_bug_report", json!({"title": "Kept for later", "body": "It broke."}));

    let cloud = world.cloud(Database::Sqlite);
    cloud.login("colleague");
    assert_eq!(world.portzero(&["whoami", "--json"]).json()["user"], "colleague");
    wait_until("the local server to stop", || !world.is_listening(port));

    assert_eq!(log_in(&world), port);
    let session = redeem_link(port, &sign_in_path(&world, port));
    let read = |page| get(port, page).header("Authorization", &session).send().text();
    assert!(read("/reports").contains("Kept for later"));
    assert!(read("/tunnels").contains(&link));
    assert_eq!(read("/tokens").matches("Revoke<").count(), 1, "the earlier token was left behind");
}

#[test]
fn session_as_cookie_or_from_earlier_run_is_refused() {
    let world = world!();
    let port = log_in(&world);
    let session = redeem_link(port, &sign_in_path(&world, port));
    let get_status = |name, value: &str| get(port, "/tokens").header(name, value).send().status;
    assert_eq!(get_status("Authorization", &session), 200);
    assert_eq!(get_status("Cookie", &session.replace("Bearer ", "pz_session=")), 303);
    assert_eq!(get(port, "/api/me").header("Authorization", &session).send().status, 401);

    world.portzero(&["restart"]).ok();
    world.portzero(&["whoami"]).ok();
    assert_eq!(get_status("Authorization", &session), 303);
}

#[test]
fn pages_in_browser_work_and_send_no_credential_to_another_port() {
    let world = world!(Chromium);
    let port = log_in(&world);
    let other_server = world.listen(&mut world.python("server.py"));
    let entry = format!("http://portzero.localhost:{}/server", world.port);
    let other_url = format!("http://cloud.localhost:{}/", other_server.port);
    let observed = world.node("server/local-session.cjs").args([entry, other_url]).json();
    let expected = json!({"leaked": [], "afterRedirect": "/teams/acme", "afterBack": "/teams",
        "afterForeignNext": format!("cloud.localhost:{port}"), "afterSignOut": "Sign in", "errors": []});
    assert_eq!(observed, expected);
    assert!(!other_server.output().contains("/foreign"), "{}", other_server.output());
}
