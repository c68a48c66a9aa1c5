//! `autostart enable`, `disable` and `status`.

use std::fmt;
use std::path::PathBuf;

use anyhow::Context;
use portzero_proto::fault::Failure;
use serde::Serialize;

use super::Outcome;
use crate::autostart::{self, Autostart};
use crate::daemon::{Daemon, launch};
use crate::output::{self, Output, Text};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Start the daemon now, at each login, and after a crash
    Enable,
    /// No longer start it at login. If it runs, it is restarted on its own
    Disable,
    /// Say whether autostart is enabled, and who runs the daemon
    Status,
}

#[derive(Serialize)]
struct Report {
    enabled: bool,
    /// None where no service manager answers.
    manager: Option<&'static str>,
    file: Option<PathBuf>,
    running: bool,
    /// The daemon that runs is the manager's.
    supervised: bool,
    /// The job has this program's path and this shell's settings.
    current: bool,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let daemon = Daemon::here()?;
        let job = Autostart::of(&daemon.home);
        let before = Report::of(&job, &daemon);
        match self {
            Self::Status => return output.report(&before, ToString::to_string),
            Self::Enable if before.enabled && before.supervised && before.current => {}
            Self::Enable => enable(&job, &daemon)?,
            Self::Disable if before.supervised => {
                launch::stop_for_restart(&daemon)?;
                job.disable()?;
                launch::start(&daemon)?;
            }
            Self::Disable if job.exists() => job.disable()?,
            Self::Disable => {}
        }
        output.report(&Report::of(&job, &daemon), ToString::to_string)
    }
}

/// Hands the daemon over at once, so that a job that cannot start shows now and not at the next login.
fn enable(job: &Autostart, daemon: &Daemon) -> anyhow::Result<()> {
    job.require_manager()?;
    launch::stop_for_restart(daemon)?;
    // Even if that failed, the user must not be left without a daemon.
    let (enabled, started) = (job.enable(), launch::start(daemon));
    enabled.context("Cannot enable autostart")?;
    let status = started?;
    if job.manager.pid() != Some(status.pid) {
        let (manager, file) = (job.manager.name(), job.manager.file().display());
        let cause =
            format!("Autostart is enabled, but {manager} did not start the daemon, which runs on its own.");
        return Err(Failure::new("not_supervised", cause, format!("See {manager}'s log for {file}.")).into());
    }
    let kept: Vec<_> = autostart::settings().map(|(key, _)| key).collect();
    if !kept.is_empty() {
        output::note(format!("The job keeps this shell's {}.", kept.join(", ")));
    }
    Ok(())
}

impl Report {
    fn of(job: &Autostart, daemon: &Daemon) -> Self {
        let pid = portzero_daemon::lock::holder(&daemon.home).and_then(|holder| holder.pid);
        Self {
            enabled: job.exists() && job.manager.is_registered(),
            manager: job.manager.reach().is_ok().then(|| job.manager.name()),
            file: job.exists().then(|| job.manager.file().into()),
            running: pid.is_some(),
            supervised: pid.is_some() && job.manager.pid() == pid,
            current: job.is_current(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file.as_ref().filter(|_| self.enabled) {
            Some(file) => writeln!(f, "Autostart: enabled ({})", Text(file.display()))?,
            None => writeln!(f, "Autostart: disabled")?,
        }
        match self.manager.filter(|_| self.supervised) {
            Some(manager) => write!(f, "Daemon:    running under {manager}")?,
            None if self.running => write!(f, "Daemon:    running on its own")?,
            None => write!(f, "Daemon:    not running")?,
        }
        if self.manager.is_none() {
            write!(f, "\nNo service manager answers for this user here.")?;
        }
        if self.enabled && !self.current {
            write!(f, "\nThe job has another program or other settings than this shell. ")?;
            write!(f, "`portzero autostart enable` updates it.")?;
        }
        Ok(())
    }
}
