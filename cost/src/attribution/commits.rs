//! Finds the commits that a session's shell calls made.

use std::collections::HashMap;
use std::sync::Arc;

use git2::Oid;

use crate::git::reflog::{Kind, Reflog, Step};
use crate::git::{Histories, History, WorktreeKey, build_step};
use crate::locations::{Owner, SessionLocator};
use crate::session::{Call, CallIndex, Effect, Request, Session};

pub struct SessionCommit {
    pub id: Oid,
    pub branch: Option<Arc<str>>,
    pub worktree: WorktreeKey,
    /// False if it was only made while an unknown program ran, which someone else may have done.
    pub is_certain: bool,
}

#[derive(Default)]
pub struct SessionCommits {
    by_call: HashMap<CallIndex, Vec<SessionCommit>>,
    call_by_commit: HashMap<Oid, CallIndex>,
    /// The announced commits that no worktree's reflog shows. Their branch may be deleted too.
    unlogged: Vec<Step>,
}

/// The ways to match a commit with a call, in the order in which they are tried.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    /// One commit for each `git commit`, because quick calls share a second.
    OnePerCommand,
    AnyCommand,
    UnknownProgram,
}

impl SessionCommits {
    pub fn find(session: &Session, locator: &SessionLocator, histories: &Histories) -> Self {
        let mut commits = Self::default();
        for (index, call) in (0..).zip(&session.calls) {
            for (id, second, branch) in histories.repo.find_announced_commits(session, call) {
                let worktree = histories.find_origin(id, second);
                if matches!(worktree, WorktreeKey::Removed { .. }) {
                    commits.unlogged.push(build_step(
                        id,
                        id,
                        second,
                        Kind::Commit,
                        branch.unwrap_or_default(),
                    ));
                }
                commits.add(
                    index,
                    SessionCommit { id, branch: branch.map(Into::into), worktree, is_certain: true },
                );
            }
        }
        for pass in [Pass::OnePerCommand, Pass::AnyCommand, Pass::UnknownProgram] {
            for request in &session.requests {
                for &index in &request.calls {
                    commits.match_by_time(
                        pass,
                        request,
                        index,
                        &session.calls[index as usize],
                        locator,
                        histories,
                    );
                }
            }
        }
        commits
    }

    pub fn list_made_by<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = &'a SessionCommit> {
        request.calls.iter().filter_map(|call| self.by_call.get(call)).flatten()
    }

    pub fn build_unlogged_history(&self) -> History {
        History::new(Reflog { steps: self.unlogged.clone(), branch_now: "".into() })
    }

    pub fn find_call(&self, commit: Oid) -> Option<CallIndex> {
        self.call_by_commit.get(&commit).copied()
    }

    fn match_by_time(
        &mut self,
        pass: Pass,
        request: &Request,
        index: CallIndex,
        call: &Call,
        locator: &SessionLocator,
        histories: &Histories,
    ) {
        let directories = call.effects.iter().filter_map(|effect| match effect {
            Effect::Commit { directory } if pass != Pass::UnknownProgram => Some(directory),
            Effect::Unknown { directory } if pass == Pass::UnknownProgram => Some(directory),
            _ => None,
        });
        // A call that announced its commits made no others, unless it has more commands than announcements.
        for directory in directories.skip(call.announced.len()) {
            let location = locator.resolve_path(request, directory.as_deref().unwrap_or("".as_ref()));
            let site = locator.find_site(&location, call.get_end());
            let Some(Owner::ThisClone(worktree)) = site.map(|site| site.owner) else { continue };
            let is_candidate = |step: &&Step| {
                step.kind.is_authored()
                    || pass != Pass::UnknownProgram && matches!(step.kind, Kind::CherryPick | Kind::Revert)
            };
            for step in
                histories.get(worktree).list_during(histories.repo, &call.get_period()).filter(is_candidate)
            {
                let is_certain = pass != Pass::UnknownProgram;
                let is_new = self.add(
                    index,
                    SessionCommit { id: step.new, branch: Some(step.branch.clone()), worktree, is_certain },
                );
                if is_new && pass == Pass::OnePerCommand {
                    break;
                }
            }
        }
    }

    /// Returns false if an earlier call has the commit.
    fn add(&mut self, call: CallIndex, commit: SessionCommit) -> bool {
        let is_new = !self.call_by_commit.contains_key(&commit.id);
        if is_new {
            self.call_by_commit.insert(commit.id, call);
            self.by_call.entry(call).or_default().push(commit);
        }
        is_new
    }
}
