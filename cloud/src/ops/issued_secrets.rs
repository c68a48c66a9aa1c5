//! Makes the forms that create a token or an invitation link idempotent. The secret derives from the form's
//! request id, so a reload or a double click displays the same secret and changes nothing.

use jiff::Timestamp;

use super::User;
use super::tokens::hash;
use crate::Server;
use crate::database::{Id, Tx, sql};
use crate::error::Result;

impl Server {
    /// Returns the secret that `action` on `subject` creates when `user` submits the form with `request_id`.
    pub(super) fn derive_secret(&self, user: &User, action: &str, subject: &str, request_id: &str) -> String {
        let input = serde_json::json!([self.settings.secret, user.id, action, subject, request_id]);
        format!("pz_{:.32}", hash(&input.to_string()))
    }
}

/// Records that `issuer` has created `secret`. Returns false if an earlier submission did.
pub async fn record_secret(tx: &mut Tx, issuer: &User, secret: &str) -> Result<bool> {
    let insert = sql("INSERT INTO issued_secrets VALUES ($1, $2) ON CONFLICT DO NOTHING");
    Ok(insert.bind(hash(secret)).bind(issuer.id).run(&mut **tx).await? == 1)
}

/// Commits `tx`, and returns `secret` unless it has been used or revoked, or has expired.
pub async fn commit_secret(mut tx: Tx, secret: String) -> Result<Option<String>> {
    let select = sql("SELECT id FROM tokens WHERE hash = $1 AND expires > $2");
    let token = select.bind(hash(&secret)).bind(Timestamp::now().as_second()).maybe::<Id>(&mut *tx).await?;
    tx.commit().await?;
    Ok(token.map(|_| secret))
}
