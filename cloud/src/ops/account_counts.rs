//! Counts what a reset, lock-out, removal or deletion affects, for its confirmation. The caller has already
//! authorized the action.

use serde::Deserialize;

use crate::Server;
use crate::database::{Id, sql};
use crate::error::Result;

/// What is stored in the repositories of a user or team.
#[derive(Deserialize)]
pub struct ContentCounts {
    pub repository_count: i64,
    pub tunnel_count: i64,
    pub thread_count: i64,
    pub review_count: i64,
    pub cost_entry_count: i64,
}

/// A user's API tokens and approvals, and their work in teams' repositories.
#[derive(Deserialize)]
pub struct UserCounts {
    pub token_count: i64,
    pub approval_count: i64,
    pub comment_count: i64,
    pub fix_count: i64,
    pub review_count: i64,
    pub cost_entry_count: i64,
}

#[derive(Deserialize)]
struct Name {
    name: String,
}

impl Server {
    pub async fn count_contents(&self, account_id: i64) -> Result<ContentCounts> {
        let select = sql("WITH owned AS (SELECT id FROM repositories WHERE account_id = $1) SELECT \
            (SELECT COUNT(*) FROM owned) AS repository_count, \
            (SELECT COUNT(*) FROM tunnels WHERE repository_id IN (SELECT id FROM owned)) AS tunnel_count, \
            (SELECT COUNT(*) FROM threads WHERE repository_id IN (SELECT id FROM owned)) AS thread_count, \
            (SELECT COUNT(*) FROM reviews WHERE repository_id IN (SELECT id FROM owned)) AS review_count, \
            (SELECT COUNT(*) FROM cost_entries WHERE ledger_id IN (SELECT id FROM owned)) AS cost_entry_count");
        select.bind(account_id).one(&self.db).await
    }

    pub async fn count_user_records(&self, user_id: i64) -> Result<UserCounts> {
        let select = sql("WITH shared AS (SELECT id FROM repositories WHERE account_id <> $1), \
            shared_threads AS (SELECT id FROM threads WHERE repository_id IN (SELECT id FROM shared)) SELECT \
            (SELECT COUNT(*) FROM tokens WHERE user_id = $1 AND kind = 'api') AS token_count, \
            (SELECT COUNT(*) FROM tunnels WHERE user_id = $1 AND nonce <> '') AS approval_count, \
            (SELECT COUNT(*) FROM comments WHERE is_member = 1 AND author = (SELECT name FROM accounts WHERE id = $1) \
             AND thread_id IN (SELECT id FROM shared_threads)) AS comment_count, \
            (SELECT COUNT(*) FROM fixes WHERE user_id = $1 AND thread_id IN (SELECT id FROM shared_threads)) AS fix_count, \
            (SELECT COUNT(*) FROM reviews WHERE user_id = $1 AND repository_id IN (SELECT id FROM shared)) AS review_count, \
            (SELECT COUNT(*) FROM cost_entries WHERE user_id = $1 AND ledger_id IN (SELECT id FROM shared)) AS cost_entry_count");
        select.bind(user_id).one(&self.db).await
    }

    pub async fn count_team_approvals(&self, team_id: i64, user_id: i64) -> Result<i64> {
        let select =
            sql("SELECT COUNT(*) AS id FROM tunnels t JOIN repositories r ON r.id = t.repository_id \
            WHERE r.account_id = $1 AND t.user_id = $2 AND t.nonce <> ''");
        Ok(select.bind(team_id).bind(user_id).one::<Id>(&self.db).await?.id)
    }

    /// Returns the names of the teams that the user owns and that have no other active owner.
    pub async fn list_solely_owned_teams(&self, user_id: i64) -> Result<Vec<String>> {
        let select = sql("SELECT a.name FROM memberships m JOIN accounts a ON a.id = m.account_id \
            WHERE m.user_id = $1 AND m.role = 'owner' AND a.is_team = 1 AND NOT EXISTS ( \
            SELECT 1 FROM memberships o JOIN accounts u ON u.id = o.user_id \
            WHERE o.account_id = a.id AND o.role = 'owner' AND u.status = 'active' AND u.id <> $1) ORDER BY a.name");
        let teams: Vec<Name> = select.bind(user_id).all(&self.db).await?;
        Ok(teams.into_iter().map(|team| team.name).collect())
    }
}
