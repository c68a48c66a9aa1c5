//! Takes sessions and links into a ledger.

use portzero_proto::cost::api::{MAX_NODES, STALE_REVISION, Upload};
use portzero_proto::cost::{MAX_LABEL, PATCH, SessionRecord};
use sqlx::AssertSqlSafe;

use super::consent_required;
use crate::Server;
use crate::database::{self, Id, Query, Tx, sql};
use crate::error::{Error, Result};
use crate::limits::{optional, required};
use crate::ops::User;

const ENTRIES_PER_INSERT: usize = 20;

impl Server {
    pub async fn record_cost(&self, user: &User, id: i64, Upload { sessions, links }: &Upload) -> Result<()> {
        self.enabled_standing(user, id).await?;
        check_nodes(links.iter().map(|link| &link.newer))
            .and(check_nodes(links.iter().map(|link| &link.older)))?;
        let mut tx = database::begin(&self.db).await?;
        // Locks the ledger, so that neither a revocation nor a second upload of the session can overtake this.
        sql("UPDATE cost_ledgers SET epoch = epoch WHERE id = $1").bind(id).run(&mut *tx).await?;
        let consent =
            sql("SELECT id FROM cost_consents WHERE ledger_id = $1 AND user_id = $2 AND revoked_at = ''");
        consent.bind(id).bind(user.id).maybe::<Id>(&mut *tx).await?.ok_or_else(consent_required)?;
        for session in sessions {
            replace_session(&mut tx, id, user, session).await?;
        }
        if !links.is_empty() {
            let rows: Vec<_> =
                links.iter().map(|link| format!("($1, '{}', '{}', $2)", link.newer, link.older)).collect();
            let insert = format!(
                "INSERT INTO cost_links (ledger_id, newer, older, user_id) VALUES {} ON CONFLICT DO NOTHING",
                rows.join(", ")
            );
            sql(AssertSqlSafe(insert)).bind(id).bind(user.id).run(&mut *tx).await?;
        }
        Ok(tx.commit().await?)
    }
}

/// A session's revision is the largest id among its entries, because ids are never reused.
async fn replace_session(tx: &mut Tx, ledger_id: i64, user: &User, session: &SessionRecord) -> Result<()> {
    let session_id = required("session's id", &session.id, MAX_LABEL)?;
    let bind_session =
        |query: Query| query.bind(ledger_id).bind(user.id).bind(session.agent.id()).bind(session_id.as_str());
    let delete = bind_session(sql(
        "DELETE FROM cost_entries WHERE ledger_id = $1 AND user_id = $2 AND agent = $3 AND session = $4 RETURNING id",
    ));
    let deleted: Vec<Id> = delete.all(&mut **tx).await?;
    if deleted.iter().map(|row| row.id).max().unwrap_or(0) != session.revision {
        return Err(Error::conflict(
            STALE_REVISION,
            format!("Session {session_id} has changed on the server since revision {}.", session.revision),
            "Run the command again. If this recurs, upgrade portzero to the server's version.",
        ));
    }
    for entries in session.entries.chunks(ENTRIES_PER_INSERT) {
        let rows: Vec<_> = (5..)
            .step_by(3)
            .take(entries.len())
            .map(|first| format!("($1, $2, $3, $4, ${first}, ${}, ${})", first + 1, first + 2))
            .collect();
        let mut insert = bind_session(sql(AssertSqlSafe(format!(
            "INSERT INTO cost_entries (ledger_id, user_id, agent, session, entry, sha, day) VALUES {}",
            rows.join(", ")
        ))));
        for recorded in entries {
            let entry = &recorded.entry;
            check_nodes(entry.commit.iter())?;
            required("model", &entry.model, MAX_LABEL)?;
            optional("branch", entry.branch.as_deref().unwrap_or_default(), MAX_LABEL)?;
            insert = insert
                .bind(serde_json::to_string(recorded).map_err(Error::internal)?)
                .bind(entry.commit.as_deref().unwrap_or_default())
                .bind(entry.day.to_string());
        }
        insert.run(&mut **tx).await?;
    }
    Ok(())
}

/// What passes can be written into SQL as it is.
pub fn check_nodes<'a>(mut nodes: impl ExactSizeIterator<Item = &'a String>) -> Result<()> {
    if nodes.len() > MAX_NODES {
        return Err(Error::invalid(
            format!("There are more than {MAX_NODES} commits."),
            "Send them in parts.",
        ));
    }
    nodes.try_for_each(|node| {
        let id = node.strip_prefix(PATCH).map_or(node.as_str(), |patch| patch.trim_end_matches('+'));
        let is_id =
            (7..=64).contains(&id.len()) && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        is_id.then_some(()).ok_or_else(|| {
            Error::invalid(format!("\"{node:.80}\" is not a commit id."), "Send it in lower-case hex.")
        })
    })
}
