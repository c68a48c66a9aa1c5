//! Where this machine's recorded worktrees have been. It stores hashes, and no path or name.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::checkpoint::write_atomically;
use crate::git::Worktree;
use crate::session::{Millis, digest};

const FILE_NAME: &str = "worktrees.json";
/// Beyond this, the oldest worktrees are forgotten.
const MAX_WORKTREES: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RememberedWorktree {
    root: u64,
    pub id: u64,
    pub clone_id: u64,
    pub ledger: u64,
    pub created: Millis,
    /// The hash of the branch that it was last seen on.
    pub branch: Option<u64>,
}

#[derive(Default)]
pub struct WorktreeMemory(BTreeMap<u64, Vec<RememberedWorktree>>);

impl WorktreeMemory {
    /// Adds `worktrees`, which are recorded in `ledger`, to the file in `directory`, and returns its contents.
    pub fn update(directory: &Path, worktrees: &[Worktree], ledger: u64) -> io::Result<Self> {
        let file = directory.join(FILE_NAME);
        let lock = File::open(directory)?;
        lock.lock()?;
        let stored: Vec<RememberedWorktree> =
            fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let mut entries = stored.clone();
        for worktree in worktrees {
            let Worktree { id, clone_id, created, .. } = *worktree;
            let root = digest_path(&worktree.root);
            let branch = worktree.branch.as_ref().map(digest);
            let current = RememberedWorktree { root, id, clone_id, ledger, created, branch };
            match entries.iter_mut().find(|entry| (entry.root, entry.id) == (root, id)) {
                Some(entry) => *entry = current,
                None => entries.push(current),
            }
        }
        entries.drain(..entries.len().saturating_sub(MAX_WORKTREES));
        if entries != stored {
            write_atomically(&file, &serde_json::to_vec(&entries)?)?;
        }
        let mut memory = Self::default();
        for entry in entries {
            memory.0.entry(entry.root).or_default().push(entry);
        }
        Ok(memory)
    }

    /// Returns the worktrees that have had their root at `path`.
    pub fn find_at(&self, path: &Path) -> &[RememberedWorktree] {
        self.0.get(&digest_path(path)).map_or(&[], Vec::as_slice)
    }
}

pub fn digest_path(path: &Path) -> u64 {
    digest(path.to_string_lossy())
}
