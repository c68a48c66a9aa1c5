//! A process's direct connections, and calls into another checkout.

use std::io::BufReader;
use std::os::unix::process::CommandExt;

use portzero_tests::{Run, Service, World, json, row, world};

use super::edges;

fn holder(world: &World, tag: Option<&str>, ports: &[u16]) -> Service {
    let mut command = world.python("picture/holder.py");
    world.listen(command.args(ports.iter().map(u16::to_string)).envs(tag.map(|tag| ("PZ_TUNNEL", tag))))
}

#[test]
fn a_tagged_processs_open_connections_are_edges_and_nobody_elses_are() {
    let world = world!();
    world.start();
    let (api, unnamed) = (world.serve("api"), world.listen(&mut world.python("server.py")));
    let _web = holder(&world, Some("web"), &[api.port, api.port, unnamed.port, world.port]);
    let _stranger = holder(&world, None, &[api.port]);
    // The proxy now holds a connection to the API too.
    let mut kept = BufReader::new(portzero_tests::http::connect(world.port));
    world.request("GET", "api", "/").send_on(&mut kept);

    let expected = [
        format!("web -> api socket tcp:{}", api.port),
        format!("web -> localhost:{0} socket tcp:{0}", unnamed.port),
    ];
    assert_eq!(edges(&world), expected);
    row(&world.overview()["observed_edges"], json!({"to": "api.portzero.local", "connections": 2}));
}

#[test]
fn a_listener_with_an_alias_goes_by_it() {
    let world = world!(Root);
    let db = world.listen(world.python("server.py").env("HOST", "0.0.0.0"));
    world.portzero(&["add", "db", &db.port.to_string()]).ok();
    let _api = holder(&world, Some("api"), &[db.port]);
    assert_eq!(edges(&world), [format!("api -> db socket tcp:{}", db.port)]);
}

#[test]
fn a_call_into_another_checkout_of_the_repository_is_a_problem() {
    let world = world!();
    world.start();
    let (shop, blog) = (world.repo("shop"), world.repo("blog"));
    let login = world.worktree(&shop, "login", "login");
    let serve = |dir, tag| world.listen(world.python("server.py").current_dir(dir).env("PZ_TUNNEL", tag));
    let _services = [serve(&shop, "api.shop"), serve(&blog, "api.blog"), serve(&login, "web.login")];
    let call =
        |name| world.get("web.login", &format!("/call?url=http://127.0.0.1:{}/", world.own_port(name)));
    let crossings = || {
        let problems = world.overview()["problems"].as_array().unwrap().clone();
        problems.into_iter().filter(|problem| problem["code"] == "cross_checkout").collect::<Vec<_>>()
    };

    call("api.blog").json();
    assert_eq!(crossings().len(), 0, "another repository is an ordinary dependency");
    call("api.shop").json();
    let problem = row(&crossings().into(), json!({"domain": "web.login.portzero.local", "checkout": login}));
    assert!(problem["cause"].as_str().unwrap().contains(shop.to_str().unwrap()), "{problem}");

    world.portzero(&["clear", "--here"]).current_dir(&login).ok();
    assert_eq!(crossings().len(), 0);
}

#[test]
fn caller_named_like_a_browser_is_a_service_unless_it_is_one() {
    let world = world!();
    world.start();
    let _api = world.serve("api");
    for program in ["google-sync", "chrome-export", "google-chrome"] {
        let mut curl = world.command("curl");
        curl.arg0(program).env("PZ_TUNNEL", program).arg(format!("api.localhost:{}", world.port)).ok();
    }
    assert_eq!(edges(&world), ["chrome-export -> api tunnel http", "google-sync -> api tunnel http"]);
}
