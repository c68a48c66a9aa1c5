//! Recovers, from one session's own calls and commits, which worktree a deleted directory was.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use git2::Oid;

use super::{Location, Owner, SessionLocator, Site};
use crate::git::WorktreeKey;
use crate::session::{Call, DAY, Effect, Millis, Request, Session, digest};

const ANY_REMOVED_WORKTREE: WorktreeKey = WorktreeKey::Removed { branch: None };

/// An edit of a file that no longer exists.
struct DeletedEdit<'a> {
    location: Rc<Location>,
    call: &'a Call,
}

impl SessionLocator<'_> {
    /// A deleted directory in which a turn began or a commit was made had a repository. It gets this
    /// clone as its owner if there is evidence for that, and otherwise an unknown one.
    pub(super) fn recover_worktrees(&mut self, session: &Session) {
        let first_requests = session.list_turns().into_iter().map(|turn| &session.requests[turn.start]);
        let mut directories: Vec<_> = first_requests
            .filter_map(|request| Some((self.find_deleted(request, Path::new(""), request.at)?, request.at)))
            .collect();
        let mut edits = Vec::new();
        for (request, call) in session.list_calls() {
            for effect in &call.effects {
                match effect {
                    Effect::AddWorktree { directory, path } => {
                        self.add_worktree(request, call, directory, path)
                    }
                    Effect::Edit(path) => {
                        let location = self.find_deleted(request, path, call.get_end());
                        edits.extend(location.map(|location| DeletedEdit { location, call }));
                    }
                    _ => {}
                }
            }
            for directory in call.list_commit_directories() {
                let Some(directory) = self.find_deleted(request, directory, call.get_end()) else { continue };
                if !self.recover_by_commit(session, call, &directory, &edits) {
                    // All worktrees share their commits, so one that this clone lacks was made elsewhere.
                    if !call.announced.is_empty() {
                        self.unrelated_directories.push(directory.path.clone());
                    }
                    directories.push((directory, call.get_end()));
                }
            }
        }
        for (directory, at) in directories {
            if self.find_site(&directory, at).is_none() {
                let worktree = edits.iter().find_map(|edit| self.recover_by_edit(&directory.path, edit));
                self.add_site(&directory.path, worktree.map_or(Owner::Unknown, Owner::ThisClone), 0);
            }
        }
    }

    /// Returns the location of `path` if it is gone and no other ledger is known to have it.
    fn find_deleted(&self, request: &Request, path: &Path, at: Millis) -> Option<Rc<Location>> {
        let location = self.resolve_path(request, path);
        match self.find_site(&location, at).map(|site| site.owner) {
            Some(Owner::Other) => None,
            Some(Owner::Unknown) => Some(location),
            _ => location.is_gone(at).then_some(location),
        }
    }

    fn add_worktree(&mut self, request: &Request, call: &Call, directory: &Path, path: &Path) {
        let Some(root) = self.find_deleted(request, path, call.get_end()) else { return };
        let is_known =
            root.find_site(call.get_end()).is_some_and(|site| site.depth == root.path.iter().count());
        let owner = match self.find_site(&self.resolve_path(request, directory), call.began) {
            Some(Site { owner: Owner::ThisClone(_), .. }) => Owner::ThisClone(ANY_REMOVED_WORKTREE),
            Some(site) => site.owner,
            None => return,
        };
        if !is_known {
            self.add_site(&root.path, owner, call.began);
        }
    }

    /// `directory` was in this clone if the commit that `call` made there is.
    fn recover_by_commit(
        &mut self,
        session: &Session,
        call: &Call,
        directory: &Location,
        edits: &[DeletedEdit],
    ) -> bool {
        let known_site = self.find_site(directory, call.get_end());
        if let Some(Site { owner: Owner::ThisClone(WorktreeKey::Removed { .. }), .. }) = known_site {
            return true;
        }
        let (histories, repo) = (self.histories, self.histories.repo);
        let period = call.get_period();
        let find_root = |commit| self.find_root(commit, &directory.path, edits);
        let found = match repo.find_announced_commits(session, call).next() {
            Some((commit, second, _)) => {
                Some((commit, second, find_root(commit).unwrap_or(directory.path.clone())))
            }
            None if call.announced.is_empty() => {
                let all_histories = histories.list_live().chain([histories.get(ANY_REMOVED_WORKTREE)]);
                let steps = all_histories.flat_map(|history| history.list_during(repo, &period));
                let mut commits = steps.filter(|step| step.kind.is_authored());
                commits.find_map(|step| Some((step.new, step.second, find_root(step.new)?)))
            }
            None => None,
        };
        let Some((commit, second, root)) = found else { return false };
        let owner = Owner::ThisClone(histories.find_origin(commit, second));
        match known_site {
            Some(site @ Site { owner: Owner::Unknown, .. }) => {
                self.has_other_clones_worktree = true;
                self.add_site(
                    &directory.path.iter().take(site.depth).collect::<PathBuf>(),
                    owner,
                    site.created,
                );
            }
            Some(site) if site.owner == owner => {}
            _ => self.add_site(&root, owner, 0),
        }
        true
    }

    /// A person's commit in a removed worktree has no call. It must follow `edit` within a day and change
    /// the same file. Then either `directory` has its branch in its name, or it lay beside a worktree and
    /// the commit adds the edit's text.
    fn recover_by_edit(
        &self,
        directory: &Path,
        DeletedEdit { location, call }: &DeletedEdit,
    ) -> Option<WorktreeKey> {
        let (repo, history) = (self.histories.repo, self.histories.get(ANY_REMOVED_WORKTREE));
        let path = location.path.strip_prefix(directory).ok()?;
        let step = history
            .find_next_change(repo, path, call.began)
            .filter(|step| step.second * 1000 < call.began + DAY)?;
        let branch_name = step.branch.rsplit('/').next().filter(|name| !name.is_empty());
        if branch_name
            .is_some_and(|name| directory.file_name().unwrap_or_default().to_string_lossy().contains(name))
        {
            return Some(WorktreeKey::Removed { branch: Some(digest(&*step.branch)) });
        }
        let [old, new] = [step.find_base(repo), Some(step.new)].map(|commit| repo.read_file(commit, path));
        (self.is_neighbor(directory) && call.text.is_added(&old, &new)).then_some(ANY_REMOVED_WORKTREE)
    }

    /// Returns the ancestor of `directory` under which one of `edits` is a file that `commit` changes.
    fn find_root(&self, commit: Oid, directory: &Path, edits: &[DeletedEdit]) -> Option<PathBuf> {
        let changed: HashSet<_> = self.histories.repo.list_commit_paths(commit).into_iter().collect();
        let has_changed_file = |root: &&Path| {
            edits
                .iter()
                .rev()
                .any(|edit| edit.location.path.strip_prefix(root).is_ok_and(|path| changed.contains(path)))
        };
        directory.ancestors().find(has_changed_file).map(Into::into)
    }
}
