//! Locates and opens opencode's databases, and checks their schema.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use sqlx::sqlite::{SqliteConnectOptions, SqliteRow};
use sqlx::{Connection, FromRow, SqliteConnection};

use crate::session::Millis;

const V1_TABLES: [&str; 3] = ["session", "message", "part"];
const V2_TABLES: [&str; 2] = ["session_v2", "session_message"];

const V1_SESSION_AND_CHILDREN: &str =
    "SELECT id, directory, time_created, 0.0, TRUE FROM session WHERE id = ?1 OR parent_id = ?1";
const V2_SESSION_AND_CHILDREN: &str = "
    SELECT id, directory, time_created,
        0.0 + tokens_input + tokens_output + tokens_reasoning + tokens_cache_read + tokens_cache_write,
        fork_session_id IS NULL
    FROM session_v2 WHERE id = ?1 OR parent_id = ?1";

/// Returns the paths to read in `directory`: `configured_name` (`OPENCODE_DB`) if it is set, and otherwise
/// `opencode.db` and the `opencode-CHANNEL.db` of other release channels.
pub fn find_databases(directory: &Path, configured_name: Option<OsString>) -> Vec<PathBuf> {
    if let Some(name) = configured_name.filter(|name| !name.is_empty()) {
        return vec![directory.join(name)];
    }
    let is_channel_database = |name: &str| name.starts_with("opencode-") && name.ends_with(".db");
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let channels = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_channel_database));
    channels.map(|entry| entry.path()).chain([directory.join("opencode.db")]).collect()
}

pub struct Database<'a> {
    pub connection: &'a mut SqliteConnection,
    tables: Vec<String>,
}

pub struct SessionRow {
    pub id: String,
    /// The current working directory.
    pub directory: String,
    pub created_at: Millis,
    /// Version 2's running total, without subagents. 0 for a session that only version 1 has.
    pub total_tokens: f64,
    /// True unless version 2 made the session as a fork.
    pub total_includes_copies: bool,
}

/// Runs `query` on one read-only snapshot of the database at `path`. Fails if the schema is unknown.
pub fn with_database<T>(
    path: &Path,
    query: impl AsyncFnOnce(&mut Database<'_>) -> sqlx::Result<T>,
) -> io::Result<T> {
    let options = SqliteConnectOptions::new().filename(path).read_only(true);
    let run = async {
        let mut connection = SqliteConnection::connect_with(&options).await?;
        let mut transaction = connection.begin().await?;
        let tables = sqlx::query_scalar("SELECT name FROM sqlite_master WHERE type = 'table'")
            .fetch_all(&mut *transaction)
            .await?;
        let mut database = Database { connection: &mut transaction, tables };
        if let Some(mismatch) = database.find_schema_mismatch() {
            return Ok(Err(io::Error::other(format!("unknown schema ({mismatch}); upgrade portzero"))));
        }
        query(&mut database).await.map(Ok)
    };
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?
        .block_on(run)
        .map_err(|error: sqlx::Error| io::Error::other(error))?
}

impl Database<'_> {
    pub fn has_table(&self, name: &str) -> bool {
        self.tables.iter().any(|table| table == name)
    }

    /// Runs `sql` with `session_id` as its parameter.
    pub async fn fetch_rows<Row>(&mut self, sql: &'static str, session_id: &str) -> sqlx::Result<Vec<Row>>
    where
        Row: for<'r> FromRow<'r, SqliteRow> + Send + Unpin,
    {
        sqlx::query_as(sql).bind(session_id).fetch_all(&mut *self.connection).await
    }

    /// Returns the session `root_id` and its descendants, parents first.
    pub async fn fetch_session_tree(&mut self, root_id: &str) -> sqlx::Result<Vec<SessionRow>> {
        let mut tree = Vec::new();
        let mut seen_ids = HashSet::new();
        let mut pending_ids = vec![root_id.to_owned()];
        while let Some(parent_id) = pending_ids.pop() {
            for (table, sql) in
                [("session_v2", V2_SESSION_AND_CHILDREN), ("session", V1_SESSION_AND_CHILDREN)]
            {
                if !self.has_table(table) {
                    continue;
                }
                let rows: Vec<(String, _, _, _, _)> = self.fetch_rows(sql, &parent_id).await?;
                for (id, directory, created_at, total_tokens, total_includes_copies) in rows {
                    if !seen_ids.insert(id.clone()) {
                        continue;
                    }
                    if id != root_id {
                        pending_ids.push(id.clone());
                    }
                    tree.push(SessionRow { id, directory, created_at, total_tokens, total_includes_copies });
                }
            }
        }
        Ok(tree)
    }

    /// Describes why the tables are not those of version 1, version 2 or both. A new database has no tables.
    fn find_schema_mismatch(&self) -> Option<String> {
        // An upgrade keeps the old tables, which would look like a database that is no longer used.
        let parse_version = |table: &str| table.strip_prefix("session_v")?.parse::<u32>().ok();
        if let Some(table) = self.tables.iter().find(|table| parse_version(table) > Some(2)) {
            return Some(format!("found table `{table}`"));
        }
        if !self.tables.is_empty() && !self.has_table("session") && !self.has_table("session_v2") {
            return Some("no table `session` or `session_v2`".into());
        }
        [&V1_TABLES[..], &V2_TABLES[..]]
            .into_iter()
            .filter(|tables| self.has_table(tables[0]))
            .flatten()
            .find(|table| !self.has_table(table))
            .map(|table| format!("no table `{table}`"))
    }
}
