//! Lists what a client needs to select a checkout's owner. The server itself never selects a team.

use std::collections::HashMap;

use portzero_proto::cloud::owner::{OwnedRecord, Owner, OwnerListing};
use portzero_proto::cloud::repository::Record;
use serde::Deserialize;

use super::User;
use crate::Server;
use crate::database::sql;
use crate::error::Result;

#[derive(Deserialize)]
struct RecordValue {
    repository_id: i64,
    value: String,
}

impl Server {
    /// Returns the user's accounts, and every repository record of those accounts.
    pub async fn list_owners(&self, user: &User) -> Result<OwnerListing> {
        let uses = "SELECT repository_id, key AS value FROM repository_uses WHERE user_id = $1";
        let mut used_keys = self.group_by_record(uses, user).await?;
        let tunnels = "SELECT repository_id, label AS value FROM tunnels WHERE user_id = $1 AND nonce <> '' ORDER BY label";
        let mut published_labels = self.group_by_record(tunnels, user).await?;
        let records = self.repositories(user).await?.into_iter().map(|record| OwnedRecord {
            has_ledger: record.has_ledger(),
            used_keys: used_keys.remove(&record.id).unwrap_or_default(),
            published_labels: published_labels.remove(&record.id).unwrap_or_default(),
            keys: record.keys,
            owner: record.owner,
        });
        let records = records.collect();
        let mut agreed_ledgers = self.standings(user).await?;
        agreed_ledgers.retain(|standing| standing.agreement.is_some());
        let teams = self.teams(user).await?.into_iter();
        Ok(OwnerListing {
            user: Owner { id: user.id, name: user.name.clone(), is_team: false },
            teams: teams.map(|team| Owner { id: team.id, name: team.name, is_team: true }).collect(),
            records,
            agreed_ledgers,
        })
    }

    /// Runs `query` with the user's id as `$1`, and returns its `value` column by `repository_id`.
    async fn group_by_record(&self, query: &'static str, user: &User) -> Result<HashMap<i64, Vec<String>>> {
        let mut groups: HashMap<i64, Vec<String>> = HashMap::new();
        for row in sql(query).bind(user.id).all::<RecordValue>(&self.db).await? {
            groups.entry(row.repository_id).or_default().push(row.value);
        }
        Ok(groups)
    }
}
