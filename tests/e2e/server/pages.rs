//! What keeps the server's pages safe from reviewers' text, and from the apps on its tunnels.

use portzero_tests::{Cloud, Database, Run, json, world};

use super::person::*;
use super::shop::Shop;

on_both_databases!(what_users_wrote_stays_text, signing_in_leads_only_to_our_own_pages);

const MARKUP: &str = "\"'><blink>";

fn what_users_wrote_stays_text(cloud: Cloud) {
    let dev = Person::join(&cloud, "dev", &["--admin"]);
    dev.log_in();
    let shop = Shop::publish(&cloud, "dev");
    let pin = |route: &str| {
        let pin = json!({"request_id": route, "author": MARKUP, "body": MARKUP, "route": route,
            "selector": MARKUP, "text": MARKUP, "viewport": MARKUP});
        shop.as_reviewer("", &pin)
    };
    pin(&format!("/{MARKUP}")).json();
    shop.git(&["switch", "--create", MARKUP]);
    shop.commit(MARKUP, &format!("{MARKUP} fixes PZ-1"));
    shop.portzero(&["review"]).ok();
    let offer = json!({"label": "other--dev", "repository": {"key": MARKUP, "name": MARKUP}});
    dev.api("POST", "/api/tunnels", json!({"offer": offer, "is_public": false})).json();
    dev.api(
        "POST",
        "/api/reports",
        json!({"kind": "bug", "title": MARKUP, "body": MARKUP, "context": MARKUP}),
    )
    .json();
    dev.submit("/tokens", &format!("label={MARKUP}"));
    let device = form(&cloud, "/oauth/device_authorization", &format!("device_name={MARKUP}")).send().json();
    let device = format!("/device?user_code={}", device["user_code"].as_str().unwrap());

    let pages = "/tunnels /threads /threads/1 /reviews /reviews/1 /repositories /repositories/1 /tokens /reports \
        /sign-in?next=%22%3E%3Cblink%3E /teams/%3Cblink%3E";
    for target in pages.split(' ').chain([&*device]) {
        let page = dev.open(target);
        assert!(
            page.text().contains("blink&#62;") && !page.text().contains("<blink"),
            "{target}: {}",
            page.text()
        );
        let policy = page.header("content-security-policy").unwrap();
        assert!(policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
    }
    for route in ["//elsewhere.example/", "/\\elsewhere.example", "javascript:alert(1)"] {
        let pinned = pin(route);
        if pinned.status != 400 {
            let page = dev.read(&format!("/threads/{}", pinned.json()["id"]));
            assert!(!page.contains(&shop.key), "{route} is linked to with the share key");
        }
    }
}

fn signing_in_leads_only_to_our_own_pages(cloud: Cloud) {
    let dev = Person::join(&cloud, "dev", &[]);
    let after = |next: &str| {
        let signed_in = form(&cloud, "/sign-in", &format!("name=dev&password={PASSWORD}&next={next}")).send();
        signed_in.header("location").unwrap().to_owned()
    };
    assert_eq!(after("/threads?status=open"), "/threads?status=open");
    for next in [
        "https://elsewhere.example",
        "//elsewhere.example",
        "/%5Celsewhere.example",
        "/%09/elsewhere.example",
        "/%0D%0AX:y",
    ] {
        assert_eq!(after(next), "/", "{next}");
    }
    let planted = format!("{}; {}", Person::join(&cloud, "other", &[]).cookie, dev.cookie);
    assert!(is_sent_to_sign_in(&cloud.request("GET", "/tokens").header("Cookie", &planted).send()));
}

#[test]
fn in_a_browser_our_forms_work_and_those_of_a_tunnels_app_do_not() {
    let world = world!(Chromium);
    let cloud = world.cloud(Database::Sqlite);
    cloud.login("dev");
    let shop = Shop::publish(&cloud, "dev");
    let id = shop.pin("A typo");
    let seen = world.node("server/pages.cjs").arg(cloud.build_user_command("reset", "dev").ok()).json();
    assert_eq!(seen, json!({"read": "blocked", "framed": false, "submitted": 403, "violations": []}));
    let thread = shop.thread(id);
    assert_eq!([&thread["status"], &thread["comments"][1]["body"]], ["resolved", "Thank you"]);
    assert_eq!(cloud.visit("GET", &shop.label, "/").send().status, 403, "the app made itself public");
}
