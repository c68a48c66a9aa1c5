//! Adding comments. Only a request id marks a retry: equal text does not.

use portzero_proto::cloud::feedback::{MAX_TEXT_BYTES, Reply, Thread};

use super::{Actor, Author, format_event_time, lock_thread, validate_request_id};
use crate::Server;
use crate::database::{Id, Tx, sql};
use crate::error::Result;
use crate::limits::{required, too_long};

const MAX_COMMENTS: i64 = 500;

impl Server {
    /// A member always writes under their own name, so `typed_name` is for reviewers only.
    pub async fn reply(&self, actor: Actor<'_>, id: i64, typed_name: &str, reply: &Reply) -> Result<Thread> {
        self.thread(actor, id).await?;
        self.check_comment_rate(actor).await?;
        let mut tx = self.begin_as_actor(actor).await?;
        add_comment(&mut tx, id, actor.to_author(typed_name), &reply.body, reply.request_id.as_deref())
            .await?;
        tx.commit().await?;
        self.thread(actor, id).await
    }
}

/// Adds a comment, unless the thread has one with the same `request_id`, `author` and `body`.
pub async fn add_comment(
    tx: &mut Tx,
    thread_id: i64,
    author: Author<'_>,
    body: &str,
    request_id: Option<&str>,
) -> Result<()> {
    let name = required("name", author.name, Author::MAX_NAME_BYTES)?;
    let body = required("comment", body, MAX_TEXT_BYTES)?;
    let request_id = validate_request_id(request_id)?;
    let build_query = |statement: &'static str| {
        let query = sql(statement).bind(thread_id).bind(request_id.as_str()).bind(name.as_str());
        query.bind(i64::from(author.is_member)).bind(body.as_str())
    };
    lock_thread(tx, thread_id).await?;
    let original = build_query(
        "SELECT id FROM comments WHERE thread_id = $1 AND request_id = $2 AND request_id <> '' \
         AND author = $3 AND is_member = $4 AND body = $5",
    );
    if original.maybe::<Id>(&mut **tx).await?.is_some() {
        return Ok(());
    }
    let count = sql("SELECT COUNT(*) AS id FROM comments WHERE thread_id = $1").bind(thread_id);
    if count.one::<Id>(&mut **tx).await?.id >= MAX_COMMENTS {
        return Err(too_long(format!("This thread has {MAX_COMMENTS} comments."), "Start a new one."));
    }
    let insert = build_query(
        "INSERT INTO comments (thread_id, request_id, author, is_member, body, created_at) \
         VALUES ($1, $2, $3, $4, $5, $6)",
    );
    insert.bind(format_event_time()).run(&mut **tx).await.map(drop)
}
