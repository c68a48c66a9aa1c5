//! Repositories. Each belongs to a user or a team, whose members see what is recorded of it.

use jiff::Timestamp;
use portzero_proto::cloud::Repository;
use portzero_proto::cloud::repository::{Record, RecordKeys};
use serde::Deserialize;
use sqlx::AssertSqlSafe;

use super::User;
use super::repository_keys::{deserialize_keys, validate_repository};
use super::teams::{Membership, Role};
use crate::Server;
use crate::database::{Id, flag, sql};
use crate::error::{Error, Result};

const VISIBLE: &str = "SELECT r.id, r.key, r.aliases, r.root_commit, r.registered_at, r.name, a.name AS owner, m.role, \
    coalesce(l.id, 0) AS has_ledger FROM repositories r JOIN memberships m ON m.account_id = r.account_id \
    JOIN accounts a ON a.id = r.account_id LEFT JOIN cost_ledgers l ON l.id = r.id WHERE m.user_id = $1";

#[derive(Debug, Clone, Deserialize)]
pub struct KnownRepository {
    pub id: i64,
    #[serde(flatten, deserialize_with = "deserialize_keys")]
    pub keys: RecordKeys,
    pub name: String,
    /// The user or team.
    pub owner: String,
    /// The asking user's role there.
    pub role: Role,
    #[serde(deserialize_with = "flag")]
    has_ledger: bool,
}

impl Record for KnownRepository {
    fn get_keys(&self) -> &RecordKeys {
        &self.keys
    }

    fn get_owner(&self) -> &str {
        &self.owner
    }

    fn has_ledger(&self) -> bool {
        self.has_ledger
    }
}

impl Server {
    pub async fn repositories(&self, user: &User) -> Result<Vec<KnownRepository>> {
        sql(AssertSqlSafe(format!("{VISIBLE} ORDER BY r.name, a.name"))).bind(user.id).all(&self.db).await
    }

    pub async fn repository(&self, user: &User, id: i64) -> Result<KnownRepository> {
        let found = sql(AssertSqlSafe(format!("{VISIBLE} AND r.id = $2")))
            .bind(user.id)
            .bind(id)
            .maybe(&self.db)
            .await?;
        found.ok_or_else(|| Error::not_found("such repository"))
    }

    pub fn format_repository_url(&self, id: i64) -> String {
        format!("{}/repositories/{id}", self.settings.origin)
    }

    /// Returns the user's and their teams' records of `repository`, oldest first. Those that the user
    /// manages take its present keys. A member's keys change nothing.
    pub async fn resolve_repository(
        &self,
        user: &User,
        repository: &Repository,
    ) -> Result<Vec<KnownRepository>> {
        validate_repository(repository)?;
        let mut records = repository.select_records(self.repositories(user).await?);
        records.sort_by_key(|record| record.id);
        for record in records.iter_mut().filter(|record| record.role >= Role::Admin) {
            let keys = record.keys.update_from(repository);
            self.save_keys(record.id, &record.keys, &keys).await?;
            record.keys = keys;
        }
        Ok(records)
    }

    /// Returns the ids of the records that the user can see of the repository with `keys`.
    pub async fn list_related_repository_ids(&self, user: &User, keys: &RecordKeys) -> Result<Vec<i64>> {
        let records = self.repositories(user).await?.into_iter();
        Ok(records.filter(|record| record.keys.is_related_to(keys)).map(|record| record.id).collect())
    }

    /// Returns the record that a review or a share link goes to, and stores that the user has used it.
    pub async fn repository_for(
        &self,
        user: &User,
        repository: &Repository,
        team: Option<&str>,
    ) -> Result<KnownRepository> {
        let record = self.ensure_record(user, repository, team).await?;
        let insert = sql(
            "INSERT INTO repository_uses (user_id, repository_id, key) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        );
        insert.bind(user.id).bind(record.id).bind(repository.key.as_str()).run(&self.db).await?;
        Ok(record)
    }

    /// Returns `team`'s record of `repository`, and creates it if needed. Without `team` it is always the
    /// user's own, because any team of theirs can register any repository.
    pub async fn ensure_record(
        &self,
        user: &User,
        repository: &Repository,
        team: Option<&str>,
    ) -> Result<KnownRepository> {
        let account = self.membership(user, team.unwrap_or(&user.name)).await?;
        self.repository(user, self.register_repository(user, &account, repository).await?[0]).await
    }

    /// Returns the ids of `account`'s records of `repository`, and creates one if it has none. It has
    /// several if a fresh clone used a new name before the rename was known. The one with a ledger is first.
    pub(super) async fn register_repository(
        &self,
        user: &User,
        account: &Membership,
        repository: &Repository,
    ) -> Result<Vec<i64>> {
        let mut records = self.resolve_repository(user, repository).await?;
        records.retain(|record| record.owner == account.name);
        records.sort_by_key(|record| !record.has_ledger);
        if let Some(record) = records.first() {
            // Without a remote the name is the directory's, which not every caller sends.
            if record.keys.key == repository.key
                && ![&record.name, &repository.key].contains(&&repository.name)
            {
                let update = sql("UPDATE repositories SET name = $2 WHERE id = $1");
                update.bind(record.id).bind(repository.name.as_str()).run(&self.db).await?;
            }
            return Ok(records.iter().map(|record| record.id).collect());
        }
        // A member could otherwise reserve the keys of the team's other repositories.
        let mut aliases = Vec::new();
        if account.role >= Role::Admin {
            aliases.extend(&repository.previous_keys);
            aliases.extend(&repository.equivalent_keys);
        }
        let insert = sql(
            "INSERT INTO repositories (account_id, key, name, aliases, root_commit, registered_at) \
            VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (key, account_id) DO UPDATE SET name = excluded.name RETURNING id",
        );
        let insert = insert
            .bind(account.id)
            .bind(repository.key.as_str())
            .bind(repository.name.as_str())
            .bind(serde_json::json!(aliases).to_string())
            .bind(repository.root_commit.as_deref().unwrap_or_default())
            .bind(Timestamp::now().to_string());
        Ok(vec![insert.one::<Id>(&self.db).await?.id])
    }
}
