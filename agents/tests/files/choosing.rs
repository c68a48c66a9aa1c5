//! Which agents are found, and which of their files is edited.

use portzero_agents::{Outcome, Request};

use crate::{Home, RULES, found, hosts};

#[test]
fn only_agents_that_are_there_are_set_up_and_their_variables_move_them() {
    let mut home = Home::with(&[("work/claude/other", ""), ("xdg/opencode/opencode.jsonc", "{}")]);
    assert!(home.setup(&found()).is_empty());
    for (name, value) in
        [("CLAUDE_CONFIG_DIR", "~/work/claude".into()), ("XDG_CONFIG_HOME", home.path("xdg"))]
    {
        home.machine.variables.insert(name.into(), value.into());
    }
    let files: Vec<_> = home.setup(&found()).into_iter().filter_map(|step| step.file).collect();
    let expected = [
        "work/claude/.claude.json",
        "work/claude/CLAUDE.md",
        "work/claude/settings.json",
        "xdg/opencode/opencode.jsonc",
        "xdg/opencode/AGENTS.md",
        "xdg/opencode/plugins/portzero.js",
    ];
    assert_eq!(files, expected.map(|file| home.path(file)));
}

#[test]
fn an_empty_override_stays_empty() {
    let home = Home::with(&[(".codex/AGENTS.override.md", "\n"), (RULES, "Mine\n")]);
    home.setup(&found());
    assert_eq!(home.read(".codex/AGENTS.override.md"), "\n");
    assert!(home.read(RULES).contains("portzero"));
}

#[test]
fn a_config_that_only_opencode_1_reads_gets_no_entry() {
    let home = Home::with(&[(".config/opencode/config.json", "{}")]);
    home.setup(&found());
    assert_eq!(home.read(".config/opencode/config.json"), "{}");
    assert!(home.read(".config/opencode/opencode.json").contains("portzero"));
}

#[test]
fn an_entry_in_any_file_that_opencode_merges_is_kept() {
    let theirs = ".config/opencode/config.json";
    let home =
        Home::with(&[(".config/opencode/opencode.jsonc", "{}"), (theirs, r#"{"mcp": {"portzero": {}}}"#)]);
    assert!(matches!(home.outcome(&home.setup(&found()), theirs), Outcome::Kept { .. }));
    assert_eq!(home.read(".config/opencode/opencode.jsonc"), "{}");
}

#[test]
fn continue_gets_a_file_of_its_own_when_there_is_no_yaml() {
    let home = Home::with(&[(".continue/config.json", "{}")]);
    home.setup(&found());
    assert!(home.read(".continue/mcpServers/portzero.json").contains("/opt/portzero"));
    assert!(!home.path(".continue/config.yaml").exists());
}

#[test]
fn no_project_file_is_created_that_would_hide_one_from_another_agent() {
    let home = Home::with(&[("shop/CLAUDE.md", "Ours\n")]);
    let steps =
        home.setup(&Request { project: Some(home.path("shop")), ..hosts(&["codex", "pi", "windsurf"]) });
    let Outcome::Kept { reason } = home.outcome(&steps, "shop/AGENTS.md") else { panic!("{steps:#?}") };
    assert!(reason.contains("CLAUDE.md from opencode"), "{reason}");
    assert!(!home.path("shop/AGENTS.md").exists() && home.read("shop/CLAUDE.md").contains("portzero"));
    assert!(steps.iter().any(|step| step.agent == "windsurf" && step.file.is_none()));
}

#[test]
fn removal_from_a_project_spares_the_home_and_needs_no_record_of_a_block() {
    let home =
        Home::with(&[("shop/AGENTS.md", "Ours\n\n<!-- portzero:begin -->\nText\n<!-- portzero:end -->\n")]);
    home.setup(&hosts(&["codex"]));
    home.remove(&Request { project: Some(home.path("shop")), ..found() });
    assert_eq!(home.read("shop/AGENTS.md"), "Ours\n");
    assert!(home.read(RULES).contains("portzero"));
}

#[test]
fn setup_with_devin_directory_registers_in_its_mcp_config() {
    let home = Home::with(&[(".config/devin/config.json", "{}")]);
    let before = home.snapshot();
    home.setup(&found());
    assert!(home.read(".config/devin/mcp_config.json").contains("/opt/portzero"));
    home.remove(&found());
    assert_eq!(home.snapshot(), before);
}
