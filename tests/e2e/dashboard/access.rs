//! The dashboard answers its owner, and nobody else.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use portzero_tests::http::Request;
use portzero_tests::{Run, User, World, json, world};

use super::url;

const PATHS: [&str; 8] =
    ["/", "/server", "/api/map", "/api/overview", "/api/routes", "/api/requests", "/api/health", "/mcp"];

/// The status that `user` gets from curl.
fn status(world: &World, user: &User, url: &str, options: &[&str]) -> String {
    let quietly = ["--silent", "--output", "/dev/null", "--write-out", "%{http_code}"];
    world.command_as(user, "curl").args(quietly).args(options).arg(url).ok()
}

fn secret(world: &World) -> String {
    fs::read_to_string(world.state().join("dashboard-secret")).unwrap()
}

/// The link that `portzero open` prints for a browser that is refused.
fn ticket_url(world: &World) -> String {
    let printed = world.portzero(&["open"]).env("BROWSER", "true").run();
    assert_eq!(printed.stdout.trim(), url(world));
    printed.stderr.split_whitespace().last().unwrap().into()
}

#[test]
fn other_local_users_are_refused_though_tunnels_serve_them() {
    let world = world!(Root);
    let (_web, other) = (world.serve("web"), world.add_user("other"));
    world.start();
    for path in PATHS {
        assert_eq!(status(&world, &other, &(url(&world) + path), &[]), "403", "{path}");
    }
    assert_eq!(status(&world, &world.user, &url(&world), &[]), "200");
    assert_eq!(status(&world, &other, &format!("http://web.localhost:{}", world.port), &[]), "200");
}

#[test]
fn a_foreign_host_learns_nothing() {
    let world = world!();
    let _web = world.serve("private-name");
    world.start();
    for host in ["rebound.example", "portzero.localhost.example", "portzero.local.example"] {
        let request = Request::new(world.port, "GET", "/api/overview").host(host);
        let response = request.header("Authorization", &format!("Bearer {}", secret(&world))).send();
        assert_eq!(response.status, 403, "{host}");
        assert!(!response.text().contains("private-name"), "{}", response.text());
    }
}

#[test]
fn foreign_origins_are_refused_even_with_the_secret() {
    let world = world!();
    world.start();
    let bearer = format!("Bearer {}", secret(&world));
    let from = |origin: &str, path| {
        world
            .request("GET", "portzero", path)
            .header("Authorization", &bearer)
            .header("Origin", origin)
            .send()
    };
    let tunnel = format!("http://web.localhost:{}", world.port);
    for origin in ["http://site.example", "null", "http://portzero.localhost:1", &tunnel] {
        for path in PATHS {
            assert_eq!(from(origin, path).status, 403, "{origin} {path}");
        }
    }
    assert_eq!(from(&url(&world), "/api/overview").status, 200);
}

#[test]
fn a_tunnels_page_can_link_to_the_dashboard_but_not_read_it() {
    let world = world!(Chromium);
    let _web = world.serve("web");
    let tunnel = world.portzero(&["url", "web", "--browser"]).ok();
    let statuses = world.node("dashboard/from-a-tunnel.cjs").args([tunnel, url(&world)]).json();
    assert_eq!(statuses, json!({"cors": 403, "noCors": 403, "link": 200}));
}

#[test]
fn our_own_proxy_does_not_pass_for_the_owner() {
    let world = world!();
    world.start();
    // `add` refuses the shared port, so the shared port moves to where the alias already points.
    let mut server = world.listen(&mut world.python("server.py"));
    let port = server.port.to_string();
    world.portzero(&["add", "back", &port]).ok();
    server.terminate();
    world.portzero(&["restart"]).env("PORTZERO_PORT", &port).ok();
    let direct = format!("http://portzero.localhost:{port}/api/overview");
    assert_eq!(status(&world, &world.user, &direct, &[]), "200");
    let through_tunnel = format!("http://127.0.0.1:{}/api/overview", world.own_port("back"));
    assert_eq!(
        status(&world, &world.user, &through_tunnel, &["--header", "Host: portzero.localhost"]),
        "403"
    );
}

#[test]
fn ticket_works_once_and_gives_read_only_session_until_restart() {
    let world = world!(Root);
    let other = world.add_user("other");
    world.start();
    let ticket_url = ticket_url(&world);
    assert!(!ticket_url.contains(&secret(&world)));
    let redeem_ticket = |ticket: &str| {
        world
            .request("POST", "portzero", "/api/session")
            .header("Authorization", &format!("Bearer {ticket}"))
            .send()
    };
    let ticket = ticket_url.split_once("ticket=").unwrap().1;
    assert_eq!(redeem_ticket("0").status, 403);
    let session = redeem_ticket(ticket);
    assert_eq!((session.status, session.header("set-cookie")), (200, None));
    assert_eq!(redeem_ticket(ticket).status, 403);

    let get_status =
        |path| status(&world, &other, &(url(&world) + path), &["--oauth2-bearer", &session.text()]);
    assert_eq!(["/api/map", "/mcp", "/server"].map(get_status), ["200", "403", "403"]);
    world.portzero(&["restart"]).ok();
    assert_eq!(get_status("/api/map"), "403");
}

#[test]
fn secret_that_was_a_cookie_is_replaced_and_cookies_are_ignored() {
    let world = world!(Root);
    let other = world.add_user("other");
    world.start();
    let old_secret = "0123456789abcdef".repeat(2);
    world.write(world.state().join("dashboard-secret"), &old_secret);
    world.portzero(&["restart"]).ok();
    let get_status = |options: &[&str]| status(&world, &other, &(url(&world) + "/api/overview"), options);
    assert_eq!(get_status(&["--oauth2-bearer", &old_secret]), "403");
    assert_eq!(get_status(&["--cookie", &format!("portzero={}", secret(&world))]), "403");
    assert_eq!(get_status(&["--oauth2-bearer", &secret(&world)]), "200");
}

#[test]
fn browser_of_another_user_with_ticket_is_served_and_sends_no_credential_to_another_port() {
    let world = world!(Root, Chromium);
    let web = world.serve("web");
    world.start();
    let owner_command = world.node("dashboard/session.cjs");
    let mut browser = world.command_as(&world.add_user("other"), "node");
    browser.args(owner_command.get_args());
    browser.envs(
        owner_command
            .get_envs()
            .filter(|(name, _)| *name == "NODE_PATH")
            .filter_map(|(name, value)| Some((name, value?))),
    );
    browser.args([ticket_url(&world), format!("http://portzero.localhost:{}/", web.port)]);
    assert_eq!(browser.json(), json!({"address": url(&world) + "/", "leaked": []}));
}

#[test]
fn the_secret_is_private_outlives_a_restart_and_admits_its_holder() {
    let world = world!(Root);
    let other = world.add_user("other");
    world.start();
    let mode = world.state().join("dashboard-secret").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    let secret = secret(&world);
    world.portzero(&["restart"]).ok();
    for (offered, expected) in [(&secret[..], "200"), (&secret[1..], "403")] {
        assert_eq!(status(&world, &other, &url(&world), &["--oauth2-bearer", offered]), expected);
    }
}
