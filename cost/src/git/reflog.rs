//! Where a worktree's HEAD has been, and why it moved.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use git2::{Oid, Repository};

use super::Repo;
use crate::session::{Call, MAX_COMMAND_DURATION, Millis, Session};

/// How far a file's time may lag behind the clock.
const TICK: Millis = 10;

#[derive(Debug, Clone)]
pub struct Step {
    pub old: Oid,
    pub new: Oid,
    pub second: i64,
    pub kind: Kind,
    /// The branch before and after the step. A detached HEAD goes by what was checked out.
    pub from: Arc<str>,
    pub branch: Arc<str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Commit,
    Amend,
    CherryPick,
    Revert,
    RebaseStart,
    /// `by_hand` when it stopped at a conflict, which someone resolved.
    RebaseStep {
        by_hand: bool,
    },
    RebaseEnd {
        is_aborted: bool,
    },
    Reset,
    /// `is_new` when this worktree has never been on that branch.
    Switch {
        is_new: bool,
    },
    Rename,
    /// Pulls, merges and the like, which bring work that was done elsewhere.
    Other,
}

impl Kind {
    /// Whether it commits work that was done in this worktree.
    pub fn is_authored(self) -> bool {
        matches!(self, Self::Commit | Self::Amend | Self::RebaseStep { by_hand: true })
    }

    pub fn makes_commit(self) -> bool {
        self.is_authored() || matches!(self, Self::CherryPick | Self::Revert | Self::RebaseStep { .. })
    }
}

pub struct Reflog {
    /// Oldest first.
    pub steps: Vec<Step>,
    pub branch_now: Arc<str>,
}

impl Reflog {
    pub fn read(git_folder: &Path) -> Self {
        Self::try_read(git_folder).unwrap_or_else(|_| Self { steps: Vec::new(), branch_now: "HEAD".into() })
    }

    fn try_read(git_folder: &Path) -> Result<Self, git2::Error> {
        let git = Repository::open(git_folder)?;
        let head = git.find_reference("HEAD")?;
        let branch_now = short(&String::from_utf8_lossy(head.symbolic_target_bytes().unwrap_or(b"HEAD")));
        let log = git.reflog("HEAD")?;
        let entries = || log.iter().rev();
        let message = |entry: &git2::ReflogEntry<'_>| {
            String::from_utf8_lossy(entry.message_bytes().unwrap_or_default()).into_owned()
        };
        let first_move = entries().find_map(|entry| moved(&message(&entry)));
        let mut branch = first_move.map_or(branch_now.clone(), |(from, _)| from);
        let mut visited = HashSet::from([branch.clone()]);
        let steps = entries().map(|entry| {
            let message = message(&entry);
            let (mut kind, mut from) = (parse_kind(&message), branch.clone());
            if let Some(ends) = moved(&message) {
                (from, branch) = ends;
                let is_new = visited.insert(branch.clone());
                kind = if message.starts_with("checkout") { Kind::Switch { is_new } } else { Kind::Rename };
            } else if let (Kind::RebaseEnd { .. }, Some((_, to))) =
                (kind, message.split_once(": returning to "))
            {
                branch = short(to);
            }
            let second = entry.committer().when().seconds();
            Step { old: entry.id_old(), new: entry.id_new(), second, kind, from, branch: branch.clone() }
        });
        Ok(Self { steps: steps.collect(), branch_now })
    }
}

fn short(name: &str) -> Arc<str> {
    name.trim().trim_start_matches("refs/heads/").into()
}

fn moved(message: &str) -> Option<(Arc<str>, Arc<str>)> {
    let ends = message.strip_prefix("checkout: moving from ").or(message.strip_prefix("Branch: renamed "))?;
    ends.split_once(" to ").map(|(from, to)| (short(from), short(to)))
}

/// A rebase's steps bear the command that began it, as in `pull --rebase origin main (pick): subject`.
pub(super) fn parse_kind(message: &str) -> Kind {
    let action = message.split(": ").next().unwrap_or_default();
    let detail =
        action.strip_suffix(')').and_then(|action| action.rsplit_once('(')).map(|(_, detail)| detail);
    match (action.split(' ').next().unwrap_or_default(), detail) {
        ("commit", Some("amend")) => Kind::Amend,
        ("commit", Some("cherry-pick")) => Kind::CherryPick,
        ("commit", _) => Kind::Commit,
        ("cherry-pick", _) if !message.ends_with(": fast-forward") => Kind::CherryPick,
        ("revert", _) => Kind::Revert,
        ("reset", _) => Kind::Reset,
        (_, Some("start")) => Kind::RebaseStart,
        (_, Some(end @ ("finish" | "abort"))) => Kind::RebaseEnd { is_aborted: end == "abort" },
        ("rebase", _) | ("pull", Some(_)) => Kind::RebaseStep { by_hand: detail == Some("continue") },
        _ => Kind::Other,
    }
}

impl Repo {
    /// Returns the id, second and branch of each commit that `call` announced and that was made in its
    /// time. A command that outlives its call shows its output in a later one.
    pub(crate) fn find_announced_commits<'a>(
        &'a self,
        session: &Session,
        call: &'a Call,
    ) -> impl Iterator<Item = (Oid, i64, Option<&'a str>)> + use<'a> {
        let started = session.requests.first().map_or(call.began, |first| first.at.min(call.began));
        let seconds =
            started.max(call.began - MAX_COMMAND_DURATION).div_euclid(1000)..=call.get_end().div_euclid(1000);
        call.announced.iter().filter_map(move |reference| {
            let commit = self.git.find_commit_by_prefix(&reference.prefix).ok()?;
            let second = commit.time().seconds();
            seconds.contains(&second).then(|| (commit.id(), second, reference.branch.as_deref()))
        })
    }

    /// Git records whole seconds. Until a commit is packed, its file tells the time more closely.
    pub(crate) fn estimate_time(&self, step: &Step) -> RangeInclusive<Millis> {
        let (commit, second) = (step.kind.makes_commit().then_some(step.new), step.second);
        let file = commit
            .map(|id| id.to_string())
            .and_then(|id| self.common.join("objects").join(&id[..2]).join(&id[2..]).metadata().ok());
        match file.filter(|file| file.mtime() == second) {
            Some(file) => {
                let written = second * 1000 + file.mtime_nsec() / 1_000_000;
                written..=written + TICK
            }
            None => second * 1000..=second * 1000 + 999,
        }
    }
}
