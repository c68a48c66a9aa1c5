//! Assigns each request to the commit that contains its work, or to none.
//!
//! 1. `ownership` divides the session among repositories.
//! 2. `anchors` assigns the requests that change a file or make a commit.
//! 3. `turns` assigns the others.

mod anchors;
mod candidates;
mod commits;
mod entries;
mod files;
mod ownership;
mod target;
mod turns;

use std::collections::HashSet;

use git2::Oid;
use portzero_proto::cost::Evidence;

use self::commits::SessionCommits;
pub use self::entries::{Entries, sum_unattributed};
use self::ownership::{Placement, place_requests, propagate_owners};
pub use self::target::{Share, Target};
use crate::git::Histories;
use crate::locations::{Locator, Owner, SessionLocator};
use crate::merge::StoredSession;
use crate::session::Session;

/// What one request contributes to this clone's ledger.
pub struct Assignment {
    pub owner: Option<Owner>,
    pub shares: Vec<Share>,
}

/// A session whose paths and commits have been looked up in one clone.
pub struct LocatedSession<'a> {
    locator: SessionLocator<'a>,
    histories: &'a Histories<'a>,
    commits: SessionCommits,
    placements: Vec<Placement>,
}

impl<'a> LocatedSession<'a> {
    pub fn new(session: &Session, locator: &'a Locator<'a>, histories: &'a Histories<'a>) -> Self {
        let locator = SessionLocator::new(locator, histories, session);
        let commits = SessionCommits::find(session, &locator, histories);
        let placements = place_requests(session, &locator, &commits);
        Self { locator, histories, commits, placements }
    }

    pub fn has_work_in_clone(&self) -> bool {
        self.placements.iter().any(|placement| placement.find_own_worktree().is_some())
    }

    /// Whether requests of an unknown owner may be this repository's.
    pub fn may_have_lost_work(&self) -> bool {
        self.has_work_in_clone() || self.locator.has_unknown_neighbor()
    }

    /// Returns an `Assignment` for each request. None is weaker than what `stored` has for that request.
    pub fn attribute(mut self, session: &Session, stored: &StoredSession, clone_id: u64) -> Vec<Assignment> {
        propagate_owners(session, &mut self.placements, stored);
        let request_count = session.requests.len();
        let mut attribution = Attribution {
            session,
            locator: &self.locator,
            histories: self.histories,
            commits: &self.commits,
            placements: &self.placements,
            stored,
            clone_id,
            committing_requests: (0..request_count)
                .filter(|index| self.commits.list_made_by(&session.requests[*index]).next().is_some())
                .collect(),
            edited_commits: HashSet::new(),
            shares: vec![Vec::new(); request_count],
            open_shares: vec![Vec::new(); request_count],
            has_discarded_edit: vec![false; request_count],
        };
        attribution.assign_anchors();
        for turn in session.list_turns() {
            attribution.assign_turn(turn);
        }
        if self.locator.has_other_clones_worktree {
            for share in
                attribution.shares.iter_mut().flatten().filter(|share| share.target.clone_id == clone_id)
            {
                share.target.evidence = share.target.evidence.min(Evidence::Time);
            }
        }
        let results = attribution.shares.into_iter().zip(&self.placements).zip(&session.requests);
        let assignments = results.map(|((shares, placement), request)| Assignment {
            owner: placement.owner,
            shares: stored.select_shares(request, shares, placement.owner, clone_id),
        });
        assignments.collect()
    }
}

struct Attribution<'a> {
    session: &'a Session,
    locator: &'a SessionLocator<'a>,
    histories: &'a Histories<'a>,
    commits: &'a SessionCommits,
    placements: &'a [Placement],
    stored: &'a StoredSession,
    clone_id: u64,
    committing_requests: Vec<usize>,
    /// The commits that contain an edit of the session.
    edited_commits: HashSet<Option<Oid>>,
    /// This and the following have one element for each request.
    shares: Vec<Vec<Share>>,
    /// The indexes of this clone's edits that follow the turn.
    open_shares: Vec<Vec<usize>>,
    has_discarded_edit: Vec<bool>,
}
