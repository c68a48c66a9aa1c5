//! Unconfigured Vite and Next.js, in Chromium, through the shared port.

use std::path::Path;

use portzero_tests::{Run, World, json, world};

/// `web` must be the name of the server.
#[track_caller]
fn assert_hot_reloads(world: &World, source: &Path) {
    let url = world.portzero(&["url", "web", "--browser"]).ok();
    let seen = world.node("browser/hot-reload.cjs").arg(url).arg(source).json();
    // Vite falls back to its own port when a proxy fails it, so the socket's host matters.
    assert_eq!(seen, json!({"socketHost": format!("web.localhost:{}", world.port), "keptState": true}));
}

#[test]
fn vite_hot_reloads() {
    let world = world!(Chromium);
    world.link_node_packages();
    let app = world.repo_from("vite", "app");
    let _vite = world.spawn(world.command("npx").arg("vite").current_dir(&app).env("PZ_TUNNEL", "web"));
    world.portzero(&["wait", "web"]).ok();
    assert_hot_reloads(&world, &app.join("main.js"));
}

#[test]
fn next_serves_a_page_runs_a_server_action_and_hot_reloads() {
    let world = world!(Chromium, Root);
    let app = world.repo_from("next", "app");
    world.install_node_packages(&app);
    let mut next = world.command("npx");
    next.args(["next", "dev"]).env("PZ_TUNNEL", "web");
    let _next = world.spawn(next.current_dir(&app).env("NEXT_TELEMETRY_DISABLED", "1"));
    world.portzero(&["wait", "web", "--healthy", "--timeout", "120"]).ok();
    assert!(world.get("web", "/").text().contains("Rendered on the server"));

    // The form works only once the page has hydrated, at the browser's URL and at the one for servers.
    for arguments in [&["url", "web", "--browser"][..], &["url", "web"]] {
        let seen = world.node("browser/server-action.cjs").arg(world.portzero(arguments).ok()).json();
        assert_eq!(seen, json!({"answer": "Hello, Ada", "isAction": true}), "{arguments:?}");
    }
    assert_hot_reloads(&world, &app.join("app/page.jsx"));
}
