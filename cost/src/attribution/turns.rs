//! Assigns the requests that are no anchors. They follow the anchors of their turn, or else time.

use std::ops::Range;

use portzero_proto::cost::{Confidence, Evidence};

use super::anchors::inherit_target;
use super::ownership::pair_with_anchors;
use super::{Attribution, Share, Target};
use crate::git::WorktreeKey;
use crate::session::{Effect, Millis};

impl Attribution<'_> {
    pub(super) fn assign_turn(&mut self, turn: Range<usize>) {
        let pairs = pair_with_anchors(self.placements, turn.clone(), |index| !self.shares[index].is_empty());
        let mut pairs = pairs.into_iter().peekable();
        let has_discarded_edit = self.has_discarded_edit[turn.clone()].contains(&true);
        let may_have_other_work =
            !has_discarded_edit || turn.clone().any(|index| self.runs_unknown_program(index));
        let program_commits = self.list_program_commits(turn.clone());
        for index in turn.clone() {
            let anchor = pairs.next_if(|(follower, _)| *follower == index).map(|(_, anchor)| anchor);
            let placement = &self.placements[index];
            let Some(worktree) = placement.find_own_worktree() else { continue };
            if !self.shares[index].is_empty() {
                continue;
            }
            let targets = match anchor {
                // No commit contains an edit that was discarded after the turn's last one.
                Some(anchor) if anchor < index && self.has_discarded_edit[index] => {
                    vec![self.build_pending_target(worktree, self.session.requests[index].at, Evidence::None)]
                }
                Some(anchor) => match program_commits.iter().find(|commit| **commit > index) {
                    Some(&commit) if commit != anchor && self.runs_unknown_program(index) => {
                        let targets = self.follow_anchor(index, commit).into_iter();
                        targets.map(|target| target.downgrade(Confidence::Medium)).collect()
                    }
                    _ => self.follow_anchor(index, anchor),
                },
                None => vec![self.assign_by_time(index, turn.start, worktree, may_have_other_work)],
            };
            self.shares[index] = if placement.edits.is_empty() {
                Share::split_among(targets)
            } else {
                let build_share = |slot: &usize| {
                    let target = &targets[slot % targets.len()];
                    let is_inherited = self.has_discarded_edit[index] && !target.is_weak();
                    let target = if is_inherited { inherit_target(target) } else { target.clone() };
                    Share { index: *slot, count: placement.edits.len(), target }
                };
                self.open_shares[index].iter().map(build_share).collect()
            };
        }
    }

    /// Returns the requests in `turn` whose commit has none of the session's known edits. Unknown
    /// programs changed its files, so they go there, past any nearer anchor.
    fn list_program_commits(&self, turn: Range<usize>) -> Vec<usize> {
        let is_program_commit = |share: &Share| {
            share.target.evidence == Evidence::Commit && !self.edited_commits.contains(&share.target.commit)
        };
        turn.filter(|index| self.shares[*index].first().is_some_and(is_program_commit)).collect()
    }

    fn follow_anchor(&self, index: usize, anchor: usize) -> Vec<Target> {
        let targets = self.shares[anchor]
            .iter()
            .map(|share| Target { evidence: Evidence::Turn, ..share.target.clone() });
        // After a commit, an unknown program may have begun other work.
        let is_uncertain = anchor < index
            && self.runs_unknown_program(index)
            && self.commits.list_made_by(&self.session.requests[anchor]).next().is_some();
        targets
            .map(|target| if is_uncertain { target.downgrade(Confidence::Medium) } else { target })
            .collect()
    }

    /// Assigns a request whose turn has no anchor. Unless `may_have_other_work`, all that the turn did
    /// was discarded, and no commit of someone else takes it.
    fn assign_by_time(
        &self,
        index: usize,
        turn_start: usize,
        worktree: WorktreeKey,
        may_have_other_work: bool,
    ) -> Target {
        let (repo, request) = (self.histories.repo, &self.session.requests[index]);
        let build_target = |commit, branch, confidence| {
            Target::new(Some(commit), branch, Evidence::Time, confidence, self.clone_id)
        };
        // The closing reply of a turn in which an unknown program may have committed.
        let last_call =
            self.session.requests[turn_start..index].iter().rfind(|earlier| !earlier.calls.is_empty());
        if let Some(commit) = last_call
            .filter(|_| request.calls.is_empty())
            .and_then(|earlier| self.commits.list_made_by(earlier).last())
        {
            return build_target(commit.id, commit.branch.clone(), Confidence::Medium);
        }
        let site = self.placements[index].site;
        let next_commit = match worktree {
            _ if site.is_none() && !self.runs_unknown_program(index) => None,
            WorktreeKey::Live(_) => {
                let history = self.histories.get(worktree);
                let step = history.follow_branch(history.find_first_after(repo, request.at)).1;
                step.filter(|_| !history.is_expired_at(repo, request.at))
                    .map(|step| (step.new, Some(step.branch.clone())))
            }
            // All removed worktrees share one history, so only the session's own commits there are known.
            WorktreeKey::Removed { .. } => {
                let later = &self.committing_requests
                    [self.committing_requests.partition_point(|other| *other < index)..];
                let next = later.iter().find(|other| self.placements[**other].site == site);
                let commit =
                    next.and_then(|next| self.commits.list_made_by(&self.session.requests[*next]).next());
                commit.map(|commit| (commit.id, commit.branch.clone()))
            }
        };
        match next_commit {
            Some((commit, branch)) if self.commits.find_call(commit).is_some() => {
                build_target(commit, branch, Confidence::Medium)
            }
            Some((commit, branch)) if may_have_other_work => build_target(commit, branch, Confidence::Low),
            _ => self.build_pending_target(worktree, request.at, Evidence::None),
        }
    }

    pub(super) fn build_pending_target(
        &self,
        worktree: WorktreeKey,
        at: Millis,
        evidence: Evidence,
    ) -> Target {
        let branch = match worktree {
            WorktreeKey::Live(_) => {
                let history = self.histories.get(worktree);
                Some(history.follow_branch(history.find_first_after(self.histories.repo, at)).0)
            }
            WorktreeKey::Removed { .. } => None,
        };
        Target::new(None, branch, evidence, Confidence::High, self.clone_id)
    }

    fn runs_unknown_program(&self, index: usize) -> bool {
        let calls = self.session.requests[index].calls.iter().map(|call| &self.session.calls[*call as usize]);
        calls.flat_map(|call| &call.effects).any(|effect| matches!(effect, Effect::Unknown { .. }))
    }
}
