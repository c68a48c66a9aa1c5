//! What a server admin does to users. The functions that return an invitation link act once for each
//! `request_id`, and return None for a repeated request whose link no longer works.

use serde::Deserialize;

use super::accounts::{Account, AccountStatus, get_user_account, lock_account, valid_name};
use super::issued_secrets::{commit_secret, record_secret};
use super::{User, users};
use crate::Server;
use crate::database::{Tx, flag, sql};
use crate::error::{Error, Result};
use crate::links::LinkChange;

#[derive(Deserialize)]
pub struct UserSummary {
    pub id: i64,
    pub name: String,
    pub status: AccountStatus,
    #[serde(deserialize_with = "flag")]
    pub is_admin: bool,
    #[serde(deserialize_with = "flag")]
    pub has_password: bool,
    #[serde(deserialize_with = "flag")]
    pub has_invitation: bool,
}

impl Server {
    pub async fn list_users(&self, admin: &User) -> Result<Vec<UserSummary>> {
        admin.require_admin()?;
        let select = sql(
            "SELECT id, name, status, is_admin, CAST(length(password_hash) AS BIGINT) AS has_password, \
             coalesce(i.user_id, 0) AS has_invitation FROM accounts a LEFT JOIN \
             (SELECT DISTINCT user_id FROM tokens WHERE kind = 'invitation' AND expires > $1) AS i ON i.user_id = a.id \
             WHERE is_team = 0 AND status <> 'deleted' ORDER BY name",
        );
        select.bind(jiff::Timestamp::now().as_second()).all(&self.db).await
    }

    pub async fn get_user(&self, admin: &User, name: &str) -> Result<Account> {
        admin.require_admin()?;
        get_user_account(&self.db, name).await
    }

    /// Like `get_user`, but refuses the admin's own account, so that the server always keeps an admin.
    pub async fn get_other_user(&self, admin: &User, name: &str) -> Result<Account> {
        let account = self.get_user(admin, name).await?;
        if account.id == admin.id {
            let message = "You cannot lock out or delete your own account.";
            return Err(Error::conflict("own_account", message, "Ask another admin."));
        }
        Ok(account)
    }

    pub async fn invite_user(&self, admin: &User, name: &str, request_id: &str) -> Result<Option<String>> {
        admin.require_admin()?;
        let secret = self.derive_secret(admin, "invite", &valid_name(name)?, request_id);
        let mut tx = self.begin_as_user(admin, &[]).await?;
        if record_secret(&mut tx, admin, &secret).await? {
            let id = users::create_user(&mut tx, name).await?;
            users::store_invitation(&mut tx, id, &secret).await?;
        }
        self.commit_invitation(tx, secret).await
    }

    pub async fn reset_password(&self, admin: &User, name: &str, request_id: &str) -> Result<Option<String>> {
        let (mut tx, account) = self.begin_user_change(admin, name).await?;
        let secret = self.derive_secret(admin, "reset", &account.name, request_id);
        if record_secret(&mut tx, admin, &secret).await? {
            users::reset_password(&mut tx, &account, &secret).await?;
        }
        self.commit_invitation(tx, secret).await
    }

    pub async fn unlock_user(&self, admin: &User, name: &str, request_id: &str) -> Result<Option<String>> {
        let (mut tx, account) = self.begin_user_change(admin, name).await?;
        let secret = self.derive_secret(admin, "unlock", &account.name, request_id);
        if record_secret(&mut tx, admin, &secret).await? {
            users::unlock(&mut tx, &account, &secret).await?;
        }
        self.commit_invitation(tx, secret).await
    }

    pub async fn lock_out_user(&self, admin: &User, name: &str) -> Result<()> {
        let id = self.get_other_user(admin, name).await?.id;
        let mut tx = self.begin_as_user(admin, &[id]).await?;
        users::lock_out(&mut tx, id).await?;
        self.commit_link_changes(tx, &[LinkChange::User(id)]).await
    }

    /// Begins a transaction, and returns it with the locked account of the user `name`.
    async fn begin_user_change(&self, admin: &User, name: &str) -> Result<(Tx, Account)> {
        let id = self.get_user(admin, name).await?.id;
        let mut tx = self.begin_as_user(admin, &[id]).await?;
        let account = lock_account(&mut tx, id).await?;
        Ok((tx, account))
    }

    async fn commit_invitation(&self, tx: Tx, secret: String) -> Result<Option<String>> {
        let secret = commit_secret(tx, secret).await?;
        Ok(secret.map(|secret| users::format_invitation_link(&self.settings.origin, &secret)))
    }
}
