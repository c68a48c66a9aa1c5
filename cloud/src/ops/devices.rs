//! The device flow of RFC 8628, by which a terminal gets a token through the user's browser.

use jiff::Timestamp;
use portzero_proto::cloud::account::DeviceAuthorization;
use serde::Deserialize;

use super::User;
use super::tokens::{self, Kind, hash};
use crate::Server;
use crate::database::{self, Tx, sql};
use crate::error::{Error, Result};
use crate::limits::{Address, RateLimit, required};

const LIFETIME_MILLISECONDS: i64 = 600_000;
const POLL_INTERVAL_MILLISECONDS: i64 = 2000;
const MAX_NAME_CHARACTERS: usize = 50;
/// Section 6.1: no vowels, so no words, and nothing that looks like a digit.
const USER_CODE_ALPHABET: &[u8] = b"BCDFGHJKLMNPQRSTVWXZ";

#[derive(Deserialize)]
pub struct Device {
    pub user_code: String,
    /// The name that the terminal sent, which is not verified.
    pub name: String,
    pub address: String,
    status: DeviceStatus,
    user_id: i64,
    expires_at: i64,
    polled_at: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum DeviceStatus {
    Pending,
    Approved,
    Denied,
}

/// Deletes the user's approvals that no terminal has collected, which would still become tokens.
pub async fn delete_device_approvals(tx: &mut Tx, user_id: i64) -> Result<()> {
    sql("DELETE FROM device_logins WHERE user_id = $1").bind(user_id).run(&mut **tx).await.map(drop)
}

impl Server {
    pub async fn begin_device_flow(&self, name: &str, address: Address) -> Result<DeviceAuthorization> {
        self.check_rate_limit(RateLimit::SignInsByAddress, address).await?;
        let now = Timestamp::now().as_millisecond();
        // An expired row stays for a while, so that a late poll gets `expired_token`.
        let expire = sql("DELETE FROM device_logins WHERE expires_at < $1");
        expire.bind(now - LIFETIME_MILLISECONDS).run(&self.db).await?;

        let name = if name.trim().is_empty() { "a terminal" } else { name.trim() };
        let name: String = name.chars().take(MAX_NAME_CHARACTERS).collect();
        let device_code = portzero_link::random_secret();
        let user_code = generate_user_code();
        sql("INSERT INTO device_logins (device_code_hash, user_code, name, address, status, expires_at) \
             VALUES ($1, $2, $3, $4, 'pending', $5)")
        .bind(hash(&device_code))
        .bind(user_code.as_str())
        .bind(required("device's name", &name, 4 * MAX_NAME_CHARACTERS)?)
        .bind(address.0.to_string())
        .bind(now + LIFETIME_MILLISECONDS)
        .run(&self.db)
        .await?;
        let verification_uri = format!("{}/device", self.settings.origin);
        Ok(DeviceAuthorization {
            verification_uri_complete: format!("{verification_uri}?user_code={user_code}"),
            device_code,
            user_code,
            verification_uri,
            expires_in: LIFETIME_MILLISECONDS as u64 / 1000,
            interval: POLL_INTERVAL_MILLISECONDS as u64 / 1000,
        })
    }

    /// Returns the pending device whose user code is `input`, ignoring case and punctuation.
    pub async fn find_device(&self, user: &User, input: &str) -> Result<Device> {
        self.check_rate_limit(RateLimit::SignInsByAddress, format!("user {}", user.id)).await?;
        let letters = input.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphabetic(), "");
        sql("SELECT * FROM device_logins WHERE user_code = $1 AND status = 'pending' AND expires_at > $2")
            .bind(format_user_code(&letters))
            .bind(Timestamp::now().as_millisecond())
            .maybe(&self.db)
            .await?
            .ok_or_else(build_unknown_code_error)
    }

    /// Approves or denies the pending device whose user code is `input`.
    pub async fn decide_device(&self, user: &User, input: &str, is_approved: bool) -> Result<()> {
        let device = self.find_device(user, input).await?;
        let (status, user_id) = if is_approved { ("approved", user.id) } else { ("denied", 0) };
        let update = sql(
            "UPDATE device_logins SET status = $2, user_id = $3 WHERE user_code = $1 AND status = 'pending'",
        );
        let mut tx = self.begin_as_user(user, &[]).await?;
        match update.bind(device.user_code).bind(status).bind(user_id).run(&mut *tx).await? {
            0 => Err(build_unknown_code_error()),
            _ => Ok(tx.commit().await?),
        }
    }

    /// Returns the token, or one of the error codes of section 3.5.
    pub async fn poll_device_flow(
        &self,
        device_code: &str,
    ) -> Result<std::result::Result<String, &'static str>> {
        let code_hash = hash(device_code);
        let now = Timestamp::now().as_millisecond();
        let select = sql("SELECT * FROM device_logins WHERE device_code_hash = $1").bind(code_hash.as_str());
        let Some(device) = select.maybe::<Device>(&self.db).await? else { return Ok(Err("invalid_grant")) };
        match device.status {
            _ if device.expires_at < now => Ok(Err("expired_token")),
            DeviceStatus::Denied => Ok(Err("access_denied")),
            DeviceStatus::Pending
                if (0..POLL_INTERVAL_MILLISECONDS / 2).contains(&(now - device.polled_at)) =>
            {
                Ok(Err("slow_down"))
            }
            DeviceStatus::Pending => {
                let update = sql("UPDATE device_logins SET polled_at = $2 WHERE device_code_hash = $1");
                update.bind(code_hash).bind(now).run(&self.db).await?;
                Ok(Err("authorization_pending"))
            }
            DeviceStatus::Approved => {
                let mut tx = database::begin(&self.db).await?;
                let delete = sql("DELETE FROM device_logins WHERE device_code_hash = $1").bind(code_hash);
                if delete.run(&mut *tx).await? == 0 {
                    return Ok(Err("invalid_grant"));
                }
                let token = tokens::issue(&mut *tx, Kind::Api, device.user_id, &device.name).await?;
                tx.commit().await?;
                Ok(Ok(token))
            }
        }
    }
}

fn generate_user_code() -> String {
    let random = u128::from_str_radix(&portzero_link::random_secret(), 16).unwrap_or_default();
    let base = USER_CODE_ALPHABET.len() as u128;
    let letters =
        (0..8).map(|index| char::from(USER_CODE_ALPHABET[(random / base.pow(index) % base) as usize]));
    format_user_code(&letters.collect::<String>())
}

fn format_user_code(letters: &str) -> String {
    let (first, second) = letters.split_at(letters.len() / 2);
    format!("{first}-{second}")
}

fn build_unknown_code_error() -> Error {
    Error::invalid("No terminal is waiting with that code.", "Check it, or run `portzero login` again.")
}
