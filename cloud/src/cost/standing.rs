//! Where a user stands with each ledger.

use jiff::Timestamp;
use portzero_proto::cloud::repository::{ConsentScope, RecordKeys};
use portzero_proto::cost::Period;
use portzero_proto::cost::api::{Agreement, Standing, Visibility};
use serde::Deserialize;

use super::consent_required;
use crate::Server;
use crate::database::{flag, nonempty, sql};
use crate::error::Result;
use crate::ops::User;
use crate::ops::repository_keys::deserialize_keys;
use crate::ops::teams::Role;

#[derive(Deserialize)]
struct LedgerRow {
    id: i64,
    #[serde(flatten, deserialize_with = "deserialize_keys")]
    keys: RecordKeys,
    owner: String,
    /// None for a former member.
    role: Option<Role>,
    key_at_removal: String,
    #[serde(deserialize_with = "flag")]
    is_enabled: bool,
    visibility: Visibility,
    #[serde(deserialize_with = "flag")]
    post_to_pr: bool,
    epoch: i64,
}

impl LedgerRow {
    /// Hides from a former member the team's settings, and the keys that it has had since.
    fn redact_for_former_member(&mut self) {
        self.is_enabled = false;
        self.visibility = Visibility::Private;
        self.post_to_pr = false;
        self.epoch = 0;
        if let Some(index) = self.keys.aliases.iter().position(|alias| *alias == self.key_at_removal) {
            self.keys.aliases.truncate(index);
        }
        self.keys.key = self.key_at_removal.clone();
    }
}

#[derive(Deserialize)]
struct ConsentRow {
    ledger_id: i64,
    user_id: i64,
    terms_version: String,
    agreed_at: Timestamp,
    covers_from: Timestamp,
    revoked_at: String,
    key: String,
    root_commit: String,
}

impl Server {
    /// All of them, so that a client can learn of consent without naming a repository that has none.
    /// A ledger in which the user has ever agreed stays in the list after they leave its team.
    pub async fn standings(&self, user: &User) -> Result<Vec<Standing>> {
        let ledgers = sql(
            "SELECT l.id, r.key, r.aliases, r.root_commit, r.registered_at, a.name AS owner, m.role, l.is_enabled, \
            l.visibility, l.post_to_pr, l.epoch, coalesce(c.key_at_removal, '') AS key_at_removal \
            FROM cost_ledgers l JOIN repositories r ON r.id = l.id JOIN accounts a ON a.id = r.account_id \
            LEFT JOIN memberships m ON m.account_id = r.account_id AND m.user_id = $1 \
            LEFT JOIN (SELECT ledger_id, max(key_at_removal) AS key_at_removal FROM cost_consents \
            WHERE user_id = $1 GROUP BY ledger_id) AS c ON c.ledger_id = l.id \
            WHERE m.role IS NOT NULL OR c.ledger_id IS NOT NULL ORDER BY l.id",
        );
        let consents = sql(
            "SELECT c.ledger_id, c.user_id, c.terms_version, c.agreed_at, c.covers_from, c.revoked_at, c.key, c.root_commit \
            FROM cost_consents c JOIN repositories r ON r.id = c.ledger_id WHERE c.covers_from <> '' \
            AND (c.user_id = $1 OR r.account_id IN (SELECT account_id FROM memberships WHERE user_id = $1)) ORDER BY c.id",
        );
        let ledgers: Vec<LedgerRow> = ledgers.bind(user.id).all(&self.db).await?;
        let consents: Vec<ConsentRow> = consents.bind(user.id).all(&self.db).await?;
        Ok(ledgers.into_iter().map(|ledger| self.describe_standing(user, ledger, &consents)).collect())
    }

    pub async fn standing(&self, user: &User, id: i64) -> Result<Standing> {
        match self.standings(user).await?.into_iter().find(|standing| standing.id == id) {
            Some(standing) => Ok(standing),
            None => self.repository(user, id).await.and(Err(consent_required())),
        }
    }

    fn describe_standing(&self, user: &User, mut ledger: LedgerRow, consents: &[ConsentRow]) -> Standing {
        if ledger.role.is_none() {
            ledger.redact_for_former_member();
        }
        let all = || consents.iter().filter(|consent| consent.ledger_id == ledger.id);
        let own = || all().filter(|consent| consent.user_id == user.id);
        let agreement = own().rfind(|consent| consent.revoked_at.is_empty()).map(|consent| Agreement {
            by: user.name.clone(),
            at: consent.agreed_at,
            terms_version: consent.terms_version.clone(),
        });
        let period = |consent: &ConsentRow| Period {
            from: consent.covers_from,
            until: consent.revoked_at.parse().ok(),
        };
        let scope = |consent: &ConsentRow| ConsentScope {
            key: consent.key.clone(),
            root_commit: nonempty(consent.root_commit.clone()),
        };
        Standing {
            id: ledger.id,
            keys: ledger.keys,
            owner: ledger.owner,
            url: self.format_repository_url(ledger.id),
            enabled: ledger.is_enabled,
            visibility: ledger.visibility,
            post_to_pr: ledger.post_to_pr,
            is_member: ledger.role.is_some(),
            manages: ledger.role >= Some(Role::Admin),
            agreement,
            periods: own().map(period).collect(),
            scopes: own().map(scope).collect(),
            epoch: format!(
                "{} {:?}",
                ledger.epoch,
                own().next().map(|first| (first.user_id, first.agreed_at))
            ),
            first_day: all()
                .map(|consent| jiff::tz::Offset::UTC.to_datetime(consent.covers_from).date())
                .min(),
        }
    }
}
