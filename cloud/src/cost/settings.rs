//! What a repository's owners and admins decide about its ledger.

use portzero_proto::cloud::repository::RecordKeys;
use portzero_proto::cost::api::{Settings, SettingsChange, Visibility};
use serde::Deserialize;

use crate::Server;
use crate::database::{flag, nonempty, sql};
use crate::error::{Error, Result};
use crate::limits::optional;
use crate::ops::User;
use crate::ops::repository_keys::deserialize_keys;

#[derive(Deserialize)]
pub struct Stored {
    #[serde(flatten, deserialize_with = "deserialize_keys")]
    pub keys: RecordKeys,
    pub github_id: i64,
    pub visibility: Visibility,
    #[serde(deserialize_with = "flag")]
    pub post_to_pr: bool,
    pub github_token: String,
    pub github_fault: String,
}

impl Server {
    /// With an empty change, this only reads.
    pub async fn cost_settings(&self, user: &User, id: i64, change: &SettingsChange) -> Result<Settings> {
        if !self.enabled_standing(user, id).await?.manages {
            return Err(Error::forbidden("the team's owners and admins"));
        }
        let mut stored = self.stored_settings(id).await?.ok_or_else(super::consent_required)?;
        if let Some(token) = &change.github_token {
            (stored.github_token, stored.github_fault) =
                (optional("GitHub token", token.trim(), 500)?, String::new());
        }
        stored.visibility = change.visibility.unwrap_or(stored.visibility);
        stored.post_to_pr = change.post_to_pr.unwrap_or(stored.post_to_pr);
        if change.post_to_pr == Some(true) {
            self.github_for(&stored)?;
        }
        if change.visibility.is_some() || change.post_to_pr.is_some() || change.github_token.is_some() {
            let update = sql(
                "UPDATE cost_ledgers SET visibility = $2, post_to_pr = $3, github_token = $4, github_fault = $5 WHERE id = $1",
            );
            let update =
                update.bind(id).bind(stored.visibility.to_string()).bind(i64::from(stored.post_to_pr));
            update
                .bind(self.seal_token(id, &stored.github_token)?)
                .bind(stored.github_fault.as_str())
                .run(&self.db)
                .await?;
        }
        if change.github_token.is_some() {
            self.save_github_id(id, 0).await?;
        }
        Ok(Settings {
            visibility: stored.visibility,
            post_to_pr: stored.post_to_pr,
            has_github_token: !stored.github_token.is_empty(),
            webhook_url: format!("{}/hooks/github/{id}", self.settings.origin),
            webhook_secret: self.webhook_secret(id),
            github_fault: nonempty(stored.github_fault),
        })
    }

    /// None unless the ledger is enabled.
    pub(super) async fn stored_settings(&self, id: i64) -> Result<Option<Stored>> {
        let select = sql(
            "SELECT r.key, r.aliases, r.root_commit, r.registered_at, l.github_id, l.visibility, l.post_to_pr, \
            l.github_token, l.github_fault FROM cost_ledgers l JOIN repositories r ON r.id = l.id WHERE l.id = $1 AND l.is_enabled = 1",
        );
        let opened = |stored: Stored| Stored {
            github_token: self.open_token(id, &stored.github_token).unwrap_or_default(),
            ..stored
        };
        Ok(select.bind(id).maybe(&self.db).await?.map(opened))
    }
}
