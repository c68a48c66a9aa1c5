//! Rate limits. They are counted in the database, so that they hold across replicas and restarts.

use std::fmt::Display;
use std::net::IpAddr;

use axum::http::StatusCode;
use jiff::Timestamp;

use crate::Server;
use crate::database::sql;
use crate::error::{Error, Result};
use crate::ops::tokens::hash;

const WINDOW_MILLISECONDS: i64 = 60_000;

#[derive(Debug, Clone, Copy)]
pub enum RateLimit {
    SignInsByAddress,
    SignInsByAccount,
    Comments,
}

/// The client's address, as far as the network tells.
#[derive(Clone, Copy)]
pub struct Address(pub IpAddr);

impl RateLimit {
    fn get_count_per_window(self) -> i64 {
        match self {
            Self::SignInsByAddress | Self::Comments => 30,
            Self::SignInsByAccount => 10,
        }
    }
}

impl Server {
    /// Counts one request of `subject`, or fails with 429. This is the generic cell rate algorithm.
    ///
    /// It writes to the database, so on SQLite it deadlocks if the caller has a transaction open.
    pub async fn check_rate_limit(&self, limit: RateLimit, subject: impl Display) -> Result<()> {
        let now = Timestamp::now().as_millisecond();
        let interval = WINDOW_MILLISECONDS / limit.get_count_per_window();
        // A time far in the future is left from before the clock was set back.
        let expire = sql("DELETE FROM rate_limits WHERE restored_at < $1 OR restored_at > $2");
        expire.bind(now).bind(now + 2 * WINDOW_MILLISECONDS).run(&self.db).await?;
        let upsert = sql("INSERT INTO rate_limits VALUES ($1, $2) ON CONFLICT (key) \
            DO UPDATE SET restored_at = rate_limits.restored_at + $3 WHERE rate_limits.restored_at <= $4");
        let row_count = upsert
            .bind(hash(&format!("{} {limit:?} {subject}", self.settings.secret)))
            .bind(now + interval)
            .bind(interval)
            .bind(now + WINDOW_MILLISECONDS - interval)
            .run(&self.db)
            .await?;
        if row_count == 1 {
            return Ok(());
        }
        Err(Error::new(
            StatusCode::TOO_MANY_REQUESTS,
            "rate_limited",
            "That was too many tries.",
            "Wait a minute, and try again.",
        ))
    }
}

impl Display for Address {
    /// One subscriber has a whole /64, so that is what counts.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            IpAddr::V4(ip) => ip.fmt(f),
            IpAddr::V6(ip) => write!(f, "{:x}::/64", ip.to_bits() >> 64),
        }
    }
}
