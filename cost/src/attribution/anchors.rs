//! Assigns the requests that change a file or make a commit. The others follow them.

use std::collections::HashMap;

use portzero_proto::cost::{Confidence, Evidence};

use super::files::{EditMatcher, EditState, Rename};
use super::ownership::{Edit, MAX_SHARES};
use super::{Attribution, Share, Target};
use crate::git::WorktreeKey;
use crate::locations::Owner;
use crate::session::{Effect, Request};

/// One share of a request that edits files.
enum Slot {
    Assigned(Target),
    /// An edit in this clone that no commit contains. It follows the request's other shares, or its turn.
    Open {
        is_discarded: bool,
    },
    Foreign,
}

impl Attribution<'_> {
    /// Fills `shares` for the anchors, and `open_shares` for the edits that no commit contains.
    pub(super) fn assign_anchors(&mut self) {
        let mut matcher = EditMatcher::new(
            self.session,
            self.histories,
            self.commits,
            self.list_renames(),
            self.placements,
        );
        for (index, request) in self.session.requests.iter().enumerate() {
            let (placement, stored) = (&self.placements[index], self.stored.list_shares(request));
            if stored.iter().any(|share| share.target.is_final() && share.count != placement.edits.len()) {
                self.shares[index] = stored.to_vec();
            } else if !placement.edits.is_empty() {
                self.assign_edits(&mut matcher, index, request);
            } else if placement.find_own_worktree().is_some() {
                self.shares[index] = Share::split_among(self.list_commit_targets(request));
            }
        }
    }

    fn assign_edits(&mut self, matcher: &mut EditMatcher, request_index: usize, request: &Request) {
        let (edits, stored) = (&self.placements[request_index].edits, self.stored.list_shares(request));
        let count = edits.len();
        let mut shares = Vec::new();
        let mut open_shares = Vec::new();
        for (index, edit) in edits.iter().enumerate() {
            let stored = stored.iter().find(|share| (share.index, share.count) == (index, count));
            match self.resolve_edit(matcher, edit, stored.map(|share| &share.target)) {
                Slot::Assigned(target) => shares.push(Share { index, count, target }),
                Slot::Open { is_discarded } => {
                    self.has_discarded_edit[request_index] |= is_discarded;
                    open_shares.push(index);
                }
                Slot::Foreign => {}
            }
        }
        let targets = shares
            .first()
            .map_or_else(|| self.list_commit_targets(request), |share| vec![share.target.clone()]);
        if !targets.is_empty() {
            let targets = targets.iter().map(inherit_target).cycle();
            shares.extend(open_shares.drain(..).zip(targets).map(|(index, target)| Share {
                index,
                count,
                target,
            }));
            shares.sort_by_key(|share| share.index);
        }
        if shares.len() < count || shares.iter().any(|share| share.target.commit != shares[0].target.commit) {
            for share in &mut shares {
                share.target = share.target.clone().downgrade(Confidence::Low);
            }
        }
        self.edited_commits.extend(shares.iter().map(|share| share.target.commit));
        self.shares[request_index] = shares;
        self.open_shares[request_index] = open_shares;
    }

    fn list_commit_targets(&self, request: &Request) -> Vec<Target> {
        let commits: Vec<_> =
            self.commits.list_made_by(request).filter(|commit| commit.is_certain).take(MAX_SHARES).collect();
        let confidence = if commits.len() == 1 { Confidence::High } else { Confidence::Low };
        let targets = commits.iter().map(|commit| {
            Target::new(Some(commit.id), commit.branch.clone(), Evidence::Commit, confidence, self.clone_id)
        });
        targets.collect()
    }

    fn resolve_edit(&self, matcher: &mut EditMatcher, edit: &Edit, stored: Option<&Target>) -> Slot {
        let Edit { call, location, site } = edit;
        let call = &self.session.calls[*call as usize];
        let worktree = match (site.owner, stored) {
            (_, Some(target)) if target.is_final() => return Slot::Assigned(target.clone()),
            (Owner::ThisClone(worktree), _) => worktree,
            (Owner::Other, Some(target)) if target.clone_id == self.clone_id => return Slot::Foreign,
            (_, Some(target)) if target.evidence == Evidence::Edit => return Slot::Assigned(target.clone()),
            _ => return Slot::Foreign,
        };
        match matcher.find_state(worktree, &site.strip_root(&location.path), call) {
            EditState::Committed { commit, branch, confidence } => Slot::Assigned(Target::new(
                Some(commit),
                Some(branch),
                Evidence::Edit,
                confidence,
                self.clone_id,
            )),
            EditState::Pending => {
                Slot::Assigned(self.build_pending_target(worktree, call.began, Evidence::Edit))
            }
            EditState::Ignored => Slot::Open { is_discarded: false },
            // An edit that was once seen waiting for a commit never joins one that lacks it.
            EditState::Absent => match stored.filter(|target| target.evidence == Evidence::Edit) {
                Some(pending) => Slot::Assigned(pending.clone()),
                None => Slot::Open { is_discarded: true },
            },
        }
    }

    fn list_renames(&self) -> HashMap<WorktreeKey, Vec<Rename>> {
        let mut renames: HashMap<_, Vec<_>> = HashMap::new();
        for (request, call) in self.session.list_calls() {
            for effect in &call.effects {
                let Effect::Move { from, to } = effect else { continue };
                let [from, to] = [from, to].map(|path| self.locator.resolve_path(request, path));
                if let [Some(source), Some(site)] =
                    [&from, &to].map(|location| self.locator.find_site(location, call.get_end()))
                    && let Owner::ThisClone(worktree) = site.owner
                    && source.root == site.root
                {
                    let rename = Rename {
                        at: call.began,
                        from: site.strip_root(&from.path),
                        to: site.strip_root(&to.path),
                    };
                    renames.entry(worktree).or_default().push(rename);
                }
            }
        }
        renames
    }
}

/// Returns the target of an edit that no commit contains, and that follows `target`. It is final once it
/// has a commit, so that a later change to the same file does not claim it.
pub(super) fn inherit_target(target: &Target) -> Target {
    let evidence = if target.commit.is_some() { Evidence::Edit } else { Evidence::Turn };
    Target { evidence, ..target.clone() }
}
