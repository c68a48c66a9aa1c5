//! Finds the worktree that a path was in when an agent used it. The worktree may since have been moved,
//! removed or replaced.

mod memory;
mod recovery;
mod session;

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

pub use self::memory::WorktreeMemory;
use self::memory::digest_path;
pub use self::session::SessionLocator;
use crate::git::{Worktree, WorktreeKey, read_birth_time};
use crate::session::Millis;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    ThisClone(WorktreeKey),
    Other,
    /// A repository that no longer exists, and that may have been this one.
    Unknown,
}

impl Owner {
    pub fn get_own_worktree(self) -> Option<WorktreeKey> {
        if let Self::ThisClone(worktree) = self { Some(worktree) } else { None }
    }
}

/// A worktree, at the path that it had for some time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Site {
    pub owner: Owner,
    /// The hash of its root.
    pub root: u64,
    /// The number of components in its root.
    depth: usize,
    created: Millis,
    /// The directory's time before `git init`, which counts only if no outer repository had it.
    is_before_init: bool,
}

impl Site {
    fn new(root: &Path, owner: Owner, created: Millis) -> Self {
        Self { owner, root: digest_path(root), depth: root.iter().count(), created, is_before_init: false }
    }

    /// Returns `path` relative to the root.
    pub fn strip_root(&self, path: &Path) -> PathBuf {
        path.iter().skip(self.depth).collect()
    }
}

/// A canonical path, with the sites that have contained it, innermost and newest first.
pub struct Location {
    pub path: PathBuf,
    exists: bool,
    sites: Vec<Site>,
}

impl Location {
    fn find_site(&self, at: Millis) -> Option<Site> {
        self.sites.iter().copied().find(|site| site.created <= at)
    }

    /// Whether the directory that had this path at the time `at` is no longer there.
    fn is_gone(&self, at: Millis) -> bool {
        let innermost = self.sites.first().map(|site| site.depth);
        let is_original = |site: &Site| Some(site.depth) == innermost && site.created <= at;
        !self.exists || innermost.is_some() && !self.sites.iter().any(is_original)
    }
}

pub struct Locator<'a> {
    worktrees: &'a [Worktree],
    pub clone_id: u64,
    ledger: u64,
    memory: WorktreeMemory,
    home: &'a Path,
    cache: RefCell<HashMap<PathBuf, Rc<Location>>>,
    /// Most requests have the `cwd` of the one before.
    last_cwd: RefCell<Option<(String, Rc<Location>)>>,
}

impl<'a> Locator<'a> {
    /// `worktrees` are those of the clone `clone_id`, whose work is recorded in `ledger`.
    pub fn new(
        worktrees: &'a [Worktree],
        clone_id: u64,
        ledger: u64,
        memory: WorktreeMemory,
        home: &'a Path,
    ) -> Self {
        Self {
            worktrees,
            clone_id,
            ledger,
            memory,
            home,
            cache: RefCell::default(),
            last_cwd: RefCell::default(),
        }
    }

    /// Resolves `path` against `cwd`.
    pub fn resolve_path(&self, cwd: &str, path: &Path) -> Rc<Location> {
        if !path.as_os_str().is_empty() {
            return self.locate(&join_paths(self.home, cwd, path));
        }
        let mut last_cwd = self.last_cwd.borrow_mut();
        last_cwd.take_if(|(known, _)| known != cwd);
        last_cwd.get_or_insert_with(|| (cwd.into(), self.locate(&join_paths(self.home, cwd, path)))).1.clone()
    }

    pub fn is_in_other_repository(&self, cwd: &str) -> bool {
        self.resolve_path(cwd, Path::new(""))
            .find_site(Millis::MAX)
            .is_some_and(|site| site.owner == Owner::Other)
    }

    fn locate(&self, path: &Path) -> Rc<Location> {
        if let Some(known) = self.cache.borrow().get(path) {
            return known.clone();
        }
        let canonical = path.canonicalize();
        let location = match (canonical, path.parent().zip(path.file_name())) {
            (Ok(canonical), _) if canonical != path => self.locate(&canonical),
            (canonical, Some((parent, name))) => {
                let parent = self.locate(parent);
                let path = parent.path.join(name);
                let mut sites = [self.list_sites_at(&path), parent.sites.clone()].concat();
                sites.sort_by_key(|site| (site.is_before_init, Reverse((site.depth, site.created))));
                Rc::new(Location { path, exists: canonical.is_ok(), sites })
            }
            (_, None) => Rc::new(Location { path: path.into(), exists: true, sites: Vec::new() }),
        };
        self.cache.borrow_mut().insert(path.into(), location.clone());
        location
    }

    fn list_sites_at(&self, root: &Path) -> Vec<Site> {
        let mut sites = Vec::new();
        if root.join(".git").exists() && !git2::Repository::open(root).is_ok_and(|git| git.is_bare()) {
            let worktree = Worktree::open(root);
            let owner = match &worktree {
                Some(worktree) if worktree.clone_id == self.clone_id => {
                    self.find_own_worktree(worktree.id, None)
                }
                Some(_) => Owner::Other,
                None => Owner::Unknown,
            };
            // A linked worktree cannot be opened after its repository was moved, but may be remembered.
            if worktree.is_some() || self.memory.find_at(root).is_empty() {
                sites.push(Site::new(root, owner, worktree.map_or(0, |worktree| worktree.created)));
                let born = read_birth_time(root);
                sites.extend(born.map(|born| Site { is_before_init: true, ..Site::new(root, owner, born) }));
            }
        }
        for remembered in self.memory.find_at(root) {
            let owner = if remembered.clone_id == self.clone_id {
                self.find_own_worktree(remembered.id, remembered.branch)
            } else if remembered.ledger == self.ledger {
                Owner::Unknown
            } else {
                Owner::Other
            };
            sites.push(Site::new(root, owner, remembered.created));
        }
        sites
    }

    fn find_own_worktree(&self, id: u64, last_branch: Option<u64>) -> Owner {
        let index = self.worktrees.iter().position(|worktree| worktree.id == id);
        Owner::ThisClone(index.map_or(WorktreeKey::Removed { branch: last_branch }, WorktreeKey::Live))
    }
}

/// Resolves `~`, `.` and `..` as a shell's `cd` does, without reading the disk.
pub fn join_paths(home: &Path, cwd: &str, path: &Path) -> PathBuf {
    let mut joined = PathBuf::from("/");
    let (base, rest) = path.strip_prefix("~").map_or((Path::new(cwd), path), |rest| (home, rest));
    for component in base.components().chain(rest.components()) {
        match component {
            Component::ParentDir => drop(joined.pop()),
            Component::CurDir => {}
            other => joined.push(other),
        }
    }
    joined
}
