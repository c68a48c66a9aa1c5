//! `publish` under an owner, and the links and threads that another account still has.

use portzero_tests::http::Request;
use portzero_tests::{Cloud, Run, Value, json, wait_until};

use super::{Fixture, assert_failure, assert_output};
use crate::server::person::with_json;
use crate::server::shop::pin;

on_both_databases!(
    review_follows_the_team_of_the_last_publish,
    earlier_link_ends_only_on_request,
    threads_of_another_accounts_link_are_listed_and_fixed,
    cloud_name_decides_its_own_account,
    directory_outside_git_remembers_its_owner,
);

/// Returns a request for `target` from a holder of `share_link`.
fn build_visit(cloud: &Cloud, share_link: &str, method: &str, target: &str) -> Request {
    let label = share_link.trim_start_matches("http://").split('.').next().unwrap();
    cloud.visit(method, label, target).header("X-PZ-Key", share_link.rsplit('=').next().unwrap())
}

fn is_served(cloud: &Cloud, share_link: &str) -> bool {
    build_visit(cloud, share_link, "GET", "/").send().status == 200
}

fn review_follows_the_team_of_the_last_publish(cloud: Cloud) {
    let fixture = Fixture::new(&cloud);
    fixture.register_repository("acme");
    let _services = ["web", "api"].map(|tag| fixture.start_service(tag, &fixture.directory));
    let ambiguous = fixture.build_command("publish web --public").run();
    assert_failure(&ambiguous, &["`portzero publish web --public --team acme`"]);
    assert_output(&fixture.run_in_terminal("publish web", "acme\n"), &["http://web--acme."]);

    // The service's checkout counts, and not the caller's directory.
    let published = fixture.build_command_in(cloud.world.home(), "publish api --team beta").run();
    assert!(published.stdout.starts_with("http://api--beta.") && published.stdout.lines().count() == 1);
    assert_output(
        &published,
        &["belong to team beta", "owner is now team beta", "web--acme is still published"],
    );
    assert_eq!(fixture.build_command("review --json").json()["owner"], "beta");
    assert_eq!(fixture.get_owner(cloud.world.home()), "dev");

    let republished = fixture.build_command("publish web --json").json();
    assert_eq!(republished["owner"], "acme");
    assert!(republished["notes"].to_string().contains("publish web --replace"), "{republished}");
    assert_eq!(fixture.get_owner(&fixture.directory), "beta");
    assert!(fixture.build_command("publish web --replace").ok().starts_with("http://web--beta."));
}

fn earlier_link_ends_only_on_request(cloud: Cloud) {
    let fixture = Fixture::new(&cloud);
    let _web = fixture.start_service("web", &fixture.directory);
    let personal_link = fixture.build_command("publish web").ok();
    assert_failure(&fixture.build_command("publish web --team acme").run(), &["web--dev", "--replace"]);
    assert_failure(&fixture.run_in_terminal("publish web --team acme", "n\n"), &["[y/N]"]);
    assert_failure(
        &fixture.build_command("publish web --team unknown --replace").run(),
        &["dev, acme, beta"],
    );
    assert!(is_served(&cloud, &personal_link));
    assert_eq!(fixture.get_owner(&fixture.directory), "dev");

    assert_output(&fixture.run_in_terminal("publish web --team acme", "y\n"), &["Withdrew web--dev"]);
    let team_link = fixture.build_command("publish web").ok();
    assert!(is_served(&cloud, &team_link) && !is_served(&cloud, &personal_link));
    let tunnels = cloud.world.overview()["tunnels"].to_string();
    assert!(tunnels.contains("web--acme") && !tunnels.contains("web--dev"), "{tunnels}");

    let new_link = fixture.build_command("publish web --team dev --replace").ok();
    assert!(
        is_served(&cloud, &new_link) && !is_served(&cloud, &personal_link) && !is_served(&cloud, &team_link)
    );
    fixture.build_command("unpublish web").ok();
    wait_until("the link to end", || !is_served(&cloud, &new_link));
    fixture.build_command("publish web --team beta").ok();
}

fn threads_of_another_accounts_link_are_listed_and_fixed(cloud: Cloud) {
    let fixture = Fixture::new(&cloud);
    let _web = fixture.start_service("web", &fixture.directory);
    let link = fixture.build_command("publish web").ok();
    fixture.build_command("repository owner acme").ok();
    for body in ["A typo", "Too small"] {
        with_json(build_visit(&cloud, &link, "POST", "/.portzero/threads"), &pin(body)).send().json();
    }
    let listing = fixture.build_command("feedback list").run();
    assert_output(&listing, &["threads of team acme", "web--dev is still published", "PZ-1", "PZ-2"]);

    cloud.world.git(&fixture.directory, &["commit", "--allow-empty", "--message", "Fixes PZ-1"]);
    let receipt = fixture.build_command("review --json").json();
    assert_eq!((&receipt["owner"], &receipt["advanced"]), (&json!("acme"), &json!(["PZ-1"])));
    assert_eq!(fixture.build_command("feedback show PZ-1 --json").json()["status"], "fix_proposed");

    fixture.build_command("unpublish web").ok();
    let listing = fixture.build_command("feedback list").run();
    assert_output(
        &listing,
        &["No open threads", "dev has 1 more: `portzero feedback list --team dev --status open`"],
    );
    assert_output(&fixture.build_command("feedback list --team dev --status open").run(), &["PZ-2"]);
    assert_eq!(fixture.get_owner(&fixture.directory), "acme");
}

fn cloud_name_decides_its_own_account(cloud: Cloud) {
    let fixture = Fixture::new(&cloud);
    let _web = fixture.start_service("web--acme.tunnel.portzero.cloud", &fixture.directory);
    wait_until("the offer to reach the server", || fixture.lead.read("/tunnels").contains("web--acme"));
    assert_eq!(fixture.get_owner(&fixture.directory), Value::Null, "a tag alone selected its team");

    assert_failure(
        &fixture.build_command("publish web--acme --team beta").run(),
        &["contradicts --team beta"],
    );
    fixture.build_command("publish web--acme").ok();
    assert_eq!(fixture.get_owner(&fixture.directory), "acme");

    fixture.build_command("repository owner beta").ok();
    assert_output(
        &fixture.build_command("publish web--acme").run(),
        &["belong to team acme", "owner is team beta"],
    );
    assert_eq!(fixture.get_owner(&fixture.directory), "beta");
}

fn directory_outside_git_remembers_its_owner(cloud: Cloud) {
    let fixture = Fixture::new(&cloud);
    let directory = cloud.world.mkdir("site");
    let _services = ["web", "api"].map(|tag| fixture.start_service(tag, &directory));
    fixture.build_command_in(&directory, "publish web --team acme").ok();
    fixture.build_command_in(&directory, "repository owner beta").ok();
    cloud.world.portzero(&["restart"]).ok();
    cloud.world.portzero(&["wait", "api"]).ok();
    assert!(fixture.build_command_in(&directory, "publish api").ok().starts_with("http://api--beta."));
    assert_eq!(directory.read_dir().unwrap().count(), 0);
    assert_eq!(fixture.get_owner(&cloud.world.mkdir("other")), "dev");
}
