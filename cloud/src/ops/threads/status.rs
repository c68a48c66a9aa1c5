//! Resolving and reopening, with a record of who did it.

use portzero_proto::cloud::feedback::{StatusRequest, Thread, ThreadStatus};

use super::{Actor, Author, add_comment, format_event_time, lock_thread, validate_request_id};
use crate::Server;
use crate::database::{Id, Tx, sql};
use crate::error::{Error, Result};
use crate::limits::{optional, too_long};

/// Applies to reviewers only, so that a holder of the link cannot stop members from resolving a thread.
const MAX_STATUS_CHANGES: i64 = 500;

impl Server {
    /// Adds `request.body` as a comment unless it is empty, and sets the status, in one transaction.
    pub async fn set_status(
        &self,
        actor: Actor<'_>,
        id: i64,
        typed_name: &str,
        request: &StatusRequest,
    ) -> Result<Thread> {
        self.thread(actor, id).await?;
        if request.status == ThreadStatus::FixProposed {
            return Err(Error::invalid("A fix is proposed with its commit.", "Use `portzero feedback fix`."));
        }
        let comment = request.body.as_deref().filter(|body| !body.trim().is_empty());
        if comment.is_some() {
            self.check_comment_rate(actor).await?;
        }
        let author = actor.to_author(typed_name);
        let mut tx = self.begin_as_actor(actor).await?;
        if let Some(body) = comment {
            add_comment(&mut tx, id, author, body, request.request_id.as_deref()).await?;
        }
        change_status(&mut tx, id, author, request).await?;
        tx.commit().await?;
        self.thread(actor, id).await
    }
}

/// Does nothing if the thread has had a request with the same id and status.
async fn change_status(
    tx: &mut Tx,
    thread_id: i64,
    author: Author<'_>,
    request: &StatusRequest,
) -> Result<()> {
    let name = optional("name", author.name.trim(), Author::MAX_NAME_BYTES)?;
    let request_id = validate_request_id(request.request_id.as_deref())?;
    let build_query =
        |statement: &'static str| sql(statement).bind(thread_id).bind(request.status.to_string());
    let previous_status = lock_thread(tx, thread_id).await?;
    let original = build_query(
        "SELECT id FROM status_changes WHERE thread_id = $1 AND status = $2 AND request_id = $3 AND request_id <> ''",
    );
    if original.bind(request_id.as_str()).maybe::<Id>(&mut **tx).await?.is_some() {
        return Ok(());
    }
    let count = sql("SELECT COUNT(*) AS id FROM status_changes WHERE thread_id = $1").bind(thread_id);
    if !author.is_member && count.one::<Id>(&mut **tx).await?.id >= MAX_STATUS_CHANGES {
        let message = format!("This thread was resolved or reopened {MAX_STATUS_CHANGES} times.");
        return Err(too_long(message, "Start a new one."));
    }
    let insert = build_query(
        "INSERT INTO status_changes (thread_id, status, request_id, previous_status, author, is_member, created_at) \
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
    );
    let insert = insert.bind(request_id).bind(previous_status.to_string()).bind(name);
    insert.bind(i64::from(author.is_member)).bind(format_event_time()).run(&mut **tx).await?;
    build_query("UPDATE threads SET status = $2 WHERE id = $1").run(&mut **tx).await.map(drop)
}
