//! The real agents make two commits against the scripted model, and only their hooks record them.

use portzero_tests::{Agent, Run, json, wait_until, world};

use super::privacy::MARKER;
use super::shop::{Shop, contents};

/// `rates` are dollars for a million tokens of input, of cache reads and of output.
fn each_commit_gets_its_cost(agent: Agent, rates: [f64; 3]) {
    let world = world!(Agents);
    world.install_agent(agent);
    world.portzero(&["agents", "setup"]).ok();
    let shop = Shop::recorded(&world);
    let usage = |n: u64| json!({"input": 1000 * n, "cache_read": 4096 * n, "output": 70 * n});
    let commit = |name| format!("echo {MARKER} > {MARKER}-{name} && git add . && git commit -m {name}");
    let _model = world.model(json!([
        {"shell": "ls", "usage": usage(1)},
        {"shell": commit("one"), "usage": usage(2)},
        // Silent, so that only its time tells whose it is.
        {"shell": commit("two") + " -q", "usage": usage(4)},
        {"text": "Done.", "usage": usage(8)},
    ]));
    world.prompt(agent, &format!("Make two commits for {MARKER}")).current_dir(&shop.dir).ok();

    wait_until("the hook's record", || {
        shop.already_recorded("report")["total"]["tokens"]["output"] == 70 * 15
    });
    let unit = (1000.0 * rates[0] + 4096.0 * rates[1] + 70.0 * rates[2]) / 1e6;
    // Grok records one sum for the whole turn.
    let (shares, provenance) =
        if agent == Agent::Grok { ([7.5, 7.5], "inferred") } else { ([3.0, 12.0], "measured") };
    for (commit, share) in ["HEAD~", "HEAD"].into_iter().zip(shares) {
        let cost = shop.already_recorded(&format!("commit {commit}"));
        assert!((cost["cost_usd"].as_f64().unwrap() - unit * share).abs() < 1e-9, "{commit}: {cost:#}");
        assert_eq!(
            (&cost["provenance"], &cost["breakdown"][0]["agent"]),
            (&json!(provenance), &json!(agent.id()))
        );
    }
    assert_eq!(
        shop.cost("report"),
        shop.already_recorded("report"),
        "catching up changed what the hook sent"
    );
    assert!(!contents(&world.state()).contains(MARKER));
}

#[test]
fn claude_code() {
    each_commit_gets_its_cost(Agent::Claude, [3.0, 0.3, 15.0]);
}

#[test]
fn codex() {
    each_commit_gets_its_cost(Agent::Codex, [5.0, 0.5, 30.0]);
}

#[test]
fn pi() {
    each_commit_gets_its_cost(Agent::Pi, [3.0, 0.3, 15.0]);
}

#[test]
fn opencode() {
    each_commit_gets_its_cost(Agent::Opencode, [3.0, 0.3, 15.0]);
}

#[test]
fn opencode_2() {
    each_commit_gets_its_cost(Agent::Opencode2, [3.0, 0.3, 15.0]);
}

#[test]
fn grok_build() {
    each_commit_gets_its_cost(Agent::Grok, [2.0, 0.3, 6.0]);
}

#[test]
fn gemini_cli() {
    each_commit_gets_its_cost(Agent::Gemini, [1.25, 0.125, 10.0]);
}
