//! The histories of a clone's worktrees. Each is read once, and only if a session needs it.

use std::cell::OnceCell;

use git2::Oid;

use super::changes::UncommittedChanges;
use super::history::History;
use super::reflog::Reflog;
use super::{Repo, Worktree};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum WorktreeKey {
    /// An index in `Histories::worktrees`.
    Live(usize),
    /// `branch` is the hash of the branch that it was last seen on.
    Removed { branch: Option<u64> },
}

pub struct Histories<'a> {
    pub repo: &'a Repo,
    pub worktrees: &'a [Worktree],
    /// No commit before this second is of interest.
    pub(super) since: i64,
    live: Vec<(OnceCell<History>, OnceCell<Option<UncommittedChanges>>)>,
    orphans: OnceCell<History>,
}

impl<'a> Histories<'a> {
    pub fn new(repo: &'a Repo, worktrees: &'a [Worktree], since: i64) -> Self {
        let live = worktrees.iter().map(|_| Default::default()).collect();
        Self { repo, worktrees, since, live, orphans: OnceCell::new() }
    }

    /// All removed worktrees share one history, which also serves a worktree that keeps no reflog.
    pub fn get(&self, worktree: WorktreeKey) -> &History {
        match worktree {
            WorktreeKey::Live(index) if !self.get_live(index).steps.is_empty() => self.get_live(index),
            _ => self.orphans.get_or_init(|| self.read_orphans(self.since)),
        }
    }

    /// Returns the commits from the second `since` on that no worktree's reflog shows.
    pub fn read_orphans(&self, since: i64) -> History {
        let head_logs: Vec<_> = self.list_live().map(|history| history.steps.as_slice()).collect();
        History::new(self.repo.list_orphan_commits(&head_logs, since.max(self.since)))
    }

    pub fn list_live(&self) -> impl Iterator<Item = &History> {
        (0..self.worktrees.len()).map(|index| self.get_live(index))
    }

    /// Returns the worktree in which `commit` was made.
    pub fn find_origin(&self, commit: Oid, second: i64) -> WorktreeKey {
        let index = self.list_live().position(|history| {
            let later_steps = &history.steps[history.steps.partition_point(|step| step.second < second)..];
            later_steps.iter().any(|step| step.new == commit && step.kind.makes_commit())
        });
        index.map_or(WorktreeKey::Removed { branch: None }, WorktreeKey::Live)
    }

    /// None for a removed worktree.
    pub fn get_uncommitted(&self, worktree: WorktreeKey) -> Option<&UncommittedChanges> {
        let WorktreeKey::Live(index) = worktree else { return None };
        let open = || UncommittedChanges::open(self.repo, &self.worktrees[index].git_directory);
        self.live[index].1.get_or_init(open).as_ref()
    }

    fn get_live(&self, index: usize) -> &History {
        self.live[index].0.get_or_init(|| History::new(Reflog::read(&self.worktrees[index].git_directory)))
    }
}
