//! Sessions that span repositories and worktrees.

use portzero_tests::{Agent, Run, json, wait_until, world};

use super::shop::{REQUEST, Shop};

#[test]
fn the_hook_records_each_repository_that_has_consent_and_no_other() {
    let world = world!(Agents);
    world.install_agent(Agent::Claude);
    world.portzero(&["agents", "setup"]).ok();
    world.portzero(&["login", "--local"]).ok();
    let [api, web, private] = ["api", "web", "private"]
        .map(|name| Shop::at(&world, world.repo(&format!("work/{name}")), world.home().into()));
    for repository in [&api, &web] {
        repository.portzero("cost enable --yes").ok();
    }
    let build_step = |script: &str, output: u64| json!({"shell": script, "usage": {"output": output}});
    let _model = world.model(json!([
        build_step("echo a >> api/file && git -C api add -A && git -C api commit -qm api", 1),
        build_step("echo a >> private/file && git -C private add -A && git -C private commit -m private", 2),
        build_step("git -C web worktree add ../topic && echo a >> topic/file", 4),
        build_step("git -C topic add -A && git -C topic commit -qm web", 8),
        build_step("git -C web merge topic && git -C web worktree remove ../topic", 16),
        {"text": "Done.", "usage": {"output": 32}},
    ]));
    world.prompt(Agent::Claude, "Change all three").current_dir(world.home().join("work")).ok();

    for (repository, output) in [(&api, 1), (&web, 60)] {
        wait_until("the hook's record", || {
            repository.already_recorded("commit")["tokens"]["output"] == output
        });
        let total = &repository.cost("report")["total"];
        assert_eq!((&total["tokens"]["output"], &total["confidence"]), (&json!(output), &json!("high")));
    }
    assert_eq!(private.cost("status")["enabled"], false);
}

#[test]
fn work_that_cannot_be_located_is_missing_and_lowers_confidence() {
    let world = world!();
    let mut shop = Shop::recorded(&world);
    shop.sh("git worktree add ../scratch");
    let main = std::mem::replace(&mut shop.dir, world.home().join("scratch"));
    shop.works("echo draft > draft");
    shop.dir = main;
    shop.sh("git worktree remove --force ../scratch");
    shop.commits("one", 1);
    let (commit, report) = (shop.cost("commit"), shop.cost("report"));
    for (total, missing) in [(&commit, &commit["missing"]), (&report["total"], &report["missing"])] {
        assert_eq!((&total["cost_usd"], &total["confidence"]), (&json!(REQUEST), &json!("medium")));
        assert!(missing[0].as_str().unwrap().contains("directory no longer exists"), "{missing}");
    }
}
