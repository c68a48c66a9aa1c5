//! Deleting a user or a team. An end-to-end test fails if a table refers to accounts or their contents and is
//! neither named here nor deleted by cascade.

use sqlx::AssertSqlSafe;

use super::accounts::{Account, get_team_account};
use super::teams::{Role, get_role, list_members};
use super::{User, users};
use crate::Server;
use crate::database::{Tx, sql};
use crate::error::{Error, Result};
use crate::links::LinkChange;

/// The tables that store a member's name as text, in `author`, with `is_member` set.
const AUTHOR_TABLES: [&str; 2] = ["comments", "status_changes"];

const REPOSITORY_IDS: &str = "(SELECT id FROM repositories WHERE account_id = $1)";

/// Deletes what the account `$1` owns, children first.
const CONTENT_STATEMENTS: [&str; 19] = [
    // These take the row locks that writers need, so that PostgreSQL adds no child to a parent being deleted.
    "UPDATE cost_ledgers SET epoch = epoch WHERE id IN {REPOSITORIES}",
    "UPDATE repositories SET key = 'deleted ' || id WHERE account_id = $1",
    "UPDATE threads SET status = status WHERE repository_id IN {REPOSITORIES}",
    "DELETE FROM github_replies WHERE thread_id IN (SELECT id FROM threads WHERE repository_id IN {REPOSITORIES})",
    "DELETE FROM comments WHERE thread_id IN (SELECT id FROM threads WHERE repository_id IN {REPOSITORIES})",
    "DELETE FROM fixes WHERE thread_id IN (SELECT id FROM threads WHERE repository_id IN {REPOSITORIES})",
    "DELETE FROM threads WHERE repository_id IN {REPOSITORIES}",
    "DELETE FROM tunnels WHERE repository_id IN {REPOSITORIES}",
    "DELETE FROM review_commits WHERE review_id IN (SELECT id FROM reviews WHERE repository_id IN {REPOSITORIES})",
    "DELETE FROM reviews WHERE repository_id IN {REPOSITORIES}",
    // A fix of another account's thread may have reported its usage to this account's ledger.
    "UPDATE fixes SET reported = '', ledger_id = 0 WHERE ledger_id IN {REPOSITORIES}",
    "DELETE FROM cost_entries WHERE ledger_id IN {REPOSITORIES}",
    "DELETE FROM cost_links WHERE ledger_id IN {REPOSITORIES}",
    "DELETE FROM cost_consents WHERE ledger_id IN {REPOSITORIES}",
    "DELETE FROM cost_ledgers WHERE id IN {REPOSITORIES}",
    "DELETE FROM repositories WHERE account_id = $1",
    // A server admin's denials stay, or a team could lift one by deleting and recreating itself.
    "DELETE FROM denials WHERE by_server_admin = 0 AND label LIKE '%--' || (SELECT name FROM accounts WHERE id = $1)",
    "DELETE FROM team_invitations WHERE $1 IN (account_id, user_id)",
    "DELETE FROM memberships WHERE $1 IN (account_id, user_id)",
];

impl Account {
    /// The name that a deleted user's work carries. It is unique, and no new account can have it.
    pub fn format_deleted_name(&self) -> String {
        format!("{} (deleted #{})", self.name, self.id)
    }

    /// Fails if `expected_id` is another account, as when the name was reused after the confirmation was shown.
    fn require_id(&self, expected_id: Option<i64>) -> Result<()> {
        if expected_id.is_some_and(|id| id != self.id) {
            let message = format!("The name {} now belongs to a different account.", self.name);
            return Err(Error::conflict("account_changed", message, "Reload the page, and check again."));
        }
        Ok(())
    }
}

impl Server {
    /// Deletes the user's credentials, memberships and own repositories, and frees their name. Their reports
    /// and their work in teams stay, detached_usage included, attributed to the renamed account row.
    pub async fn delete_user(&self, admin: &User, name: &str, expected_id: Option<i64>) -> Result<()> {
        let account = self.get_other_user(admin, name).await?;
        account.require_id(expected_id)?;
        let mut tx = self.begin_as_user(admin, &[account.id]).await?;
        // Also deletes their tokens and device_logins.
        users::lock_out(&mut tx, account.id).await?;
        delete_contents(&mut tx, account.id).await?;
        for statement in [
            "DELETE FROM repository_uses WHERE user_id = $1",
            "DELETE FROM issued_secrets WHERE issuer_id = $1",
            "DELETE FROM tunnels WHERE user_id = $1 AND id NOT IN (SELECT tunnel_id FROM threads)",
        ] {
            sql(statement).bind(account.id).run(&mut *tx).await?;
        }
        let deleted_name = account.format_deleted_name();
        for table in AUTHOR_TABLES {
            let rename = format!("UPDATE {table} SET author = $2 WHERE author = $1 AND is_member = 1");
            let rename = sql(AssertSqlSafe(rename)).bind(account.name.as_str()).bind(deleted_name.as_str());
            rename.run(&mut *tx).await?;
        }
        let update = sql("UPDATE accounts SET name = $2, status = 'deleted', is_admin = 0 WHERE id = $1");
        update.bind(account.id).bind(deleted_name).run(&mut *tx).await?;
        // The user's links then close, and delete their own offers.
        self.commit_link_changes(tx, &[LinkChange::User(account.id)]).await
    }

    /// Returns the team `name` if `user` may delete it, as one of its owners or as a server admin.
    pub async fn get_deletable_team(&self, user: &User, name: &str) -> Result<Account> {
        if !user.is_admin {
            self.get_team(user, name).await?.role.require_governs(Role::Owner)?;
        }
        get_team_account(&self.db, name).await
    }

    pub async fn delete_team(&self, user: &User, name: &str, expected_id: Option<i64>) -> Result<()> {
        let team = self.get_deletable_team(user, name).await?;
        team.require_id(expected_id)?;
        let mut tx = self.begin_as_user(user, &[team.id]).await?;
        let members = list_members(&mut *tx, team.id).await?;
        if !user.is_admin {
            get_role(&members, user)?.require_governs(Role::Owner)?;
        }
        delete_contents(&mut tx, team.id).await?;
        sql("DELETE FROM accounts WHERE id = $1").bind(team.id).run(&mut *tx).await?;
        let changes: Vec<_> = members.iter().map(|member| LinkChange::User(member.id)).collect();
        self.commit_link_changes(tx, &changes).await
    }
}

async fn delete_contents(tx: &mut Tx, account_id: i64) -> Result<()> {
    for statement in CONTENT_STATEMENTS {
        let statement = statement.replace("{REPOSITORIES}", REPOSITORY_IDS);
        sql(AssertSqlSafe(statement)).bind(account_id).run(&mut **tx).await?;
    }
    Ok(())
}
