//! `run`: a command as a tunnel, behaving as if nothing stood between it and the shell.
//!
//! This process starts a supervisor, which starts the command. The supervisor carries the tag, so
//! discovery needs nothing but the process tree, and it cleans up even if this process is killed.

mod placeholders;
mod signals;
pub mod supervisor;
mod tee;

use std::ffi::OsString;
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use portzero_daemon::authority::Authority;
use portzero_daemon::home::Home;
use portzero_proto::ipc;
use portzero_proto::name::stable_hash;
use portzero_proto::tag;
use signal_hook::consts::SIGCHLD;

use self::placeholders::{Part, Values};
use super::Outcome;
use crate::daemon::Daemon;
use crate::output;

const NODE_ROOTS: &str = "NODE_EXTRA_CA_CERTS";
/// The tag that `run` set, by which a `run` inside it tells that tag from one set on the way.
const OUR_TAG: &str = "PZ_RUN_TUNNEL";

#[derive(clap::Args)]
pub struct Args {
    /// The tag. Default: PZ_TUNNEL if set, else {worktree}, or FOLDER.{worktree} in a subfolder
    #[arg(long)]
    name: Option<String>,
    /// A variable for the command. VALUE may hold placeholders, as arguments may
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    env: Vec<(String, String)>,
    /// The command. Arguments may hold {port}, {worktree}, {url:NAME}, {origin:NAME}, {addr:NAME}, {host:NAME} and {port:NAME}
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let daemon = Daemon::here()?;
        // A tag that comes from an outer `run` is that service's, not ours.
        let inherited =
            std::env::var(tag::TUNNEL).ok().filter(|tag| std::env::var(OUR_TAG).as_ref() != Ok(tag));
        let typed = self.name.or(inherited.filter(|value| !tag::unwrapped(value).is_empty()));
        let texts = self
            .env
            .iter()
            .map(|(_, value)| &**value)
            .chain(self.command.iter().filter_map(|word| word.to_str()));
        let mut needs_worktree_label = false;
        for text in texts {
            needs_worktree_label |= placeholders::parse(text)?.contains(&Part::Worktree);
        }
        let program =
            Path::new(&self.command[0]).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let plan = daemon.ask_or_start(ipc::PlanRun { tag: typed, program, needs_worktree_label })?;
        let mut values = Values {
            port: port_for(&plan.tag)?.to_string(),
            worktree_label: plan.worktree_label.unwrap_or_default(),
            locate: &|name| daemon.ask(ipc::Locate { name: name.to_owned() }),
        };
        if let Some((_, port)) = self.env.iter().rfind(|(key, _)| key == "PORT") {
            values.port = values.expand(port)?;
        }
        let mut variables = vec![("PORT".to_owned(), values.port.clone())];
        match roots_for_node(&daemon.home) {
            Ok(file) => variables.push((NODE_ROOTS.to_owned(), file.to_string_lossy().into_owned())),
            Err(error) => output::note(format!("Node will not trust our HTTPS certificates: {error:#}.")),
        }
        for (key, value) in self.env.into_iter().filter(|(key, _)| key != "PORT") {
            variables.push((key, values.expand(&value)?));
        }
        let mut command = self.command;
        for word in &mut command {
            if let Some(text) = word.to_str() {
                *word = values.expand(text)?.into();
            }
        }
        for location in &plan.locations {
            let waits = if location.serving { ", once the service that has the name now stops" } else { "" };
            output::note(format!("{}{waits}", super::url::format_addresses(location)));
        }
        plan.notices.iter().for_each(output::note);

        let mut signals = signals::catch(&[SIGCHLD])?;
        let (lifeline, mut relay) = std::io::pipe()?;
        fcntl(&lifeline, FcntlArg::F_SETFD(FdFlag::empty()))?;
        let mut supervisor = Command::new(std::env::current_exe()?)
            .arg0(supervisor::NAME.to_string_lossy().as_ref())
            .args(["supervise", &lifeline.as_raw_fd().to_string(), "--"])
            .args(command)
            .envs(variables)
            .envs([(tag::TUNNEL, &plan.tag), (OUR_TAG, &plan.tag), (tag::RUN, &plan.log)])
            .spawn()?;
        drop(lifeline);
        loop {
            for signal in signals.wait().filter(|signal| *signal != SIGCHLD) {
                let _ = relay.write_all(&[signal as u8]);
            }
            if let Some(status) = supervisor.try_wait()? {
                signals::exit_as(status);
            }
        }
    }
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("write it as KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

/// Node ignores the system store and takes one extra file, so roots that the user gave it join ours.
fn roots_for_node(home: &Home) -> anyhow::Result<PathBuf> {
    let authority = Authority::open(home)?;
    let Some(theirs) = std::env::var_os(NODE_ROOTS).and_then(|file| std::fs::read_to_string(file).ok())
    else {
        return Ok(authority.certificate_file);
    };
    let both =
        format!("{}\n{}", theirs.replace(&authority.certificate, "").trim_end(), authority.certificate);
    let file = home.path().join(format!("roots-{:x}.pem", stable_hash(&both)));
    if !std::fs::read(&file).is_ok_and(|written| written == both.as_bytes()) {
        let mut options = std::fs::File::options();
        options
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&file)?
            .write_all(both.as_bytes())?;
    }
    Ok(file)
}

/// The backend port that the tag names, or else a free one.
fn port_for(tag: &str) -> std::io::Result<u16> {
    match tag::parse(tag).into_iter().flatten().next().and_then(|entry| entry.backend_port) {
        Some(port) => Ok(port),
        None => Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port()),
    }
}
