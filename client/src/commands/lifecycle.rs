//! `start`, `stop`, `restart` and `status`.

use std::fmt;
use std::process::ExitCode;

use portzero_daemon::ALREADY_RUNNING;
use portzero_daemon::home::Home;
use portzero_proto::ipc::{self, VERSION};
use portzero_proto::view::Status;

use super::Outcome;
use crate::daemon::{Daemon, is_down, launch};
use crate::output::{self, GREEN, Output, Text};

#[derive(clap::Args)]
pub struct StartArgs {
    /// Stay in this terminal, as under a service manager
    #[arg(long)]
    foreground: bool,
}

impl StartArgs {
    pub fn run(self, output: Output) -> Outcome {
        let daemon = Daemon::here()?;
        if !self.foreground {
            return show(output, &launch::start(&daemon)?);
        }
        let home = &daemon.home;
        portzero_daemon::run(home, crate::mcp::http_endpoint()?, || {
            output::note(format!("The daemon is running. It logs to {}.", home.log().display()))
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// For a service manager, to which a daemon that was started first is no failure.
pub fn run_managed() -> Outcome {
    match portzero_daemon::run(&Home::locate()?, crate::mcp::http_endpoint()?, || {}) {
        Err(failure) if failure.code != ALREADY_RUNNING => Err(failure.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

pub fn stop(output: Output) -> Outcome {
    output.report(&launch::stop(&Daemon::here()?)?, |done| done.message.clone())
}

pub fn restart(output: Output) -> Outcome {
    let daemon = Daemon::here()?;
    launch::stop_for_restart(&daemon)?;
    show(output, &launch::start(&daemon)?)
}

pub fn status(output: Output) -> Outcome {
    match Daemon::here()?.ask(ipc::Status {}) {
        Ok(status) => show(output, &status),
        Err(failure) => {
            if is_down(&failure) {
                output.report(
                    &serde_json::json!({ "running": false, "pid": null }),
                    |_| "Daemon: not running",
                )?;
            }
            Err(failure.into())
        }
    }
}

fn show(output: Output, status: &Status) -> Outcome {
    if status.version != VERSION {
        output::note(format!(
            "The daemon is version {} and this is {VERSION}. Run `portzero restart`.",
            status.version
        ));
    }
    if std::env::var("PORTZERO_PORT")
        .is_ok_and(|port| port.trim().parse().is_ok_and(|port: u16| port != status.port))
    {
        output::note(format!(
            "The running daemon keeps port {}. To apply PORTZERO_PORT, run `portzero restart`.",
            status.port
        ));
    }
    let text = fmt::from_fn(|f| {
        writeln!(f, "Daemon: {GREEN}running{GREEN:#} (pid {}, version {})", status.pid, status.version)?;
        writeln!(f, "  names:      http://NAME.localhost:{}", status.port)?;
        if let Some(dns) = status.dns {
            writeln!(f, "  real names: http://NAME.portzero.local (in containers, with `dns: {dns}`)")?;
        }
        writeln!(f, "  dashboard:  http://{}:{}", portzero_proto::name::DASHBOARD, status.port)?;
        writeln!(f, "  tunnels:    {}", status.tunnels)?;
        if status.problems > 0 {
            writeln!(f, "  problems:   {} (see `portzero inspect`)", status.problems)?;
        }
        writeln!(f, "  containers: {}", Text(status.engine.as_deref().unwrap_or("no engine")))?;
        write!(f, "  state:      {}", Text(&status.home))
    });
    output.report(status, |_| text)
}
