//! Workspaces of Jujutsu (jj), which have a `.jj` directory and need no `.git`.

use std::fs;
use std::path::{Path, PathBuf};

pub struct Workspace {
    pub root: PathBuf,
    /// What all workspaces share: the main workspace's `.git` if it has one, and otherwise its `.jj`.
    pub repository: PathBuf,
}

/// Finds the innermost workspace around `directory`.
pub fn find_workspace(directory: &Path) -> Option<Workspace> {
    let directory = directory.canonicalize().ok()?;
    let (root, admin) = directory.ancestors().find_map(|root| Some((root, find_admin_directory(root)?)))?;
    // In a secondary workspace, `repo` is a file with the path of the main one's, which may be relative.
    let shared = match fs::read_to_string(admin.join("repo")) {
        Ok(path) => admin.join(path),
        Err(_) => admin.join("repo"),
    };
    let main_admin = shared.parent()?;
    let colocated = main_admin.with_file_name(".git");
    Some(Workspace {
        root: root.into(),
        repository: if colocated.is_dir() { colocated } else { main_admin.into() },
    })
}

pub fn find_admin_directory(root: &Path) -> Option<PathBuf> {
    let admin = root.join(".jj");
    admin.join("working_copy").is_dir().then_some(admin)
}
