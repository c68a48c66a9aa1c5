//! Selects, among the commits that change a file after an edit, the one that contains the edit.

use std::path::Path;
use std::rc::Rc;

use git2::Oid;

use super::files::{EditMatcher, EditState};
use crate::edit_text::EditText;
use crate::git::WorktreeKey;
use crate::git::reflog::Step;
use crate::session::{Call, digest};

/// How many of the next commits that change a file are searched for an edit's text.
const MAX_CANDIDATES: usize = 8;
/// The same if the session made the first of them, which then lacks the edit only after `git add -p`.
/// The search is short because an overwritten edit's text may recur in any later commit.
const MAX_CANDIDATES_AFTER_OWN_COMMIT: usize = 2;
const MAX_CACHED_FILES: usize = 64;

impl EditMatcher<'_> {
    /// Returns None if no commit contains the edit that `call` made to `path`.
    pub(super) fn find_commit(
        &mut self,
        worktree: WorktreeKey,
        path: &Path,
        call: &Call,
    ) -> Option<EditState> {
        let (repo, history) = (self.histories.repo, self.histories.get(worktree));
        let start = history.find_first_after(repo, call.began);
        let mut indexes = history.find_changes(repo, path, start, MAX_CANDIDATES);
        indexes.retain(|index| self.may_contain(worktree, &history.steps[*index], call));
        let mut steps: Vec<_> = indexes.iter().map(|index| &history.steps[*index]).collect();
        if let WorktreeKey::Removed { .. } = worktree
            && let Some(step) = self.unlogged.find_next_change(repo, path, call.began)
            && steps.first().is_none_or(|first| step.second <= first.second)
        {
            return Some(self.describe_commit(step, true));
        }
        let is_stashed = history.has_stash(start..indexes.first().copied().unwrap_or(history.steps.len()));
        let is_own =
            !is_stashed && steps.first().is_some_and(|first| self.commits.find_call(first.new).is_some());
        let limit = if is_own { MAX_CANDIDATES_AFTER_OWN_COMMIT } else { MAX_CANDIDATES };
        steps.truncate(limit);

        // With one candidate and a clean file, the text could change nothing.
        let uncommitted = self
            .histories
            .get_uncommitted(worktree)
            .filter(|changes| steps.len() < limit && changes.contains(path));
        if is_own && steps.len() == 1 && uncommitted.is_none() {
            return Some(self.describe_commit(steps[0], true));
        }
        if let Some(step) = self.find_by_text(&steps, path, &call.text, !is_stashed) {
            return Some(self.describe_commit(step, true));
        }
        if let Some(changes) = uncommitted {
            let committed = self.read_file(Some(steps.last()?.new), path);
            if changes.read_versions(repo, path).iter().any(|version| call.text.is_added(&committed, version))
            {
                return Some(EditState::Pending);
            }
        }
        if is_stashed && let Some(state) = self.find_in_other_worktree(path, call) {
            return Some(state);
        }
        let first = *steps.first()?;
        // A commit that no reflog shows may be a rebased copy of one that precedes the edit.
        let is_unlogged = first.branch.is_empty();
        if is_unlogged && repo.git.find_commit(first.new).ok()?.author().when().seconds() < call.began / 1000
        {
            return None;
        }
        if is_own || !is_stashed && self.has_session_text(first, path) {
            return Some(self.describe_commit(first, true));
        }
        let is_new_file = self.is_added(first, path);
        if !is_new_file && call.text.is_missing_from(&self.read_file(Some(first.new), path)) {
            return None;
        }
        Some(self.describe_commit(first, !is_unlogged && (!is_stashed || is_new_file && steps.len() == 1)))
    }

    /// Excludes the session's earlier commits in the same second, and other removed worktrees' commits.
    fn may_contain(&self, worktree: WorktreeKey, step: &Step, call: &Call) -> bool {
        match (self.commits.find_call(step.new), worktree) {
            (Some(index), _) => self.session.calls[index as usize].get_end() >= call.began,
            (None, WorktreeKey::Removed { branch: Some(branch) }) => {
                step.branch.is_empty() || digest(&*step.branch) == branch
            }
            (None, _) => true,
        }
    }

    /// Returns the first of `steps` that adds some of `text`. Failing that, it returns the first that
    /// removes some, or with `is_first_expected` only the very first.
    fn find_by_text<'h>(
        &mut self,
        steps: &[&'h Step],
        path: &Path,
        text: &EditText,
        is_first_expected: bool,
    ) -> Option<&'h Step> {
        let mut read_versions = |step: &Step| {
            [step.find_base(self.histories.repo), Some(step.new)].map(|commit| self.read_file(commit, path))
        };
        let adding = steps.iter().find(|step| {
            let [old, new] = read_versions(step);
            text.is_added(&old, &new)
        });
        let removing = || {
            steps.iter().take(if is_first_expected { 1 } else { steps.len() }).find(|step| {
                let [old, new] = read_versions(step);
                text.is_added(&new, &old)
            })
        };
        adding.or_else(removing).copied()
    }

    /// Whether `step` has the text of any of the session's edits to `path`, which may have overwritten others.
    fn has_session_text(&mut self, step: &Step, path: &Path) -> bool {
        if let Some(known) = self.confirmed.get(&(step.new, path.into())) {
            return *known;
        }
        let session = self.session;
        let calls = self
            .calls_by_path
            .get(path)
            .cloned()
            .unwrap_or_default()
            .into_iter()
            .map(|call| &session.calls[call as usize]);
        let mut earlier_calls = calls.filter(|call| call.began / 1000 <= step.second).rev();
        let is_found = earlier_calls.any(|call| self.find_by_text(&[step], path, &call.text, true).is_some());
        self.confirmed.insert((step.new, path.into()), is_found);
        is_found
    }

    /// Finds an edit that was stashed, and applied in another worktree.
    fn find_in_other_worktree(&mut self, path: &Path, call: &Call) -> Option<EditState> {
        let histories = self.histories;
        let all = histories.list_live().chain([histories.get(WorktreeKey::Removed { branch: None })]);
        let mut steps: Vec<_> =
            all.filter_map(|history| history.find_next_change(histories.repo, path, call.began)).collect();
        steps.sort_by_key(|step| step.second);
        let step = self.find_by_text(&steps, path, &call.text, false)?;
        Some(self.describe_commit(step, true))
    }

    fn read_file(&mut self, commit: Option<Oid>, path: &Path) -> Rc<[u8]> {
        if self.files.len() == MAX_CACHED_FILES {
            self.files.clear();
        }
        let entry = self.files.entry((commit, path.into()));
        entry.or_insert_with(|| self.histories.repo.read_file(commit, path).into()).clone()
    }
}
