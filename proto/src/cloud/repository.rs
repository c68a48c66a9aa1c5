//! How a checkout identifies its repository, and which of the server's records that selects.
//!
//! A key is `host/owner/name` for a remote, and otherwise `local/` and a random id or a hash.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub const LOCAL_KEY_PREFIX: &str = "local/";
/// The limit on each of a repository's lists of keys.
pub const MAX_KEYS: usize = 8;

/// A repository, as one checkout describes it. No field holds a path or a credential.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repository {
    pub key: String,
    pub name: String,
    /// Other spellings of the same remote, before or after `insteadOf` and SSH host aliases are applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub equivalent_keys: Vec<String>,
    /// The keys that this checkout had before its remote was added or changed, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub previous_keys: Vec<String>,
    /// Whether one of `previous_keys` is still a remote, as after a fork. Then `key` is not a new name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_previous_remote: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path_key: Option<PathKey>,
    /// The first commit of the main branch. None if there is none, or the clone is shallow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub root_commit: Option<String>,
}

/// A hash of the host name and the path. Version 0.1.0 stored a repository with no remote under it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathKey {
    pub key: String,
    /// When the repository was created. An older record is that of another repository at the same path.
    pub created_at: Timestamp,
}

/// What identifies one account's record of a repository.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordKeys {
    /// The current key.
    pub key: String,
    /// Earlier keys and other spellings, oldest first.
    pub aliases: Vec<String>,
    /// Keeps a new repository that reuses an old name from matching `aliases`.
    pub root_commit: Option<String>,
    pub registered_at: Timestamp,
}

/// The repository that a person agreed to record, which a team's admins cannot change afterwards.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ConsentScope {
    pub key: String,
    pub root_commit: Option<String>,
}

/// A record, as the repository endpoints return it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecordSummary {
    pub id: i64,
    pub owner: String,
    pub key: String,
    pub url: String,
    /// Whether the caller is an owner or admin.
    pub manages: bool,
}

/// A record that [`Repository::select_records`] can select.
pub trait Record {
    fn get_keys(&self) -> &RecordKeys;
    fn get_owner(&self) -> &str;
    fn has_ledger(&self) -> bool;
}

pub fn is_local_key(key: &str) -> bool {
    key.starts_with(LOCAL_KEY_PREFIX)
}

/// Returns `owner/name` for a remote's key, and a local key unchanged.
pub fn get_name_from_key(key: &str) -> &str {
    match key.split_once('/') {
        Some((_, name)) if !is_local_key(key) => name,
        _ => key,
    }
}

impl Repository {
    /// Returns `key` and `equivalent_keys`.
    pub fn list_current_keys(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.key).chain(&self.equivalent_keys)
    }

    /// Returns whether this repository has had the key of `scope`, or has its history.
    pub fn is_within(&self, scope: &ConsentScope) -> bool {
        let path_key = self.path_key.as_ref().map(|path| &path.key);
        self.list_current_keys().chain(&self.previous_keys).chain(path_key).any(|key| *key == scope.key)
            || self.root_commit.is_some() && self.root_commit == scope.root_commit
    }

    /// Returns those of `records` that are this repository's.
    ///
    /// A match by an earlier remote is dropped if the same account has another project under the current
    /// key. A record with the same history and no ledger is not one: a fresh clone created it after a rename.
    pub fn select_records<R: Record>(&self, records: Vec<R>) -> Vec<R> {
        let is_current = |record: &R| record.get_keys().matches_current_key(self);
        let is_other_project = |record: &R| {
            record.has_ledger()
                || self.root_commit.is_none()
                || record.get_keys().root_commit != self.root_commit
        };
        let superseding_owners: Vec<String> = records
            .iter()
            .filter(|record| is_current(record) && is_other_project(record))
            .map(|record| record.get_owner().to_owned())
            .collect();
        let is_selected = |record: &R| {
            let is_superseded = !is_local_key(&record.get_keys().key)
                && superseding_owners.iter().any(|owner| owner == record.get_owner());
            is_current(record) || record.get_keys().matches_previous_key(self) && !is_superseded
        };
        records.into_iter().filter(is_selected).collect()
    }
}

impl RecordKeys {
    pub fn contains(&self, key: &str) -> bool {
        self.key == key || self.aliases.iter().any(|alias| alias == key)
    }

    pub fn matches_current_key(&self, repository: &Repository) -> bool {
        repository.list_current_keys().any(|key| self.matches_key(key, repository.root_commit.as_deref()))
    }

    pub fn matches_previous_key(&self, repository: &Repository) -> bool {
        let root_commit = repository.root_commit.as_deref();
        let matches_path = |path: &PathKey| path.key == self.key && path.created_at <= self.registered_at;
        repository.previous_keys.iter().any(|key| self.matches_key(key, root_commit))
            || repository.path_key.as_ref().is_some_and(matches_path)
    }

    /// Returns whether both are records of one repository, such as a user's own and their team's.
    pub fn is_related_to(&self, other: &Self) -> bool {
        self.key == other.key
            || self.is_compatible_with(other.root_commit.as_deref())
                && (other.contains(&self.key) || self.aliases.iter().any(|alias| other.contains(alias)))
    }

    /// Returns the keys after an owner or admin has used `repository`, which selected this record.
    /// A key that the record has not had yet is a rename.
    pub fn update_from(&self, repository: &Repository) -> Self {
        let mut updated = self.clone();
        if repository.has_previous_remote && !self.matches_current_key(repository) {
            return updated;
        }
        if !self.contains(&repository.key) {
            updated.rename(&repository.key);
        }
        for key in &repository.equivalent_keys {
            updated.add_alias(key);
        }
        // Until a remote's key is an alias, the root commit guards nothing, and history may be rewritten.
        if self.root_commit.is_none() || self.aliases.iter().all(|alias| is_local_key(alias)) {
            updated.root_commit = repository.root_commit.clone().or(updated.root_commit);
        }
        updated
    }

    /// Makes `key` the current key, and keeps the old one as an alias. A local key never displaces a remote's.
    pub fn rename(&mut self, key: &str) {
        if is_local_key(key) && !is_local_key(&self.key) {
            return self.add_alias(key);
        }
        self.aliases.retain(|alias| alias != key);
        let previous_key = std::mem::replace(&mut self.key, key.to_owned());
        self.add_alias(&previous_key);
    }

    pub fn add_alias(&mut self, key: &str) {
        if !self.contains(key) {
            self.aliases.push(key.to_owned());
        }
    }

    fn matches_key(&self, key: &str, root_commit: Option<&str>) -> bool {
        self.key == key || self.contains(key) && self.is_compatible_with(root_commit)
    }

    fn is_compatible_with(&self, root_commit: Option<&str>) -> bool {
        self.root_commit.as_deref().zip(root_commit).is_none_or(|(own, other)| own == other)
    }
}
