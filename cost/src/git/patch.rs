//! Compares commits by what they change.

use git2::{Commit, Diff, DiffOptions, Oid};
use portzero_proto::cost::PATCH;

use super::Repo;

/// Hashing a change this wide would hold up a query, and vendored files are seldom an agent's work.
const MAX_FILES: usize = 1000;

/// Stands for every commit with this patch id.
pub fn patch_node(patch: Oid) -> String {
    format!("{PATCH}{patch}")
}

/// Stands for the commits of a branch that would have this patch id when squashed.
pub fn squash_node(patch: Oid) -> String {
    format!("{PATCH}{patch}+")
}

/// The commits that `git merge --squash` and `git cherry-pick -x` name in a message.
pub fn quoted_sources(commit: &Commit<'_>) -> Vec<String> {
    let message = String::from_utf8_lossy(commit.message_bytes());
    let is_squash = message.contains("Squashed commit of the following:");
    let quoted = message.lines().filter_map(|line| {
        let picked = line.strip_prefix("(cherry picked from commit ").and_then(|rest| rest.strip_suffix(')'));
        picked.or(line.strip_prefix("commit ").filter(|_| is_squash))
    });
    quoted.filter(|id| matches!(id.len(), 40 | 64) && hex::decode(id).is_ok()).map(Into::into).collect()
}

impl Repo {
    /// None if it changes no file, or more than `MAX_FILES`.
    pub(super) fn change(&self, from: Option<Oid>, to: Oid) -> Option<Diff<'_>> {
        let paths = self.list_changed_paths(from, to);
        if !(1..=MAX_FILES).contains(&paths.len()) {
            return None;
        }
        // Without a list of paths, libgit2 visits every file of both trees.
        let mut options = DiffOptions::new();
        options.disable_pathspec_match(true);
        for path in paths {
            options.pathspec(path).ok()?;
        }
        let from = from.and_then(|from| self.find_tree(from));
        self.git.diff_tree_to_tree(from.as_ref(), Some(&self.find_tree(to)?), Some(&mut options)).ok()
    }

    /// None for a merge.
    pub(super) fn change_of(&self, id: Oid) -> Option<Diff<'_>> {
        let commit = self.git.find_commit(id).ok().filter(|commit| commit.parent_count() < 2)?;
        self.change(commit.parent_id(0).ok(), id)
    }

    /// What else may hold the cost of a commit that was rewritten where no reflog of ours saw it.
    pub fn find_equivalent_nodes(&self, id: &str) -> Vec<String> {
        let Ok(commit) = self.commit(id) else { return Vec::new() };
        let patch = patch_id(self.change_of(commit.id()));
        let by_patch = patch.into_iter().flat_map(|patch| [patch_node(patch), squash_node(patch)]);
        by_patch.chain(quoted_sources(&commit)).collect()
    }

    /// None when the commit's files are not all here, as in a partial clone.
    pub(crate) fn count_added_lines(&self, id: &str) -> Option<usize> {
        let commit = self.commit(id).ok()?;
        let parent = commit.parent_id(0).ok();
        let diff = match self.change(parent, commit.id()) {
            Some(diff) => diff,
            None => {
                let old_tree = parent.map(|parent| self.find_tree(parent).ok_or(())).transpose().ok()?;
                self.git.diff_tree_to_tree(old_tree.as_ref(), Some(&commit.tree().ok()?), None).ok()?
            }
        };
        Some(diff.stats().ok()?.insertions())
    }
}

pub fn patch_id(change: Option<Diff<'_>>) -> Option<Oid> {
    change?.patchid(None).ok()
}
