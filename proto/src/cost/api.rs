//! The server's cost endpoints.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Charge, Link, Period, SessionRecord, Total};
use crate::cloud::repository::{ConsentScope, Record, RecordKeys, Repository};
use crate::view::words;

pub const CONSENT_REQUIRED: &str = "consent_required";
pub const RECORDED_ELSEWHERE: &str = "recorded_elsewhere";
/// The most commits in a question, and the most links in an upload.
pub const MAX_NODES: usize = 2000;

words!(Visibility { Private = "private", Team = "team" });

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Terms {
    pub version: String,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Consent {
    pub repository: Repository,
    pub team: Option<String>,
    pub terms_version: String,
    /// Also takes the caller's earlier work, from this time on.
    pub since: Option<Timestamp>,
    /// Allows ending the caller's consent in another ledger of this repository.
    #[serde(default)]
    pub switch: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Agreement {
    pub by: String,
    pub at: Timestamp,
    pub terms_version: String,
}

/// Where the caller stands with one repository's ledger.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Standing {
    pub id: i64,
    #[serde(flatten)]
    pub keys: RecordKeys,
    pub owner: String,
    pub url: String,
    pub enabled: bool,
    pub visibility: Visibility,
    pub post_to_pr: bool,
    /// False once the caller has left the team. Then only their own figures show.
    pub is_member: bool,
    /// Whether the caller is an owner or admin.
    pub manages: bool,
    /// The caller's own, while their work is being recorded.
    pub agreement: Option<Agreement>,
    pub periods: Vec<Period>,
    pub scopes: Vec<ConsentScope>,
    /// Changes when a client must no longer assume that the ledger has what it sent, as after a deletion.
    pub epoch: String,
    /// No commit that is older has a cost.
    pub first_day: Option<Date>,
}

impl Standing {
    /// Returns whether the caller has ever agreed to record `repository` here. Only they can give their
    /// personal ledger a new key, so it needs no check.
    pub fn is_agreed_for(&self, repository: &Repository) -> bool {
        self.agreement.as_ref().is_some_and(|agreement| agreement.by == self.owner)
            || self.scopes.iter().any(|scope| repository.is_within(scope))
    }

    pub fn sees_all(&self) -> bool {
        self.manages || self.visibility == Visibility::Team
    }
}

impl Record for Standing {
    fn get_keys(&self) -> &RecordKeys {
        &self.keys
    }

    fn get_owner(&self) -> &str {
        &self.owner
    }

    fn has_ledger(&self) -> bool {
        true
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revocation {
    pub delete: bool,
    /// Applies to the caller alone, even if they are an owner or admin.
    #[serde(default)]
    pub own_only: bool,
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SettingsChange {
    pub visibility: Option<Visibility>,
    pub post_to_pr: Option<bool>,
    pub github_token: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Settings {
    pub visibility: Visibility,
    pub post_to_pr: bool,
    pub has_github_token: bool,
    pub webhook_url: String,
    pub webhook_secret: String,
    /// Why the last comment could not be posted.
    pub github_fault: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Upload {
    pub sessions: Vec<SessionRecord>,
    pub links: Vec<Link>,
}

/// The error code for an upload whose `revision` is not the stored one.
pub const STALE_REVISION: &str = "stale_revision";

/// Selects the caller's own stored sessions.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SessionsQuery {
    /// None selects all.
    pub ids: Option<Vec<String>>,
    /// The previous page's `next`, or 0.
    pub after: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SessionsPage {
    /// A session's entries may continue on the next page.
    pub sessions: Vec<SessionRecord>,
    pub next: Option<i64>,
}

/// The length of the ids in a [`CommitFilter`].
pub const COMMIT_PREFIX_LENGTH: usize = 7;

/// Excludes most commits of a long history from a question.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CommitFilter {
    /// No other commit has a cost by its id.
    pub prefixes: BTreeSet<String>,
    /// The day of the first recorded request.
    pub first_day: Option<Date>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Question {
    /// Commit ids and patch ids.
    pub nodes: Vec<String>,
}

/// Several commits may carry the same charge, which must then count once.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Answer {
    pub charges: BTreeMap<i64, Charge>,
    pub carried: BTreeMap<String, Vec<i64>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ReportQuery {
    pub since: Option<Date>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub total: Total,
    pub attributed: Total,
    /// Work that no commit has followed.
    pub unattributed: Total,
    pub by_day: BTreeMap<String, Total>,
    pub by_model: BTreeMap<String, Total>,
    pub by_agent: BTreeMap<String, Total>,
    pub by_branch: BTreeMap<String, Total>,
    pub by_person: BTreeMap<String, Total>,
    /// What the fixes for each review thread cost. Unlike the others, these do not sum to the total.
    pub by_thread: BTreeMap<String, Total>,
    pub missing: Vec<String>,
}

impl Report {
    pub fn tables(&self) -> [(&'static str, &BTreeMap<String, Total>); 6] {
        [
            ("day", &self.by_day),
            ("model", &self.by_model),
            ("agent", &self.by_agent),
            ("branch", &self.by_branch),
            ("person", &self.by_person),
            ("thread", &self.by_thread),
        ]
    }
}

/// Said whether or not others have worked, so that it gives nothing away.
pub const OWN_WORK_ONLY: &str = "Costs are private in this repository, so this holds only your own work.";
