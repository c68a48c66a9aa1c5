//! The keys that a repository has had, and the rules for which of them it keeps.

use portzero_proto::cloud::owner::RememberedOwner;
use portzero_proto::cloud::repository::{LOCAL_KEY_PREFIX, MAX_KEYS, PathKey, is_local_key};
use serde::{Deserialize, Serialize};

use super::history::RootCommit;
use crate::checkout_id::generate_id;
use crate::remote::Remote;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IdentityState {
    pub key: String,
    pub previous_keys: Vec<String>,
    pub path_key: Option<PathKey>,
    /// Set in a clone or a copy until it pushes after this Unix time, or is confirmed. Until then it may be a template's
    /// clone, so a change of its remote starts a new project.
    pub derived_at: Option<i64>,
    /// The last key that was dropped. Only `portzero repository link` restores it.
    pub detached_key: Option<String>,
    pub root_commit: Option<RootCommit>,
    /// The root commit when one remote last replaced another.
    previous_root_commit: Option<String>,
    /// One entry for each server and user.
    #[serde(default)]
    pub owners: Vec<RememberedOwner>,
}

impl IdentityState {
    pub fn new(remote: Option<&Remote>, path_key: PathKey) -> Self {
        Self {
            key: remote.map_or_else(generate_local_key, |remote| remote.key.clone()),
            previous_keys: Vec::new(),
            path_key: Some(path_key),
            derived_at: None,
            detached_key: None,
            root_commit: None,
            previous_root_commit: None,
            owners: Vec::new(),
        }
    }

    /// Applies the present default remote.
    pub fn apply_remote(&mut self, remote: Option<&Remote>) {
        let is_provisional = self.derived_at.is_some() && !is_local_key(&self.key);
        match remote {
            Some(remote) if remote.has_key(&self.key) => {}
            _ if is_provisional => {
                self.detach();
                self.detached_key = Some(std::mem::replace(&mut self.key, generate_local_key()));
            }
            Some(_) => {
                if !is_local_key(&self.key) {
                    self.previous_root_commit = self.root_commit.as_ref().map(|root| root.id.clone());
                }
                self.add_previous_key(self.key.clone());
            }
            // The key stays between `git remote remove` and `git remote add`.
            None => {}
        }
        if let Some(remote) = remote {
            self.previous_keys.retain(|key| *key != remote.key);
            self.key = remote.key.clone();
        }
    }

    /// Applies the present root commit. A new remote with another history is another project.
    pub fn apply_root_commit(&mut self, root_commit: Option<RootCommit>) {
        if self
            .previous_root_commit
            .as_ref()
            .zip(root_commit.as_ref())
            .is_some_and(|(id, root)| *id != root.id)
        {
            self.detach();
        }
        self.root_commit = root_commit;
    }

    /// Adds `key` as an earlier key of this repository, whatever its history.
    pub fn link(&mut self, key: &str) {
        self.add_previous_key(key.to_owned());
        self.detached_key = None;
        self.previous_root_commit = None;
    }

    /// Starts a new project: drops the owners, and every key but the current one.
    pub fn detach(&mut self) {
        self.owners.clear();
        self.detached_key = self.previous_keys.pop();
        self.previous_keys.clear();
        self.path_key = None;
        self.previous_root_commit = None;
    }

    fn add_previous_key(&mut self, key: String) {
        self.previous_keys.retain(|previous| *previous != key);
        self.previous_keys.push(key);
        if self.previous_keys.len() > MAX_KEYS {
            self.previous_keys.remove(0);
        }
    }
}

fn generate_local_key() -> String {
    format!("{LOCAL_KEY_PREFIX}{}", generate_id())
}
