//! The widget in Chromium.

use portzero_tests::{Run, Value, World, json, world};

use super::stage::{Stage, log_in, logged_in, reply, server, shop};

const APP_SCRIPTS: &str = "<script nonce=abc>ran.push('nonce')</script><script>ran.push('inline')</script>";
/// Of `ran.push('inline')`.
const HASH: &str = "'sha256-WFSwGqet8cZNcifm6/qfJoIG3b7H2vNjXy+4gI0sZgc='";

#[track_caller]
fn only_thread(world: &World) -> Value {
    let mut listed = world.mcp().call("list_feedback", json!({"dir": world.home().join("shop")}));
    assert_eq!(listed["threads"].as_array().unwrap().len(), 1, "{listed}");
    listed["threads"][0].take()
}

#[test]
fn it_works_under_strict_policies_and_lets_nothing_else_through() {
    let world = world!(Chromium);
    let stage = Stage::new(&world);
    let hashed = format!("default-src 'none'; script-src {HASH}");
    let trusted = "default-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'";
    let meta = r#"<meta http-equiv="Content-Security-Policy" content="default-src &#x27;nonce-abc&#x27;">"#;
    let cases = [
        (json!("default-src 'none'"), "", json!([])),
        (json!("script-src 'unsafe-inline'; connect-src 'none'"), "", json!(["nonce", "inline"])),
        (json!("script-src 'nonce-abc' 'strict-dynamic' 'unsafe-inline' http:"), "", json!(["nonce"])),
        (json!(hashed), "", json!(["inline"])),
        (
            json!(["script-src-elem 'unsafe-inline', connect-src 'none'", "default-src 'nonce-abc'"]),
            "",
            json!(["nonce"]),
        ),
        (json!(trusted), "", json!([])),
        (json!([]), meta, json!(["nonce"])),
        (json!([]), "<base href='http://elsewhere.localhost/'>", json!(["nonce", "inline"])),
    ];
    let pages = cases.iter().map(|(policy, head, _)| {
        let body = format!("<!doctype html><html><head>{head}</head><body><h1>Shop</h1>{APP_SCRIPTS}");
        stage.link(&reply(json!({"headers": {"content-security-policy": policy}, "body": body})))
    });
    let seen = world.node("sharing/policies.cjs").args(pages).json();
    for (index, (policy, head, ran)) in cases.iter().enumerate() {
        let blocked = vec!["inline"; 2 - ran.as_array().unwrap().len()];
        let expected = json!({"isStyled": true, "ran": ran, "blocked": blocked, "traces": 0});
        assert_eq!(seen[index], expected, "{policy} {head}");
    }
}

#[test]
fn it_works_by_touch_follows_the_router_and_sends_nothing_from_a_form() {
    let world = world!(Chromium);
    let _cloud = logged_in(&world);
    let _shop = shop(&world);
    let link = world.portzero(&["publish", "web"]).ok();
    let card = world.node("sharing/phone.cjs").arg(link).json();
    assert_eq!(card, json!({"left": 0, "right": 390, "coversField": false}));
    let thread = only_thread(&world);
    for (field, value) in [
        ("route", "/cart"),
        ("selector", "form > label:nth-of-type(2) > textarea"),
        ("text", "Note"),
        ("viewport", "390x780"),
    ] {
        assert_eq!(thread[field], value);
    }
    assert_eq!(thread["comments"][1]["body"], "On a phone, that is.");
}

#[test]
fn it_works_by_keyboard_even_in_a_modal_dialog() {
    let world = world!(Chromium);
    let stage = Stage::new(&world);
    let body =
        "<!doctype html><dialog id=terms><p>One<p>Two<p>Three</dialog><script>terms.showModal()</script>";
    let heard = world.node("sharing/keyboard.cjs").arg(stage.link(&reply(json!({"body": body})))).json();
    assert_eq!(heard, json!([]));
    let thread = only_thread(&world);
    assert_eq!(
        (&thread["selector"], &thread["text"]),
        (&json!("dialog#terms > p:nth-of-type(2)"), &json!("Two [after: One] [before: Three]"))
    );
}

#[test]
fn next_hydrates_and_hot_reloads_under_a_public_name() {
    let world = world!(Chromium, Root);
    world.sudo("sh").args(["-ec", "echo 127.0.0.1 web--dev.tunnels.example >>/etc/hosts"]).ok();
    let url = "http://cloud.localhost:8080";
    let _server = world.listen_on(8080, &mut server(&world, "127.0.0.1:8080", url, "tunnels.example"));
    log_in(&world, url);
    let app = world.repo_from("next", "shop");
    world.install_node_packages(&app);
    let mut next = world.command("npx");
    next.args(["next", "dev"]).env("PZ_TUNNEL", "web").env("NEXT_TELEMETRY_DISABLED", "1");
    let _next = world.spawn(next.current_dir(&app));
    world.portzero(&["wait", "web", "--healthy", "--timeout", "120"]).ok();
    let link = world.portzero(&["publish", "web"]).ok();
    let visit = world.node("browser/server-action.cjs").arg(&link).run();
    assert!(
        visit.stdout.contains("Hello, Ada") && !visit.stderr.to_lowercase().contains("hydrat"),
        "{visit:?}"
    );
    let seen = world.node("browser/hot-reload.cjs").arg(link).arg(app.join("app/page.jsx")).json();
    assert_eq!(seen, json!({"socketHost": "web--dev.tunnels.example:8080", "keptState": true}));
}
