//! Names that nothing serves: mistyped, stopped and removed ones.

use portzero_tests::{Run, json, row, wait_until, world};

use super::ask::{assert_mentions, fetch_error_page, refusal, served_by};

fn list_names(count: usize) -> String {
    (0..count).map(|index| format!("web-{index}")).collect::<Vec<_>>().join(",")
}

#[test]
fn running_names_past_the_limit_are_counted() {
    let world = world!();
    let _server = world.serve(&list_names(8));
    world.start();
    assert_mentions(&refusal(&mut world.portzero(&["wait", "api", "--timeout=0"])), &["and 3 more"]);
    for accept in ["text/plain", "text/html"] {
        assert_mentions(&fetch_error_page(&world, "api", accept), &["and 3 more"]);
    }
}

#[test]
fn mistyped_name_is_an_error_in_reports() {
    let world = world!();
    let _web = world.serve("web");
    world.start();
    assert_mentions(
        &refusal(&mut world.portzero(&["requests", "wbe"])),
        &["no name wbe", "Running now: web"],
    );
    let mut mcp = world.mcp();
    for tool in ["recent_requests", "list_services", "list_tunnels", "observed_edges", "exercised_routes"] {
        assert_eq!(
            mcp.try_call(tool, json!({"domain": "wbe"})).unwrap_err()["code"],
            "unknown_name",
            "{tool}"
        );
    }
    assert_eq!(world.portzero(&["requests", "web", "--json"]).json()["requests"], json!([]));
}

#[test]
fn remove_forgets_routes() {
    let world = world!();
    let mut web = world.serve("web");
    world.start();
    world.get("web", "/private-project").json();
    web.terminate();
    world.portzero(&["remove", "web"]).ok();
    world.portzero(&["restart"]).ok();
    assert_eq!(world.portzero(&["inspect", "--all", "--json"]).json()["exercised_routes"], json!([]));
}

#[test]
fn stopped_names_are_listed_and_oldest_release_their_listener() {
    let world = world!();
    let own_port = world.own_port("oldest");
    let mut server = world.serve(&list_names(300));
    world.portzero(&["wait", "web-0"]).ok();
    server.terminate();

    assert_mentions(&world.portzero(&["inspect"]).ok(), &["Stopped names: 301"]);
    let names = world.portzero(&["inspect", "--all", "--json"]).json()["stopped_names"].clone();
    assert_eq!(names.as_array().unwrap().iter().filter(|name| name["dormant"] == false).count(), 256);
    row(&names, json!({"domain": "oldest.portzero.local", "dormant": true}));
    wait_until("its port to close", || !world.is_listening(own_port));

    let revived = world.serve("oldest");
    assert_eq!(served_by(&world, "oldest"), revived.pid());
    assert!(world.is_listening(own_port));
}
