//! Finds the commit that contains one edit.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use git2::Oid;
use portzero_proto::cost::Confidence;

use super::commits::SessionCommits;
use super::ownership::Placement;
use crate::git::reflog::Step;
use crate::git::{Histories, History, WorktreeKey};
use crate::session::{Call, CallIndex, Millis, Session};

pub enum EditState {
    /// `High` means that the session made the commit.
    Committed {
        commit: Oid,
        branch: Arc<str>,
        confidence: Confidence,
    },
    /// It is in the worktree or in a stash.
    Pending,
    Ignored,
    /// It was reverted or deleted, or git has no record of that time.
    Absent,
}

/// A rename that the session made, relative to the worktree's root.
pub struct Rename {
    pub at: Millis,
    pub from: PathBuf,
    pub to: PathBuf,
}

pub struct EditMatcher<'a> {
    pub(super) session: &'a Session,
    pub(super) histories: &'a Histories<'a>,
    pub(super) commits: &'a SessionCommits,
    pub(super) unlogged: History,
    renames: HashMap<WorktreeKey, Vec<Rename>>,
    /// The calls that edit each path, which is relative to its worktree.
    pub(super) calls_by_path: HashMap<PathBuf, Vec<CallIndex>>,
    /// The results of `has_session_text`.
    pub(super) confirmed: HashMap<(Oid, PathBuf), bool>,
    pub(super) files: HashMap<(Option<Oid>, PathBuf), Rc<[u8]>>,
}

impl<'a> EditMatcher<'a> {
    pub fn new(
        session: &'a Session,
        histories: &'a Histories<'a>,
        commits: &'a SessionCommits,
        renames: HashMap<WorktreeKey, Vec<Rename>>,
        placements: &[Placement],
    ) -> Self {
        let mut calls_by_path: HashMap<_, Vec<_>> = HashMap::new();
        for edit in placements.iter().flat_map(|placement| &placement.edits) {
            calls_by_path.entry(edit.site.strip_root(&edit.location.path)).or_default().push(edit.call);
        }
        Self {
            session,
            histories,
            commits,
            unlogged: commits.build_unlogged_history(),
            renames,
            calls_by_path,
            confirmed: HashMap::new(),
            files: HashMap::new(),
        }
    }

    /// Returns what became of the edit that `call` made to `path`.
    pub fn find_state(&mut self, worktree: WorktreeKey, path: &Path, call: &Call) -> EditState {
        if matches!(worktree, WorktreeKey::Live(_))
            && self.histories.get(worktree).is_expired_at(self.histories.repo, call.began)
        {
            return EditState::Absent;
        }
        let names = self.list_names(worktree, path, call.began);
        if let Some(state) = names.iter().find_map(|name| self.find_commit(worktree, name, call)) {
            return state;
        }
        let Some(changes) = self.histories.get_uncommitted(worktree) else { return EditState::Absent };
        if names.iter().any(|name| changes.contains(name)) {
            return EditState::Pending;
        }
        if changes.is_ignored(path) {
            return EditState::Ignored;
        }
        let is_directory_gone = path.parent().is_some_and(|parent| !changes.has_directory(parent));
        let renamed = if is_directory_gone { self.find_by_file_name(worktree, path, call) } else { None };
        renamed.unwrap_or(EditState::Absent)
    }

    /// Returns `path`, and what the session renamed it to after `at`.
    fn list_names(&self, worktree: WorktreeKey, path: &Path, at: Millis) -> Vec<PathBuf> {
        let mut names = vec![path.to_owned()];
        let renames = self.renames.get(&worktree).into_iter().flatten();
        for Rename { from, to, .. } in renames.filter(|rename| rename.at >= at) {
            let Some(rest) = names.iter().rev().find_map(|name| name.strip_prefix(from).ok()) else {
                continue;
            };
            // `to` is the new name, or an existing directory that received `from`.
            let new_names =
                [to.iter().chain(from.file_name()).chain(rest).collect(), to.iter().chain(rest).collect()];
            names.extend::<[PathBuf; 2]>(new_names);
        }
        names
    }

    /// Finds an edit whose directory a person renamed before the next commit.
    fn find_by_file_name(&mut self, worktree: WorktreeKey, path: &Path, call: &Call) -> Option<EditState> {
        let (repo, history) = (self.histories.repo, self.histories.get(worktree));
        let step = history.follow_branch(history.find_first_after(repo, call.began)).1?;
        let changed = repo.list_changed_paths(step.find_base(repo), step.new);
        let has_file =
            changed.iter().any(|file| file.file_name() == path.file_name() && self.is_added(step, file));
        has_file.then(|| self.describe_commit(step, true))
    }

    pub(super) fn is_added(&self, step: &Step, path: &Path) -> bool {
        let repo = self.histories.repo;
        step.find_base(repo).and_then(|base| repo.find_file(base, path)).is_none()
    }

    pub(super) fn describe_commit(&self, step: &Step, is_certain: bool) -> EditState {
        let confidence = match (is_certain, self.commits.find_call(step.new)) {
            (true, Some(_)) => Confidence::High,
            (true, None) | (false, Some(_)) => Confidence::Medium,
            (false, None) => Confidence::Low,
        };
        EditState::Committed { commit: step.new, branch: step.branch.clone(), confidence }
    }
}
