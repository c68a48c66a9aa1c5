//! Divides a session among repositories. The division depends on paths and turns alone, so every
//! repository computes the same one, and the parts sum to the session's total.

use std::ops::Range;
use std::rc::Rc;

use super::commits::SessionCommits;
use crate::git::WorktreeKey;
use crate::locations::{Location, Owner, SessionLocator, Site};
use crate::merge::StoredSession;
use crate::session::{CallIndex, Effect, Millis, Request, Session};

/// A request is split into at most this many shares.
pub const MAX_SHARES: usize = 64;

pub struct Edit {
    pub call: CallIndex,
    pub location: Rc<Location>,
    pub site: Site,
}

pub struct Placement {
    /// The files that the request changes in any repository. It has one share for each.
    pub edits: Vec<Edit>,
    /// Where the request ran. None outside every repository.
    pub site: Option<Site>,
    /// The owner of its first share. None if the session touches no repository.
    pub owner: Option<Owner>,
    /// It changes a file or makes a commit, in some repository.
    pub is_anchor: bool,
}

impl Placement {
    /// Returns the worktree of its first share in this clone.
    pub fn find_own_worktree(&self) -> Option<WorktreeKey> {
        self.edits.iter().map(|edit| edit.site.owner).chain(self.owner).find_map(Owner::get_own_worktree)
    }
}

/// Returns a `Placement` for each of the session's requests.
pub fn place_requests(
    session: &Session,
    locator: &SessionLocator,
    commits: &SessionCommits,
) -> Vec<Placement> {
    session.requests.iter().map(|request| place_request(session, request, locator, commits)).collect()
}

/// Gives an owner to the requests that are no anchors.
pub fn propagate_owners(session: &Session, placements: &mut [Placement], stored: &StoredSession) {
    for (placement, request) in placements.iter_mut().zip(&session.requests) {
        // What the ledger has by direct evidence stays, even if another repository now has its directory.
        if placement.owner == Some(Owner::Other)
            && stored.list_shares(request).iter().any(|share| share.target.is_final())
        {
            placement.owner = Some(Owner::Unknown);
        }
    }
    for turn in session.list_turns() {
        for (index, anchor) in pair_with_anchors(placements, turn, |index| placements[index].is_anchor) {
            placements[index].owner = placements[anchor].owner;
        }
    }
    let is_placed = |index: usize| placements[index].owner.is_some();
    for (index, placed) in pair_with_anchors(placements, 0..placements.len(), is_placed) {
        placements[index].owner = placements[placed].owner;
    }
}

/// Pairs each index in `range` that is no anchor with the next anchor, or else the previous one. Anchors
/// that ran in the same worktree come first, which keeps parallel subagents apart.
pub fn pair_with_anchors(
    placements: &[Placement],
    range: Range<usize>,
    is_anchor: impl Fn(usize) -> bool,
) -> Vec<(usize, usize)> {
    let get_root = |index: usize| placements[index].site.map(|site| site.root);
    let (anchors, others): (Vec<_>, Vec<_>) = range.partition(|index| is_anchor(*index));
    let mut anchors_by_root = anchors.clone();
    anchors_by_root.sort_by_key(|anchor| get_root(*anchor));
    let pairs = others.into_iter().filter_map(|index| {
        let start = anchors_by_root.partition_point(|anchor| get_root(*anchor) < get_root(index));
        let end = anchors_by_root.partition_point(|anchor| get_root(*anchor) <= get_root(index));
        let candidates = if start < end { &anchors_by_root[start..end] } else { &anchors };
        let next = candidates.get(candidates.partition_point(|anchor| *anchor < index));
        Some((index, *next.or(candidates.last())?))
    });
    pairs.collect()
}

fn place_request(
    session: &Session,
    request: &Request,
    locator: &SessionLocator,
    commits: &SessionCommits,
) -> Placement {
    let find_site = |path, at: Millis| locator.find_site(&locator.resolve_path(request, path), at);
    let site = find_site("".as_ref(), request.at);
    let mut edits: Vec<Edit> = Vec::new();
    let mut commit_owner = None;
    let mut program_owner = None;
    for &index in &request.calls {
        let call = &session.calls[index as usize];
        for effect in &call.effects {
            match effect {
                Effect::Edit(path) if edits.len() < MAX_SHARES => {
                    let location = locator.resolve_path(request, path);
                    let Some(site) = locator.find_site(&location, call.get_end()) else { continue };
                    let is_in_work_tree =
                        site.strip_root(&location.path).iter().next().is_some_and(|top| top != ".git");
                    if is_in_work_tree && !edits.iter().any(|edit| edit.location.path == location.path) {
                        edits.push(Edit { call: index, location, site });
                    }
                }
                Effect::Unknown { directory: Some(directory) } if !directory.as_os_str().is_empty() => {
                    program_owner =
                        find_site(directory, call.get_end()).map(|site| site.owner).or(program_owner);
                }
                _ => {}
            }
        }
        for directory in call.list_commit_directories() {
            let own_commit =
                || commits.list_made_by(request).next().map(|commit| Owner::ThisClone(commit.worktree));
            let owner = match find_site(directory, call.get_end()) {
                Some(site) => Some(site.owner),
                None if site.is_none() => own_commit().or(Some(Owner::Unknown)),
                None => None,
            };
            commit_owner = commit_owner.or(owner);
        }
    }
    let anchor_owner = edits.first().map(|edit| edit.site.owner).or(commit_owner);
    let owner = anchor_owner.or(program_owner).or(site.map(|site| site.owner));
    Placement { edits, site, owner, is_anchor: anchor_owner.is_some() }
}
