//! Reading the threads that an actor may see, with their comments, fixes and status changes.

use std::collections::HashMap;

use jiff::Timestamp;
use portzero_proto::cloud::feedback::{
    Comment, Fix, StatusChange, Thread, ThreadQuery, ThreadStatus, Threads, reference,
};
use serde::Deserialize;
use sqlx::AssertSqlSafe;

use super::Actor;
use crate::Server;
use crate::database::{Id, flag, format_id_list, nonempty, sql};
use crate::error::{Error, Result};
use crate::limits::optional;

const MAX_LISTED: u32 = 500;
/// `$1` is a member's id or 0, and `$2` the id of a link holder's tunnel or 0.
const VISIBLE: &str = "FROM threads t JOIN tunnels n ON n.id = t.tunnel_id JOIN repositories r ON r.id = t.repository_id \
    WHERE (t.tunnel_id = $2 OR r.account_id IN (SELECT account_id FROM memberships WHERE user_id = $1)) \
    AND ($3 = 0 OR t.id = $3) AND ($4 = '' OR t.branch IN ($4, '')) AND ($5 = '' OR t.status = $5)";

#[derive(Deserialize)]
struct ThreadRow {
    id: i64,
    status: ThreadStatus,
    label: String,
    repository: String,
    route: String,
    selector: String,
    text: String,
    viewport: String,
    branch: String,
    served_commit: String,
}

#[derive(Deserialize)]
struct CommentRow {
    thread_id: i64,
    author: String,
    #[serde(deserialize_with = "flag")]
    is_member: bool,
    body: String,
    created_at: Timestamp,
}

#[derive(Deserialize)]
struct StatusChangeRow {
    thread_id: i64,
    status: ThreadStatus,
    author: String,
    #[serde(deserialize_with = "flag")]
    is_member: bool,
    created_at: Timestamp,
}

#[derive(Deserialize)]
struct FixRow {
    thread_id: i64,
    #[serde(flatten)]
    fix: Fix,
}

impl Server {
    /// Newest first.
    pub async fn threads(&self, actor: Actor<'_>, query: &ThreadQuery) -> Result<Threads> {
        self.select_threads(actor, 0, query).await
    }

    pub async fn thread(&self, actor: Actor<'_>, id: i64) -> Result<Thread> {
        let found = self.select_threads(actor, id, &ThreadQuery::default()).await?.threads.pop();
        found
            .filter(|thread| thread.id == id)
            .ok_or_else(|| Error::not_found(format!("thread {}", reference(id))))
    }

    async fn select_threads(&self, actor: Actor<'_>, id: i64, query: &ThreadQuery) -> Result<Threads> {
        let (user_id, tunnel_id) = match actor {
            Actor::Member(user) => (user.id, 0),
            Actor::Reviewer(tunnel) => (0, tunnel.id),
        };
        let text = |value: &Option<String>| optional("filter", value.as_deref().unwrap_or_default(), 500);
        let branch = text(&query.branch)?;
        let status = text(&query.status.map(|status| status.to_string()))?;
        // Spelt out, so that one thread is found by its key and not by a scan.
        let mut visible = if id == 0 { VISIBLE.to_owned() } else { format!("{VISIBLE} AND t.id = $3") };
        if query.repository.is_some() {
            let ids = text(&query.repository)?;
            let ids = format_id_list(ids.split(',').flat_map(str::parse));
            visible.push_str(&format!(" AND r.id IN ({ids})"));
        }
        let select = |columns: &str, tail: &str| {
            let query = sql(AssertSqlSafe(format!("SELECT {columns} {visible} {tail}")))
                .bind(user_id)
                .bind(tunnel_id)
                .bind(id);
            query.bind(branch.as_str()).bind(status.as_str())
        };
        let (limit, offset) = (query.limit.unwrap_or(MAX_LISTED).min(MAX_LISTED), query.offset.unwrap_or(0));
        let columns = "t.id, t.status, n.label, r.name AS repository, t.route, t.selector, t.text, t.viewport, t.branch, t.served_commit";
        let page = select(columns, "ORDER BY t.id DESC LIMIT $6 OFFSET $7")
            .bind(i64::from(limit))
            .bind(i64::from(offset));
        let rows: Vec<ThreadRow> = page.all(&self.db).await?;
        let total = select("COUNT(*) AS id", "").one::<Id>(&self.db).await?.id as usize;

        let mut threads: Vec<_> = rows.into_iter().map(|row| self.describe(row)).collect();
        let ids = format_id_list(threads.iter().map(|thread| thread.id));
        let index: HashMap<_, _> =
            threads.iter().enumerate().map(|(index, thread)| (thread.id, index)).collect();
        let comments = format!(
            "SELECT thread_id, author, is_member, body, created_at FROM comments WHERE thread_id IN ({ids}) ORDER BY id"
        );
        for CommentRow { thread_id, author, is_member, body, created_at } in
            sql(AssertSqlSafe(comments)).all(&self.db).await?
        {
            threads[index[&thread_id]].comments.push(Comment { author, is_member, body, created_at });
        }
        let fixes = format!(
            "SELECT f.thread_id, f.sha AS \"commit\", f.summary, a.name AS author, f.created_at FROM fixes f \
             JOIN accounts a ON a.id = f.user_id WHERE f.thread_id IN ({ids}) AND f.is_proposed = 1 ORDER BY f.id"
        );
        for FixRow { thread_id, fix } in sql(AssertSqlSafe(fixes)).all(&self.db).await? {
            threads[index[&thread_id]].fixes.push(fix);
        }
        let status_changes = format!(
            "SELECT thread_id, status, author, is_member, created_at FROM status_changes \
             WHERE thread_id IN ({ids}) AND status <> previous_status ORDER BY id"
        );
        for StatusChangeRow { thread_id, status, author, is_member, created_at } in
            sql(AssertSqlSafe(status_changes)).all(&self.db).await?
        {
            let change = StatusChange { status, author, is_member, created_at };
            threads[index[&thread_id]].status_changes.push(change);
        }
        Ok(Threads { omitted: total.saturating_sub(offset as usize + threads.len()), threads })
    }

    fn describe(&self, row: ThreadRow) -> Thread {
        let ThreadRow {
            id,
            status,
            label,
            repository,
            route,
            selector,
            text,
            viewport,
            branch,
            served_commit,
        } = row;
        let (domain, url) = (
            format!("{label}.{}", self.settings.tunnel_domain),
            format!("{}/threads/{id}", self.settings.origin),
        );
        let (branch, commit, comments, fixes) =
            (nonempty(branch), nonempty(served_commit), Vec::new(), Vec::new());
        Thread {
            id,
            reference: reference(id),
            status,
            domain,
            repository,
            route,
            branch,
            commit,
            selector,
            text,
            viewport,
            comments,
            fixes,
            status_changes: Vec::new(),
            url,
        }
    }
}
