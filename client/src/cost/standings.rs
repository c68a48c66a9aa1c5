//! Selects a checkout's ledgers from the list of all the user's, so that no repository is named without consent.

use std::cmp::Reverse;

use portzero_daemon::cloud::owner::Selection;
use portzero_git::Checkout;
use portzero_proto::cloud::Repository;
use portzero_proto::cloud::repository::get_name_from_key;
use portzero_proto::cost::api::{CONSENT_REQUIRED, Standing};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;
use serde::de::IgnoredAny;

use super::Server;

impl Server {
    /// Returns the ledger that takes the user's work in `checkout`, or else one whose figures they may read,
    /// preferably the checkout's owner's. Their work may be uploaded only if it has an `agreement`.
    pub fn get_standing(&self, checkout: &Checkout) -> Reply<Standing> {
        let standings: Vec<Standing> = self.get("consents", &())?;
        let mut readable = self.resolve_standings(checkout, standings.clone());
        readable.retain(is_readable);
        if let [first, _, ..] = readable.as_slice()
            && first.agreement.is_none()
            && let Ok(Selection::Chosen(choice)) = self.load_owner_resolver(checkout)?.select_owner(None)
        {
            readable.sort_by_key(|standing| standing.owner != choice.owner.name);
        }
        readable.into_iter().next().ok_or_else(|| build_consent_error(checkout, &standings))
    }

    /// Returns all ledgers of `checkout`, in the order of [`select_standings`].
    pub fn list_standings(&self, checkout: &Checkout) -> Reply<Vec<Standing>> {
        Ok(self.resolve_standings(checkout, self.get("consents", &())?))
    }

    /// Returns the ledger of `checkout` that the user or team `owner` has.
    pub fn get_owner_standing(&self, checkout: &Checkout, owner: &str) -> Reply<Standing> {
        let mut standings = self.list_standings(checkout)?.into_iter();
        standings.find(|standing| standing.owner.eq_ignore_ascii_case(owner.trim())).ok_or_else(|| {
            let message = format!("{owner:.60} has no ledger of this repository that you can see.");
            Failure::new("not_found", message, "`portzero cost status` lists the ledgers.")
        })
    }

    /// Also reports a changed key, if the user manages the ledger and has agreed to it.
    fn resolve_standings(&self, checkout: &Checkout, standings: Vec<Standing>) -> Vec<Standing> {
        let Some((repository, standings)) = select_standings(checkout, standings) else { return Vec::new() };
        let is_outdated = |standing: &Standing| {
            standing.manages
                && standing.agreement.is_some()
                && standing.keys.update_from(&repository) != standing.keys
        };
        if !standings.iter().any(is_outdated) {
            return standings;
        }
        let updated = self
            .block_on(self.account.api.post::<IgnoredAny>("/api/repositories/find", &repository))
            .and_then(|_| self.get("consents", &()));
        // After a failure the ledger is still found by its old key, and the next call tries again.
        updated
            .ok()
            .and_then(|updated| select_standings(checkout, updated))
            .map_or(standings, |(_, updated)| updated)
    }
}

/// Returns the identity of `checkout` as cost sends it: without its directory's name.
pub fn ensure_cost_identity(checkout: &Checkout) -> Repository {
    let repository = checkout.ensure_identity();
    Repository { name: get_name_from_key(&repository.key).into(), ..repository }
}

/// Returns the identity of `checkout` and its ledgers: first the one that takes the user's work, then those
/// that are enabled, then the most recently used. Returns None, and writes nothing, if it has no ledger.
pub fn select_standings(
    checkout: &Checkout,
    standings: Vec<Standing>,
) -> Option<(Repository, Vec<Standing>)> {
    if checkout.read_identity().select_records(standings.clone()).is_empty() {
        return None;
    }
    let repository = ensure_cost_identity(checkout);
    let mut standings = repository.select_records(standings);
    for standing in standings.iter_mut().filter(|standing| !standing.is_agreed_for(&repository)) {
        standing.agreement = None;
    }
    standings.sort_by_key(|standing| {
        (
            standing.agreement.is_none(),
            !standing.enabled,
            Reverse(standing.periods.last().map(|period| period.until)),
            !standing.keys.matches_current_key(&repository),
        )
    });
    Some((repository, standings))
}

/// Returns why the user's work does not go to `standing`, which has no agreement of theirs.
pub fn explain_missing_agreement(standing: &Standing) -> String {
    let owner = &standing.owner;
    if !standing.is_member {
        format!(
            "You are no longer in {owner}, so this holds only your own earlier work. \
             To delete it: `portzero cost disable --delete --team {owner}`."
        )
    } else if standing.enabled {
        format!("Your own work is not recorded until you run `portzero cost enable --team {owner}`.")
    } else {
        format!("Recording is off in the ledger of {owner}, so this holds only earlier work.")
    }
}

/// Returns whether a ledger is enabled, or may have figures that the user can see.
pub fn is_readable(standing: &Standing) -> bool {
    standing.enabled || !standing.periods.is_empty() || standing.sees_all() && standing.first_day.is_some()
}

fn build_consent_error(checkout: &Checkout, standings: &[Standing]) -> Failure {
    let mut fix =
        "A person turns it on with `portzero cost enable`, or on the repository's page on the server."
            .to_owned();
    let has_ledger =
        |key: &String| standings.iter().any(|standing| standing.keys.contains(key) && is_readable(standing));
    if let Some(key) = checkout.get_detached_key().filter(has_ledger) {
        fix.push_str(&format!(
            " It was cloned or copied from {key}. If it is the same project, they run `portzero repository link` instead."
        ));
    }
    Failure::new(CONSENT_REQUIRED, "Cost is not recorded for this repository.", fix)
}
