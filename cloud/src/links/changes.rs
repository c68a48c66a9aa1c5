//! The log of changes that affect routing, and the wait until every replica has applied one.

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, AssertSqlSafe, raw_sql};
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::Server;
use crate::database::{Id, Lock, Tx, sql};
use crate::error::{Error, Result};
use crate::replicas::{LEASE_DURATION, generate_id};

/// A replica that is further behind reloads its whole table.
const RETAINED_REVISIONS: i64 = 256;
const LATEST_REVISION_SQL: &str =
    "SELECT coalesce(max(revision), 0) AS id FROM link_changes WHERE revision > 0";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkChange {
    /// An offer, approval or denial of this name.
    Label(String),
    /// A token, membership or approval of this user.
    User(i64),
}

impl Server {
    /// Commits `tx`. On return, no replica serves a tunnel by the state before `changes`.
    pub async fn commit_link_changes(&self, tx: Tx, changes: &[LinkChange]) -> Result<()> {
        self.commit_with_log(tx, changes).await?;
        // A replica that does not answer has, by this time, either read the log or stopped serving.
        let deadline = Instant::now() + LEASE_DURATION;
        if !matches!(timeout_at(deadline, self.refresh_replicas()).await, Ok(Ok(()))) {
            sleep_until(deadline).await;
        }
        Ok(())
    }

    pub(super) async fn commit_with_log(&self, mut tx: Tx, changes: &[LinkChange]) -> Result<()> {
        let temporary_revision = -1 - generate_id();
        let insert = sql("INSERT INTO link_changes VALUES ($1, $2)").bind(temporary_revision);
        insert.bind(serde_json::json!(changes).to_string()).run(&mut *tx).await?;
        // One batch, so that the lock is never held while the database waits for this process. It leaves an
        // empty transaction for `tx` to end.
        let batch = format!(
            "{}; UPDATE link_changes SET revision = ({LATEST_REVISION_SQL}) + 1 WHERE revision = {temporary_revision}; \
             DELETE FROM link_changes WHERE revision <= ({LATEST_REVISION_SQL}) - {RETAINED_REVISIONS}; COMMIT; BEGIN",
            Lock::LinkChanges.build_sql(&tx)
        );
        // In a task, so that the refresh follows the commit even if the client disconnects.
        let requested_refreshes = self.links.requested_refreshes.clone();
        let commit = tokio::spawn(async move {
            let committed = raw_sql(AssertSqlSafe(batch)).execute(&mut *tx).await;
            requested_refreshes.send_modify(|count| *count += 1);
            committed.map(drop)
        });
        Ok(commit.await.map_err(Error::internal)??)
    }

    /// Succeeds once every replica with a lease has applied the changes that were committed before the call.
    async fn refresh_replicas(&self) -> Result<()> {
        self.links.refresh().await?;
        self.refresh_peers().await
    }

    /// Uses the list of peers from the latest refresh.
    pub(super) async fn refresh_peers(&self) -> Result<()> {
        let peers = self.links.peers.read().clone();
        join_all(peers.iter().map(|peer| peer.request_refresh())).await.into_iter().collect()
    }
}

pub async fn get_latest_revision(connection: &mut AnyConnection) -> Result<i64> {
    Ok(sql(LATEST_REVISION_SQL).one::<Id>(connection).await?.id)
}

/// Returns the latest revision and the changes after `revision`, or None if the log no longer has them all.
pub async fn read_changes_after(
    connection: &mut AnyConnection,
    revision: i64,
) -> Result<Option<(i64, Vec<LinkChange>)>> {
    #[derive(Deserialize)]
    struct Row {
        revision: i64,
        changes: String,
    }
    // The row of `revision` is read too. It is absent after pruning, or after the database was restored.
    let select = sql("SELECT revision, changes FROM link_changes WHERE revision >= $1 ORDER BY revision");
    let rows: Vec<Row> = select.bind(revision).all(connection).await?;
    let first_revision = rows.first().map_or(0, |row| row.revision);
    if first_revision != revision {
        return Ok(None);
    }
    let mut changes = Vec::new();
    for row in rows.iter().skip(1) {
        changes.extend(serde_json::from_str::<Vec<LinkChange>>(&row.changes).map_err(Error::internal)?);
    }
    Ok(Some((rows.last().map_or(0, |row| row.revision), changes)))
}
