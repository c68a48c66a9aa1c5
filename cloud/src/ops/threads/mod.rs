//! Reviewers' threads: open, then fix_proposed, then resolved by a person.

mod comments;
mod deletion;
mod reading;
mod route;
mod status;

use portzero_proto::cloud::feedback::{Thread, ThreadStatus, reference};
use portzero_proto::cloud::tunnel::Served;
use serde::Deserialize;

pub use self::comments::add_comment;
pub use self::route::remove_redacted_parameters;
use super::User;
use super::tunnels::Tunnel;
use crate::Server;
use crate::database::{self, Id, Tx, sql};
use crate::error::{Error, Result};
use crate::limits::{RateLimit, optional, required};

const MAX_REQUEST_ID_BYTES: usize = 100;

/// Who acts on a thread.
#[derive(Clone, Copy)]
pub enum Actor<'a> {
    Member(&'a User),
    /// Has the share link of this tunnel, and sees its threads only.
    Reviewer(&'a Tunnel),
}

/// Where on a page a reviewer clicked, and what they said.
#[derive(Deserialize)]
pub struct Pin {
    pub request_id: String,
    pub author: String,
    pub body: String,
    pub route: String,
    pub selector: String,
    #[serde(default)]
    pub text: String,
    #[serde(default)]
    pub viewport: String,
}

#[derive(Clone, Copy)]
pub struct Author<'a> {
    pub name: &'a str,
    /// False when the server has not authenticated `name`.
    pub is_member: bool,
}

impl Author<'_> {
    const MAX_NAME_BYTES: usize = 100;
}

impl<'a> Actor<'a> {
    fn to_author(self, typed_name: &'a str) -> Author<'a> {
        match self {
            Self::Member(user) => Author { name: &user.name, is_member: true },
            Self::Reviewer(_) => Author { name: typed_name, is_member: false },
        }
    }
}

impl Server {
    /// Starts a thread. A retry finds that thread, and adds its text there if it was edited meanwhile.
    pub async fn pin(&self, tunnel: &Tunnel, pin: &Pin, served: Served) -> Result<Thread> {
        let actor = Actor::Reviewer(tunnel);
        let request_id = required("request id", &pin.request_id, MAX_REQUEST_ID_BYTES)?;
        let insert = sql("INSERT INTO threads (tunnel_id, repository_id, request_id, status, route, selector, text, viewport, branch, served_commit) \
                          VALUES ($1, $2, $3, 'open', $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING RETURNING id")
            .bind(tunnel.id)
            .bind(tunnel.repository_id)
            .bind(request_id.as_str())
            .bind(route::redact_route(&pin.route)?)
            .bind(required("selector", &pin.selector, 2000)?)
            .bind(optional("nearby text", &pin.text, 2000)?)
            .bind(optional("viewport", &pin.viewport, 20)?)
            .bind(optional("branch", &served.branch.unwrap_or_default(), 500)?)
            .bind(optional("commit", &served.commit.unwrap_or_default(), 64)?);
        let mut tx = database::begin(&self.db).await?;
        let Id { id } = match insert.maybe(&mut *tx).await? {
            Some(inserted) => inserted,
            None => {
                let original = sql("SELECT id FROM threads WHERE tunnel_id = $1 AND request_id = $2");
                original.bind(tunnel.id).bind(request_id.as_str()).one(&mut *tx).await?
            }
        };
        add_comment(&mut tx, id, actor.to_author(&pin.author), &pin.body, Some(&request_id)).await?;
        tx.commit().await?;
        self.thread(actor, id).await
    }

    /// Begins a transaction in which a member cannot be deleted, which would rename them as an author.
    async fn begin_as_actor(&self, actor: Actor<'_>) -> Result<Tx> {
        match actor {
            Actor::Member(user) => self.begin_as_user(user, &[]).await,
            Actor::Reviewer(_) => database::begin(&self.db).await,
        }
    }

    /// Counts a member's comment against the rate limit. The edge counts reviewers' requests.
    async fn check_comment_rate(&self, actor: Actor<'_>) -> Result<()> {
        if let Actor::Member(user) = actor {
            self.check_rate_limit(RateLimit::Comments, format!("user {}", user.id)).await?;
        }
        Ok(())
    }
}

/// Locks the thread until `tx` ends, so that concurrent writes to it run in sequence. Returns its status.
pub async fn lock_thread(tx: &mut Tx, id: i64) -> Result<ThreadStatus> {
    #[derive(Deserialize)]
    struct Row {
        status: ThreadStatus,
    }
    let lock = sql("UPDATE threads SET status = status WHERE id = $1 RETURNING status").bind(id);
    let row: Option<Row> = lock.maybe(&mut **tx).await?;
    row.map(|row| row.status).ok_or_else(|| Error::not_found(format!("thread {}", reference(id))))
}

/// Returns the present time in milliseconds, because it orders a thread's comments, fixes and status changes.
pub fn format_event_time() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// Returns the value to store, which is empty for a request without an id.
fn validate_request_id(request_id: Option<&str>) -> Result<String> {
    optional("request id", request_id.unwrap_or_default().trim(), MAX_REQUEST_ID_BYTES)
}
