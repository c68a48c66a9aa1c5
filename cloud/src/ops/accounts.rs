//! Accounts: the namespace that users and teams share, and the row locks that serialize changes to them.

use portzero_proto::cloud::account::Identity;
use serde::Deserialize;
use sqlx::{Any, Executor};

use super::User;
use super::tokens::{self, Kind};
use crate::Server;
use crate::database::{self, Id, Tx, flag, sql};
use crate::error::{Error, Result};

const MAX_NAME: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AccountStatus {
    Active,
    LockedOut,
    Deleted,
}

#[derive(Deserialize)]
pub struct Account {
    pub id: i64,
    pub name: String,
    #[serde(deserialize_with = "flag")]
    pub is_team: bool,
    pub status: AccountStatus,
    pub(super) password_hash: String,
}

impl Account {
    pub fn require_active(&self) -> Result<()> {
        let name = &self.name;
        match self.status {
            AccountStatus::Active => Ok(()),
            AccountStatus::LockedOut => Err(Error::conflict(
                "locked_out",
                format!("{name} is locked out."),
                format!(
                    "A server admin can unlock them on the Users page, or with `portzero cloud user unlock {name}`."
                ),
            )),
            AccountStatus::Deleted => Err(Error::not_found("such user")),
        }
    }
}

/// A name ends a tunnel's label, after `--`, so it may not hold that itself.
pub fn valid_name(typed: &str) -> Result<String> {
    let name = typed.trim().to_ascii_lowercase();
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if name.len() <= MAX_NAME && name.split('-').all(is_word) {
        return Ok(name);
    }
    Err(Error::invalid(
        format!("\"{typed:.60}\" is not a valid name."),
        format!("Use up to {MAX_NAME} letters, digits and single hyphens."),
    ))
}

/// Never returns a deleted user, whose name is not a valid one.
pub async fn find_account(db: impl Executor<'_, Database = Any>, name: &str) -> Result<Option<Account>> {
    let Ok(name) = valid_name(name) else { return Ok(None) };
    sql("SELECT * FROM accounts WHERE name = $1").bind(name).maybe(db).await
}

pub async fn get_user_account(db: impl Executor<'_, Database = Any>, name: &str) -> Result<Account> {
    find_account(db, name).await?.filter(|account| !account.is_team).ok_or_else(|| {
        Error::new(
            axum::http::StatusCode::NOT_FOUND,
            "not_found",
            format!("There is no user named \"{name:.60}\"."),
            "Check the name. A server admin creates users on the Users page, or with `portzero cloud user add`.",
        )
    })
}

pub async fn get_team_account(db: impl Executor<'_, Database = Any>, name: &str) -> Result<Account> {
    find_account(db, name)
        .await?
        .filter(|account| account.is_team)
        .ok_or_else(|| Error::not_found("such team"))
}

/// Locks the account's row until `tx` ends, and returns its current state. Fails if it has been deleted.
pub async fn lock_account(tx: &mut Tx, id: i64) -> Result<Account> {
    let update = sql("UPDATE accounts SET status = status WHERE id = $1 AND status <> 'deleted' RETURNING *");
    update.bind(id).maybe(&mut **tx).await?.ok_or_else(|| Error::not_found("such user or team"))
}

/// Makes an account, owned by `owner` or, for a user, by itself.
pub async fn create(tx: &mut Tx, name: &str, owner: Option<i64>) -> Result<i64> {
    let name = valid_name(name)?;
    let insert =
        sql("INSERT INTO accounts (name, is_team) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id");
    let taken = || {
        Error::conflict(
            "name_taken",
            format!("A user or team is already called {name}."),
            "Choose another name.",
        )
    };
    let Id { id } = insert
        .bind(name.as_str())
        .bind(i64::from(owner.is_some()))
        .maybe(&mut **tx)
        .await?
        .ok_or_else(taken)?;
    sql("INSERT INTO memberships VALUES ($1, $2, 'owner')")
        .bind(id)
        .bind(owner.unwrap_or(id))
        .run(&mut **tx)
        .await?;
    Ok(id)
}

impl Server {
    /// Begins a transaction that locks the accounts of `user` and `other_ids`, in id order to avoid deadlocks.
    /// Fails if a reset, lock-out or deletion has ended the session of `user` since it was authenticated.
    pub async fn begin_as_user(&self, user: &User, other_ids: &[i64]) -> Result<Tx> {
        let mut ids = [other_ids, &[user.id]].concat();
        ids.sort_unstable();
        let mut tx = database::begin(&self.db).await?;
        for id in ids {
            lock_account(&mut tx, id).await?;
        }
        if tokens::is_revoked(&mut *tx, user).await? {
            return Err(tokens::refused(Kind::Session));
        }
        Ok(tx)
    }

    pub async fn identity(&self, user: &User) -> Result<Identity> {
        let teams = self.teams(user).await?.into_iter().map(|team| team.name).collect();
        Ok(Identity {
            user: user.name.clone(),
            is_admin: user.is_admin,
            teams,
            tunnel_domain: self.settings.tunnel_domain.clone(),
        })
    }
}

impl User {
    pub fn require_admin(&self) -> Result<()> {
        if self.is_admin { Ok(()) } else { Err(Error::forbidden("the server's admins")) }
    }
}
