//! The addresses that commands print, and the placeholders and short names that lead to them.

use portzero_tests::{Run, json, row, world};

use crate::naming::ask::{assert_mentions, refusal, serve_in};

#[test]
fn wait_leads_with_browser_url() {
    let world = world!();
    let _web = world.serve("web");
    let expected = format!(
        "web.portzero.local is ready at http://web.localhost:{} (from other servers: http://127.0.0.1:{})",
        world.port,
        world.own_port("web")
    );
    assert_eq!(world.portzero(&["wait", "web"]).ok(), expected);
}

#[test]
fn run_fills_placeholders_in_variables_and_arguments() {
    let world = world!();
    let shop = world.repo("shop");
    let port = world.own_port("db.shop");
    let mut run =
        world.portzero(&["run", "--env", "PORT=4321", "--env", "CORS={origin:web.{worktree}} {port}", "--"]);
    run.args([
        "sh",
        "-c",
        r#"port=x; echo "$CORS ${port} $*""#,
        "sh",
        "{host:db}",
        "{port:db}",
        "{worktree}",
        "{a:1}",
    ]);
    let expected = format!("http://web.shop.localhost:{} 4321 x 127.0.0.1 {port} shop {{a:1}}", world.port);
    assert_eq!(run.current_dir(&shop).ok(), expected);

    let misspelled = world.portzero(&["run", "--", "echo", "{orgin:web}"]).run();
    assert_eq!(misspelled.code, Some(2));
    assert_mentions(&misspelled.stderr, &["{origin:web}"]);
}

#[test]
fn short_name_means_own_worktrees_service() {
    let world = world!();
    let shop = world.repo("shop");
    let feature = world.worktree(&shop, "feature", "feature");
    let _services =
        [serve_in(&world, &shop, "api.{worktree},api"), serve_in(&world, &feature, "api.{worktree}")];
    let resolve = |directory, name| {
        world.portzero(&["wait", name, "--json"]).current_dir(directory).json()["domain"].clone()
    };
    assert_eq!(resolve(&feature, "api"), "api.feature.portzero.local");
    assert_eq!(resolve(&shop, "api"), "api.portzero.local");
    let full_name = refusal(world.portzero(&["wait", "api.portzero.local"]).current_dir(&feature));
    assert_mentions(&full_name, &["another checkout"]);
}

#[test]
fn database_gets_address_and_no_http_probe() {
    let world = world!(Redis);
    let mut run =
        world.portzero(&["run", "--name", "cache", "--", "redis-server", "--port", "{port}", "--save", ""]);
    let redis = world.spawn(&mut run);
    redis.wait_for_output("Ready to accept");
    let addr = format!("127.0.0.1:{}", world.own_port("cache"));
    let ready = world.portzero(&["wait", "cache", "--healthy", "--timeout=10"]).ok();
    assert_eq!(ready, format!("cache.portzero.local is ready at {addr}"));
    assert_eq!(world.portzero(&["url", "cache"]).ok(), addr);
    row(&world.overview()["tunnels"], json!({"url": addr, "protocol": "redis"}));
    assert_mentions(
        &refusal(&mut world.portzero(&["run", "--", "echo", "{origin:cache}"])),
        &["{addr:cache}"],
    );
    assert!(!redis.output().contains("http://cache"), "{}", redis.output());
    // Redis logs this when it receives an HTTP request.
    assert!(!redis.output().contains("SECURITY ATTACK"));
}
