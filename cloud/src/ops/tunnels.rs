//! Approving, withdrawing and denying tunnels. A new one serves nobody.

use portzero_proto::cloud::owner::parse_label_owner;
use portzero_proto::cloud::tunnel::{Approval, Offer, Published};
use portzero_proto::name::Domain;
use portzero_proto::view::TunnelStatus;
use serde::Deserialize;
use sqlx::AssertSqlSafe;

use super::User;
use super::accounts::lock_account;
use super::teams::Role;
use super::tokens::hash;
use crate::Server;
use crate::database::{self, Id, flag, now, sql};
use crate::error::{Error, Result};
use crate::limits::optional;
use crate::links::LinkChange;

/// Returns a query for tunnels. `role` is that of the user with the id `user_id_sql` in the tunnel's account.
pub fn build_tunnels_sql(user_id_sql: &str) -> String {
    format!(
        "SELECT t.id, t.label, t.user_id, u.name AS user_name, t.repository_id, r.name AS repository, t.nonce, \
         t.is_public, t.offered_at, m.role, d.by_server_admin AS denial FROM tunnels t JOIN accounts u ON u.id = t.user_id \
         JOIN repositories r ON r.id = t.repository_id LEFT JOIN denials d ON d.label = t.label \
         LEFT JOIN memberships m ON m.account_id = r.account_id AND m.user_id = {user_id_sql}"
    )
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Tunnel {
    pub id: i64,
    pub label: String,
    /// Whose machine serves it.
    pub user_id: i64,
    pub user_name: String,
    pub repository_id: i64,
    pub repository: String,
    #[serde(deserialize_with = "flag")]
    pub is_public: bool,
    pub offered_at: jiff::Timestamp,
    pub role: Option<Role>,
    nonce: String,
    denial: Option<i64>,
}

impl Tunnel {
    pub fn status(&self) -> TunnelStatus {
        match (self.denial, self.nonce.is_empty()) {
            (Some(_), _) => TunnelStatus::Denied,
            (None, true) => TunnelStatus::PendingReview,
            (None, false) => TunnelStatus::Published,
        }
    }

    /// Only the person whose machine it is can put it on the internet.
    pub fn may_approve(&self, user: &User) -> bool {
        self.user_id == user.id && self.role.is_some()
    }

    pub fn authorize_approval(&self, user: &User) -> Result<()> {
        if self.may_approve(user) {
            Ok(())
        } else {
            Err(Error::forbidden("the person whose machine serves it"))
        }
    }

    pub fn authorize_denial(&self, user: &User) -> Result<()> {
        if self.may_deny(user) { Ok(()) } else { Err(Error::forbidden("admins")) }
    }

    pub fn may_withdraw(&self, user: &User) -> bool {
        self.user_id == user.id || self.may_deny(user)
    }

    /// A team's admin cannot lift a server admin's denial.
    pub fn may_deny(&self, user: &User) -> bool {
        user.is_admin
            || self.role >= Some(Role::Admin)
                && self.denial != Some(1)
                && !self.label.ends_with(&format!("--{}", user.name))
    }
}

impl Server {
    /// Those of the user's accounts. A server admin sees all, but not their share links.
    pub async fn tunnels(&self, user: &User) -> Result<Vec<Tunnel>> {
        let all = sql(AssertSqlSafe(format!(
            "{} WHERE m.role IS NOT NULL OR $2 = 1 ORDER BY t.offered_at DESC, t.id DESC",
            build_tunnels_sql("$1")
        )));
        all.bind(user.id).bind(i64::from(user.is_admin)).all(&self.db).await
    }

    pub async fn tunnel(&self, user: &User, id: i64) -> Result<Tunnel> {
        let found = sql(AssertSqlSafe(format!("{} WHERE t.id = $2", build_tunnels_sql("$1"))))
            .bind(user.id)
            .bind(id)
            .maybe::<Tunnel>(&self.db)
            .await?;
        found
            .filter(|tunnel| tunnel.role.is_some() || user.is_admin)
            .ok_or_else(|| Error::not_found("such tunnel"))
    }

    /// Notes that a user's daemon offers a name, and returns the id of its approval.
    pub async fn register_offer(&self, user: &User, Offer { label, repository }: &Offer) -> Result<i64> {
        let domain = Domain::cloud(label).map_err(|failure| Error::invalid(failure.message, failure.fix))?;
        let account = parse_label_owner(label);
        let account = self.membership(user, account).await.map_err(|error| {
            if error.status.is_server_error() {
                return error;
            }
            let message =
                format!("{domain} ends in --{account}, which is neither you nor one of your teams.");
            Error::new(
                axum::http::StatusCode::FORBIDDEN,
                "not_your_name",
                message,
                format!("End it in --{} or --{{cloud-username}}.", user.name),
            )
        })?;
        let upsert = sql(
            "INSERT INTO tunnels (label, user_id, repository_id, offered_at) VALUES ($1, $2, $3, $4) \
                          ON CONFLICT (user_id, label, repository_id) DO UPDATE SET offered_at = excluded.offered_at RETURNING id",
        );
        let repository_ids = self.register_repository(user, &account, repository).await?;
        let approved = sql(
            "SELECT repository_id AS id FROM tunnels WHERE user_id = $1 AND label = $2 AND nonce <> '' ORDER BY 1",
        );
        let approved: Vec<Id> = approved.bind(user.id).bind(label.as_str()).all(&self.db).await?;
        let repository_id = approved
            .iter()
            .map(|row| row.id)
            .find(|id| repository_ids.contains(id))
            .unwrap_or(repository_ids[0]);
        Ok(upsert
            .bind(label.as_str())
            .bind(user.id)
            .bind(repository_id)
            .bind(now())
            .one::<Id>(&self.db)
            .await?
            .id)
    }

    pub async fn publish(&self, user: &User, Approval { offer, is_public }: &Approval) -> Result<Published> {
        let published = self.approve(user, self.register_offer(user, offer).await?, *is_public).await?;
        self.repository_for(user, &offer.repository, Some(parse_label_owner(&offer.label))).await?;
        Ok(published)
    }

    /// Approving again keeps the link.
    pub async fn approve(&self, user: &User, id: i64, is_public: bool) -> Result<Published> {
        let tunnel = self.tunnel(user, id).await?;
        tunnel.authorize_approval(user)?;
        if tunnel.status() == TunnelStatus::Denied {
            return Err(Error::conflict(
                "denied",
                format!("An admin has denied {}.", tunnel.label),
                "Ask them to allow it again.",
            ));
        }
        let mut tx = database::begin(&self.db).await?;
        // Removal and lock-out lock this row too, so either they withdraw this approval or it is not made.
        lock_account(&mut tx, user.id).await?;
        let update = sql(
            "UPDATE tunnels SET is_public = $1, nonce = CASE WHEN nonce = '' THEN $2 ELSE nonce END \
            WHERE id = $3 AND EXISTS (SELECT 1 FROM tokens k JOIN memberships m ON m.user_id = k.user_id \
            JOIN repositories r ON r.account_id = m.account_id WHERE k.id = $4 AND r.id = tunnels.repository_id)",
        );
        let update = update.bind(i64::from(is_public)).bind(portzero_link::random_secret());
        if update.bind(id).bind(user.token_id).run(&mut *tx).await? == 0 {
            return Err(Error::not_found("such tunnel"));
        }
        let mut changes = vec![LinkChange::Label(tunnel.label.clone())];
        // The daemon's offer may be stored under a record that its repository has since been unlinked from.
        let stale = sql("SELECT id FROM offers WHERE label = $1 AND user_id = $2 AND tunnel_id <> $3");
        if stale.bind(tunnel.label.as_str()).bind(user.id).bind(id).maybe::<Id>(&mut *tx).await?.is_some() {
            changes.push(LinkChange::User(user.id));
        }
        self.commit_link_changes(tx, &changes).await?;
        let share_link =
            self.share_link(&self.tunnel(user, id).await?).ok_or_else(|| Error::not_found("such tunnel"))?;
        Ok(Published {
            share_link,
            url: self.settings.tunnel_url(&tunnel.label),
            is_public,
            notes: Vec::new(),
        })
    }

    /// The old link stays dead if it is approved again.
    pub async fn withdraw(&self, user: &User, id: i64) -> Result<()> {
        let tunnel = self.tunnel(user, id).await?;
        if !tunnel.may_withdraw(user) {
            return Err(Error::forbidden("its owner and admins"));
        }
        let mut tx = database::begin(&self.db).await?;
        sql("UPDATE tunnels SET nonce = '', is_public = 0 WHERE id = $1").bind(id).run(&mut *tx).await?;
        self.commit_link_changes(tx, &[LinkChange::Label(tunnel.label)]).await
    }

    /// Withdraws the user's approvals of a name, for any repository.
    pub async fn unpublish(&self, user: &User, label: &str) -> Result<()> {
        let label = optional("tunnel's name", label, 1000)?;
        let mut tx = database::begin(&self.db).await?;
        let update = sql("UPDATE tunnels SET nonce = '', is_public = 0 WHERE user_id = $1 AND label = $2");
        if update.bind(user.id).bind(label.as_str()).run(&mut *tx).await? == 0 {
            return Err(Error::not_found(format!("tunnel {label:.63} of yours")));
        }
        self.commit_link_changes(tx, &[LinkChange::Label(label)]).await
    }

    /// A denial holds for the name, whoever offers it from wherever.
    pub async fn set_denied(&self, user: &User, id: i64, is_denied: bool) -> Result<()> {
        let tunnel = self.tunnel(user, id).await?;
        tunnel.authorize_denial(user)?;
        let label = tunnel.label.as_str();
        let mut tx = database::begin(&self.db).await?;
        let change = if is_denied {
            sql("INSERT INTO denials VALUES ($1, $2) ON CONFLICT (label) DO UPDATE SET by_server_admin = excluded.by_server_admin")
                .bind(label)
                .bind(i64::from(user.is_admin))
        } else {
            sql("DELETE FROM denials WHERE label = $1").bind(label)
        };
        // Lifting a denial withdraws too, because an approval may have been committed at the same time as it.
        if change.run(&mut *tx).await? > 0 {
            sql("UPDATE tunnels SET nonce = '', is_public = 0 WHERE label = $1")
                .bind(label)
                .run(&mut *tx)
                .await?;
        }
        self.commit_link_changes(tx, &[LinkChange::Label(tunnel.label)]).await
    }

    pub fn share_key(&self, tunnel: &Tunnel) -> Option<String> {
        (tunnel.status() == TunnelStatus::Published)
            .then(|| hash(&format!("{} {}", self.settings.secret, tunnel.nonce))[..32].to_owned())
    }

    /// For members of the tunnel's account only.
    pub fn share_link(&self, tunnel: &Tunnel) -> Option<String> {
        let key = tunnel.role.and(self.share_key(tunnel))?;
        Some(format!("{}/?{}={key}", self.settings.tunnel_url(&tunnel.label), crate::edge::KEY_PARAMETER))
    }
}
