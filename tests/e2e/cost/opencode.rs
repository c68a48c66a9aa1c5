//! The real opencode across an upgrade and a move, and the plugin that only version 1 can load.

use portzero_tests::{Agent, Run, Value, json, row, wait_until, world};

use super::shop::Shop;

/// Returns a turn that commits `file`, with `output` tokens in each of its two requests.
fn script_commit(file: &str, output: u64) -> [Value; 2] {
    let usage = json!({"output": output});
    let command = format!("touch {file} && git add . && git commit -m {file}");
    [json!({"shell": command, "usage": usage}), json!({"text": "Done.", "usage": usage})]
}

fn get_recorded_output(shop: &Shop<'_>, revision: &str) -> Value {
    shop.already_recorded(&format!("commit {revision}"))["tokens"]["output"].take()
}

#[test]
fn a_session_that_continues_after_an_upgrade_is_counted_once() {
    let world = world!(Agents);
    world.install_agent(Agent::Opencode);
    world.portzero(&["agents", "setup"]).ok();
    let shop = Shop::recorded(&world);
    let turns = [script_commit("one", 10), script_commit("two", 200), script_commit("three", 3000)];
    let _model = world.model(json!(turns.concat()));
    world.prompt(Agent::Opencode, "Commit").current_dir(&shop.dir).ok();
    wait_until("version 1's record", || get_recorded_output(&shop, "HEAD") == 20);

    world.install_agent(Agent::Opencode2);
    // The service migrates sessions in the background.
    wait_until("the migration", || {
        world
            .agent(Agent::Opencode2, &["session", "list"])
            .current_dir(&shop.dir)
            .run()
            .text()
            .contains("ses_")
    });
    world.prompt(Agent::Opencode2, "Commit").arg("--continue").current_dir(&shop.dir).ok();
    wait_until("the resumed session's record", || get_recorded_output(&shop, "HEAD") == 400);

    // A private server exits with the command, so its hook must not be left pending.
    world.agent(Agent::Opencode2, &["service", "stop"]).ok();
    let mut fork = world.prompt(Agent::Opencode2, "Commit");
    fork.args(["--continue", "--fork", "--standalone"]).current_dir(&shop.dir).ok();
    wait_until("the fork's record", || get_recorded_output(&shop, "HEAD") == 6000);

    let report = shop.cost("report");
    assert_eq!(
        (&report["total"]["requests"], &report["total"]["tokens"]["output"]),
        (&json!(6), &json!(6420))
    );
    assert_eq!(get_recorded_output(&shop, "HEAD~2"), 20);
}

#[test]
fn a_session_that_moves_to_another_worktree_follows_it() {
    let world = world!(Agents);
    world.install_agent(Agent::Opencode2);
    world.portzero(&["agents", "setup"]).ok();
    let shop = Shop::recorded(&world);
    shop.sh("git worktree add ../second");
    let code =
        format!("await tools.opencode.session_move({})", json!({"directory": world.home().join("second")}));
    let [commit, reply] = script_commit("one", 200);
    let _model = world.model(json!([{"code": code, "usage": {"output": 1}}, commit, reply]));
    world.prompt(Agent::Opencode2, "Move and commit").current_dir(&shop.dir).ok();

    wait_until("the hook's record", || shop.already_recorded("report")["total"]["tokens"]["output"] == 401);
    // The request that made the move may go to the same commit.
    assert!(get_recorded_output(&shop, "second").as_u64() >= Some(400));
}

#[test]
fn a_plugin_for_version_1_only_is_reported_until_setup_replaces_it() {
    let world = world!();
    let shop = Shop::new(&world);
    world.start();
    world.write(
        ".config/opencode/plugins/portzero.js",
        "// Written by `portzero agents setup`, and deleted by `portzero agents remove`.\n\
         export const PortZero = async () => ({});\n",
    );
    let fix = "portzero agents setup --host opencode";
    let diagnosis: Value = serde_json::from_str(&shop.portzero("doctor --json").run().stdout).unwrap();
    row(&diagnosis["findings"], json!({"code": "outdated_hook"}));
    assert!(shop.portzero("cost status").ok().contains(fix));

    shop.sh(fix);
    assert!(!shop.portzero("doctor --json").run().stdout.contains("outdated_hook"));
    assert!(!shop.portzero("cost status").ok().contains(fix));
}
