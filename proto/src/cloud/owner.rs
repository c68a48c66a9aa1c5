//! The accounts that can own a checkout's tunnels, threads, reviews and cost.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Repository;
use super::repository::{ConsentScope, Record, RecordKeys};
use super::tunnel::Published;
use crate::cost::api::Standing;
use crate::fault::Failure;
use crate::view::words;

pub const AMBIGUOUS_OWNER: &str = "ambiguous_owner";
pub const ALREADY_PUBLISHED: &str = "already_published";

words!(
    /// Why an account is a checkout's owner.
    OwnerSource { Requested = "requested", Remembered = "remembered", EarlierUse = "earlier_use", Default = "default" }
);

/// The logged-in user's own account, or one of their teams.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    /// Never reused, so it tells a team from a deleted one of the same name.
    pub id: i64,
    pub name: String,
    pub is_team: bool,
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_team {
            write!(f, "team {}", self.name)
        } else {
            write!(f, "your own account ({})", self.name)
        }
    }
}

/// The reply to `GET /api/owners`. It covers all of the user's repositories, so the request names none.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OwnerListing {
    pub user: Owner,
    pub teams: Vec<Owner>,
    pub records: Vec<OwnedRecord>,
    /// The ledgers that currently record the user's work.
    pub agreed_ledgers: Vec<Standing>,
}

/// One account's record of a repository, and the user's own use of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OwnedRecord {
    pub keys: RecordKeys,
    pub owner: String,
    pub has_ledger: bool,
    /// The keys with which the user has published to this record or uploaded a review to it.
    pub used_keys: Vec<String>,
    /// The user's tunnels whose share links are valid.
    pub published_labels: Vec<String>,
}

impl OwnedRecord {
    /// Returns whether the user has used this record for `repository`. The record's own keys do not
    /// count, because a team's admins can change them.
    pub fn is_used_for(&self, repository: &Repository) -> bool {
        self.used_keys
            .iter()
            .any(|key| repository.is_within(&ConsentScope { key: key.clone(), root_commit: None }))
    }
}

impl Record for OwnedRecord {
    fn get_keys(&self) -> &RecordKeys {
        &self.keys
    }

    fn get_owner(&self) -> &str {
        &self.owner
    }

    fn has_ledger(&self) -> bool {
        self.has_ledger
    }
}

/// The owner that `user` chose for a checkout on `server`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RememberedOwner {
    pub server: String,
    pub user: Owner,
    pub owner: Owner,
}

impl RememberedOwner {
    /// Adds this entry to `entries`, replacing that of the same server and user name.
    pub fn insert_into(self, entries: &mut Vec<Self>) {
        entries.retain(|entry| entry.server != self.server || entry.user.name != self.user.name);
        entries.push(self);
    }
}

/// The daemon's reply to `publish`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PublishOutcome {
    Published(Publication),
    /// Nothing was published. The caller must name one of these accounts.
    AmbiguousOwner(Vec<Owner>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Publication {
    /// The name of the account that the tunnel belongs to.
    pub owner: String,
    #[serde(flatten)]
    pub tunnel: Published,
}

/// Returns the account's name in a tunnel's `label`, as `acme` in `web--acme`.
pub fn parse_label_owner(label: &str) -> &str {
    label.rsplit("--").next().unwrap_or_default()
}

/// Returns the failure for a caller that cannot be asked. `command` plus a candidate's name resolves it.
pub fn build_ambiguity_failure(candidates: &[Owner], command: &str) -> Failure {
    let names: Vec<_> = candidates.iter().map(Owner::to_string).collect();
    let commands: Vec<_> = candidates.iter().map(|owner| format!("`{command} {}`", owner.name)).collect();
    Failure::new(
        AMBIGUOUS_OWNER,
        format!("This checkout has no owner yet, and it could be {}. Nothing was sent.", names.join(" or ")),
        format!("Choose once, with {}. An agent must ask the user.", commands.join(" or ")),
    )
}
