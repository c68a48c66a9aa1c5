//! `smoke`, against a second server that stands for the deployment.

use portzero_tests::{Run, Service, World, json, row, world};

/// The request lines that the fixture server has logged.
fn received(server: &Service) -> Vec<String> {
    let output = server.output();
    let lines = output.lines().filter_map(|line| line.split('"').nth(1)?.strip_suffix(" HTTP/1.1"));
    let mut lines: Vec<_> = lines.map(str::to_owned).collect();
    lines.sort();
    lines
}

fn smoke(world: &World, base: &str, args: &[&str]) -> std::process::Command {
    let mut command = world.portzero(&["smoke", "api", "--against", base]);
    command.args(args).env("HTTP_PROXY", "http://127.0.0.1:1");
    command
}

#[test]
fn only_reads_that_succeeded_are_replayed_and_the_rest_is_listed() {
    let world = world!();
    world.start();
    let (_api, deployed) = (world.serve("api"), world.listen(&mut world.python("server.py")));
    let too_deep = "/a".repeat(40);
    for path in ["/health", "/users/1", "/days/2024-05-17", "/status/500", "/src/main.ts", &too_deep] {
        world.get("api", path);
    }
    for method in ["HEAD", "POST", "PUT", "DELETE", "BREW"] {
        world.request(method, "api", "/orders").send();
    }

    let base = format!("127.0.0.1:{}/v2/", deployed.port);
    let args = ["--param", "id=a/b c", "--param", "rest=x"];
    let text = smoke(&world, &base, &args).ok();
    assert_eq!(received(&deployed), ["GET /v2/health", "GET /v2/users/a%2Fb%20c", "HEAD /v2/orders"]);
    assert!(text.contains("[3/3] same") && text.ends_with("3 same, 0 different, 8 skipped"), "{text}");
    let skipped = smoke(&world, &base, &args).arg("--json").json()["skipped"].take();
    row(&skipped, json!({"path": "/days/{date}", "reason": "it needs --param date=VALUE"}));
    row(&skipped, json!({"path": "/status/{id}", "reason": "it never succeeded here"}));
    row(&skipped, json!({"method": "OTHER", "reason": "only GET and HEAD are replayed"}));
}

#[test]
fn a_difference_or_an_unreachable_deployment_exits_with_1() {
    let world = world!();
    world.start();
    let (_api, deployed) = (world.serve("api"), world.listen(&mut world.python("server.py")));
    world.get("api", "/status/304");
    let base = format!("http://127.0.0.1:{}", deployed.port);
    smoke(&world, &base, &["--param", "id=200"]).ok();
    for status in ["500", "302"] {
        let run = smoke(&world, &base, &["--param", &format!("id={status}")]).run();
        let line = format!("DIFFERENT GET /status/{status}: {status}, expected 200");
        assert!(run.code == Some(1) && run.stdout.contains(&line), "{run:?}");
    }
    let down = smoke(&world, &format!("127.0.0.1:{}", world.free_port()), &["--param", "id=200"]).run();
    assert!(down.code == Some(1) && down.stdout.contains("refused"), "{down:?}");
}

#[test]
fn checking_nothing_is_no_pass() {
    let world = world!();
    world.start();
    let api = world.serve("api");
    let base = format!("127.0.0.1:{}", api.port);
    let unobserved = smoke(&world, &base, &[]).run();
    assert!(
        unobserved.code == Some(1) && unobserved.stderr.contains("Nothing was observed"),
        "{unobserved:?}"
    );

    world.get("api", "/users/1");
    let skipped = smoke(&world, &base, &["--json"]).run();
    let report: portzero_tests::Value = serde_json::from_str(&skipped.stdout).expect("one JSON object");
    assert_eq!((skipped.code, &report["skipped"][0]["path"]), (Some(1), &json!("/users/{id}")));
    assert_eq!(smoke(&world, "ftp://127.0.0.1", &[]).run().code, Some(2));
}

#[test]
fn headers_are_sent_and_a_localhost_name_is_reached() {
    let world = world!();
    world.start();
    let _services = ["api", "staging"].map(|name| world.serve(name));
    world.get("api", "/health");
    smoke(&world, &format!("staging.localhost:{}", world.port), &["-H", "X-PZ-Test: smoke"]).ok();
    row(
        &world.overview()["exercised_routes"],
        json!({"domain": "staging.portzero.local", "tests": ["smoke"]}),
    );
}

#[test]
fn declared_health_path_is_checked_once_whether_observed_or_not() {
    let world = world!();
    world.start();
    let _api = world
        .listen(world.python("server.py").env("PZ_TUNNEL", "api").env("PZ_HEALTH_PATH", "/ready?deep=1"));
    world.portzero(&["wait", "api"]).ok();
    let deployed = world.listen(&mut world.python("server.py"));
    let base = format!("127.0.0.1:{}", deployed.port);
    assert!(smoke(&world, &base, &[]).ok().ends_with("1 same, 0 different, 0 skipped"));
    world.get("api", "/ready");
    smoke(&world, &base, &[]).ok();
    assert_eq!(received(&deployed), ["GET /ready?deep=1"; 2]);

    let guarded = world.listen(world.python("picture/guarded.py").arg("/ready?deep=1"));
    let run = smoke(&world, &format!("127.0.0.1:{}", guarded.port), &[]).run();
    assert!(run.code == Some(1) && run.stdout.contains("DIFFERENT GET /ready?deep=1: 401"), "{run:?}");
}

#[test]
fn route_that_needs_credentials_is_skipped_and_refused_public_route_differs() {
    let world = world!();
    world.start();
    let mut api = world
        .listen(world.python("picture/guarded.py").args(["/orders", "/account"]).env("PZ_TUNNEL", "api"));
    let deployed = world.listen(world.python("picture/guarded.py").args(["/orders", "/account", "/pricing"]));
    for path in ["/", "/orders", "/account", "/pricing"] {
        assert_eq!(
            world.request("GET", "api", path).header("Authorization", "Bearer valid").send().status,
            200
        );
    }
    let run_smoke = |args: &[&str]| smoke(&world, &format!("127.0.0.1:{}", deployed.port), args).run().stdout;
    let text = run_smoke(&[]);
    assert!(
        text.contains("DIFFERENT GET /pricing: 401")
            && text.contains("skipped GET /orders: it needs credentials"),
        "{text}"
    );
    assert!(text.contains("1 same, 1 different, 2 skipped"), "{text}");
    row(&world.overview()["exercised_routes"], json!({"path": "/orders", "count": 1}));
    assert!(run_smoke(&["-H", "Authorization: Bearer valid"]).contains("4 same, 0 different"));
    assert!(run_smoke(&["-H", "Authorization: Bearer wrong"]).contains("1 same, 3 different"));

    api.terminate();
    let text = run_smoke(&[]);
    assert!(text.contains("is unknown") && text.contains("1 same, 0 different, 3 skipped"), "{text}");
}

#[test]
fn health_path_that_redirects_is_same_only_if_it_redirects_here() {
    let world = world!();
    world.start();
    let deployed = world.listen(world.python("picture/guarded.py").arg("/account"));
    for (guarded_path, expected_code) in [("/account", 0), ("/other", 1)] {
        let mut command = world.python("picture/guarded.py");
        let mut api =
            world.listen(command.arg(guarded_path).env("PZ_TUNNEL", "api").env("PZ_HEALTH_PATH", "/account"));
        world.portzero(&["wait", "api"]).ok();
        let run = smoke(&world, &format!("127.0.0.1:{}", deployed.port), &[]).run();
        assert_eq!(run.code, Some(expected_code), "{run:?}");
        api.terminate();
    }
}
