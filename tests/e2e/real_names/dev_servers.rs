//! Unconfigured Vite and Next.js under their real names.

use std::path::{Path, PathBuf};

use portzero_tests::{Process, Run, json, row, world};

use super::machine::Machine;

fn vite(machine: &Machine) -> (PathBuf, Process) {
    machine.link_node_packages();
    let app = machine.repo_from("vite", "app");
    let vite = machine.spawn(machine.command("vite").current_dir(&app).env("PZ_TUNNEL", "web"));
    machine.portzero(&["wait", "web"]).ok();
    (app, vite)
}

#[track_caller]
fn assert_hot_reloads_over_https(machine: &Machine, source: &Path) {
    machine.trusted_ca();
    let seen = machine.node("browser/hot-reload.cjs").arg("https://web.portzero.local").arg(source).json();
    assert_eq!(seen, json!({"socketHost": "web.portzero.local", "keptState": true}));
}

#[test]
fn vite_accepts_the_real_name_and_still_refuses_other_hosts() {
    let machine = Machine::set_up(world!(Root, NodePackages));
    let _vite = vite(&machine);
    let status = |url: &str, options: &[&str]| {
        machine.curl(&[url, "-o", "/dev/null", "-w", "%{http_code}"]).args(options).ok()
    };
    let direct = machine.overview()["services"][0]["real_addr"].as_str().unwrap().to_owned();
    assert_eq!(status(&direct, &["-H", "Host: web.portzero.local"]), "403");

    // Even a first request that cannot be repeated gets past the check.
    assert_eq!(status("web.portzero.local/missing", &["--data", "a=1"]), "404");
    assert_eq!(status("web.portzero.local", &["--head"]), "200");
    assert_eq!(status("web.portzero.local/main.js", &[]), "200");
    row(
        &machine.overview()["exercised_routes"],
        json!({"method": "HEAD", "statuses": {"200": 1}, "count": 1}),
    );
    for host in ["example.com", "web.portzero.local.example.com", "other.portzero.local"] {
        assert_eq!(status("web.portzero.local", &["-H", &format!("Host: {host}")]), "403", "{host}");
    }
}

#[test]
fn an_applications_own_refusal_is_passed_on_and_not_repeated() {
    let machine = Machine::set_up(world!(Root));
    let web = machine.serve("web");
    machine.address("web");
    for url in ["web.portzero.local/status/403", "web.portzero.local/status/400", "web.portzero.local"] {
        assert_eq!(machine.curl(&[url]).json()["headers"]["host"], "web.portzero.local");
    }
    assert_eq!(web.output().matches("GET /status/").count(), 2);
    // The client's request, and one probe of the Host.
    assert_eq!(web.output().matches("GET / ").count(), 2);
}

#[test]
fn vite_hot_reloads_over_https() {
    let machine = Machine::set_up(world!(Root, Chromium));
    let (app, _vite) = vite(&machine);
    assert_hot_reloads_over_https(&machine, &app.join("main.js"));
}

#[test]
fn next_hot_reloads_and_runs_a_server_action_over_https() {
    let machine = Machine::set_up(world!(Root, Chromium));
    let app = machine.repo_from("next", "app");
    machine.install_node_packages(&app);
    let mut next = machine.command("npx");
    next.args(["next", "dev"]).env("PZ_TUNNEL", "web");
    let _next = machine.spawn(next.current_dir(&app).env("NEXT_TELEMETRY_DISABLED", "1"));
    machine.portzero(&["wait", "web", "--healthy", "--timeout", "120"]).ok();
    assert_hot_reloads_over_https(&machine, &app.join("app/page.jsx"));
    let seen = machine.node("browser/server-action.cjs").arg("https://web.portzero.local").json();
    assert_eq!(seen, json!({"answer": "Hello, Ada", "isAction": true}));
}
