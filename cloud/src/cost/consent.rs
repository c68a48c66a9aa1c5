//! Giving consent. An owner or admin opens a repository's ledger, and each person then
//! agrees for their own work: anyone can make a team and add others to it.

use std::io::ErrorKind;

use axum::http::StatusCode;
use jiff::Timestamp;
use portzero_proto::cloud::Repository;
use portzero_proto::cloud::repository::RecordKeys;
use portzero_proto::cost::api::{Consent, RECORDED_ELSEWHERE, Standing, Terms};
use sha2::{Digest, Sha256};

use super::end_consents;
use crate::Server;
use crate::database::{self, now, sql};
use crate::error::{Error, Result};
use crate::ops::User;
use crate::ops::teams::Role;

const OPERATORS_TERMS: &str = "cost-terms.txt";

/// A user's agreement to record their work in one ledger.
pub struct AgreementRequest<'a> {
    pub terms_version: &'a str,
    pub since: Option<Timestamp>,
    /// Allows ending their consent in another ledger of the repository.
    pub switch: bool,
    /// The checkout that they agree in, which may know of ledgers under earlier keys.
    pub checkout: Option<&'a Repository>,
}

impl Server {
    /// The version is a hash of the text, so the operator cannot change one without the other.
    pub fn cost_terms(&self) -> Result<Terms> {
        let text = match std::fs::read_to_string(self.settings.options.data.join(OPERATORS_TERMS)) {
            Err(error) if error.kind() == ErrorKind::NotFound => include_str!("terms.txt").into(),
            text => text.map_err(|error| Error::internal(format!("{OPERATORS_TERMS}: {error}")))?,
        };
        Ok(Terms { version: hex::encode(&Sha256::digest(&text)[..6]), text })
    }

    pub async fn consent(&self, user: &User, consent: &Consent) -> Result<Standing> {
        let Consent { repository, team, terms_version, since, switch } = consent;
        let records = self.resolve_repository(user, repository).await?;
        let standings = repository.select_records(self.standings(user).await?);
        let owner = team.as_deref().unwrap_or(&user.name).trim();
        let joined = standings.iter().filter(|standing| {
            standing.is_member
                && standing.owner.eq_ignore_ascii_case(owner)
                && standing.is_agreed_for(repository)
        });
        let id = match joined.max_by_key(|standing| standing.agreement.is_some()) {
            Some(standing) => standing.id,
            None => {
                // The name of a repository with no remote is its directory's, which cost does not send.
                let name = records.last().map_or(&repository.name, |record| &record.name).clone();
                self.ensure_record(user, &Repository { name, ..repository.clone() }, team.as_deref())
                    .await?
                    .id
            }
        };
        let request =
            AgreementRequest { terms_version, since: *since, switch: *switch, checkout: Some(repository) };
        self.agree(user, id, &request).await
    }

    /// Returns the ledgers other than `id` that take the user's work in the repository with `keys`.
    pub async fn list_competing_ledgers(
        &self,
        user: &User,
        id: i64,
        keys: &RecordKeys,
        checkout: Option<&Repository>,
    ) -> Result<Vec<Standing>> {
        let mut standings = self.standings(user).await?;
        let selected =
            checkout.map(|checkout| checkout.select_records(standings.clone())).unwrap_or_default();
        standings.retain(|standing| {
            let is_related =
                standing.keys.is_related_to(keys) || selected.iter().any(|other| other.id == standing.id);
            let is_agreed = standing.agreement.is_some()
                && checkout.is_none_or(|checkout| standing.is_agreed_for(checkout));
            standing.id != id && is_agreed && is_related
        });
        Ok(standings)
    }

    pub async fn agree(&self, user: &User, id: i64, request: &AgreementRequest<'_>) -> Result<Standing> {
        let AgreementRequest { terms_version, since, switch, checkout } = *request;
        let repository = self.repository(user, id).await?;
        let before = self.standings(user).await?.into_iter().find(|standing| standing.id == id);
        if repository.role < Role::Admin && !before.as_ref().is_some_and(|standing| standing.enabled) {
            let message = format!(
                "Recording is off in the ledger of {}, and only the team's owners and admins may turn it on.",
                repository.owner
            );
            let fix = format!(
                "Ask one of them, or use your own ledger: `portzero cost enable --team {}`.",
                user.name
            );
            return Err(Error::new(StatusCode::FORBIDDEN, "forbidden", message, fix));
        }
        if terms_version != self.cost_terms()?.version {
            return Err(Error::conflict(
                "terms_changed",
                "These are not the server's current terms.",
                "Read them again, and agree.",
            ));
        }
        // A person's work goes to one ledger at a time.
        let competing = self.list_competing_ledgers(user, id, &repository.keys, checkout).await?;
        if let Some(other) = competing.first().filter(|_| !switch) {
            let message = format!(
                "Your work in this repository is recorded in the ledger of {}. Recording it in that of {} would stop that.",
                other.owner, repository.owner
            );
            let fix = "To switch, add --switch to `portzero cost enable`, or reload the repository's page.";
            return Err(Error::conflict(RECORDED_ELSEWHERE, message, fix));
        }
        let agreed = before
            .as_ref()
            .filter(|standing| checkout.is_none_or(|checkout| standing.is_agreed_for(checkout)))
            .and_then(|standing| standing.agreement.as_ref());
        if since.is_none()
            && competing.is_empty()
            && agreed.is_some_and(|agreed| agreed.terms_version == terms_version)
        {
            return self.standing(user, id).await;
        }
        let moment = Timestamp::now();
        let mut tx = database::begin(&self.db).await?;
        let open = sql(
            "INSERT INTO cost_ledgers (id, is_enabled) VALUES ($1, 1) ON CONFLICT (id) DO UPDATE SET is_enabled = 1",
        );
        open.bind(id).run(&mut *tx).await?;
        for other in &competing {
            end_consents(&mut tx, other.id, user.id, moment).await?;
        }
        let insert = sql(
            "INSERT INTO cost_consents (ledger_id, user_id, terms_version, agreed_at, covers_from, key, root_commit) \
            VALUES ($1, $2, $3, $4, $5, $6, $7)",
        );
        let from = since.unwrap_or(moment).min(moment).to_string();
        let (key, root_commit) = match checkout {
            Some(checkout) => (checkout.key.as_str(), checkout.root_commit.as_deref()),
            None => (repository.keys.key.as_str(), repository.keys.root_commit.as_deref()),
        };
        let insert = insert.bind(id).bind(user.id).bind(terms_version).bind(now()).bind(from);
        insert.bind(key).bind(root_commit.unwrap_or_default()).run(&mut *tx).await?;
        tx.commit().await?;
        self.standing(user, id).await
    }
}
