//! Identifies worktrees and clones in a way that survives a move, and not a replacement at the same path.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use git2::Repository;

use super::{Repo, canonicalize_path};
use crate::session::{Millis, digest};

/// A reflog has whole seconds. One that is older than its directory by more than this was copied with it.
const REFLOG_TOLERANCE: Millis = 2000;

#[derive(Debug, Clone)]
pub struct Worktree {
    pub root: PathBuf,
    pub git_directory: PathBuf,
    pub id: u64,
    pub clone_id: u64,
    /// 0 if neither the file system nor the reflog has it.
    pub created: Millis,
    pub branch: Option<String>,
}

impl Worktree {
    /// `path` is a worktree's root or its git directory.
    pub fn open(path: &Path) -> Option<Self> {
        let git = Repository::open(path).ok()?;
        let git_directory = canonicalize_path(git.path());
        let head = git.find_reference("HEAD").ok()?;
        let branch = head.symbolic_target_bytes().and_then(|target| target.strip_prefix(b"refs/heads/"));
        let created = match (read_birth_time(&git_directory), read_first_reflog_time(&git_directory)) {
            (Some(born), logged) if logged.is_none_or(|(logged, _)| born <= logged + REFLOG_TOLERANCE) => {
                born
            }
            (_, Some((logged, is_complete))) if is_complete => logged,
            _ => 0,
        };
        Some(Self {
            root: canonicalize_path(git.workdir()?),
            id: compute_directory_id(&git_directory),
            clone_id: compute_directory_id(git.commondir()),
            created,
            branch: branch.map(|branch| String::from_utf8_lossy(branch).into()),
            git_directory,
        })
    }
}

impl Repo {
    /// Distinguishes this clone from others on the machine, without naming its path.
    pub fn compute_clone_id(&self) -> u64 {
        compute_directory_id(&self.common)
    }

    pub(crate) fn list_worktrees(&self) -> Vec<Worktree> {
        self.list_git_directories().iter().filter_map(|directory| Worktree::open(directory)).collect()
    }

    /// Returns the git directory of each worktree.
    pub(crate) fn list_git_directories(&self) -> Vec<PathBuf> {
        let linked = fs::read_dir(self.common.join("worktrees")).into_iter().flatten().flatten();
        let mut directories: Vec<_> = linked.map(|entry| entry.path()).chain([self.common.clone()]).collect();
        directories.sort();
        directories
    }

    /// Returns a value that changes whenever a HEAD, a branch or the stash moves.
    pub(crate) fn compute_reflog_stamp(&self) -> u64 {
        let directories = self.list_git_directories().into_iter();
        let mut pending: Vec<_> = directories
            .flat_map(|directory| {
                ["logs/HEAD", "reftable/tables.list", "index"].map(|log| directory.join(log))
            })
            .filter(|log| !log.ends_with("index") || !log.with_file_name("logs").exists())
            .chain(["logs/refs/heads", "logs/refs/stash"].map(|log| self.common.join(log)))
            .collect();
        let mut stamp = 0_u64;
        while let Some(path) = pending.pop() {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            if metadata.is_dir() {
                pending.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()));
            }
            stamp = stamp.wrapping_add(digest((metadata.len(), metadata.mtime(), metadata.mtime_nsec())));
        }
        stamp
    }
}

fn compute_directory_id(git_directory: &Path) -> u64 {
    let inode = git_directory.metadata().map_or(0, |metadata| metadata.ino());
    digest((inode, read_birth_time(git_directory).or_else(|| Some(read_first_reflog_time(git_directory)?.0))))
}

pub fn read_birth_time(path: &Path) -> Option<Millis> {
    path.metadata().ok()?.created().ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis().try_into().ok()
}

/// Also returns whether the log still begins with the worktree's creation. A line is
/// `OLD NEW NAME <EMAIL> SECONDS ZONE`, then a tab and the message.
fn read_first_reflog_time(git_directory: &Path) -> Option<(Millis, bool)> {
    let line = BufReader::new(File::open(git_directory.join("logs/HEAD")).ok()?).split(b'\n').next()?.ok()?;
    let second: i64 = String::from_utf8_lossy(&line).split('\t').next()?.rsplit(' ').nth(1)?.parse().ok()?;
    Some((second.checked_mul(1000)?, line.starts_with(&[b'0'; 40])))
}
