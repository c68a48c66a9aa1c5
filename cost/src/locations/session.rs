//! A `Locator` that also knows the worktrees that one session shows.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Location, Locator, Owner, Site};
use crate::git::Histories;
use crate::session::{Millis, Request, Session};

pub struct SessionLocator<'a> {
    locator: &'a Locator<'a>,
    pub(super) histories: &'a Histories<'a>,
    /// The sites that the session's calls and commits show, with their roots.
    recovered: Vec<(PathBuf, Site)>,
    /// Deleted directories that were no worktree of this clone.
    pub(super) unrelated_directories: Vec<PathBuf>,
    /// A recovered worktree was another clone's, which may still exist and have better evidence.
    pub has_other_clones_worktree: bool,
}

impl<'a> SessionLocator<'a> {
    pub fn new(locator: &'a Locator<'a>, histories: &'a Histories<'a>, session: &Session) -> Self {
        let mut session_locator = Self {
            locator,
            histories,
            recovered: Vec::new(),
            unrelated_directories: Vec::new(),
            has_other_clones_worktree: false,
        };
        session_locator.recover_worktrees(session);
        session_locator
    }

    pub fn resolve_path(&self, request: &Request, path: &Path) -> Rc<Location> {
        self.locator.resolve_path(&request.cwd, path)
    }

    /// Returns None if `location` was in no repository at the time `at`.
    pub fn find_site(&self, location: &Location, at: Millis) -> Option<Site> {
        let recovered = self
            .recovered
            .iter()
            .filter(|(root, site)| site.created <= at && location.path.starts_with(root));
        let sites = recovered.map(|(_, site)| *site).chain(location.find_site(at));
        sites.max_by_key(|site| (site.depth, site.created, site.owner != Owner::Unknown))
    }

    /// Whether a directory of an unknown repository was a neighbor of this one.
    pub fn has_unknown_neighbor(&self) -> bool {
        self.recovered.iter().any(|(root, site)| {
            site.owner == Owner::Unknown
                && self.is_neighbor(root)
                && !self.unrelated_directories.contains(root)
        })
    }

    /// Whether `directory` is beside a worktree of this clone, or has the name of one in its path below
    /// their common ancestor, as `../shop.worktrees/topic` and `~/.codex/worktrees/1f2e/shop` do.
    pub(super) fn is_neighbor(&self, directory: &Path) -> bool {
        self.histories.worktrees.iter().any(|worktree| {
            let name = worktree.root.file_name().unwrap_or_default().to_string_lossy();
            let common_depth =
                directory.iter().zip(&worktree.root).take_while(|(left, right)| left == right).count();
            worktree.root.parent() == directory.parent()
                || directory.starts_with(&worktree.root)
                || directory.iter().skip(common_depth).any(|part| part.to_string_lossy().contains(&*name))
        })
    }

    pub(super) fn add_site(&mut self, root: &Path, owner: Owner, created: Millis) {
        let site = Site::new(root, owner, created);
        if !self.recovered.iter().any(|(_, known)| *known == site) {
            self.recovered.push((root.into(), site));
        }
    }
}
