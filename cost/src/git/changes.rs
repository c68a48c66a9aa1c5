//! Which files a commit changes, and which files wait for one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid, Repository, StatusOptions, Tree, TreeEntry};

use super::Repo;
use crate::edit_text::MAX_FILE_BYTES;

impl Repo {
    /// Returns the files that differ between two commits. Unlike libgit2's diff, it skips equal subtrees.
    pub(crate) fn list_changed_paths(&self, from: Option<Oid>, to: Oid) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        let old_tree = from.map(|from| self.find_tree(from));
        if let (None | Some(Some(_)), Some(new_tree)) = (&old_tree, self.find_tree(to)) {
            self.compare_trees(old_tree.flatten().as_ref(), Some(&new_tree), Path::new(""), &mut paths);
        }
        paths
    }

    /// Returns the files that `commit` changes against its first parent.
    pub(crate) fn list_commit_paths(&self, commit: Oid) -> Vec<PathBuf> {
        self.list_changed_paths(self.find_parent(commit), commit)
    }

    pub(crate) fn find_parent(&self, commit: Oid) -> Option<Oid> {
        self.git.find_commit(commit).ok()?.parent_id(0).ok()
    }

    /// Returns the id of the object at `path` in `commit`.
    pub(crate) fn find_file(&self, commit: Oid, path: &Path) -> Option<Oid> {
        Some(self.find_tree(commit)?.get_path(path).ok()?.id())
    }

    pub(super) fn find_tree(&self, commit: Oid) -> Option<Tree<'_>> {
        self.git.find_commit(commit).ok()?.tree().ok()
    }

    fn compare_trees(
        &self,
        old: Option<&Tree>,
        new: Option<&Tree>,
        directory: &Path,
        paths: &mut Vec<PathBuf>,
    ) {
        let mut old_entries = old.into_iter().flatten().peekable();
        let mut new_entries = new.into_iter().flatten().peekable();
        loop {
            // Entries compare in git's order, in which a file never equals a directory.
            let order = old_entries.peek().zip(new_entries.peek()).map(|(old, new)| old.cmp(new));
            let old = old_entries.next_if(|_| order.is_none_or(|order| order.is_le()));
            let new = new_entries.next_if(|_| order.is_none_or(|order| order.is_ge()));
            let Some(entry) = old.as_ref().or(new.as_ref()) else { return };
            let get_content = |entry: &TreeEntry| (entry.id(), entry.filemode_raw());
            if old.as_ref().map(get_content) == new.as_ref().map(get_content) {
                continue;
            }
            let path = directory.join(OsStr::from_bytes(entry.name_bytes()));
            if entry.kind() == Some(ObjectType::Tree) {
                let [old, new] = [old, new].map(|entry| self.git.find_tree(entry?.id()).ok());
                self.compare_trees(old.as_ref(), new.as_ref(), &path, paths);
            } else {
                paths.push(path);
            }
        }
    }

    /// Returns the contents of the file at `path` in `commit`, or nothing if it is absent or too long.
    pub(crate) fn read_file(&self, commit: Option<Oid>, path: &Path) -> Vec<u8> {
        let blob = commit.and_then(|commit| self.git.find_blob(self.find_file(commit, path)?).ok());
        blob.filter(|blob| blob.size() <= MAX_FILE_BYTES)
            .map(|blob| blob.content().into())
            .unwrap_or_default()
    }
}

/// The changes of one worktree that are in no commit.
pub struct UncommittedChanges {
    git: Repository,
    /// Each stash's commits, of tracked and of untracked files, with the files that they change.
    stashes: Vec<(Oid, Vec<PathBuf>)>,
    /// The results of `contains`.
    cache: RefCell<HashMap<PathBuf, bool>>,
}

impl UncommittedChanges {
    pub fn open(repo: &Repo, git_directory: &Path) -> Option<Self> {
        // `reflog` would create the log of a reference that does not exist.
        let log = repo.git.find_reference("refs/stash").and_then(|_| repo.git.reflog("refs/stash")).ok();
        let commits = log.iter().flat_map(|log| log.iter()).flat_map(|entry| {
            let untracked = repo.git.find_commit(entry.id_new()).and_then(|stash| stash.parent_id(2));
            untracked.into_iter().chain([entry.id_new()])
        });
        let stashes = commits.map(|commit| (commit, repo.list_commit_paths(commit))).collect();
        Some(Self { git: Repository::open(git_directory).ok()?, stashes, cache: RefCell::default() })
    }

    /// Whether `path`, or a file under it, is modified, untracked or stashed.
    pub fn contains(&self, path: &Path) -> bool {
        *self.cache.borrow_mut().entry(path.into()).or_insert_with(|| self.read_status(path))
    }

    fn read_status(&self, path: &Path) -> bool {
        let mut options = StatusOptions::new();
        options.disable_pathspec_match(true).include_untracked(true).recurse_untracked_dirs(true);
        self.list_stashes(path).next().is_some()
            || options
                .pathspec(path)
                .and_then(|options| self.git.statuses(Some(options)))
                .is_ok_and(|statuses| !statuses.is_empty())
    }

    /// Returns the contents of the file at `path` in each stash and in the worktree.
    pub fn read_versions(&self, repo: &Repo, path: &Path) -> Vec<Vec<u8>> {
        let file = self.git.workdir().map(|root| root.join(path));
        let file = file.filter(|file| {
            file.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES as u64)
        });
        let working = file.and_then(|file| std::fs::read(file).ok());
        self.list_stashes(path).map(|stash| repo.read_file(Some(stash), path)).chain(working).collect()
    }

    pub fn is_ignored(&self, path: &Path) -> bool {
        self.git.is_path_ignored(path).unwrap_or(false)
    }

    pub fn has_directory(&self, path: &Path) -> bool {
        self.git.workdir().is_some_and(|root| root.join(path).is_dir())
    }

    fn list_stashes(&self, path: &Path) -> impl Iterator<Item = Oid> {
        let stashes =
            self.stashes.iter().filter(move |(_, paths)| paths.iter().any(|file| file.starts_with(path)));
        stashes.map(|(commit, _)| *commit)
    }
}
