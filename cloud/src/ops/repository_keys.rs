//! Stores a record's keys, and lets its owners and admins link and unlink them.

use jiff::Timestamp;
use portzero_proto::cloud::Repository;
use portzero_proto::cloud::repository::{
    MAX_KEYS, RecordKeys, RecordSummary, get_name_from_key, is_local_key,
};
use serde::{Deserialize, Deserializer};

use super::User;
use super::fixes::valid_sha;
use super::repositories::KnownRepository;
use super::teams::Role;
use crate::Server;
use crate::database::{Id, nonempty, sql};
use crate::error::{Error, Result};
use crate::limits::required;

const MAX_KEY_BYTES: usize = 500;
const MAX_ALIASES: usize = 100;

/// For `#[serde(flatten, deserialize_with)]` on the key columns of `repositories`.
pub fn deserialize_keys<'de, D: Deserializer<'de>>(row: D) -> std::result::Result<RecordKeys, D::Error> {
    #[derive(Deserialize)]
    struct Columns {
        key: String,
        aliases: String,
        root_commit: String,
        registered_at: Timestamp,
    }
    let Columns { key, aliases, root_commit, registered_at } = Columns::deserialize(row)?;
    let aliases = serde_json::from_str(&aliases).map_err(serde::de::Error::custom)?;
    Ok(RecordKeys { key, aliases, root_commit: nonempty(root_commit), registered_at })
}

pub fn validate_repository(repository: &Repository) -> Result<()> {
    if repository.equivalent_keys.len().max(repository.previous_keys.len()) > MAX_KEYS {
        let message = format!("`equivalent_keys` or `previous_keys` has more than {MAX_KEYS} keys.");
        return Err(Error::invalid(message, "Send the latest ones."));
    }
    let keys =
        repository.list_current_keys().chain(&repository.previous_keys).map(|key| ("repository's key", key));
    for (field, text) in keys.chain([("repository's name", &repository.name)]) {
        required(field, text, MAX_KEY_BYTES)?;
        if text.contains('\0') {
            return Err(Error::invalid(format!("The {field} has a NUL character."), "Remove it."));
        }
    }
    repository.root_commit.iter().try_for_each(|commit| valid_sha(commit).map(drop))
}

impl Server {
    /// Replaces the keys of record `id`, unless they have changed since `previous` was read.
    /// Its first root commit also completes the consents that were given without one.
    pub async fn save_keys(&self, id: i64, previous: &RecordKeys, keys: &RecordKeys) -> Result<()> {
        if keys == previous {
            return Ok(());
        }
        if let (None, Some(root_commit)) = (&previous.root_commit, &keys.root_commit) {
            let update =
                sql("UPDATE cost_consents SET root_commit = $2 WHERE ledger_id = $1 AND root_commit = ''");
            update.bind(id).bind(root_commit.as_str()).run(&self.db).await?;
        }
        let mut keys = keys.clone();
        let holder = sql("SELECT id FROM repositories WHERE key = $2 AND id <> $1 \
                          AND account_id = (SELECT account_id FROM repositories WHERE id = $1)");
        // A current key is unique within an account. With it as an alias, both records are the repository's.
        if holder.bind(id).bind(keys.key.as_str()).maybe::<Id>(&self.db).await?.is_some() {
            let held_key = std::mem::replace(&mut keys.key, previous.key.clone());
            keys.aliases.retain(|alias| *alias != previous.key);
            keys.add_alias(&held_key);
        }
        keys.aliases.drain(..keys.aliases.len().saturating_sub(MAX_ALIASES));
        let is_renamed = keys.key != previous.key && !is_local_key(&keys.key);
        let update = sql("UPDATE repositories SET key = $4, aliases = $5, root_commit = $6, \
            name = CASE WHEN $7 = '' THEN name ELSE $7 END WHERE id = $1 AND key = $2 AND aliases = $3");
        update
            .bind(id)
            .bind(previous.key.as_str())
            .bind(serde_json::json!(previous.aliases).to_string())
            .bind(keys.key.as_str())
            .bind(serde_json::json!(keys.aliases).to_string())
            .bind(keys.root_commit.as_deref().unwrap_or_default())
            .bind(if is_renamed { get_name_from_key(&keys.key) } else { "" })
            .run(&self.db)
            .await
            .map(drop)
    }

    pub async fn find_records(&self, user: &User, repository: &Repository) -> Result<Vec<RecordSummary>> {
        let records = self.resolve_repository(user, repository).await?;
        Ok(records.iter().map(|record| self.summarize_record(record)).collect())
    }

    /// Returns the records that have one of `repository`'s previous keys, and renames those that the user
    /// manages to its key. Unlike an automatic rename, this does not compare histories.
    pub async fn link_records(&self, user: &User, repository: &Repository) -> Result<Vec<RecordSummary>> {
        validate_repository(repository)?;
        let mut summaries = Vec::new();
        for record in self.repositories(user).await? {
            if !repository.previous_keys.iter().any(|key| record.keys.contains(key)) {
                continue;
            }
            let mut keys = record.keys.clone();
            keys.rename(&repository.key);
            keys.root_commit = repository.root_commit.clone().or(keys.root_commit);
            summaries.push(self.change_keys(user, &record, &keys).await?);
        }
        Ok(summaries)
    }

    /// Returns the records that have `repository`'s name beside another, and removes it from those that the
    /// user manages.
    pub async fn unlink_records(&self, user: &User, repository: &Repository) -> Result<Vec<RecordSummary>> {
        validate_repository(repository)?;
        let names: Vec<_> = repository.list_current_keys().map(|key| get_name_from_key(key)).collect();
        let mut summaries = Vec::new();
        for record in self.repositories(user).await? {
            let mut keys = record.keys.clone();
            keys.aliases.push(keys.key.clone());
            keys.aliases.retain(|key| !names.contains(&get_name_from_key(key)));
            // Without another remote's key, no clone could reach the record again.
            let index = keys.aliases.iter().rposition(|key| !is_local_key(key));
            let Some(index) = index.filter(|_| record.keys.matches_current_key(repository)) else { continue };
            keys.key = keys.aliases.remove(index);
            summaries.push(self.change_keys(user, &record, &keys).await?);
        }
        Ok(summaries)
    }

    /// Saves `keys` if the user manages `record`. GitHub's id is then looked up again.
    async fn change_keys(
        &self,
        user: &User,
        record: &KnownRepository,
        keys: &RecordKeys,
    ) -> Result<RecordSummary> {
        if record.role >= Role::Admin {
            self.save_keys(record.id, &record.keys, keys).await?;
            self.save_github_id(record.id, 0).await?;
        }
        Ok(self.summarize_record(&self.repository(user, record.id).await?))
    }

    fn summarize_record(&self, record: &KnownRepository) -> RecordSummary {
        RecordSummary {
            id: record.id,
            owner: record.owner.clone(),
            key: record.keys.key.clone(),
            url: self.format_repository_url(record.id),
            manages: record.role >= Role::Admin,
        }
    }
}
