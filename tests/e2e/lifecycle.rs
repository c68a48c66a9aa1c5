//! Starting and stopping the daemon.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::PathBuf;

use portzero_tests::{Run, Signal, World, http::Request, is_alive, json, row, signal, wait_until, world};

const NOT_RUNNING: Option<i32> = Some(3);

fn socket(world: &World) -> PathBuf {
    let mut files = fs::read_dir(world.state()).unwrap().flatten();
    files.find(|file| file.file_type().unwrap().is_socket()).expect("a socket").path()
}

#[test]
fn start_returns_once_it_answers_and_stop_once_it_is_gone() {
    let world = world!();
    assert_eq!(world.portzero(&["status"]).run().code, NOT_RUNNING);
    let pid = world.start();
    assert!(is_alive(pid) && world.is_listening(world.port));
    assert!(world.portzero(&["status"]).ok().contains(&pid.to_string()));

    world.portzero(&["stop"]).ok();
    assert!(!is_alive(pid) && !world.is_listening(world.port));
    assert_eq!(world.portzero(&["status", "--json"]).run().code, NOT_RUNNING);
}

#[test]
fn restart_replaces_the_daemon_or_starts_one() {
    let world = world!();
    world.portzero(&["restart"]).ok();
    let first = world.daemon_pid();
    world.portzero(&["restart"]).ok();
    assert_ne!(world.daemon_pid(), first);
    assert!(!is_alive(first));
}

#[test]
fn racing_starts_all_succeed_and_share_one_daemon() {
    let world = world!();
    let pids: Vec<_> = std::thread::scope(|scope| {
        let starts: Vec<_> = (0..8).map(|_| scope.spawn(|| world.start())).collect();
        starts.into_iter().map(|start| start.join().unwrap()).collect()
    });
    assert_eq!(pids, [world.start(); 8]);
}

#[test]
fn the_daemon_outlives_the_process_group_that_started_it() {
    let world = world!();
    let shell = world.spawn(world.command("sh").args(["-c", "portzero start && echo detached && sleep 600"]));
    shell.wait_for_output("detached");
    let pid = world.daemon_pid();
    drop(shell);
    assert_eq!(world.daemon_pid(), pid);
}

#[test]
fn a_foreground_daemon_ends_cleanly_on_sigterm() {
    let world = world!();
    let mut daemon = world.spawn(&mut world.portzero(&["start", "--foreground"]));
    wait_until("the daemon", || world.portzero(&["status"]).run().code == Some(0));
    assert_eq!(world.daemon_pid(), daemon.pid());
    assert!(daemon.terminate().success());
    assert_eq!(world.portzero(&["status"]).run().code, NOT_RUNNING);
}

#[test]
fn a_stale_socket_is_explained_and_start_recovers() {
    let world = world!();
    let pid = world.start();
    signal(pid, Signal::SIGKILL);
    wait_until("the daemon to die", || !is_alive(pid));

    let status = world.portzero(&["status"]).run();
    assert_eq!(status.code, NOT_RUNNING);
    let cause = socket(&world).display().to_string();
    assert!(status.text().contains(&cause) && status.text().contains("portzero start"), "{status:?}");
    assert_ne!(world.start(), pid);
}

#[test]
fn a_taken_port_is_an_error_with_a_remedy_that_works() {
    let world = world!();
    let _holder = TcpListener::bind(("127.0.0.1", world.port)).unwrap();
    let start = world.portzero(&["start"]).run();
    assert_eq!(start.code, Some(1));
    assert!(start.stderr.contains(&world.port.to_string()), "{start:?}");
    assert!(start.stderr.contains("PORTZERO_PORT"), "{start:?}");
    assert_eq!(world.portzero(&["status"]).run().code, NOT_RUNNING);

    let port = world.free_port();
    world.portzero(&["start"]).env("PORTZERO_PORT", port.to_string()).ok();
    let web = world.serve("web");
    assert_eq!(Request::new(port, "GET", "/").host("web.localhost").send().json()["pid"], web.pid());
    assert_eq!(world.overview()["tunnels"][0]["url"], format!("http://web.localhost:{port}"));
}

#[test]
fn only_portzero_home_moves_the_state() {
    let world = world!();
    let (state, elsewhere) = (world.home().join("state"), world.mkdir("elsewhere"));
    let unreliable =
        ["TMPDIR", "XDG_RUNTIME_DIR", "XDG_STATE_HOME", "XDG_DATA_HOME"].map(|key| (key, &elsewhere));
    world.portzero(&["start"]).env("PORTZERO_HOME", &state).envs(unreliable).ok();

    world.portzero(&["status"]).env("PORTZERO_HOME", &state).ok();
    assert_eq!(world.portzero(&["status"]).run().code, NOT_RUNNING);
    assert_eq!(fs::read_dir(elsewhere).unwrap().count(), 0);
    assert_eq!(fs::metadata(state).unwrap().mode() & 0o777, 0o700);
}

#[test]
fn a_state_folder_too_deep_for_a_socket_path_works_or_says_why() {
    let world = world!();
    let state = world.home().join("deep".repeat(40));
    let start = world.portzero(&["start"]).env("PORTZERO_HOME", &state).run();
    let status = world.portzero(&["status"]).env("PORTZERO_HOME", &state).run();
    assert!(status.code == Some(0) || start.stderr.contains("PORTZERO_HOME"), "{start:?} {status:?}");
}

#[test]
fn another_user_is_denied_the_daemon() {
    let world = world!(Root);
    let pid = world.start();
    let other = world.add_user("other");
    let stop = world.command_as(&other, world.binary()).arg("stop").env("PORTZERO_HOME", world.state()).run();
    assert_eq!(stop.code, Some(1));
    assert!(stop.stderr.to_lowercase().contains("permission denied"), "{stop:?}");
    assert_eq!(world.daemon_pid(), pid);
}

#[test]
fn a_client_of_another_version_is_told_to_restart() {
    let world = world!();
    world.start();
    let request = json!({"protocol": 9999, "place": {"variables": {}}, "request": {"from_the_future": {}}});
    let reply = world.python("ipc_client.py").arg(socket(&world)).arg(request.to_string()).ok();
    assert!(reply.contains("portzero restart"), "{reply}");
}

#[test]
fn a_full_log_is_rotated_and_older_output_dropped() {
    let world = world!();
    const FULL: usize = 8 << 20;
    for _ in 0..3 {
        world.write(".portzero/daemon.log", vec![b'\n'; FULL]);
        world.start();
        world.portzero(&["stop"]).ok();
    }
    let files = fs::read_dir(world.state()).unwrap().flatten();
    let logs = files.filter(|file| file.file_name().to_string_lossy().starts_with("daemon.log"));
    assert!(logs.map(|log| log.metadata().unwrap().len() as usize).sum::<usize>() < 2 * FULL);
    assert!(fs::read(world.state().join("daemon.log")).unwrap().len() < FULL);
}

#[test]
fn a_daemon_whose_state_folder_is_deleted_makes_way_for_the_next() {
    let world = world!();
    let pid = world.start();
    fs::rename(world.state(), world.home().join("trash")).unwrap();
    wait_until("the daemon to exit", || !is_alive(pid));
    world.start();
}

#[test]
fn a_database_with_any_kind_of_damage_is_set_aside() {
    let world = world!();
    let web = world.serve("web");
    let database = world.state().join("state.db");
    for damage in [
        "DROP TABLE worktrees",
        "UPDATE names SET domain = '!' || domain",
        "UPDATE names SET record = CAST(x'ff' AS TEXT)",
        // Pages that nothing owns, which no query meets.
        "CREATE TABLE lost (a); PRAGMA writable_schema = ON; DELETE FROM sqlite_master WHERE name = 'lost'",
    ] {
        world.portzero(&["add", "alias", &web.port.to_string()]).ok();
        world.portzero(&["stop"]).ok();
        let script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
        world.command("python3").args(["-c", script]).arg(&database).arg(damage).ok();
        world.start();
        row(&world.overview()["problems"], json!({"code": "database_damaged"}));
    }
}

#[test]
fn a_daemon_never_writes_into_a_backup_that_took_its_folders_place() {
    let world = world!();
    let in_home = |script: &str| world.command("sh").args(["-ec", script]).current_dir(world.home()).ok();
    let service = world.listen(&mut world.python("server.py"));
    world.portzero(&["add", "kept", &service.port.to_string()]).ok();
    in_home("portzero stop; cp -a .portzero backup; portzero start");
    let daemon = world.daemon_pid();
    in_home("portzero remove kept; mv .portzero gone; mv backup .portzero");
    wait_until("the daemon to end", || !is_alive(daemon));
    world.start();
    world.wait_for_row("services", json!({"domain": "kept.portzero.local"}));
}

#[test]
fn restart_with_invalid_settings_leaves_daemon_running() {
    let world = world!();
    let pid = world.start();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken_port = taken.local_addr().unwrap().port().to_string();
    let assert_refused = |command: &mut std::process::Command, cause: &str| {
        let run = command.run();
        assert!(
            run.code != Some(0) && run.stderr.contains(cause) && run.stderr.contains("left running"),
            "{run:?}"
        );
        assert_eq!(world.daemon_pid(), pid);
    };
    for (name, value) in [
        ("PORTZERO_PORT", "eighty"),
        ("PORTZERO_PORT", &taken_port),
        ("PORTZERO_DISCOVERY", "magic"),
        ("PORTZERO_MCP_TOOLSETS", "bogus"),
    ] {
        assert_refused(world.portzero(&["restart"]).env(name, value), value);
    }
    world.write(world.state().join("config.toml"), "prot = 7771\n");
    assert_refused(&mut world.portzero(&["restart"]), "config.toml");
}
