//! The real agents, after `agents setup`.

use std::fs;

use portzero_tests::{Agent, Run, World, json, row, wait_until, world};

const BLOCK: &str = "Port Zero gives local services stable names";

/// Has the agent list its servers, call `overview` and commit, and then lose the server again.
fn goes_through_setup_and_removal(agent: Agent, listed_as: &str) {
    let world = world!(Agents);
    let repo = world.repo("shop");
    world.install_agent(agent);
    // Only a server that was told of this folder finds the daemon, since the agent is not.
    let state = world.home().join("moved state");
    let portzero = |args: &[&str]| {
        let mut command = world.portzero(args);
        command.env("PORTZERO_HOME", &state);
        command
    };
    let steps = portzero(&["agents", "setup", "--json"]).json()["steps"].take();
    row(&steps, json!({"agent": agent.id(), "part": "server", "outcome": "changed"}));
    portzero(&["start"]).ok();
    let _service = world.serve("checkout-page");
    portzero(&["wait", "checkout-page"]).ok();

    // opencode 2 loads and reloads its servers in the background.
    let list_servers = || world.agent(agent, &["mcp", "list"]).current_dir(&repo).run().text();
    wait_until("the server to be listed", || {
        let listed = list_servers();
        listed.contains("portzero") && listed.contains(listed_as)
    });

    let commit = "git -c user.name=Agent -c user.email=agent@example.com commit --allow-empty -m Scripted";
    let model = world.model(json!([{"mcp": "overview"}, {"shell": commit}, {"text": "Done."}]));
    world.prompt(agent, "What is running?").current_dir(&repo).ok();
    assert_eq!(model.request(0).matches(BLOCK).count(), 1, "copies of the instructions in the request");
    assert!(!model.request(0).contains("checkout-page"));
    assert!(model.request(1).contains("checkout-page.portzero.local"), "no overview reached the model");
    assert_eq!(world.git(&repo, &["log", "-1", "--format=%s"]), "Scripted");

    let again = portzero(&["agents", "setup", "--json", "--host", &agent.id()]).json();
    assert!(again["steps"].as_array().unwrap().iter().all(|step| step["outcome"] == "unchanged"), "{again}");
    portzero(&["agents", "remove"]).ok();
    wait_until("the server to be unlisted", || !list_servers().contains("portzero"));
}

#[test]
fn claude_code() {
    goes_through_setup_and_removal(Agent::Claude, "portzero mcp");
}

#[test]
fn codex() {
    goes_through_setup_and_removal(Agent::Codex, "enabled");
}

#[test]
fn opencode() {
    goes_through_setup_and_removal(Agent::Opencode, "✓ portzero");
}

#[test]
fn opencode_2() {
    goes_through_setup_and_removal(Agent::Opencode2, "✓ portzero");
}

#[test]
fn pi() {
    goes_through_setup_and_removal(Agent::Pi, " connected");
}

#[test]
fn grok_build() {
    goes_through_setup_and_removal(Agent::Grok, "portzero mcp");
}

#[test]
fn gemini_cli() {
    goes_through_setup_and_removal(Agent::Gemini, "Connected");
}

/// What the agent sends with its first request in the repository `shop`.
fn first_request(world: &World, agent: Agent) -> String {
    let model = world.model(json!([{"text": "Done."}]));
    world.prompt(agent, "Hello").current_dir(world.repo("shop")).ok();
    model.request(0)
}

#[test]
fn agents_still_read_the_instructions_that_they_read_before() {
    let world = world!(Agents);
    let cases = [
        (Agent::Opencode, ".claude/CLAUDE.md"),
        (Agent::Pi, ".pi/agent/CLAUDE.md"),
        (Agent::Codex, ".codex/AGENTS.override.md"),
    ];
    for (agent, file) in cases {
        world.install_agent(agent);
        world.write(file, format!("Rule from {file}\n"));
        world.portzero(&["agents", "setup", "--host", &agent.id()]).ok();
        let request = first_request(&world, agent);
        assert!(request.contains(&format!("Rule from {file}")) && request.contains(BLOCK), "{agent:?}");
    }
}

#[test]
fn opencode_2_gets_instructions_that_setup_wrote_to_claude_md() {
    let world = world!(Agents);
    world.install_agent(Agent::Opencode2);
    world.write(".claude/CLAUDE.md", "Rule for Claude Code\n");
    world.portzero(&["agents", "setup", "--host", "opencode"]).ok();
    assert!(!world.home().join(".config/opencode/AGENTS.md").exists());
    assert_eq!(first_request(&world, Agent::Opencode2).matches(BLOCK).count(), 1);
}

#[test]
fn opencode_2_reads_a_projects_files() {
    let world = world!(Agents);
    let shop = world.repo("shop");
    world.install_agent(Agent::Opencode2);
    world.portzero(&["agents", "setup", "--project-dir", "."]).current_dir(&shop).ok();
    wait_until("the server to connect", || {
        world.agent(Agent::Opencode2, &["mcp", "list"]).current_dir(&shop).ok().contains("✓ portzero")
    });
    assert!(first_request(&world, Agent::Opencode2).contains(BLOCK));
}

#[test]
fn claude_code_reads_a_projects_files_and_finds_the_skill() {
    let world = world!(Agents);
    world.install_agent(Agent::Claude);
    world.write("shop/AGENTS.md", "Rule of the shop\n");
    world.portzero(&["agents", "setup", "--project-dir", "shop"]).ok();
    world.portzero(&["skill", "install"]).current_dir(world.home().join("shop")).ok();
    let request = first_request(&world, Agent::Claude);
    for expected in ["Rule of the shop", BLOCK, "mcp__portzero__overview", "Extracts what production hosting"]
    {
        assert!(request.contains(expected), "{expected}");
    }
}

#[test]
fn gemini_cli_and_opencode_read_a_projects_files() {
    let world = world!(Agents);
    let shop = world.repo("shop");
    for agent in [Agent::Gemini, Agent::Opencode] {
        world.install_agent(agent);
        world.portzero(&["agents", "setup", "--project-dir", "."]).current_dir(&shop).ok();
        let request = first_request(&world, agent);
        assert!(request.contains(BLOCK) && request.contains("portzero_overview"), "{agent:?}");
    }
}

#[test]
fn claude_codes_live_file_changes_through_its_own_command_and_only_if_it_parses() {
    let world = world!(Agents);
    world.install_agent(Agent::Claude);
    let file = world.write(".claude.json", r#"{"numStartups": 3,"#);
    assert_eq!(world.portzero(&["agents", "setup"]).run().code, Some(1));
    assert_eq!(fs::read_to_string(&file).unwrap(), r#"{"numStartups": 3,"#);

    world.write(".claude.json", r#"{"numStartups": 3}"#);
    let report = world.portzero(&["agents", "setup", "--json"]).json();
    row(&report["steps"], json!({"command": "claude mcp add --scope user portzero -- portzero mcp"}));
    world.portzero(&["agents", "setup"]).env("PORTZERO_HOME", world.state()).ok();
    let config: portzero_tests::Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    assert_eq!(config["mcpServers"]["portzero"]["env"], json!({"PORTZERO_HOME": world.state()}));
    assert_eq!(config["numStartups"], 3);
}
