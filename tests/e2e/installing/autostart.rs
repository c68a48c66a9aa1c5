//! `autostart`, under a real `systemd --user`.

use std::path::PathBuf;
use std::process::Command;

use portzero_tests::{
    Process, Run, Signal, Value, World, is_alive, json, signal, wait_for, wait_until, world,
};

use super::{assert_has, snapshot};

const RUNTIME: &str = "/run/user";

/// A user who is logged in.
struct Session<'w> {
    world: &'w World,
    manager: Process,
    program: PathBuf,
    state: PathBuf,
}

impl<'w> Session<'w> {
    fn begin(world: &'w World, program: PathBuf, state: PathBuf) -> Self {
        let mut unshare = world.sudo("unshare");
        unshare.args(["--cgroup", "--mount", "sh"]).arg(world.fixture("installing/user-manager.sh"));
        let manager = world.spawn(unshare.arg(world.user.uid.to_string()).env("XDG_RUNTIME_DIR", RUNTIME));
        let session = Self { world, manager, program, state };
        wait_until("the user's manager", || {
            assert!(is_alive(session.manager.pid()), "it exited");
            session.command("systemctl").args(["--user", "is-active", "default.target"]).run().code == Some(0)
        });
        session
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.world.command(program);
        command.env("XDG_RUNTIME_DIR", RUNTIME).env("PORTZERO_HOME", &self.state);
        command
    }

    fn portzero(&self, args: &str) -> Command {
        let mut command = self.command(&self.program);
        command.args(args.split(' '));
        command
    }

    fn status(&self) -> Value {
        self.portzero("autostart status --json").json()
    }

    /// None while the daemon is down.
    fn pid(&self) -> Option<u32> {
        let status: Value = serde_json::from_str(&self.portzero("status --json").run().stdout).unwrap();
        status["pid"].as_u64().map(|pid| pid as u32)
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.manager.terminate();
    }
}

#[test]
fn the_daemon_returns_at_login_and_after_a_crash_but_not_after_stop() {
    let world = world!(Systemd);
    let odd = world.mkdir("Jo's \"100%h\" $HOME");
    world.command("cp").arg(world.binary()).arg(&odd).ok();
    let log_in = || Session::begin(&world, odd.join("portzero"), world.home().join("my 100%h $tate"));
    let session = log_in();
    let enabled = session.portzero("autostart enable --json").env("PORTZERO_PORT", "7781").json();
    assert_eq!((&enabled["enabled"], &enabled["supervised"]), (&json!(true), &json!(true)));
    let file = enabled["file"].as_str().unwrap();
    let name = file.rsplit('/').next().unwrap();
    let verdict = session.command("systemd-analyze").args(["--user", "verify", name]).run();
    assert_eq!((verdict.code, verdict.text()), (Some(0), String::new()));

    let crashed = session.pid().unwrap();
    signal(crashed, Signal::SIGKILL);
    let second = wait_for("a new daemon", || session.pid().filter(|pid| *pid != crashed));
    drop(session);
    assert!(!is_alive(second));

    let session = log_in();
    wait_for("the daemon to start with the session", || session.pid());
    assert_eq!(session.portzero("status --json").json()["port"], 7781);
    assert!(!world.state().exists());
    session.portzero("stop").ok();
    assert_eq!(session.command("systemctl").args(["--user", "is-active", name]).run().stdout, "inactive\n");

    // The job would start it on another port than this shell asks for.
    assert_eq!(session.portzero("start --json").json()["port"], 7770);
    assert_has(&session.portzero("autostart status").ok(), "`portzero autostart enable` updates it");
    assert_eq!(session.portzero("autostart enable --json").json()["supervised"], true);
    assert_eq!(session.portzero("status --json").json()["port"], 7770);

    // Without the session's variables, as over `su`.
    session.portzero("purge --yes").env_remove("XDG_RUNTIME_DIR").ok();
    assert!(!session.state.exists());
    assert_eq!(snapshot(&world, &world.home().join(".config")), "");
}

#[test]
fn the_daemon_changes_hands_and_services_outlive_the_unit() {
    let world = world!(Systemd);
    let session = Session::begin(&world, world.binary(), world.state());
    let _run = world.spawn(session.portzero("run --name web -- python3").arg(world.fixture("server.py")));
    session.portzero("wait web").ok();
    assert_eq!(session.status()["supervised"], false);
    session.portzero("autostart enable").ok();
    let first = session.pid();
    session.portzero("autostart enable").ok();
    assert_eq!(session.pid(), first);
    // More than systemd's limit of five starts in ten seconds.
    for _ in 0..6 {
        session.portzero("restart").ok();
        assert_eq!(session.status()["supervised"], true);
    }

    session.portzero("service restart web").ok();
    let service = || world.overview()["services"][0]["source"]["pid"].as_u64().unwrap();
    let restarted = service();
    session.command("systemctl").args(["--user", "stop", "portzero"]).ok();
    assert_eq!(session.pid(), None);
    session.portzero("url web").ok();
    assert_eq!((service(), &session.status()["supervised"]), (restarted, &json!(true)));

    let disabled = session.portzero("autostart disable --json").json();
    let expected = json!({"enabled": false, "manager": "systemd", "file": null, "running": true, "supervised": false, "current": false});
    assert_eq!(disabled, expected);
    assert_eq!(snapshot(&world, &world.home().join(".config")), "");
    assert_eq!(service(), restarted);
}

#[test]
fn without_a_service_manager_it_says_what_to_do_instead() {
    let world = world!();
    let refusal = world.portzero(&["autostart", "enable"]).run();
    assert_eq!(refusal.code, Some(1));
    assert_has(&refusal.stderr, "`portzero start` in your shell's profile");
    let status = world.portzero(&["autostart", "status", "--json"]).json();
    assert_eq!((&status["enabled"], &status["manager"]), (&json!(false), &Value::Null));
    world.portzero(&["autostart", "disable"]).ok();
    assert!(!world.state().exists());
}

#[test]
fn enable_and_disable_with_invalid_config_leave_daemon_running() {
    let world = world!(Systemd);
    let session = Session::begin(&world, world.binary(), world.state());
    session.portzero("autostart enable").ok();
    let pid = session.pid();
    world.write(world.state().join("config.toml"), "prot = 7771\n");
    for command in ["autostart enable", "autostart disable", "restart"] {
        let run = session.portzero(command).env("PORTZERO_LOG", "debug").run();
        assert!(run.code == Some(1) && run.stderr.contains("config.toml"), "{command}: {run:?}");
        assert_eq!(session.pid(), pid, "{command}");
    }
}
