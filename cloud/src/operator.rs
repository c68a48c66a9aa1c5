//! What the operator does from the server's own shell. It works whether or not the server is running.

use std::path::Path;

use anyhow::Result;
use portzero_proto::fault::Failure;

use crate::database::{self, Tx};
use crate::ops::accounts::{Account, AccountStatus, find_account, get_user_account, lock_account};
use crate::ops::tokens::{self, Kind};
use crate::ops::users;
use crate::settings::Kept;

pub struct UserOutput {
    pub text: String,
    /// Whether the user existed before the command.
    pub is_existing_user: bool,
}

#[derive(Clone, Copy)]
pub enum UserCommand {
    /// Creates a user, and returns an invitation link.
    Add { is_admin: bool },
    /// Returns an invitation link.
    Reset,
    /// Returns an invitation link.
    Unlock,
    /// Returns an API token of the user, who is created if missing.
    CreateToken { is_admin: bool, label: &'static str },
    /// Makes the user a server admin. Returns a message.
    Promote,
}

/// Runs `command` on the user `name` in one transaction.
pub async fn run_user_command(
    data_directory: &Path,
    database_url: Option<&str>,
    name: &str,
    command: UserCommand,
) -> Result<UserOutput> {
    let kept = Kept::load(data_directory)?;
    let db = database::open(data_directory, database_url.or(kept.database_url.as_deref())).await?;
    let mut tx = database::begin(&db).await?;
    let is_existing_user = find_account(&mut *tx, name).await?.is_some();
    let text = execute_command(&mut tx, kept.origin.as_deref(), name, command).await?;
    tx.commit().await?;
    db.close().await;
    Ok(UserOutput { text, is_existing_user })
}

async fn execute_command(
    tx: &mut Tx,
    origin: Option<&str>,
    name: &str,
    command: UserCommand,
) -> Result<String> {
    let secret = tokens::generate_secret();
    match command {
        UserCommand::Add { is_admin } => {
            let id = users::create_user(tx, name).await?;
            if is_admin {
                users::promote_to_admin(tx, id).await?;
            }
            users::store_invitation(tx, id, &secret).await?;
        }
        UserCommand::Reset => {
            let account = lock_user(tx, name).await?;
            users::reset_password(tx, &account, &secret).await?;
        }
        UserCommand::Unlock => {
            let account = lock_user(tx, name).await?;
            users::unlock(tx, &account, &secret).await?;
        }
        UserCommand::CreateToken { is_admin, label } => {
            let id = match find_account(&mut **tx, name).await? {
                Some(account) if !account.is_team && account.status == AccountStatus::Active => account.id,
                _ => users::create_user(tx, name).await?,
            };
            lock_account(tx, id).await?.require_active()?;
            if is_admin {
                users::promote_to_admin(tx, id).await?;
            }
            return Ok(tokens::issue(&mut **tx, Kind::Api, id, label).await?);
        }
        UserCommand::Promote => {
            let account = lock_user(tx, name).await?;
            account.require_active()?;
            users::promote_to_admin(tx, account.id).await?;
            return Ok(format!("{} is a server admin.", account.name));
        }
    }
    let fix = "Run `portzero cloud serve` with this --data once first, or create a token instead.";
    let origin =
        origin.ok_or_else(|| Failure::new("url_unknown", "The server's URL is not known yet.", fix))?;
    Ok(users::format_invitation_link(origin, &secret))
}

async fn lock_user(tx: &mut Tx, name: &str) -> Result<Account> {
    let id = get_user_account(&mut **tx, name).await?.id;
    Ok(lock_account(tx, id).await?)
}
