//! A thread's page and its reply form.

use portzero_tests::http::Request;
use portzero_tests::{Database, Run, World, json, wait_until, world};

use super::publish_as_dev;
use crate::server::person::{PASSWORD, between, form, with_json};
use crate::server::shop::pin;

#[test]
fn history_is_shown_in_order_on_the_page_in_the_command_and_over_mcp() {
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    let (dev, shop) = publish_as_dev(&cloud);
    shop.pin("A typo");
    dev.change("/threads/PZ-1", "status=resolved");
    shop.as_reviewer("/1/status", &json!({"status": "open", "author": "<i>\u{1b}", "body": "Still wrong"}))
        .json();
    shop.commit("Pay now", "Spell it right");
    let shown = shop.portzero(&["feedback", "fix", "PZ-1", "-m", "Respelt"]).ok();
    assert!(
        shown.contains("dev resolved this thread  20") && shown.contains("<i>\\u{1b} (reviewer) reopened")
    );
    let page = dev.read("/threads/PZ-1");
    assert!(!page.contains("<i>"));
    for output in [shown, page] {
        let indexes = ["A typo", "resolved this", "Still wrong", "reopened this", "Respelt"]
            .map(|text| output.find(text));
        assert!(indexes[0].is_some() && indexes.is_sorted(), "{output}");
    }
    let listed = world.mcp().call("list_feedback", json!({"all": true, "status": "fix_proposed"}));
    assert_eq!(listed["threads"][0]["status_changes"][0]["author"], "dev");
    assert_eq!(["/threads/pz-1", "/threads/PZ-x"].map(|path| dev.open(path).status), [200, 404]);
}

#[test]
fn team_page_omits_the_threads_of_another_account() {
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    let (dev, shop) = publish_as_dev(&cloud);
    shop.pin("A private remark");
    dev.change("/teams", "name=acme");
    let repository = json!({"key": "git.example/acme/shop", "name": "shop"});
    let review = json!({"repository": repository, "team": "acme", "branch": "b", "commits": [], "diff": ""});
    dev.api("POST", "/api/reviews", review).json();
    assert!(dev.read("/repositories/1").contains("A private remark"));
    assert!(!dev.read("/repositories/2").contains("A private remark"));
}

#[test]
fn refused_reply_comes_back_in_a_form_without_a_script() {
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    let (dev, shop) = publish_as_dev(&cloud);
    shop.pin("A typo");
    let long_body = "x".repeat(20_001);
    let signed_out = form(&cloud, "/threads/1", "body=%3C/textarea%3E&status=resolved&request_id=a").send();
    assert!(signed_out.text().contains("name=\"status\" value=\"resolved\""));
    for (response, expected_status, expected_body) in [
        (signed_out, 401, "&#60;/textarea&#62;"),
        (dev.submit("/threads/1", &format!("body={long_body}&status=resolved")), 413, &long_body),
        (dev.submit("/threads/2", "body=Misdirected"), 404, "Misdirected"),
    ] {
        assert_eq!(response.status, expected_status);
        assert_eq!(between(&response.text(), "rows=\"10\">\n", "</textarea>"), expected_body);
    }
    assert_eq!(shop.thread(1)["status"], "open");
}

/// Runs `reply-draft.cjs`, and calls `control_server` with `stop` and then `start` when the script asks for them.
fn assert_replies_survive(world: &World, arguments: &[&str], mut control_server: impl FnMut(&str)) {
    let mut browser = world.node("server/reply-draft.cjs");
    browser.args(arguments).current_dir(world.home());
    std::thread::scope(|scope| {
        let browser = scope.spawn(move || browser.json());
        for action in ["stop", "start"] {
            wait_until(action, || world.home().join(action).exists() || browser.is_finished());
            control_server(action);
            world.write(format!("{action}.done"), "");
        }
        assert_eq!(
            browser.join().unwrap(),
            json!({"comments": ["A typo", "First\nreply", "Second"], "draft": ""})
        );
    });
}

#[test]
fn reply_survives_a_reload_a_restart_a_lost_response_and_an_ended_session() {
    let world = world!(Chromium);
    let mut cloud = world.cloud(Database::Sqlite);
    publish_as_dev(&cloud).1.pin("A typo");
    assert_replies_survive(&world, &[&format!("{}/sign-in", cloud.url), PASSWORD], |action| {
        if action == "stop" {
            cloud.server.terminate();
        } else {
            cloud.start_again();
        }
    });
}

#[test]
fn reply_survives_on_the_local_server() {
    let world = world!(Chromium);
    world.portzero(&["login", "--local"]).ok();
    let _web = world.serve("web");
    world.wait_for_row("tunnels", json!({"kind": "local"}));
    let link = world.portzero(&["publish", "web"]).ok();
    let host = between(&link, "://", "/");
    let request =
        Request::new(host.rsplit(':').next().unwrap().parse().unwrap(), "POST", "/.portzero/threads");
    let request =
        with_json(request.host(host).header("X-PZ-Key", between(&link, "pz_key=", "\n")), &pin("A typo"));
    wait_until("the thread", || request.send().status == 200);
    assert_replies_survive(
        &world,
        &[&format!("http://portzero.localhost:{}/server", world.port)],
        |action| {
            if action == "stop" {
                world.portzero(&["stop"]).ok();
            } else {
                world.start();
                world.portzero(&["whoami"]).ok();
            }
        },
    );
}
