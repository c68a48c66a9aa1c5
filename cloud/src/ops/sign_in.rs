//! The ways to a browser session: a password, an invitation, or the local server's link.

use std::sync::LazyLock;

use argon2::password_hash::phc::PasswordHash;
use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use axum::http::StatusCode;
use tokio::sync::Semaphore;

use super::User;
use super::accounts::{find_account, valid_name};
use super::tokens::{self, Kind, Token};
use super::users::end_sessions;
use crate::Server;
use crate::database::{self, Tx, sql};
use crate::error::{Error, Result};
use crate::limits::{Address, RateLimit};

pub const PASSWORD_LENGTH: std::ops::RangeInclusive<usize> = 10..=1024;

/// Each hash takes 19 MB and tens of milliseconds, so only a few run at once.
static HASHING: Semaphore = Semaphore::const_new(2);

/// Ties a local session to this run of the server. While the server is stopped, another user can listen on
/// its port and read the session from the origin's storage.
static LOCAL_SESSION_LABEL: LazyLock<String> =
    LazyLock::new(|| format!("run {}", portzero_link::random_secret()));

impl Server {
    /// Returns the user whose browser session `secret` is.
    pub async fn authenticate_session(&self, secret: &str) -> Result<User> {
        let user = tokens::holder(&self.db, Kind::Session, secret).await?;
        if self.settings.options.is_local {
            let query = sql("SELECT id, label, created_at FROM tokens WHERE id = $1").bind(user.token_id);
            let token: Option<Token> = query.maybe(&self.db).await?;
            if token.is_none_or(|token| token.label != *LOCAL_SESSION_LABEL) {
                return Err(tokens::refused(Kind::Session));
            }
        }
        Ok(user)
    }

    /// Commits `tx` with a new session, and returns its secret.
    async fn commit_session(&self, mut tx: Tx, user_id: i64) -> Result<String> {
        let label = if self.settings.options.is_local { &LOCAL_SESSION_LABEL } else { "browser" };
        let secret = tokens::issue(&mut *tx, Kind::Session, user_id, label).await?;
        tx.commit().await?;
        Ok(secret)
    }

    /// Sets the password, ends the user's other sessions and invitations, and returns a session's secret.
    pub async fn accept_invitation(&self, secret: &str, password: String, from: Address) -> Result<String> {
        self.check_rate_limit(RateLimit::SignInsByAddress, from).await?;
        let user = tokens::holder(&self.db, Kind::Invitation, secret).await?;
        if !PASSWORD_LENGTH.contains(&password.chars().count()) {
            return Err(Error::invalid(
                "That password is too short or too long.",
                format!("Use {} to {} characters.", PASSWORD_LENGTH.start(), PASSWORD_LENGTH.end()),
            ));
        }
        let hash = hashing(move || hash_of(&password)).await??;
        let mut tx = database::begin(&self.db).await?;
        tokens::redeem(&mut tx, Kind::Invitation, &user).await?;
        sql("UPDATE accounts SET password_hash = $1 WHERE id = $2")
            .bind(hash)
            .bind(user.id)
            .run(&mut *tx)
            .await?;
        end_sessions(&mut tx, user.id).await?;
        self.commit_session(tx, user.id).await
    }

    /// Returns a session's secret.
    pub async fn sign_in(&self, name: &str, password: String, from: Address) -> Result<String> {
        self.check_rate_limit(RateLimit::SignInsByAddress, from).await?;
        self.check_rate_limit(RateLimit::SignInsByAccount, valid_name(name).unwrap_or_default()).await?;
        let account = find_account(&self.db, name).await?;
        let verified = hashing(move || {
            match account.as_ref().and_then(|account| PasswordHash::new(&account.password_hash).ok()) {
                Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).ok().and(account),
                // The same work, so that the time does not tell which names exist.
                None => hash_of(&password).ok().and(None),
            }
        });
        let wrong = || {
            Error::new(
                StatusCode::UNAUTHORIZED,
                "wrong_password",
                "The name or the password is wrong.",
                "An admin can reset your password.",
            )
        };
        let account = verified.await?.ok_or_else(wrong)?;
        sql("DELETE FROM tokens WHERE expires < $1")
            .bind(jiff::Timestamp::now().as_second())
            .run(&self.db)
            .await?;
        // A reset or lock-out may have removed the password during verification. This also locks the row.
        let mut tx = database::begin(&self.db).await?;
        let recheck = sql("UPDATE accounts SET status = status WHERE id = $1 AND password_hash = $2");
        if recheck.bind(account.id).bind(account.password_hash).run(&mut *tx).await? == 0 {
            return Err(wrong());
        }
        self.commit_session(tx, account.id).await
    }

    /// Returns a session's secret.
    pub async fn sign_in_by_link(&self, secret: &str) -> Result<String> {
        let user = tokens::holder(&self.db, Kind::SignIn, secret).await?;
        let mut tx = database::begin(&self.db).await?;
        tokens::redeem(&mut tx, Kind::SignIn, &user).await?;
        self.commit_session(tx, user.id).await
    }

    /// The local server has no passwords, so the owner's token opens a browser session.
    pub async fn sign_in_link(&self, user: &User) -> Result<String> {
        if !self.settings.options.is_local {
            return Ok(self.settings.origin.clone());
        }
        Ok(format!(
            "{}/sign-in/{}",
            self.settings.origin,
            tokens::issue(&self.db, Kind::SignIn, user.id, "sign-in link").await?
        ))
    }
}

fn hash_of(password: &str) -> Result<String> {
    Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string()).map_err(Error::internal)
}

async fn hashing<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let _turn = HASHING.acquire().await;
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)
}
