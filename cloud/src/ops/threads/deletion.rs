//! Deleting a thread, with everything that depends on it.

use portzero_proto::cloud::feedback::Deleted;

use super::{Actor, lock_thread};
use crate::Server;
use crate::database::{self, Id, sql};
use crate::error::{Error, Result};
use crate::ops::User;

/// `$1` is the thread's id. Its status changes cascade.
const STATEMENTS: [&str; 6] = [
    "INSERT INTO detached_usage (id, ledger_id, user_id, sha, branch, reported, created_at) \
     SELECT f.id, f.ledger_id, f.user_id, f.sha, t.branch, f.reported, f.created_at FROM fixes f \
     JOIN threads t ON t.id = f.thread_id WHERE t.id = $1 AND f.ledger_id <> 0",
    "DELETE FROM review_commits WHERE position < 0 AND sha IN (SELECT sha FROM fixes WHERE thread_id = $1) \
     AND sha NOT IN (SELECT sha FROM fixes WHERE thread_id <> $1)",
    "DELETE FROM fixes WHERE thread_id = $1",
    "DELETE FROM github_replies WHERE thread_id = $1",
    "DELETE FROM comments WHERE thread_id = $1",
    "DELETE FROM threads WHERE id = $1",
];

impl Server {
    /// Returns whether `user` is an owner or admin of the thread's team, or a member who serves its tunnel.
    pub async fn may_delete_thread(&self, user: &User, id: i64) -> Result<bool> {
        let select = sql("SELECT t.id FROM threads t JOIN tunnels n ON n.id = t.tunnel_id \
            JOIN repositories r ON r.id = t.repository_id JOIN memberships m ON m.account_id = r.account_id \
            WHERE t.id = $1 AND m.user_id = $2 AND (m.role IN ('owner', 'admin') OR n.user_id = $2)");
        Ok(select.bind(id).bind(user.id).maybe::<Id>(&self.db).await?.is_some())
    }

    pub async fn authorize_thread_deletion(&self, user: &User, id: i64) -> Result<()> {
        self.thread(Actor::Member(user), id).await?;
        if !self.may_delete_thread(user, id).await? {
            return Err(Error::forbidden(
                "the team's owners and admins, and the user who published the tunnel,",
            ));
        }
        Ok(())
    }

    /// The usage that agents reported with its fixes stays in the cost ledger.
    pub async fn delete_thread(&self, user: &User, id: i64) -> Result<Deleted> {
        self.authorize_thread_deletion(user, id).await?;
        let mut tx = database::begin(&self.db).await?;
        lock_thread(&mut tx, id).await?;
        // Waits for a concurrent deletion of cost figures, whose usage would otherwise be copied.
        sql("UPDATE fixes SET ledger_id = ledger_id WHERE thread_id = $1").bind(id).run(&mut *tx).await?;
        for statement in STATEMENTS {
            sql(statement).bind(id).run(&mut *tx).await?;
        }
        tx.commit().await?;
        Ok(Deleted { id })
    }
}
