//! `*.NAME` serves the subdomains that have no service of their own.

use portzero_tests::{Run, json, world};

use super::ask::{assert_mentions, fetch_error_page, served_by, unserved};

#[test]
fn wildcard_serves_subdomains_with_host_unchanged() {
    let world = world!();
    world.start();
    let mut plain = world.serve("shop");
    assert_mentions(&fetch_error_page(&world, "acme.shop", "*/*"), &["'shop,*.shop'"]);
    plain.terminate();
    let shop = world.serve("shop,*.shop");
    for name in ["acme.shop", "eu.acme.shop", "shop"] {
        let response = world.get(name, "/").json();
        assert_eq!(response["pid"], shop.pid());
        assert_eq!(response["headers"]["host"], format!("{name}.localhost:{}", world.port));
    }
    unserved(&world, "acmeshop");
    assert_mentions(&world.portzero(&["requests", "eu.acme.shop"]).run().stderr, &["'*.shop'"]);
    let variables = world.portzero(&["env", "--json"]).json();
    assert_eq!(
        variables,
        json!({"PZ_URL_SHOP_PORTZERO_LOCAL": format!("http://127.0.0.1:{}", world.own_port("shop"))})
    );
}

#[test]
fn wildcard_never_answers_for_subdomain_with_own_service() {
    let world = world!();
    world.start();
    let tenants = world.serve("*.shop");
    let regional = world.serve("*.eu.shop");
    assert_eq!(
        [served_by(&world, "acme.shop"), served_by(&world, "acme.eu.shop")],
        [tenants.pid(), regional.pid()]
    );

    let mut api = world.serve("api.shop");
    assert_eq!(served_by(&world, "api.shop"), api.pid());
    api.terminate();
    world.portzero(&["restart"]).ok();
    unserved(&world, "api.shop");
    unserved(&world, "shop");
}

#[test]
fn reserved_own_port_does_not_reach_wildcard() {
    let world = world!();
    let tenants = world.serve("*.shop");
    let url = world.portzero(&["url", "api.shop"]).ok();
    assert_eq!(world.command("curl").args(["-f", &url]).run().code, Some(22));
    assert_eq!(tenants.output(), "");
}
