//! The changes to a user's credentials. Each needs the user's account row locked in `tx`, and checks no
//! permission: `user_admin` does that for the pages, and the operator's commands need none.

use super::accounts::{self, Account, AccountStatus, find_account};
use super::devices::delete_device_approvals;
use super::tokens::{Kind, store_secret};
use crate::cost::end_consents;
use crate::database::{Tx, sql};
use crate::error::{Error, Result};

/// Creates a user and returns their id. Fails if a user or team has `name`.
pub async fn create_user(tx: &mut Tx, name: &str) -> Result<i64> {
    let Some(Account { name, status, .. }) =
        find_account(&mut **tx, name).await?.filter(|account| !account.is_team)
    else {
        return accounts::create(tx, name, None).await;
    };
    let (state, remedy) = if status == AccountStatus::LockedOut {
        (
            " and is locked out",
            format!("unlock them on the Users page or with `portzero cloud user unlock {name}`"),
        )
    } else {
        ("", format!("reset their password on the Users page or with `portzero cloud user reset {name}`"))
    };
    Err(Error::conflict(
        "name_taken",
        format!("The user {name} already exists{state}."),
        format!("For a different person, choose another name. For the same person, {remedy}."),
    ))
}

pub async fn promote_to_admin(tx: &mut Tx, user_id: i64) -> Result<()> {
    sql("UPDATE accounts SET is_admin = 1 WHERE id = $1").bind(user_id).run(&mut **tx).await.map(drop)
}

pub async fn store_invitation(tx: &mut Tx, user_id: i64, secret: &str) -> Result<()> {
    store_secret(&mut **tx, Kind::Invitation, user_id, "invitation", secret).await
}

pub fn format_invitation_link(origin: &str, secret: &str) -> String {
    format!("{origin}/invitation/{secret}")
}

/// Ends the password and what `end_sessions` ends, and stores `secret` as the only invitation. API tokens stay.
pub async fn reset_password(tx: &mut Tx, account: &Account, secret: &str) -> Result<()> {
    account.require_active()?;
    sql("UPDATE accounts SET password_hash = '' WHERE id = $1").bind(account.id).run(&mut **tx).await?;
    end_sessions(tx, account.id).await?;
    store_invitation(tx, account.id, secret).await
}

/// Ends the user's browser sessions, single-use links and uncollected device approvals.
pub async fn end_sessions(tx: &mut Tx, user_id: i64) -> Result<()> {
    delete_device_approvals(tx, user_id).await?;
    sql("DELETE FROM tokens WHERE user_id = $1 AND kind <> 'api'")
        .bind(user_id)
        .run(&mut **tx)
        .await
        .map(drop)
}

/// Ends every credential, approval and cost consent of the user, and the invitations that they sent.
pub async fn lock_out(tx: &mut Tx, user_id: i64) -> Result<()> {
    // First, because it waits for a device flow that is collecting its token, which is then deleted below.
    delete_device_approvals(tx, user_id).await?;
    for statement in [
        "UPDATE accounts SET status = 'locked_out', password_hash = '' WHERE id = $1",
        "DELETE FROM tokens WHERE user_id = $1",
        "DELETE FROM tokens WHERE hash IN (SELECT token_hash FROM issued_secrets WHERE issuer_id = $1)",
        "DELETE FROM team_invitations WHERE inviter_id = $1",
        "UPDATE tunnels SET nonce = '', is_public = 0 WHERE user_id = $1",
    ] {
        sql(statement).bind(user_id).run(&mut **tx).await?;
    }
    end_consents(tx, 0, user_id, jiff::Timestamp::now()).await
}

/// Reactivates a locked-out user, with `secret` as their invitation.
pub async fn unlock(tx: &mut Tx, account: &Account, secret: &str) -> Result<()> {
    let name = &account.name;
    if account.status != AccountStatus::LockedOut {
        return Err(Error::conflict(
            "not_locked_out",
            format!("{name} is not locked out."),
            format!(
                "For a new link, reset their password on the Users page or with `portzero cloud user reset {name}`."
            ),
        ));
    }
    sql("UPDATE accounts SET status = 'active' WHERE id = $1").bind(account.id).run(&mut **tx).await?;
    store_invitation(tx, account.id, secret).await
}
