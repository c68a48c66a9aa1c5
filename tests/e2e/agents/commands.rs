//! The command line of `agents`. The tests of the `agents` crate cover the editing of files.

use std::fs;

use portzero_tests::{Run, Value, json, world};

#[test]
fn a_dry_run_shows_each_diff_and_writes_nothing() {
    let world = world!();
    world.write(".codex/config.toml", "model = \"o3\"\n");
    let snapshot = || world.command("find").args([".", "-printf", "%p %s %T@\n"]).ok();
    let before = snapshot();
    let shown = world.portzero(&["agents", "setup", "--dry-run"]).ok();
    for line in ["would change", ".codex/config.toml", "+[mcp_servers.portzero]", "+<!-- portzero:begin -->"]
    {
        assert!(shown.contains(line), "{shown}");
    }
    assert_eq!(snapshot(), before);
}

#[test]
fn a_broken_file_is_named_while_the_other_agents_go_ahead() {
    let world = world!();
    let broken = world.write(".cursor/mcp.json", "{\n  \"a\": 1\n  \"b\": 2\n}\n");
    let zed = world.write(".config/zed/settings.json", "// Mine\n{}\n");
    let setup = world.portzero(&["agents", "setup", "--host", "cursor,zed"]).run();
    assert_eq!(setup.code, Some(1), "{setup:?}");
    for part in [&format!("{} is not valid JSON", broken.display()), "line 2", "fix:"] {
        assert!(setup.stdout.contains(part), "{setup:?}");
    }
    assert!(fs::read_to_string(&zed).unwrap().contains(r#""command": "portzero""#));

    world.portzero(&["agents", "remove"]).ok();
    assert_eq!(fs::read_to_string(&zed).unwrap(), "// Mine\n{}\n");
    assert!(world.portzero(&["agents", "remove"]).ok().contains("nothing to remove"));
}

#[test]
fn the_generic_entry_has_the_absolute_path_when_path_lacks_the_binary() {
    let world = world!();
    let mut generic = world.portzero(&["agents", "setup", "--host", "generic", "--json"]);
    let entry = |printed: Value| printed["config"]["mcpServers"]["portzero"].clone();
    assert_eq!(entry(generic.json()), json!({"command": "portzero", "args": ["mcp"]}));
    assert_eq!(
        entry(generic.env("PATH", "/nowhere").env("PORTZERO_HOME", "state").json()),
        json!({"command": world.binary(), "args": ["mcp"], "env": {"PORTZERO_HOME": world.home().join("state")}})
    );
    assert_eq!(fs::read_dir(world.home()).unwrap().count(), 0);
}

#[test]
fn wrong_arguments_say_what_is_right() {
    let world = world!();
    let cases = [
        (["--host", "emacs"], "codex"),
        (["--host", "generic,codex"], "by itself"),
        (["--project-dir", "missing"], "missing is not a folder"),
    ];
    for (args, advice) in cases {
        let setup = world.portzero(&["agents", "setup"]).args(args).run();
        assert!(setup.code == Some(2) && setup.stderr.contains(advice), "{setup:?}");
    }
}

#[test]
fn under_sudo_it_leaves_no_files_of_root_in_the_home() {
    let world = world!(Root);
    world.mkdir(".codex");
    let setup = world.sudo(world.binary()).args(["agents", "setup"]).run();
    assert!(setup.code == Some(1) && setup.stderr.contains("without sudo"), "{setup:?}");
    assert_eq!(world.command("find").args([".", "-user", "root"]).ok(), "");
}

#[test]
fn setup_and_remove_keep_quoted_markers() {
    let world = world!();
    let text = "```\n<!-- portzero:begin -->\nMy own text\n<!-- portzero:end -->\n```\n";
    let instructions = world.write(".codex/AGENTS.md", text);
    world.portzero(&["agents", "setup", "--host", "codex"]).ok();
    assert!(fs::read_to_string(&instructions).unwrap().starts_with(text));
    world.portzero(&["agents", "remove"]).ok();
    assert_eq!(fs::read_to_string(&instructions).unwrap(), text);
}

#[test]
fn setup_for_devin_writes_its_mcp_config() {
    let world = world!();
    world.portzero(&["agents", "setup", "--host", "devin"]).ok();
    let config = fs::read_to_string(world.home().join(".config/devin/mcp_config.json")).unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&config).unwrap()["mcpServers"]["portzero"]["args"],
        json!(["mcp"])
    );
}
