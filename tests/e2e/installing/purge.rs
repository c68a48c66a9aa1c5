//! `purge`: all that is ours goes, and nothing else.

use std::fs;
use std::path::Path;
use std::process::Command;

use portzero_tests::{Database, Run, Value, World, is_alive, json, world};

use super::archive::checkout;
use super::{assert_has, snapshot};
use crate::real_names::machine::Machine;

fn portzero(world: &World, state: &Path, args: &str) -> Command {
    let mut command = world.portzero(&args.split(' ').collect::<Vec<_>>());
    command.env("PORTZERO_HOME", state);
    command
}

/// Makes each kind of file that we store, and leaves the daemon and the local server running.
fn use_everything(world: &World, state: &Path, repo: &Path) {
    let roots = world.fixture("server.py");
    for args in ["run -- echo hello", "login --local", "cost enable --yes", "agents setup --host cursor"] {
        portzero(world, state, args).current_dir(repo).env("NODE_EXTRA_CA_CERTS", &roots).ok();
    }
}

/// Fails unless the repository's id, which a hosted server's records may depend on, has outlived `purge`.
fn remove_repository_id(repo: &Path) {
    fs::remove_file(repo.join(".git/portzero-repository")).unwrap();
}

#[test]
fn it_lists_warns_and_asks_and_then_leaves_the_home_as_it_was() {
    let world = world!();
    let repo = world.repo("shop");
    world.write(".cursor/mcp.json", "{\"mcpServers\": {}}\n");
    let before = snapshot(&world, world.home());
    world.write(".portzero/config.toml", "discovery = \"native\"\n");
    use_everything(&world, &world.state(), &repo);
    let daemon = world.daemon_pid();
    let server = world.portzero(&["whoami", "--json"]).json()["server"].as_str().unwrap().to_owned();

    let plan = world.portzero(&["purge", "--dry-run", "--json"]).json();
    assert!(plan["files"].as_array().unwrap().contains(&json!(world.state().join("cloud/cloud.db"))));
    assert_eq!(plan["kept"], json!([]));
    let unasked = world.portzero(&["purge"]).run();
    assert_eq!(unasked.code, Some(2));
    assert_has(&unasked.stderr, "--yes");
    let answer = |answer| world.python("installing/answer.py").args([answer, "portzero", "purge"]).run();
    let declined = answer("");
    assert_eq!(declined.code, Some(1));
    for part in ["review comments and cost records", ".cursor/mcp.json", "state.db"] {
        assert_has(&declined.stdout, part);
    }
    assert_eq!(world.daemon_pid(), daemon);

    assert_eq!(answer("y").code, Some(0));
    assert!(!is_alive(daemon) && !world.is_listening(server.rsplit(':').next().unwrap().parse().unwrap()));
    remove_repository_id(&repo);
    assert_eq!(snapshot(&world, world.home()), before);
    assert_eq!(world.portzero(&["purge"]).ok(), "There is nothing to remove.");
    assert!(!world.state().exists());
}

#[test]
fn a_state_folder_that_has_other_uses_loses_only_our_files() {
    let world = world!();
    let repo = world.repo("shop");
    for file in
        ["notes.txt", "config.toml", "logs/app-202401.log", "cost/2024.json", "cloud/plan.md", ".tmpAb12Cd"]
    {
        world.write(file, "# mine\n");
    }
    // Older than the logs that the daemon expires.
    world.command("touch").args(["-d", "1 year ago", "logs/app-202401.log"]).ok();
    let before = snapshot(&world, world.home());
    use_everything(&world, world.home(), &repo);
    let purged = portzero(&world, world.home(), "purge --yes").run();
    assert_eq!(purged.code, Some(0), "{purged:?}");
    assert_has(&purged.stderr, "review comments and cost records");
    assert_has(&purged.stdout, "notes.txt");
    remove_repository_id(&repo);
    assert_eq!(snapshot(&world, world.home()), before);
}

#[test]
fn another_programs_files_stay_though_they_have_our_names() {
    let world = world!();
    let names = "agents.json ca.pem ca-private.pem cloud.log cloud/cloud.db cloud/server.json credentials.json \
                 daemon.lock daemon.log daemon.sock dashboard-secret prices.toml roots-1.pem state.db state.db-wal";
    for name in names.split(' ') {
        world.write(format!("project/{name}"), "{\"mine\": true}\n");
    }
    let (project, logs) = (world.home().join("project"), world.mkdir("project/logs"));
    let before = snapshot(&world, &project);
    assert_has(&portzero(&world, &project, "purge --yes").ok(), "nothing to remove");
    assert_eq!(snapshot(&world, &project), before);
    assert!(logs.exists());
}

#[test]
fn an_agents_file_that_cannot_be_restored_keeps_the_data_for_a_second_try() {
    let world = world!();
    world.portzero(&["agents", "setup", "--host", "cursor"]).ok();
    world.start();
    let file = world.home().join(".cursor/mcp.json");
    let whole = fs::read(&file).unwrap();
    fs::write(&file, "{").unwrap();
    assert_has(&world.portzero(&["purge", "--yes"]).run().stderr, "mcp.json is not valid JSON");
    assert!(world.state().join("state.db").exists());
    fs::write(&file, whole).unwrap();
    world.portzero(&["purge", "--yes"]).ok();
    assert_eq!(snapshot(&world, world.home()), "");
}

#[test]
fn only_a_token_that_our_login_made_is_revoked() {
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    let token = cloud.login("dev");
    world.portzero(&["purge", "--yes"]).ok();
    assert!(!world.state().exists());
    let log_in = || world.portzero(&["login", "--server", &cloud.url, "--token", &token]);
    log_in().ok();

    // As a login in the browser leaves it.
    let file = world.state().join("credentials.json");
    let mut saved: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    saved["current"]["is_own_token"] = json!(true);
    fs::write(&file, saved.to_string()).unwrap();
    assert_has(&world.portzero(&["purge", "--yes"]).ok(), &cloud.url);
    assert_eq!(log_in().run().code, Some(1));
}

#[test]
fn it_undoes_its_own_trust_and_names_the_commands_for_roots_part() {
    let machine = Machine::set_up(world!(Root));
    machine.as_root(&["trust"]).ok();
    let is_trusted =
        || machine.command("certutil").args(["-L", "-d", "sql:.pki/nssdb"]).ok().contains("Port Zero");
    let scratch = machine.home().join("scratch");
    portzero(&machine, &scratch, "run -- true").env("PORTZERO_PORT", "7781").ok();
    portzero(&machine, &scratch, "purge --yes").ok();
    assert!(is_trusted() && !scratch.exists());

    let installed = machine.mkdir(".local/bin").join("portzero");
    machine.command("ln").arg("-s").arg(machine.binary()).arg(&installed).ok();
    let refusal = machine.command(checkout(&machine, "source").join("install.sh")).arg("--uninstall").run();
    assert_has(&refusal.stderr, "setup --undo");
    assert!(is_trusted() && installed.exists());

    let left = machine.portzero(&["purge", "--yes", "--json"]).json()["needs_root"].clone();
    assert!(!is_trusted());
    let program = machine.binary().display().to_string();
    assert_eq!(left, json!([format!("sudo {program} trust --undo"), format!("sudo {program} setup --undo")]));
    for command in left.as_array().unwrap() {
        machine.administer(command.as_str().unwrap().strip_prefix("sudo ").unwrap());
    }
    assert_eq!(machine.portzero(&["purge"]).ok(), "There is nothing to remove.");
    assert!(!machine.state().exists());
}
