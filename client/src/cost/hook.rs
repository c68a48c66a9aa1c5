//! `agents cost-hook`, which an agent runs when a session ends. It never fails, and it never waits:
//! a detached process does the recording, and whatever that misses, the next run or query finds.

use std::collections::HashSet;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, thread};

use portzero_cost::{Glance, Repo, Stores};
use portzero_daemon::cloud::credentials::Credentials;
use portzero_daemon::home::Home;
use portzero_proto::cost::Agent;
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::output;

const RETURN_WITHIN: Duration = Duration::from_millis(140);
/// A detached run must not outlive a disk or a lock that hangs.
const GIVE_UP_AFTER: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Args {
    /// Be the detached process for this payload
    #[arg(long, hide = true)]
    record: Option<String>,
}

/// The fields that the six agents' payloads share, or that tell them apart.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Payload {
    /// Set by our own plugins.
    agent: Option<Agent>,
    cwd: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    session_id: Option<String>,
    session_ids: Vec<String>,
    timestamp: Option<String>,
    #[serde(rename = "hookEventName")]
    groks_event: Option<String>,
    #[serde(rename = "subagentType")]
    groks_subagent: Option<String>,
}

impl Args {
    pub fn run(self) -> ExitCode {
        std::panic::set_hook(Box::new(|_| std::process::exit(0)));
        let Ok(home) = Home::locate() else { return ExitCode::SUCCESS };
        match self.record {
            Some(payload) => {
                crate::daemon::launch::close_inherited_descriptors();
                let payload: Payload = serde_json::from_str(&payload).unwrap_or_default();
                by(Instant::now() + GIVE_UP_AFTER, move || payload.record_repositories(&home));
            }
            None => answer_agent(home),
        }
        ExitCode::SUCCESS
    }
}

fn answer_agent(home: Home) {
    let deadline = Instant::now() + RETURN_WITHIN;
    // One value is read, because an agent need not close the pipe.
    let read = || serde_json::Deserializer::from_reader(io::stdin()).into_iter::<Payload>().next()?.ok();
    let payload = by(deadline, read).unwrap_or_default();
    if payload.groks_subagent.is_some() {
        return;
    }
    // A local server runs only with its daemon, which is not the hook's to start.
    let login = Credentials::load(&home).ok().and_then(|credentials| credentials.current);
    if login.is_some_and(|login| login.local_port.is_none() || portzero_daemon::lock::holder(&home).is_some())
    {
        let _ = detach(&payload);
    }
    let agent = payload.agent();
    match by(deadline, move || payload.line(&home)) {
        Some(line) if agent == Agent::Gemini => {
            drop(output::print_plain(serde_json::json!({ "systemMessage": line })))
        }
        Some(line) => output::note(line),
        None => {}
    }
}

/// What `work` returns, if it does so in time.
fn by<T: Send + 'static>(deadline: Instant, work: impl FnOnce() -> Option<T> + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || drop(sender.send(work())));
    receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()?
}

fn detach(payload: &Payload) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["agents", "cost-hook", "--record"]).arg(serde_json::to_string(payload)?);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // SAFETY: setsid is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
    command.spawn().map(drop)
}

impl Payload {
    /// No flag could say, because Grok runs Claude Code's hooks too.
    fn agent(&self) -> Agent {
        let file = self.transcript_path.as_ref().and_then(|path| path.file_name()?.to_str());
        match self.agent {
            Some(agent) => agent,
            None if self.groks_event.is_some() => Agent::Grok,
            None if !self.session_ids.is_empty() => Agent::Opencode,
            None if self.timestamp.is_some() => Agent::Gemini,
            None if file.is_none_or(|file| file.starts_with("rollout-")) => Agent::Codex,
            None if file.is_some_and(|file| file.contains("Z_")) => Agent::Pi,
            None => Agent::Claude,
        }
    }

    fn dir(&self) -> PathBuf {
        self.cwd.clone().filter(|cwd| cwd.is_dir()).or(std::env::current_dir().ok()).unwrap_or_default()
    }

    fn stores(&self) -> Stores {
        self.transcript_path.iter().fold(super::stores(), |stores, path| stores.including(self.agent(), path))
    }

    fn list_session_ids(&self) -> Vec<String> {
        self.session_ids.iter().chain(&self.session_id).cloned().collect()
    }

    /// Syncs the repository around the session's directory, and then each other one that it worked in.
    fn record_repositories(&self, home: &Home) -> Option<()> {
        let (stores, dir) = (self.stores(), self.dir());
        let mut repositories = HashSet::new();
        let mut record = |dir: &Path| {
            if Repo::discover(dir).is_ok_and(|repo| repositories.insert(repo.compute_clone_id())) {
                let _ = Ledger::open_with(home, dir, &stores);
            }
        };
        record(&dir);
        let glance = Glance { stores: &stores, prices: &super::prices(home).ok()?, directories: &[dir] };
        let (transcript, ids) = (self.transcript_path.as_deref(), self.list_session_ids());
        for root in glance.list_worktree_roots(self.agent(), transcript, &ids, &std::env::home_dir()?) {
            record(&root);
        }
        Some(())
    }

    fn line(&self, home: &Home) -> Option<String> {
        let ids = self.list_session_ids();
        if ids.is_empty() && self.transcript_path.is_none() {
            return None;
        }
        let glance =
            Glance { stores: &self.stores(), prices: &super::prices(home).ok()?, directories: &[self.dir()] };
        Some(super::passing_line(
            "This session",
            &glance.session(self.agent(), self.transcript_path.as_deref(), &ids)?,
        ))
    }
}
