//! Starts the daemon in the background, and stops it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{ForkResult, Pid, dup2_stdout, fork, setsid};
use portzero_daemon::config::Config;
use portzero_daemon::home::{HOME_VARIABLE, Home};
use portzero_daemon::{ALREADY_RUNNING, lock};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::{self, Reply};
use portzero_proto::view::{Done, Status};

use super::{Daemon, is_down};
use crate::autostart::Autostart;
use crate::commands::Outcome;

/// The hidden command that a detached daemon runs.
pub const DETACHED: &str = "daemon";
const PATIENCE: Duration = Duration::from_secs(20);
/// After this we start the daemon ourselves, which also tells us why it would not start.
const MANAGER_STARTS_WITHIN: Duration = Duration::from_secs(5);

/// Returns once a daemon answers, whether this call or a racing one started it.
pub fn start(daemon: &Daemon) -> Reply<Status> {
    let (job, is_up) =
        (Autostart::of(&daemon.home), || !daemon.ask(ipc::Status {}).is_err_and(|e| is_down(&e)));
    if job.is_current() && !is_up() && job.manager.start().is_ok() {
        within(MANAGER_STARTS_WITHIN, is_up);
    }
    let began = Instant::now();
    loop {
        match daemon.ask(ipc::Status {}) {
            Err(failure) if is_down(&failure) => {}
            answer => return answer,
        }
        let started = spawn(&daemon.home).unwrap_or_else(|error| Err(cannot_spawn(&daemon.home, &error)));
        match started.and_then(|()| daemon.ask(ipc::Status {})) {
            // The lock's holder is starting or stopping, or a racing `restart` has stopped ours.
            Err(failure)
                if (failure.code == ALREADY_RUNNING || is_down(&failure)) && began.elapsed() < PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(20));
            }
            answer => return answer,
        }
    }
}

/// Stops the daemon for a caller that will start another. Fails without stopping it if the new one could
/// not start with the current `config.toml` and environment.
pub fn stop_for_restart(daemon: &Daemon) -> Reply<Done> {
    if let Err(mut failure) = validate_settings(daemon) {
        if lock::holder(&daemon.home).is_some() {
            failure.message = format!("The daemon was left running. {}", failure.message);
        }
        return Err(failure);
    }
    stop(daemon)
}

fn validate_settings(daemon: &Daemon) -> Reply<()> {
    let port = Config::load(&daemon.home)?.port.get();
    crate::mcp::validate_environment()?;
    // A daemon that does not answer may hold the port itself.
    let Ok(status) = daemon.ask(ipc::Status {}) else { return Ok(()) };
    if status.port == port {
        return Ok(());
    }
    for address in
        [SocketAddr::from((Ipv4Addr::LOCALHOST, port)), SocketAddr::from((Ipv6Addr::LOCALHOST, port))]
    {
        match TcpListener::bind(address) {
            Err(error) if address.is_ipv4() || error.kind() == io::ErrorKind::AddrInUse => {
                let cause = format!("The new shared port {address} cannot be opened: {error}.");
                let fix = format!(
                    "Stop the program that holds it (`lsof -i :{port}` names it), or choose another port."
                );
                return Err(Failure::new("port_taken", cause, fix));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Returns once it is gone.
pub fn stop(daemon: &Daemon) -> Reply<Done> {
    let message = if end(daemon)? { "The daemon has stopped." } else { "The daemon was not running." };
    let job = Autostart::of(&daemon.home);
    if job.exists() {
        job.manager.stay_stopped();
    }
    Ok(Done { message: message.into() })
}

/// False if none was running.
fn end(daemon: &Daemon) -> Reply<bool> {
    // Read first: afterwards the holder may be a successor, which a racing start has made.
    let holder = lock::holder(&daemon.home);
    let is_gone = || holder.is_none() || lock::holder(&daemon.home) != holder;
    let pid = holder.and_then(|holder| holder.pid);
    let signal = |signal| match pid {
        _ if is_gone() => Ok(()),
        Some(pid) => {
            let _ = kill(Pid::from_raw(pid as i32), signal);
            Ok(())
        }
        None => Err(Failure::new(
            "still_running",
            "The daemon does not stop when asked, and runs outside this sandbox or container.",
            "Run `portzero stop` where it was started.",
        )),
    };
    match daemon.ask(ipc::Stop {}) {
        Ok(_) => {}
        Err(failure) if is_down(&failure) && holder.is_none() => return Ok(false),
        // It is still starting, has lost its socket, or no longer answers on it.
        Err(failure) if is_down(&failure) || failure.code == "daemon_hung" => signal(Signal::SIGTERM)?,
        Err(failure) => return Err(failure),
    }
    if !within(PATIENCE, is_gone) {
        signal(Signal::SIGKILL)?;
        if !within(PATIENCE, is_gone) {
            let cause = format!("The daemon, pid {}, does not exit.", pid.unwrap_or_default());
            return Err(Failure::new("still_running", cause, "See what it waits for with `ps`."));
        }
    }
    // Its ports close a moment after its lock. A container with no init never reaps it, hence the bound.
    within(Duration::from_millis(100), || pid.is_some_and(|pid| !portzero_daemon::is_alive(pid)));
    Ok(true)
}

pub fn within(limit: Duration, is_done: impl Fn() -> bool) -> bool {
    let began = Instant::now();
    while !is_done() {
        if began.elapsed() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}

fn spawn(home: &Home) -> io::Result<Reply<()>> {
    let mut command = Command::new(portzero_daemon::home::program());
    command.arg(DETACHED).env(HOME_VARIABLE, home.path()).current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    for (key, _) in std::env::vars_os().filter(|(key, _)| key.as_encoded_bytes().starts_with(b"PZ_")) {
        command.env_remove(key);
    }
    // SAFETY: between fork and exec this calls only fork, setsid and _exit, which are async-signal-safe.
    unsafe {
        // The second fork leaves the daemon to init, so a long-lived starter need not reap it.
        command.pre_exec(|| match fork()? {
            ForkResult::Parent { .. } => nix::libc::_exit(0),
            ForkResult::Child => Ok(setsid().map(drop)?),
        });
    }
    let mut child = command.spawn()?;
    let mut verdict = String::new();
    child.stdout.take().map(|stdout| BufReader::new(stdout).read_line(&mut verdict)).transpose()?;
    child.wait()?;
    serde_json::from_str(&verdict).map_err(|_| io::Error::other("it exited without a word"))
}

/// The detached side of `spawn`: one line on stdout says how starting went.
pub fn run_detached() -> Outcome {
    close_inherited_descriptors();
    let tell_starter = |verdict: Reply<()>| {
        let _ = writeln!(io::stdout(), "{}", serde_json::json!(verdict));
        let _ = File::create("/dev/null").map(dup2_stdout);
    };
    let outcome = Home::locate()
        .and_then(|home| portzero_daemon::run(&home, crate::mcp::http_endpoint()?, || tell_starter(Ok(()))));
    outcome.inspect_err(|failure| tell_starter(Err(failure.clone())))?;
    Ok(ExitCode::SUCCESS)
}

/// Whoever reads a pipe that we inherited would wait for its end for as long as the daemon runs.
pub fn close_inherited_descriptors() {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for fd in open.into_iter().filter(|fd| *fd > 2) {
        // SAFETY: nothing in this process has opened a descriptor yet, so none of these has an owner.
        unsafe { nix::libc::close(fd) };
    }
}

fn cannot_spawn(home: &Home, error: &io::Error) -> Failure {
    let fix = format!("Run `portzero start --foreground` to see why, or read {}.", home.log().display());
    Failure::new("cannot_start", format!("The daemon did not start: {error}."), fix)
}
