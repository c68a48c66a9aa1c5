//! Pairs a replayed commit with its original. The reflog names only the new one.

use std::collections::HashSet;
use std::path::PathBuf;

use git2::{Diff, Oid};

use super::Repo;
use super::patch::patch_id;
use super::reflog::{Kind, Step};

impl Repo {
    /// `(newer, older)` for the steps of one rebase, which `steps` start and `end` finishes.
    pub(super) fn rebased(&self, steps: &[Step], end: &Step) -> Vec<(Oid, Oid)> {
        let [start, steps @ ..] = steps else { return Vec::new() };
        // `git rebase main topic` begins on another branch, so only the branch's own log has its old tip.
        let log = self.git.reflog(&format!("refs/heads/{}", end.branch)).ok();
        let logged = log.iter().flat_map(|log| log.iter()).find(|entry| entry.id_new() == end.new);
        let tip = logged.map(|entry| entry.id_old()).filter(|_| end.from != end.branch).unwrap_or(start.old);
        let mut waiting: Vec<_> = self.between(&[start.new], &[tip]).collect();
        waiting.reverse();
        let mut pairs = Vec::new();
        for step in steps.iter().filter(|step| matches!(step.kind, Kind::RebaseStep { .. })) {
            let parent = self.git.find_commit(step.new).and_then(|commit| commit.parent_id(0)).ok();
            let original = if waiting.contains(&step.new) {
                Some(step.new)
            } else if parent == Some(step.old) {
                self.original_of(step.new, &waiting)
            } else {
                pairs.push((step.new, step.old));
                self.folded_in(step, &waiting)
            };
            waiting.retain(|id| Some(*id) != original);
            pairs.extend(original.filter(|id| *id != step.new).map(|id| (step.new, id)));
        }
        pairs
    }

    /// A copy keeps its author and the author's time, even through a conflict.
    pub(super) fn original_of(&self, copy: Oid, candidates: &[Oid]) -> Option<Oid> {
        let marks = |id| {
            let commit = self.git.find_commit(id).ok()?;
            let author = (commit.author().when().seconds(), commit.author().email_bytes().to_vec());
            Some((author, commit.summary_bytes().map(<[u8]>::to_vec)))
        };
        let (author, subject) = marks(copy)?;
        let others = candidates.iter().copied().filter(|id| *id != copy);
        let alike: Vec<_> = others.filter(|id| marks(*id).is_some_and(|marks| marks.0 == author)).collect();
        let same_subject: Vec<_> =
            alike.iter().copied().filter(|id| marks(*id).is_some_and(|marks| marks.1 == subject)).collect();
        let patch = patch_id(self.change_of(copy));
        self.with_patch(patch, &same_subject)
            .or(same_subject.first().copied())
            .or_else(|| self.with_patch(patch, &alike))
    }

    /// The commit that a squash or a fixup added to the one before it.
    fn folded_in(&self, step: &Step, waiting: &[Oid]) -> Option<Oid> {
        let added = || self.change(Some(step.old), step.new);
        self.with_patch(patch_id(added()), waiting).or_else(|| {
            let touched = paths(added());
            waiting.iter().copied().find(|id| !paths(self.change_of(*id)).is_disjoint(&touched))
        })
    }

    fn with_patch(&self, patch: Option<Oid>, candidates: &[Oid]) -> Option<Oid> {
        candidates.iter().copied().find(|id| patch.is_some() && patch_id(self.change_of(*id)) == patch)
    }
}

pub fn paths(change: Option<Diff<'_>>) -> HashSet<PathBuf> {
    change.iter().flat_map(Diff::deltas).filter_map(|delta| delta.new_file().path().map(Into::into)).collect()
}
