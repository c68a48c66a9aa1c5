//! Returns a person's own stored sessions, which their client merges with a new reading.

use std::collections::BTreeMap;

use portzero_proto::cost::api::{MAX_NODES, SessionsPage, SessionsQuery};
use portzero_proto::cost::{Agent, SessionRecord};
use serde::Deserialize;
use sqlx::AssertSqlSafe;

use crate::Server;
use crate::database::sql;
use crate::error::{Error, Result};
use crate::ops::User;

const ENTRIES_PER_PAGE: usize = 2000;

#[derive(Deserialize)]
struct EntryRow {
    id: i64,
    agent: Agent,
    session: String,
    entry: String,
}

impl Server {
    pub async fn find_sessions(&self, user: &User, id: i64, query: &SessionsQuery) -> Result<SessionsPage> {
        self.standing(user, id).await?;
        let session_ids = query.ids.as_deref().unwrap_or_default();
        if session_ids.len() > MAX_NODES {
            return Err(Error::invalid(
                format!("`ids` has more than {MAX_NODES} sessions."),
                "Send them in parts.",
            ));
        }
        let placeholders: String = (4..).take(session_ids.len()).map(|index| format!(", ${index}")).collect();
        let condition =
            if query.ids.is_some() { format!("AND session IN (''{placeholders})") } else { String::new() };
        let mut select = sql(AssertSqlSafe(format!(
            "SELECT id, agent, session, entry FROM cost_entries WHERE ledger_id = $1 AND user_id = $2 AND id > $3 \
            {condition} ORDER BY id LIMIT {ENTRIES_PER_PAGE}"
        )))
        .bind(id)
        .bind(user.id)
        .bind(query.after);
        for session_id in session_ids {
            select = select.bind(session_id.replace('\0', ""));
        }
        let rows: Vec<EntryRow> = select.all(&self.db).await?;
        let next = rows.get(ENTRIES_PER_PAGE - 1).map(|row| row.id);
        let mut sessions = BTreeMap::new();
        for EntryRow { id: entry_id, agent, session, entry } in rows {
            let record = sessions.entry((agent, session.clone()));
            let record =
                record.or_insert(SessionRecord { agent, id: session, revision: 0, entries: Vec::new() });
            record.revision = entry_id;
            record.entries.push(serde_json::from_str(&entry).map_err(Error::internal)?);
        }
        Ok(SessionsPage { sessions: sessions.into_values().collect(), next })
    }
}
