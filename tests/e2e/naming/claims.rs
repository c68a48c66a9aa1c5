//! Two claims on one name: who serves, who waits, and who takes over.

use std::fs;

use portzero_tests::http::Request;
use portzero_tests::{Run, Service, World, json, world};

use super::ask::{assert_mentions, claim_of, problem, refusal, serve_in, served_by, unserved};

/// `db`, claimed first from the checkout `shop` and then from `blog`.
fn rivals(world: &World) -> (Service, Service) {
    world.start();
    let (shop, blog) = (world.repo("shop"), world.repo("blog"));
    let first = serve_in(world, &shop, "db");
    assert_eq!(served_by(world, "db"), first.pid());
    let second = serve_in(world, &blog, "db");
    assert_eq!(claim_of(world, second.pid())["state"], "shadowed");
    (first, second)
}

#[test]
fn the_oldest_claim_gets_all_the_traffic_and_the_other_is_a_problem() {
    let world = world!();
    let (first, second) = rivals(&world);
    assert!((0..20).all(|_| served_by(&world, "db") == first.pid()));
    let pattern = json!({"domain": "db.portzero.local", "source": {"pid": second.pid()}});
    assert_mentions(&problem(&world, pattern), &[&first.pid().to_string(), "{worktree}"]);
    refusal(world.portzero(&["wait", "db"]).current_dir(world.home().join("blog")));
    world.portzero(&["wait", "db"]).current_dir(world.home().join("shop")).ok();
}

#[test]
fn the_oldest_claim_wins_when_both_predate_the_daemon() {
    let world = world!();
    let (shop, blog) = (world.repo("shop"), world.repo("blog"));
    let (first, _second) = (serve_in(&world, &shop, "db"), serve_in(&world, &blog, "db"));
    world.start();
    assert_eq!(served_by(&world, "db"), first.pid());
}

#[test]
fn a_successor_from_the_same_checkout_keeps_the_name_when_the_first_exits() {
    let world = world!();
    let (mut first, _rival) = rivals(&world);
    let successor = serve_in(&world, &world.mkdir("shop/db"), "db");
    assert_eq!(claim_of(&world, successor.pid())["state"], "shadowed");
    first.terminate();
    assert_eq!(served_by(&world, "db"), successor.pid());
    assert_eq!(claim_of(&world, successor.pid())["state"], "serving");
}

#[test]
fn restarting_a_service_never_hands_its_clients_to_another_project() {
    let world = world!();
    let (mut first, second) = rivals(&world);
    first.terminate();
    unserved(&world, "db");
    assert_eq!(claim_of(&world, second.pid())["state"], "shadowed");
    let again = serve_in(&world, &world.home().join("shop"), "db");
    assert_eq!(served_by(&world, "db"), again.pid());
    assert_eq!(second.output(), "");
}

#[test]
fn a_shadowed_claim_stays_shadowed_across_a_daemon_restart_until_it_is_restarted() {
    let world = world!();
    let (mut first, mut second) = rivals(&world);
    first.terminate();
    world.portzero(&["restart"]).ok();
    assert_eq!(claim_of(&world, second.pid())["state"], "shadowed");
    unserved(&world, "db");

    second.terminate();
    let restarted = serve_in(&world, &world.home().join("blog"), "db");
    assert_eq!(served_by(&world, "db"), restarted.pid());
}

#[test]
fn a_daemon_restart_keeps_the_holder_even_when_its_rival_is_now_older() {
    let world = world!();
    let (mut first, _second) = rivals(&world);
    first.terminate();
    let again = serve_in(&world, &world.home().join("shop"), "db");
    assert_eq!(served_by(&world, "db"), again.pid());
    world.portzero(&["restart"]).ok();
    assert_eq!(served_by(&world, "db"), again.pid());
}

#[test]
fn another_program_on_a_dead_services_port_gets_none_of_its_traffic() {
    let world = world!();
    let mut web = world.serve("web");
    let own = world.own_port("web");
    assert_eq!(served_by(&world, "web"), web.pid());
    web.terminate();
    let stranger = world.listen_on(web.port, world.python("server.py").env("PORT", web.port.to_string()));
    unserved(&world, "web");
    assert!(Request::new(own, "GET", "/").send().status >= 502);
    assert_eq!(stranger.output(), "");
}

#[test]
fn a_server_left_in_a_deleted_worktree_is_a_problem_and_fails_wait() {
    let world = world!();
    let repo = world.repo("shop");
    let worktree = world.worktree(&repo, "old", "old");
    let web = serve_in(&world, &worktree, "web");
    world.portzero(&["wait", "web"]).current_dir(&worktree).ok();
    world.git(&repo, &["worktree", "remove", "../old"]);
    assert!(!fs::exists(&worktree).unwrap());

    let path = worktree.to_str().unwrap();
    assert_mentions(&problem(&world, json!({"source": {"pid": web.pid()}})), &[path]);
    assert_mentions(&refusal(world.portzero(&["wait", "web", "--timeout=0"]).current_dir(&repo)), &[path]);
    world.portzero(&["restart"]).ok();
    refusal(world.portzero(&["wait", "web", "--timeout=0"]).current_dir(&repo));
}

#[test]
fn observations_are_kept_apart_by_checkout() {
    let world = world!();
    world.start();
    for (checkout, path) in [("shop", "/cart"), ("blog", "/posts")] {
        let _web = serve_in(&world, &world.repo(checkout), "web");
        world.portzero(&["wait", "web"]).ok();
        world.get("web", path).json();
        let routes = &world.overview()["exercised_routes"];
        assert_eq!((routes.as_array().unwrap().len(), &routes[0]["path"]), (1, &json!(path)), "{routes}");
    }
    assert_mentions(&world.portzero(&["inspect", "--all"]).ok(), &["/cart", "/posts"]);
}
