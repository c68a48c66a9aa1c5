//! Brings one repository's ledger up to date with this machine's transcripts and reflogs.

mod discovery;
mod omission;
mod recorder;

use std::io;
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use jiff::Timestamp;
use portzero_proto::cost::api::{MAX_NODES, STALE_REVISION, Upload};
use portzero_proto::cost::{Period, SessionRecord};
use portzero_proto::fault::Failure;

use self::discovery::find_due_sessions;
pub use self::omission::Omission;
use self::recorder::Recorder;
use crate::checkpoint::{Checkpoint, get_checkpoint_directory};
use crate::git::{Histories, LinkFinder, Repo};
use crate::locations::{Locator, WorktreeMemory};
use crate::merge::list_request_keys;
use crate::price::Prices;
use crate::session::{Millis, digest};
use crate::transcripts::Stores;

/// How often a sync starts again because another clone changed a session meanwhile.
const MAX_RETRIES: usize = 3;
/// How many sessions are read ahead of attribution.
const READ_AHEAD: usize = 8;

/// The server's ledger, as far as a sync uses it.
pub trait LedgerClient {
    /// Returns the user's stored sessions that have one of `ids` or, with None, all of them.
    fn fetch_sessions(&self, ids: Option<Vec<String>>) -> Result<Vec<SessionRecord>, Failure>;
    fn upload(&self, upload: &Upload) -> Result<(), Failure>;
}

pub struct LedgerSync<'a> {
    pub repo: &'a Repo,
    /// The caller's directory.
    pub dir: &'a Path,
    pub home: &'a Path,
    /// Where checkpoints are kept.
    pub state_directory: &'a Path,
    pub stores: &'a Stores,
    pub prices: &'a Prices,
    /// Only work in these is recorded.
    pub periods: &'a [Period],
    pub ledger_url: &'a str,
    /// A ledger with another epoch is sent everything again.
    pub ledger_epoch: &'a str,
    pub client: &'a dyn LedgerClient,
}

impl LedgerSync<'_> {
    /// Returns the checkpoint, and the work that could not be counted. An interrupted run resumes.
    pub fn run(&self) -> Result<(Checkpoint, Vec<Omission>), Failure> {
        let mut result = self.run_once();
        for _ in 0..MAX_RETRIES {
            if result.as_ref().is_err_and(|failure| failure.code == STALE_REVISION) {
                result = self.run_once();
            }
        }
        result
    }

    fn run_once(&self) -> Result<(Checkpoint, Vec<Omission>), Failure> {
        let clone_id = self.repo.compute_clone_id();
        let (mut checkpoint, _lock) = Checkpoint::open(self.state_directory, clone_id)
            .map_err(|error| self.describe_write_error(&error))?;
        self.initialize_checkpoint(&mut checkpoint)?;
        let (started, reflog_stamp) = (Timestamp::now(), self.repo.compute_reflog_stamp());
        let since =
            self.periods.iter().map(|period| period.from.as_millisecond()).min().unwrap_or(Millis::MAX);
        let (worktrees, ledger) = (self.repo.list_worktrees(), digest(self.ledger_url));
        let memory =
            WorktreeMemory::update(&get_checkpoint_directory(self.state_directory), &worktrees, ledger);
        let memory = memory.map_err(|error| self.describe_write_error(&error))?;
        let locator = Locator::new(&worktrees, clone_id, ledger, memory, self.home);
        let histories = Histories::new(self.repo, &worktrees, since.div_euclid(1000));

        let directories: Vec<_> =
            worktrees.iter().map(|worktree| worktree.root.clone()).chain([self.dir.into()]).collect();
        let (due_sessions, mut omissions) =
            find_due_sessions(self, &mut checkpoint.data, since, reflog_stamp, &directories);
        let mut recorder = Recorder::new(self, &mut checkpoint, &locator, &histories, reflog_stamp);
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(READ_AHEAD);
            if !due_sessions.is_empty() {
                scope.spawn(|| {
                    let sender = sender;
                    due_sessions.iter().try_for_each(|due| sender.send((due, due.read(&directories))).ok())
                });
                for (due, result) in receiver {
                    match result {
                        Some((header, Ok(session))) => recorder.add_session(due, header.session, session)?,
                        Some((header, Err(error))) if !locator.is_in_other_repository(&header.cwd) => {
                            omissions.push(Omission::from_read_error(&due.files[0], &error));
                        }
                        _ => {}
                    }
                }
            }
            recorder.flush()
        })?;
        self.send_links(&mut checkpoint, &histories, reflog_stamp, started)?;
        self.save_checkpoint(&mut checkpoint)?;
        omissions.extend(Omission::from_lost_requests(
            checkpoint.data.sessions.values().filter_map(|state| state.lost),
        ));
        Ok((checkpoint, omissions))
    }

    /// A checkpoint that is new, or was another ledger's, learns which requests the ledger already counts.
    fn initialize_checkpoint(&self, checkpoint: &mut Checkpoint) -> Result<(), Failure> {
        let ledger = digest((self.ledger_url, self.ledger_epoch));
        if checkpoint.data.ledger != ledger {
            let records = self.client.fetch_sessions(None)?;
            checkpoint.reset(ledger);
            for record in records {
                let session_key = digest((record.agent, &record.id));
                checkpoint.data.recorded_sessions.insert(session_key);
                for request_key in record.entries.iter().flat_map(list_request_keys) {
                    checkpoint.claim_request(request_key, session_key);
                }
            }
        }
        Ok(())
    }

    fn send_links(
        &self,
        checkpoint: &mut Checkpoint,
        histories: &Histories,
        reflog_stamp: u64,
        started: Timestamp,
    ) -> Result<(), Failure> {
        let data = &mut checkpoint.data;
        let stamps = (reflog_stamp, digest(self.periods));
        if data.linked_stamps == stamps && data.unlinked_commits.is_empty() {
            return Ok(());
        }
        let from = if data.linked_stamps.1 == stamps.1 { data.linked_until } else { 0 };
        let is_consented =
            |second: i64| self.is_consented(second * 1000) || self.is_consented(second * 1000 + 999);
        let commits =
            std::mem::take(&mut data.unlinked_commits).into_iter().filter_map(|commit| commit.parse().ok());
        for links in LinkFinder::new(histories, &mut data.commits, &mut data.searched_trunks)
            .find_links(commits, from, is_consented)
            .chunks(MAX_NODES)
        {
            self.client.upload(&Upload { sessions: Vec::new(), links: links.into() })?;
        }
        data.linked_stamps = stamps;
        data.linked_until = histories
            .list_live()
            .filter_map(|history| history.steps.last())
            .map(|step| step.second)
            .max()
            .unwrap_or(0)
            .min(started.as_second() - 1);
        Ok(())
    }

    fn is_consented(&self, at: Millis) -> bool {
        self.periods.iter().any(|period| {
            period.from.as_millisecond() <= at && period.until.is_none_or(|until| at < until.as_millisecond())
        })
    }

    fn save_checkpoint(&self, checkpoint: &mut Checkpoint) -> Result<(), Failure> {
        checkpoint.save().map_err(|error| self.describe_write_error(&error))
    }

    fn describe_write_error(&self, error: &io::Error) -> Failure {
        let message = format!("Cannot write to {}: {error}.", self.state_directory.display());
        Failure::new("home_unusable", message, "Make that directory writable.")
    }
}
