//! Commits that no worktree's reflog shows, because git deletes that log with its worktree.

use std::collections::{BinaryHeap, HashSet};

use git2::{BranchType, Commit, Oid};

use super::Repo;
use super::reflog::{Kind, Reflog, Step, parse_kind};

impl Repo {
    /// Returns the user's commits from the second `since` on that are in none of `head_logs`. A step has
    /// an empty `branch` unless a branch's own reflog still shows it.
    pub(crate) fn list_orphan_commits(&self, head_logs: &[&[Step]], since: i64) -> Reflog {
        let logged = head_logs.iter().copied().flatten();
        let mut known: HashSet<_> =
            logged.filter(|step| step.kind.makes_commit()).map(|step| step.new).collect();
        let mut steps = Vec::new();
        let mut emails: HashSet<_> =
            self.git.signature().iter().map(|user| user.email_bytes().to_vec()).collect();
        for (branch, _) in self.git.branches(Some(BranchType::Local)).into_iter().flatten().flatten() {
            let reference = branch.get();
            let (Ok(name), Ok(short_name)) = (reference.name(), reference.shorthand()) else { continue };
            if !self.git.reference_has_log(name).unwrap_or(false) {
                continue;
            }
            for entry in self.git.reflog(name).iter().flat_map(|log| log.iter().rev()) {
                emails.insert(entry.committer().email_bytes().to_vec());
                let kind = parse_kind(&String::from_utf8_lossy(entry.message_bytes().unwrap_or_default()));
                let second = entry.committer().when().seconds();
                if second >= since && kind.makes_commit() && known.insert(entry.id_new()) {
                    steps.push(build_step(entry.id_old(), entry.id_new(), second, kind, short_name));
                }
            }
        }
        let logged_count = steps.len();
        for commit in self
            .walk_commits([self.list_tips("refs/heads/*"), self.list_tips("refs/remotes/*")].concat(), since)
        {
            let is_users = commit.parent_count() < 2 && emails.contains(commit.committer().email_bytes());
            if is_users && known.insert(commit.id()) {
                steps.push(build_step(commit.id(), commit.id(), commit.time().seconds(), Kind::Commit, ""));
            }
        }
        steps[logged_count..].reverse();
        steps.sort_by_key(|step| step.second);
        Reflog { steps, branch_now: "".into() }
    }

    pub(super) fn list_tips(&self, glob: &str) -> Vec<Oid> {
        self.git
            .references_glob(glob)
            .into_iter()
            .flatten()
            .filter_map(|reference| reference.ok()?.target())
            .collect()
    }

    /// Returns the commits that `tips` reach from the second `since` on, newest first.
    pub(super) fn walk_commits(&self, tips: Vec<Oid>, since: i64) -> impl Iterator<Item = Commit<'_>> {
        // libgit2 reads the whole history before it sorts by time, and otherwise takes the tips in any order.
        let mut seen = HashSet::new();
        let mut queue = BinaryHeap::new();
        let mut discovered = tips;
        std::iter::from_fn(move || {
            let commits =
                discovered.drain(..).filter(|id| seen.insert(*id)).flat_map(|id| self.git.find_commit(id));
            queue.extend(commits.map(|commit| (commit.time().seconds(), commit.id())));
            let (_, id) = queue.pop().filter(|(second, _)| *second >= since)?;
            let commit = self.git.find_commit(id).ok()?;
            discovered.extend(commit.parent_ids());
            Some(commit)
        })
    }
}

pub fn build_step(old: Oid, new: Oid, second: i64, kind: Kind, branch: &str) -> Step {
    Step { old, new, second, kind, from: branch.into(), branch: branch.into() }
}
