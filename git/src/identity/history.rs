//! What a repository's commits and reflogs say about its identity.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use git2::Repository;
use serde::{Deserialize, Serialize};

/// The first commit of the main branch, and the tip from which it was found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RootCommit {
    pub id: String,
    pub tip: String,
}

/// Follows first parents from the main branch, and stops early at the tip of `cached`.
pub fn find_root_commit(
    repository: &Repository,
    remote_name: Option<&str>,
    cached: Option<&RootCommit>,
) -> Option<RootCommit> {
    if repository.is_shallow() {
        return None;
    }
    let remote_branches = remote_name
        .into_iter()
        .flat_map(|name| ["HEAD", "main", "master"].map(|branch| format!("refs/remotes/{name}/{branch}")));
    let tip = remote_branches
        .chain(["refs/heads/main", "refs/heads/master", "HEAD"].map(String::from))
        .find_map(|name| repository.refname_to_id(&name).ok())?;
    let mut commit = repository.find_commit(tip).ok()?;
    loop {
        let id = commit.id().to_string();
        if let Some(cached) = cached.filter(|cached| cached.tip == id) {
            return Some(RootCommit { id: cached.id.clone(), tip: tip.to_string() });
        }
        if commit.parent_count() == 0 {
            return Some(RootCommit { id, tip: tip.to_string() });
        }
        commit = commit.parent(0).ok()?;
    }
}

/// Returns whether HEAD's reflog starts with `git clone`.
pub fn is_cloned(git_directory: &Path) -> bool {
    read_reflog(&git_directory.join("logs/HEAD"))
        .next()
        .is_some_and(|(_, message)| message.starts_with("clone: "))
}

/// Returns whether a reflog at or below `path` has a push after the Unix time `since`.
pub fn has_push_since(path: &Path, since: i64) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| has_push_since(&entry.path(), since)),
        Err(_) => read_reflog(path).any(|(time, message)| time > since && message == "update by push"),
    }
}

/// Yields each entry's Unix time and message. libgit2's reader would create a file that is missing.
fn read_reflog(path: &Path) -> impl Iterator<Item = (i64, String)> + use<> {
    let lines =
        File::open(path).into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    lines.filter_map(|line| {
        let line = String::from_utf8_lossy(&line);
        let (header, message) = line.split_once('\t')?;
        Some((header.rsplit(' ').nth(1)?.parse().ok()?, message.to_owned()))
    })
}
