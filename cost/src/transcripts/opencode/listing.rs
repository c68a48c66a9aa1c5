//! Lists the root sessions of a database.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::Path;

use super::database::{Database, with_database};
use crate::session::Millis;
use crate::transcripts::Header;

// A move overwrites `directory`, so the initial directory comes from the messages.
const V1_SESSIONS: &str = "
    SELECT id, parent_id, time_updated, coalesce((
        SELECT data ->> '$.path.cwd' FROM message
        WHERE session_id = session.id AND time_created >= session.time_created
            AND iif(json_valid(data), data ->> '$.path.cwd', NULL) IS NOT NULL
        ORDER BY time_created LIMIT 1), directory)
    FROM session";
const V2_SESSIONS: &str = "
    SELECT id, parent_id, time_updated, coalesce((
        SELECT iif(json_valid(data), data ->> '$.previous.location.directory', NULL) FROM session_message
        WHERE session_id = session_v2.id AND type = 'location-switched'
            AND time_created >= session_v2.time_created
        ORDER BY seq LIMIT 1), directory)
    FROM session_v2";

// Some changes to messages, such as a compaction, leave the session's `time_updated` as it is.
const V1_CHANGES: &str = "SELECT session_id, max(time_updated) FROM message GROUP BY session_id";
const V2_CHANGES: &str = "SELECT session_id, max(time_updated) FROM session_message GROUP BY session_id";

struct ListedSession {
    parent_id: Option<String>,
    initial_directory: String,
    changed_at: Millis,
}

/// Returns each root session in which it or a subagent changed at or after `since`, with the time of the
/// last change. `Header::cwd` is the directory in which the session started.
pub fn sessions(path: &Path, since: Millis) -> io::Result<Vec<(Header, Millis)>> {
    let sessions = with_database(path, fetch_sessions)?;
    let mut children: HashMap<&str, Vec<&str>> = HashMap::new();
    let mut root_ids = Vec::new();
    for (id, session) in &sessions {
        match &session.parent_id {
            Some(parent_id) if sessions.contains_key(parent_id) => {
                children.entry(parent_id).or_default().push(id)
            }
            // A subagent whose parent was deleted counts as a root.
            _ => root_ids.push(id.as_str()),
        }
    }
    let mut roots = Vec::new();
    for root_id in root_ids {
        let mut changed_at = Millis::MIN;
        let mut pending_ids = vec![root_id];
        while let Some(id) = pending_ids.pop() {
            changed_at = changed_at.max(sessions[id].changed_at);
            pending_ids.extend(children.get(id).into_iter().flatten());
        }
        if changed_at >= since {
            let cwd = sessions[root_id].initial_directory.clone();
            roots.push((Header { session: root_id.into(), cwd }, changed_at));
        }
    }
    Ok(roots)
}

async fn fetch_sessions(database: &mut Database<'_>) -> sqlx::Result<BTreeMap<String, ListedSession>> {
    let mut sessions = BTreeMap::new();
    for (table, sql) in [("session", V1_SESSIONS), ("session_v2", V2_SESSIONS)] {
        if !database.has_table(table) {
            continue;
        }
        let rows: Vec<(String, _, _, _)> = sqlx::query_as(sql).fetch_all(&mut *database.connection).await?;
        for (id, parent_id, changed_at, initial_directory) in rows {
            let session =
                sessions.entry(id).or_insert(ListedSession { parent_id, initial_directory, changed_at });
            session.changed_at = session.changed_at.max(changed_at);
        }
    }
    for (table, sql) in [("message", V1_CHANGES), ("session_message", V2_CHANGES)] {
        if !database.has_table(table) {
            continue;
        }
        let rows: Vec<(String, Millis)> = sqlx::query_as(sql).fetch_all(&mut *database.connection).await?;
        for (id, changed_at) in rows {
            if let Some(session) = sessions.get_mut(&id) {
                session.changed_at = session.changed_at.max(changed_at);
            }
        }
    }
    Ok(sessions)
}
