//! The steps of one worktree, indexed by time and by the files that they commit.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use git2::Oid;

use super::Repo;
use super::reflog::{Kind, Reflog, Step};
use crate::session::Millis;

pub struct History {
    /// Sorted by time.
    pub steps: Vec<Step>,
    pub current_branch: Arc<str>,
    /// For each step, the result of `Repo::estimate_time`.
    times: Vec<OnceCell<RangeInclusive<Millis>>>,
    /// The indexes of the steps that may be a `git stash`, which logs a reset that does not move HEAD.
    stash_indexes: Vec<usize>,
    path_index: RefCell<PathIndex>,
}

/// Built backwards on demand, so that a recent session does not pay for old commits.
struct PathIndex {
    first_step: usize,
    /// Step indexes, in descending order.
    steps_by_path: BTreeMap<PathBuf, Vec<usize>>,
}

impl History {
    pub fn new(Reflog { mut steps, branch_now, .. }: Reflog) -> Self {
        // A clock that was set back must not break the order.
        let mut next_second = i64::MAX;
        for step in steps.iter_mut().rev() {
            next_second = next_second.min(step.second);
            step.second = next_second;
        }
        let path_index = PathIndex { first_step: steps.len(), steps_by_path: BTreeMap::new() };
        let times = vec![OnceCell::new(); steps.len()];
        let is_stash = |step: &Step| step.kind == Kind::Reset && step.old == step.new;
        let stash_indexes = (0..steps.len()).filter(|index| is_stash(&steps[*index])).collect();
        Self { times, stash_indexes, steps, current_branch: branch_now, path_index: path_index.into() }
    }

    /// Whether git has expired a step that followed `at`.
    pub fn is_expired_at(&self, repo: &Repo, at: Millis) -> bool {
        self.steps.first().is_some_and(|first| {
            let is_in_between = |second: i64| at < second * 1000 && second <= first.second;
            at < first.second * 1000
                && first.old != first.new
                && repo.git.find_commit(first.old).is_ok_and(|commit| is_in_between(commit.time().seconds()))
        })
    }

    /// Returns the index of the first step that may have happened at or after `at`.
    pub fn find_first_after(&self, repo: &Repo, at: Millis) -> usize {
        let second = at.div_euclid(1000);
        let start = self.steps.partition_point(|step| step.second < second);
        let end = self.steps.partition_point(|step| step.second <= second);
        let last_before = (start..end).rfind(|index| {
            *self.times[*index].get_or_init(|| repo.estimate_time(&self.steps[*index])).end() < at
        });
        last_before.map_or(start, |index| index + 1)
    }

    pub fn has_stash(&self, steps: Range<usize>) -> bool {
        let next = self.stash_indexes.get(self.stash_indexes.partition_point(|index| *index < steps.start));
        next.is_some_and(|index| *index < steps.end)
    }

    /// Returns the first authored step at or after `at` that changes `path`.
    pub fn find_next_change(&self, repo: &Repo, path: &Path, at: Millis) -> Option<&Step> {
        self.find_changes(repo, path, self.find_first_after(repo, at), 1)
            .first()
            .map(|index| &self.steps[*index])
    }

    /// Returns the steps that may have happened within `period`.
    pub fn list_during(&self, repo: &Repo, period: &RangeInclusive<Millis>) -> impl Iterator<Item = &Step> {
        let steps = self.steps[self.find_first_after(repo, *period.start())..].iter();
        steps
            .take_while(|step| step.second * 1000 <= *period.end())
            .filter(|step| repo.estimate_time(step).start() <= period.end())
    }

    /// Returns up to `limit` indexes of authored steps, from `start` on, that change `path` or a file under it.
    pub fn find_changes(&self, repo: &Repo, path: &Path, start: usize, limit: usize) -> Vec<usize> {
        let mut index = self.path_index.borrow_mut();
        for step_index in (start..index.first_step).rev() {
            let step = &self.steps[step_index];
            if step.kind.is_authored() {
                for changed in repo.list_changed_paths(step.find_base(repo), step.new) {
                    index.steps_by_path.entry(changed).or_default().push(step_index);
                }
            }
        }
        index.first_step = index.first_step.min(start);
        let files =
            index.steps_by_path.range(path.to_owned()..).take_while(|(file, _)| file.starts_with(path));
        let mut found: Vec<_> = files
            .flat_map(|(_, steps)| {
                steps[..steps.partition_point(|step| *step >= start)].iter().rev().take(limit)
            })
            .copied()
            .collect();
        found.sort_unstable();
        found.dedup();
        found.truncate(limit);
        found
    }

    /// Returns the branch that work done before step `start` ends up on, and the next commit there. Work
    /// moves to a branch that is created for it, and otherwise waits for its own.
    pub fn follow_branch(&self, start: usize) -> (Arc<str>, Option<&Step>) {
        let later_steps = &self.steps[start..];
        let mut branch = later_steps.first().map_or(&self.current_branch, |step| &step.from);
        for step in later_steps {
            match step.kind {
                _ if step.from != *branch => {}
                Kind::Rename => branch = &step.branch,
                Kind::Switch { is_new: true } if step.old == step.new => branch = &step.branch,
                kind if kind.is_authored() => return (branch.clone(), Some(step)),
                _ => {}
            }
        }
        (branch.clone(), None)
    }
}

impl Step {
    /// Returns the commit to which this step added its changes.
    pub fn find_base(&self, repo: &Repo) -> Option<Oid> {
        if self.kind == Kind::Amend { Some(self.old) } else { repo.find_parent(self.new) }
    }
}
