//! The SQLite file: its migrations, and the queries that read and write it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use portzero_proto::fault::Failure;
use portzero_proto::name::Domain;
use serde_json::to_string;
use sqlx::sqlite::{SqliteConnectOptions, SqliteLockingMode, SqliteSynchronous};
use sqlx::{AssertSqlSafe, Connection, SqliteConnection, query, query_scalar, raw_sql};

use super::damage::{FailedCheck, is_unreadable};
use super::rows::Loaded;
use crate::observe::{LedgerChanges, Observations, Party};
use crate::registry::NameRecord;

/// Only ever added to. The file's `user_version` counts how many have been applied.
const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];

/// The code of the failure for a file that a later version wrote.
pub const NEWER: &str = "newer_database";

pub struct Database {
    connection: SqliteConnection,
    path: PathBuf,
    version: usize,
    /// When the file was last changed, as we left it.
    modified: Option<SystemTime>,
}

#[derive(Default, PartialEq)]
pub struct Remembered {
    pub names: BTreeMap<Domain, NameRecord>,
    pub worktrees: BTreeMap<String, String>,
    /// Increases with each save of the names, which tells whether the database or the backup is newer.
    /// The database keeps it in `application_id`, a header field that commits with the rows.
    pub generation: i32,
}

impl Database {
    /// Writes nothing, so that it works on a full disk and leaves a newer version's file as it is.
    pub async fn open(path: &Path) -> Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            // The log's index then lives in memory, and not in a file that needs room.
            .locking_mode(SqliteLockingMode::Exclusive)
            // With a write-ahead log, a crash of ours loses no commit and a power cut damages nothing.
            .synchronous(SqliteSynchronous::Normal)
            .pragma("journal_size_limit", "4194304")
            .pragma("secure_delete", "on");
        let connection = SqliteConnection::connect_with(&options).await?;
        let mut database = Self { connection, path: path.into(), version: 0, modified: modified(path) };
        match database.check().await {
            Ok(()) => Ok(database),
            Err(error) => {
                database.close().await;
                Err(error)
            }
        }
    }

    async fn check(&mut self) -> Result<()> {
        let version: u32 = query_scalar("PRAGMA user_version").fetch_one(&mut self.connection).await?;
        self.version = version as usize;
        if self.version > MIGRATIONS.len() {
            let cause = format!("{} was written by a newer version of portzero.", self.path.display());
            return Err(Failure::new(NEWER, cause, "Upgrade portzero, or move the file away.").into());
        }
        // Reading never touches the indexes, and damage there would fail every save.
        let verdict: String = query_scalar("PRAGMA quick_check(1)").fetch_one(&mut self.connection).await?;
        ensure!(verdict == "ok", FailedCheck);
        Ok(())
    }

    async fn migrate(&mut self) -> Result<()> {
        raw_sql("PRAGMA journal_mode = WAL").execute(&mut self.connection).await?;
        while let Some(migration) = MIGRATIONS.get(self.version) {
            let script = format!("BEGIN; {migration} PRAGMA user_version = {}; COMMIT;", self.version + 1);
            raw_sql(AssertSqlSafe(script)).execute(&mut self.connection).await?;
            self.version += 1;
        }
        Ok(())
    }

    /// Restores the observations, and returns the rest.
    pub async fn load(&mut self, observations: &Observations) -> Result<Loaded> {
        let mut loaded = Loaded::default();
        match self.migrate().await {
            // There is no room for a new database yet, and nothing to read.
            Err(error) if self.version == 0 && !is_unreadable(&error) => return Ok(loaded),
            migrated => migrated?,
        }
        let connection = &mut self.connection;
        loaded.remembered.generation =
            query_scalar("PRAGMA application_id").fetch_one(&mut *connection).await?;
        loaded.read_names(connection).await?;
        loaded.read_ledgers(connection, observations).await?;
        Ok(loaded)
    }

    /// With `replaces_all_ledgers`, every stored ledger that is not in `ledgers` is deleted.
    pub async fn save(
        &mut self,
        remembered: Option<Remembered>,
        ledgers: impl Iterator<Item = (&Party, LedgerChanges)>,
        replaces_all_ledgers: bool,
    ) -> Result<()> {
        if self.version < MIGRATIONS.len() {
            self.migrate().await?;
        }
        let mut transaction = self.connection.begin().await?;
        if let Some(remembered) = remembered {
            replace_names(&mut transaction, remembered).await?;
        }
        if replaces_all_ledgers {
            raw_sql("DELETE FROM ledgers").execute(&mut *transaction).await?;
        }
        for (party, changes) in ledgers {
            save_ledger(&mut transaction, &to_string(party)?, changes).await?;
        }
        transaction.commit().await?;
        self.modified = modified(&self.path);
        Ok(())
    }

    /// Whether another program wrote to the file or removed it. SQLite would go on from its cache.
    pub fn was_disturbed(&self) -> bool {
        modified(&self.path) != self.modified
    }

    /// Folds the write-ahead log into the file.
    pub async fn close(self) {
        if let Err(error) = self.connection.close().await {
            tracing::warn!(%error, "cannot close the database");
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

// Rows travel as one JSON value, because each statement is a round trip to sqlx's worker thread.

async fn replace_names(
    connection: &mut SqliteConnection,
    Remembered { names, worktrees, generation }: Remembered,
) -> Result<()> {
    let script = format!("DELETE FROM names; DELETE FROM worktrees; PRAGMA application_id = {generation}");
    raw_sql(AssertSqlSafe(script)).execute(&mut *connection).await?;
    let insert = query("INSERT INTO names SELECT key, value FROM json_each(?)").bind(to_string(&names)?);
    insert.execute(&mut *connection).await?;
    let insert =
        query("INSERT INTO worktrees SELECT key, value FROM json_each(?)").bind(to_string(&worktrees)?);
    insert.execute(connection).await?;
    Ok(())
}

async fn save_ledger(connection: &mut SqliteConnection, party: &str, changes: LedgerChanges) -> Result<()> {
    if changes.routes.replaces_all {
        query("DELETE FROM ledgers WHERE party = ?").bind(party).execute(&mut *connection).await?;
    }
    let Some(last_seen) = changes.last_seen else { return Ok(()) };
    let id: i64 = query_scalar(
        "INSERT INTO ledgers (party, last_seen, edges) VALUES (?, ?, ?) ON CONFLICT (party) \
         DO UPDATE SET last_seen = excluded.last_seen, edges = excluded.edges RETURNING id",
    )
    .bind(party)
    .bind(last_seen.as_second())
    .bind(to_string(&changes.edges)?)
    .fetch_one(&mut *connection)
    .await?;
    let rows: Vec<_> =
        changes.routes.routes.iter().map(|route| (&route.method, &route.path, &route.tally)).collect();
    query("INSERT OR REPLACE INTO routes SELECT ?, value ->> 0, value ->> 1, value ->> 2 FROM json_each(?)")
        .bind(id)
        .bind(to_string(&rows)?)
        .execute(connection)
        .await?;
    Ok(())
}
