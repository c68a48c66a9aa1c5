//! A tunnel serves nobody until its owner says so.

use std::io::Read;

use portzero_tests::{Run, json, wait_until, world};

use super::carrying::begin;
use super::stage::{LABEL, NAME, Stage, app, logged_in, publish, refusal, reply};

#[test]
fn a_new_tunnel_is_pending_however_its_tag_is_spelt() {
    let world = world!(NodePackages);
    let cloud = logged_in(&world);
    for (tag, label) in [
        (NAME, LABEL),
        ("own--dev.cloud.localhost", "own--dev"),
        ("{project}--{cloud-username}.tunnel.portzero.cloud", "shop--dev"),
    ] {
        let app = app(&world, tag, &world.repo("shop"));
        let (domain, visit) =
            (format!("{label}.tunnel.portzero.cloud"), cloud.visit("GET", label, "/?pz_key="));
        world.wait_for_row("tunnels", json!({"domain": domain, "kind": "cloud", "status": "pending_review"}));
        wait_until("the server to know it", || refusal(&visit.send()) == Some("not_published"));
        assert_eq!(app.output(), "");

        let key = publish(&world, &[&domain]);
        assert_eq!(cloud.visit("GET", label, &format!("/?pz_key={key}")).send().json()["target"], "/");
        world.wait_for_row("tunnels", json!({"domain": domain, "status": "published"}));
    }
}

#[test]
fn another_users_name_is_a_problem_and_cannot_be_published() {
    let world = world!(NodePackages);
    let cloud = logged_in(&world);
    cloud.add_user("other", &["--token"]);
    let name = "web--other.tunnel.portzero.cloud";
    let _app = app(&world, name, &world.repo("shop"));
    world.wait_for_row("problems", json!({"code": "not_your_name"}));
    assert_eq!(world.portzero(&["publish", name]).run().code, Some(1));
    assert_eq!(refusal(&cloud.visit("GET", "web--other", "/").send()), Some("offline"));
}

#[test]
fn approval_does_not_pass_to_another_repository_with_the_same_name() {
    let world = world!(NodePackages);
    let mut stage = Stage::new(&world);
    let visit = stage.request("GET", "/");
    stage.app.terminate();
    // This visitor is let in under the old approval, and is waiting when the clone starts.
    let mut early = world.spawn(&mut stage.curl("/early"));
    world.write("cloned/README", "Another project");
    let mut clone = app(&world, NAME, &world.repo("cloned"));
    wait_until("it to be pending", || refusal(&visit.send()) == Some("not_published"));
    assert!(!early.wait().success());
    assert_eq!(clone.output(), "");

    clone.terminate();
    let worktree = world.worktree(&world.home().join("shop"), "shop-fix", "fix");
    let _same_repository = app(&world, NAME, &worktree);
    wait_until("the approval to hold", || visit.send().status == 200);
}

#[test]
fn unpublish_cuts_open_streams_and_the_old_link_stays_dead() {
    let world = world!(NodePackages);
    let stage = Stage::new(&world);
    assert_eq!(publish(&world, &[NAME]), stage.key);
    let mut stream = begin(&stage, &reply(json!({"body": "begun", "rest": "secret"})));
    world.portzero(&["unpublish", NAME]).ok();
    assert_eq!(refusal(&stage.request("GET", "/").send()), Some("not_published"));
    let mut rest = String::new();
    stream.read_to_string(&mut rest).expect("the stream to end");
    assert!(!rest.ends_with("0\r\n\r\n"), "it looks complete: {rest:?}");

    assert_ne!(publish(&world, &[NAME]), stage.key);
    assert_eq!(refusal(&stage.request("GET", "/").send()), Some("link_required"));
}

#[test]
fn a_running_local_service_is_shared_with_notes_on_what_may_surprise() {
    let world = world!(NodePackages);
    let (cloud, shop) = (logged_in(&world), world.repo("shop"));
    let (_web, _api) = (app(&world, "web", &shop), app(&world, "api", &shop));
    let page = format!("http://web.localhost:{}", world.port);
    world.request("GET", "api", "/cart").header("Origin", &page).header("Referer", &page).send().json();
    world.wait_for_row("observed_edges", json!({"via": "browser"}));

    let published = world.portzero(&["publish", "web"]).run();
    let link = format!("http://{}/?pz_key=", cloud.tunnel_host(LABEL));
    let key = published.stdout.strip_prefix(&link).expect("the link alone on stdout").trim();
    for note in ["only on this machine", "calls api.portzero.local", "source files"] {
        assert!(published.stderr.contains(note), "no {note:?} in {}", published.stderr);
    }
    let visit = cloud.visit("GET", LABEL, "/").header("X-PZ-Key", key);
    assert_eq!(visit.send().status, 200);
    world.portzero(&["unpublish", "web"]).ok();
    assert!(refusal(&visit.send()).is_some());
    assert_eq!(world.get("web", "/").status, 200);
}

#[test]
fn an_admins_denial_holds_against_the_owner() {
    let world = world!(NodePackages);
    let stage = Stage::new(&world);
    let cloud = &stage.cloud;
    let invitation = cloud.add_user("operator", &["--admin"]);
    let form = |target| {
        let request = cloud.request("POST", target).header("Origin", &cloud.url);
        request.header("Content-Type", "application/x-www-form-urlencoded")
    };
    let accepted = form(&invitation[cloud.url.len()..]).body("password=a-long-enough-password").send();
    let session = accepted.header("set-cookie").expect("a session").split(';').next().unwrap();
    assert_eq!(
        form("/tunnels/1").header("Cookie", session).body("action=deny&confirmed=true").send().status,
        303
    );

    assert_eq!(refusal(&stage.request("GET", "/").send()), Some("not_published"));
    world.wait_for_row("tunnels", json!({"domain": NAME, "status": "denied"}));
    let again = world.portzero(&["publish", NAME]).run();
    assert!(again.code == Some(1) && again.stderr.contains("denied"), "{again:?}");
}
