//! Ending consent: on request, on leaving a team, and on being locked out.

use jiff::Timestamp;
use portzero_proto::cost::api::{Revocation, Standing};

use crate::Server;
use crate::database::{self, Tx, sql};
use crate::error::Result;
use crate::ops::User;

impl Server {
    /// An owner or admin revokes for everyone, unless `own_only`. Anyone else revokes for themselves.
    pub async fn revoke_consent(&self, user: &User, id: i64, revocation: &Revocation) -> Result<Standing> {
        let Revocation { delete, own_only } = *revocation;
        let whose = if self.standing(user, id).await?.manages && !own_only { 0 } else { user.id };
        let mut tx = database::begin(&self.db).await?;
        let close = sql(
            "UPDATE cost_ledgers SET epoch = epoch + $3, is_enabled = CASE WHEN $2 = 0 THEN 0 ELSE is_enabled END WHERE id = $1",
        );
        close.bind(id).bind(whose).bind(i64::from(delete)).run(&mut *tx).await?;
        end_consents(&mut tx, id, whose, Timestamp::now()).await?;
        let deletions = [
            "DELETE FROM cost_entries WHERE ledger_id = $1 AND $2 IN (0, user_id)",
            "DELETE FROM cost_links WHERE ledger_id = $1 AND $2 IN (0, user_id)",
            "UPDATE fixes SET reported = '', ledger_id = 0 WHERE ledger_id = $1 AND $2 IN (0, user_id)",
            "DELETE FROM detached_usage WHERE ledger_id = $1 AND $2 IN (0, user_id)",
            "UPDATE cost_consents SET covers_from = '' WHERE ledger_id = $1 AND $2 IN (0, user_id)",
            "UPDATE cost_ledgers SET github_token = '', post_to_pr = 0 WHERE id = $1 AND $2 = 0",
        ];
        for deletion in deletions.into_iter().filter(|_| delete) {
            sql(deletion).bind(id).bind(whose).run(&mut *tx).await?;
        }
        tx.commit().await?;
        self.standing(user, id).await
    }
}

/// Ends consent in one ledger at `time`. With 0, `ledger_id` is every ledger and `user_id` every user.
pub async fn end_consents(tx: &mut Tx, ledger_id: i64, user_id: i64, time: Timestamp) -> Result<()> {
    let update = sql(
        "UPDATE cost_consents SET revoked_at = $3 WHERE $1 IN (0, ledger_id) AND $2 IN (0, user_id) AND revoked_at = ''",
    );
    update.bind(ledger_id).bind(user_id).bind(time.to_string()).run(&mut **tx).await.map(drop)
}

/// Ends a user's consent in all ledgers of a team that they leave.
pub async fn end_team_consents(tx: &mut Tx, team_id: i64, user_id: i64) -> Result<()> {
    let update =
        sql("UPDATE cost_consents SET revoked_at = CASE WHEN revoked_at = '' THEN $3 ELSE revoked_at END, \
        key_at_removal = (SELECT r.key FROM repositories r WHERE r.id = cost_consents.ledger_id) \
        WHERE user_id = $2 AND ledger_id IN (SELECT id FROM repositories WHERE account_id = $1)");
    update.bind(team_id).bind(user_id).bind(Timestamp::now().to_string()).run(&mut **tx).await.map(drop)
}
