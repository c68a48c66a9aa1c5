//! Every secret that stands for a user. Only its hash is stored.

use axum::http::StatusCode;
use jiff::Timestamp;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use sqlx::{Any, AnyPool, Executor};

use super::User;
use super::accounts::lock_account;
use super::issued_secrets::{commit_secret, record_secret};
use crate::Server;
use crate::database::{self, Id, Tx, now, sql};
use crate::error::{Error, Result};
use crate::limits::required;
use crate::links::LinkChange;

const DAY: i64 = 86_400;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Api,
    /// A browser's cookie.
    Session,
    /// Lets its holder set the password, once.
    Invitation,
    /// Becomes a session, once.
    SignIn,
}

#[derive(Deserialize)]
pub struct Token {
    pub id: i64,
    pub label: String,
    pub created_at: Timestamp,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::Session => "session",
            Self::Invitation => "invitation",
            Self::SignIn => "sign_in",
        }
    }

    pub fn lasts_seconds(self) -> i64 {
        match self {
            Self::Api => 100 * 365 * DAY,
            Self::Session => 30 * DAY,
            Self::Invitation => 7 * DAY,
            Self::SignIn => 300,
        }
    }
}

/// A fast hash is enough, because these secrets are random and long.
pub fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

pub async fn issue(
    db: impl Executor<'_, Database = Any>,
    kind: Kind,
    user_id: i64,
    label: &str,
) -> Result<String> {
    let secret = generate_secret();
    store_secret(db, kind, user_id, label, &secret).await?;
    Ok(secret)
}

pub fn generate_secret() -> String {
    format!("pz_{}", portzero_link::random_secret())
}

pub async fn store_secret(
    db: impl Executor<'_, Database = Any>,
    kind: Kind,
    user_id: i64,
    label: &str,
    secret: &str,
) -> Result<()> {
    sql("INSERT INTO tokens (hash, kind, user_id, label, created_at, expires) VALUES ($1, $2, $3, $4, $5, $6)")
        .bind(hash(secret))
        .bind(kind.name())
        .bind(user_id)
        .bind(required("token's label", label, 200)?)
        .bind(now())
        .bind(Timestamp::now().as_second() + kind.lasts_seconds())
        .run(db)
        .await
        .map(drop)
}

pub async fn holder(db: &AnyPool, kind: Kind, secret: &str) -> Result<User> {
    let user = sql(
        "SELECT a.id, a.name, a.is_admin, t.id AS token_id FROM tokens t JOIN accounts a ON a.id = t.user_id \
                    WHERE t.hash = $1 AND t.kind = $2 AND t.expires > $3 AND a.status = 'active'",
    );
    user.bind(hash(secret))
        .bind(kind.name())
        .bind(Timestamp::now().as_second())
        .maybe(db)
        .await?
        .ok_or_else(|| refused(kind))
}

/// Returns whether the token by which `user` was authenticated has been deleted since.
pub async fn is_revoked(db: impl Executor<'_, Database = Any>, user: &User) -> Result<bool> {
    Ok(sql("SELECT id FROM tokens WHERE id = $1").bind(user.token_id).maybe::<Id>(db).await?.is_none())
}

/// Deletes the single-use token by which `user` was authenticated, and locks their account until `tx` ends.
pub async fn redeem(tx: &mut Tx, kind: Kind, user: &User) -> Result<()> {
    lock_account(tx, user.id).await?;
    match sql("DELETE FROM tokens WHERE id = $1").bind(user.token_id).run(&mut **tx).await? {
        0 => Err(refused(kind)),
        _ => Ok(()),
    }
}

pub fn refused(kind: Kind) -> Error {
    let (message, fix) = match kind {
        Kind::Api => (
            "Not logged in: the server does not accept this token.",
            "It may have been revoked. Run `portzero login` again.",
        ),
        Kind::Session => ("You are not signed in.", "Sign in."),
        Kind::Invitation => {
            ("This invitation has been used or replaced, or has expired.", "Ask for a new one.")
        }
        Kind::SignIn => {
            ("This link has been used, or has expired.", "Run `portzero open --server` for a new one.")
        }
    };
    Error::new(StatusCode::UNAUTHORIZED, "not_logged_in", message, fix)
}

impl Server {
    pub async fn api_tokens(&self, user: &User) -> Result<Vec<Token>> {
        let tokens =
            sql("SELECT id, label, created_at FROM tokens WHERE user_id = $1 AND kind = $2 ORDER BY id DESC");
        tokens.bind(user.id).bind(Kind::Api.name()).all(&self.db).await
    }

    /// Creates one API token for each `request_id`, and returns it unless it has been revoked since.
    pub async fn create_token(&self, user: &User, label: &str, request_id: &str) -> Result<Option<String>> {
        let secret = self.derive_secret(user, "token", label, request_id);
        let mut tx = self.begin_as_user(user, &[]).await?;
        if record_secret(&mut tx, user, &secret).await? {
            store_secret(&mut *tx, Kind::Api, user.id, label, &secret).await?;
        }
        commit_secret(tx, secret).await
    }

    /// Also cuts off a daemon that is connected with it.
    pub async fn revoke_token(&self, user: &User, id: i64) -> Result<()> {
        let mut tx = database::begin(&self.db).await?;
        #[derive(Deserialize)]
        struct Row {
            kind: String,
        }
        let delete =
            sql("DELETE FROM tokens WHERE id = $1 AND user_id = $2 RETURNING kind").bind(id).bind(user.id);
        let deleted: Row = delete.maybe(&mut *tx).await?.ok_or_else(|| Error::not_found("such token"))?;
        if deleted.kind != Kind::Api.name() {
            return Ok(tx.commit().await?);
        }
        self.commit_link_changes(tx, &[LinkChange::User(user.id)]).await
    }
}
