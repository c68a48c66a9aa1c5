//! How the owner is selected, asked for and remembered.

use std::fs;

use portzero_tests::{Cloud, Run, Value, json};

use super::{Fixture, assert_failure, assert_output};
use crate::server::person::Person;

on_both_databases!(
    ambiguous_owner_fails_before_any_upload,
    terminal_prompt_asks_once,
    owner_follows_worktrees_and_moves_but_not_another_project,
    owner_is_remembered_for_each_user,
    unavailable_team_is_an_error,
    relinked_record_does_not_capture_another_repository,
);

fn ambiguous_owner_fails_before_any_upload(cloud: Cloud) {
    let fixture = Fixture::new(&cloud);
    assert_output(&fixture.build_command("review").run(), &["Uploaded 1 commit to your own account (dev)"]);

    fixture.register_repository("acme");
    fixture.run_git("commit --allow-empty --message Confidential");
    let expected_parts = ["team acme", "`portzero repository owner dev`", "`portzero repository owner acme`"];
    for arguments in ["review", "feedback list", "cost enable --yes"] {
        assert_failure(&fixture.build_command(arguments).run(), &expected_parts);
    }
    assert!(!fixture.dev.read("/reviews/1").contains("Confidential"));
    assert!(!fixture.lead.read("/reviews").contains("topic"));
    let failure = cloud.world.mcp().try_call("list_feedback", json!({"dir": fixture.directory})).unwrap_err();
    assert_eq!(failure["code"], "ambiguous_owner");
    let report = fixture.build_command("repository owner --json").json();
    assert_eq!((&report["owner"], &report["candidates"][1]), (&Value::Null, &json!("acme")));
    fixture.build_command("feedback list --all").ok();

    assert_output(&fixture.build_command("review --team Acme").run(), &["owner is now team acme"]);
    assert!(fixture.lead.read("/reviews").contains("topic"));
    let listing = cloud.world.mcp().call("list_feedback", json!({"dir": fixture.directory}));
    assert_eq!(listing["owner"], "acme");
}

fn terminal_prompt_asks_once(cloud: Cloud) {
    let fixture = Fixture::new(&cloud);
    fixture.register_repository("acme");
    fixture.register_repository("beta");
    let cancelled = fixture.run_in_terminal("review", "\n");
    assert_failure(&cancelled, &["1. your own account (dev)", "3. team beta", "Nothing was sent"]);
    assert_eq!(fixture.get_owner(&fixture.directory), Value::Null);

    assert_output(&fixture.run_in_terminal("review", "0\nlead\n3\n"), &["Uploaded 1 commit to team beta"]);
    assert_eq!(fixture.build_command("review --json").json()["owner"], "beta");
}

fn owner_follows_worktrees_and_moves_but_not_another_project(cloud: Cloud) {
    let mut fixture = Fixture::new(&cloud);
    let world = cloud.world;
    assert_failure(&fixture.build_command("repository owner lead").run(), &["dev, acme, beta"]);
    fixture.build_command("repository owner beta").ok();
    assert_eq!(fixture.run_git("status --porcelain --ignored"), "");
    assert_eq!(fixture.get_owner(&world.worktree(&fixture.directory, "agent", "agent")), "beta");

    fs::rename(&fixture.directory, world.home().join("moved")).unwrap();
    fixture.directory = world.home().join("moved");
    assert_eq!(fixture.get_owner(&fixture.directory), "beta");

    // A template's clone that gets its own remote.
    let clone = fixture.create_clone("clone");
    fixture.build_command_in(&clone, "review --team acme").ok();
    world.git(&clone, &["remote", "set-url", "origin", "git@git.example:dev/private.git"]);
    assert_eq!(fixture.get_owner(&clone), "dev");

    fixture.run_git("remote set-url origin git@git.example:acme/renamed.git");
    assert_eq!(fixture.get_owner(&fixture.directory), "beta");
    world.write("unrelated/README", "Another history");
    world.repo("unrelated");
    fixture.run_git("remote set-url origin git@git.example:dev/unrelated.git");
    fixture.run_git("fetch ../unrelated +main:refs/remotes/origin/main");
    assert_eq!(fixture.get_owner(&fixture.directory), "dev");
}

fn owner_is_remembered_for_each_user(cloud: Cloud) {
    let fixture = Fixture::new(&cloud);
    fixture.build_command("repository owner acme").ok();
    Person::join(&cloud, "guest", &[]).log_in();
    assert_eq!(fixture.get_owner(&fixture.directory), "guest");
    fixture.build_command("repository owner guest").ok();
    fixture.dev.log_in();
    assert_eq!(fixture.get_owner(&fixture.directory), "acme");
}

fn unavailable_team_is_an_error(cloud: Cloud) {
    let fixture = Fixture::new(&cloud);
    fixture.build_command("repository owner acme").ok();
    fixture.register_repository("acme");
    fixture.lead.change("/teams/acme/delete", "confirmed=true");
    let _web = fixture.start_service("web", &fixture.directory);
    let assert_all_fail = |cause: &str| {
        for arguments in ["review", "feedback list", "publish web", "cost enable --yes", "repository owner"] {
            assert_failure(
                &fixture.build_command(arguments).run(),
                &["team acme", cause, "repository owner NAME"],
            );
        }
        assert!(!fixture.dev.read("/reviews").contains("topic"));
    };
    assert_all_fail("no longer a member, or it was deleted");
    fixture.create_team("acme");
    assert_all_fail("another account has its name now");

    fixture.build_command("repository owner acme").ok();
    fixture.dev.change("/teams/acme/remove", "name=dev&confirmed=true");
    assert_all_fail("no longer a member");

    fixture.build_command("repository owner dev").ok();
    assert_eq!(fixture.build_command("review --json").json()["owner"], "dev");
}

fn relinked_record_does_not_capture_another_repository(cloud: Cloud) {
    let fixture = Fixture::new(&cloud);
    fixture.build_command("review --team acme").ok();
    fixture.register_repository("beta");
    let clone = fixture.create_clone("clone");
    assert_output(&fixture.build_command_in(&clone, "review").run(), &["to team acme", "used for it before"]);

    let private = cloud.world.repo("private");
    cloud.world.git(&private, &["remote", "add", "origin", "git@git.example:dev/private.git"]);
    let claim =
        json!({"key": "git.example/dev/private", "name": "shop", "previous_keys": ["git.example/acme/shop"]});
    assert_eq!(fixture.lead.api("POST", "/api/repositories/link", claim).status, 200);
    assert_eq!(fixture.get_owner(&private), Value::Null);
}
