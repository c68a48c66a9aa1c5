//! Reviewers' threads, fixes, review records and reports.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Repository;
use crate::fault::Failure;
use crate::view::words;

pub const MAX_TEXT_BYTES: usize = 20_000;
pub const MAX_REVIEW_BYTES: usize = 20 << 20;
pub const MAX_REVIEW_COMMITS: usize = 1000;
/// How often the commits of one review may say that they fix a thread.
pub const MAX_REVIEW_FIXES: usize = 1000;

words!(ThreadStatus { Open = "open", FixProposed = "fix_proposed", Resolved = "resolved" });
words!(ReportKind { Bug = "bug", Feature = "feature" });

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Thread {
    pub id: i64,
    /// `PZ-<id>`. Write `Fixes PZ-<id>` in a commit message.
    #[serde(rename = "ref")]
    pub reference: String,
    pub status: ThreadStatus,
    pub domain: String,
    pub repository: String,
    /// The page's path and query. A secret parameter has the value `REDACTED`.
    pub route: String,
    pub branch: Option<String>,
    /// The commit that was being served.
    pub commit: Option<String>,
    /// A CSS selector for the element that was clicked.
    pub selector: String,
    /// The page's text at that element.
    pub text: String,
    /// Width x height, in CSS pixels.
    pub viewport: String,
    pub comments: Vec<Comment>,
    pub fixes: Vec<Fix>,
    /// Who resolved or reopened it, oldest first.
    pub status_changes: Vec<StatusChange>,
    /// The thread's page on the server.
    pub url: String,
}

#[derive(Clone, Copy)]
pub enum Event<'a> {
    Comment(&'a Comment),
    Fix(&'a Fix),
    StatusChange(&'a StatusChange),
}

impl Thread {
    /// Returns its comments, fixes and status changes, oldest first.
    pub fn list_events(&self) -> Vec<Event<'_>> {
        let mut events: Vec<_> = self.comments.iter().map(Event::Comment).collect();
        events.extend(self.fixes.iter().map(Event::Fix));
        events.extend(self.status_changes.iter().map(Event::StatusChange));
        events.sort_by_key(|event| match event {
            Event::Comment(comment) => comment.created_at,
            Event::Fix(fix) => fix.created_at,
            Event::StatusChange(change) => change.created_at,
        });
        events
    }

    /// Returns whether the thread was reopened after `commit` was proposed.
    pub fn has_rejected(&self, commit: &str) -> bool {
        let Some(fix) = self.fixes.iter().find(|fix| commit.starts_with(&fix.commit)) else { return false };
        let mut reopenings = self.status_changes.iter().filter(|change| change.status == ThreadStatus::Open);
        self.status == ThreadStatus::Open || reopenings.any(|change| change.created_at > fix.created_at)
    }
}

impl StatusChange {
    pub fn get_author_label(&self) -> &str {
        if self.author.is_empty() { "Someone" } else { &self.author }
    }

    pub fn get_verb(&self) -> &'static str {
        if self.status == ThreadStatus::Resolved { "resolved" } else { "reopened" }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Comment {
    pub author: String,
    /// False when the author is only a name that a holder of the link typed.
    pub is_member: bool,
    pub body: String,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Fix {
    pub commit: String,
    pub summary: String,
    pub author: String,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct StatusChange {
    pub status: ThreadStatus,
    /// Empty when a holder of the link gave no name.
    pub author: String,
    pub is_member: bool,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Threads {
    pub threads: Vec<Thread>,
    /// How many that match were left out.
    pub omitted: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ThreadQuery {
    /// The ids of a repository's records, separated by commas.
    pub repository: Option<String>,
    pub branch: Option<String>,
    pub status: Option<ThreadStatus>,
    pub limit: Option<u32>,
    pub offset: Option<u32>,
}

impl ThreadQuery {
    /// Limits the query to the records with `ids`. With none, it matches no thread.
    pub fn set_repository_ids(&mut self, ids: impl IntoIterator<Item = i64>) {
        self.repository = Some(ids.into_iter().map(|id| id.to_string()).collect::<Vec<_>>().join(","));
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reply {
    pub body: String,
    /// Chosen by the sender, so that a retry adds no second comment.
    pub request_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StatusRequest {
    pub status: ThreadStatus,
    /// A comment to add with the change.
    pub body: Option<String>,
    /// Chosen by the sender, so that a retry does not undo a later change.
    pub request_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proposal {
    pub commit: String,
    pub summary: String,
    pub reported: ReportedUsage,
    /// From [`compute_fingerprint`](super::patch::compute_fingerprint). The patch itself is not sent.
    pub fingerprint: Option<String>,
    /// The commits of the thread's earlier fixes that `commit` descends from.
    #[serde(default)]
    pub ancestors: Vec<String>,
}

/// What an agent says that a fix cost it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ReportedUsage {
    pub agent: Option<String>,
    pub model: Option<String>,
    pub tokens_in: Option<u64>,
    pub tokens_out: Option<u64>,
    pub cost_usd: Option<f64>,
    pub session_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Review {
    pub repository: Repository,
    /// Whose record it is. Left out: the user's own.
    pub team: Option<String>,
    pub branch: String,
    /// Oldest first.
    pub commits: Vec<ReviewCommit>,
    pub diff: String,
}

impl Review {
    pub fn check_size(&self) -> Result<(), Failure> {
        let in_commits: usize =
            self.commits.iter().map(|commit| commit.patch.len() + commit.message.len()).sum();
        let fits =
            self.commits.len() <= MAX_REVIEW_COMMITS && self.diff.len() + in_commits <= MAX_REVIEW_BYTES;
        if fits { Ok(()) } else { Err(Self::too_long()) }
    }

    pub fn too_long() -> Failure {
        let cause = format!(
            "The branch has more than {MAX_REVIEW_COMMITS} commits, or {} MiB in its diff and its commits together.",
            MAX_REVIEW_BYTES >> 20
        );
        Failure::new(Failure::TOO_LONG, cause, "Name a nearer --base.")
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReviewCommit {
    pub sha: String,
    pub message: String,
    pub patch: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReviewReceipt {
    pub id: i64,
    pub url: String,
    pub commits: usize,
    /// The threads that now have a fix proposed.
    pub advanced: Vec<String>,
    /// References to threads that this repository does not have.
    pub unknown: Vec<String>,
    /// The threads that stay resolved.
    pub resolved: Vec<String>,
    /// The threads that stay open, because they were reopened after these changes were proposed.
    pub rejected: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReviewSummary {
    pub id: i64,
    pub repository: String,
    /// The user or team that has it.
    pub owner: String,
    pub branch: String,
    pub author: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Deleted {
    pub id: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub kind: ReportKind,
    pub title: String,
    pub body: String,
    pub context: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Created {
    pub id: i64,
}

pub fn reference(id: i64) -> String {
    format!("PZ-{id}")
}

pub fn build_resolved_failure(thread_id: i64) -> Failure {
    let message = format!("{} is resolved.", reference(thread_id));
    Failure::new("already_resolved", message, "Leave it, or have a person reopen it.")
}

pub fn build_rejected_failure(thread_id: i64) -> Failure {
    let message = format!(
        "This change was already proposed for {}, and the thread was then reopened.",
        reference(thread_id)
    );
    Failure::new("already_rejected", message, "Read its comments, and commit a different change.")
}

/// Reads `12`, `#12` or `PZ-12`.
pub fn thread_id(typed: &str) -> Option<i64> {
    let typed = typed.trim().trim_start_matches('#').to_ascii_uppercase();
    typed.strip_prefix("PZ-").unwrap_or(&typed).parse().ok().filter(|id| *id > 0)
}

/// The threads that a commit message says it fixes, as in `Fixes PZ-1, PZ-2 and PZ-3`.
pub fn fixed_by(message: &str) -> BTreeSet<i64> {
    const VERBS: [&str; 9] =
        ["fix", "fixes", "fixed", "close", "closes", "closed", "resolve", "resolves", "resolved"];
    let (mut ids, mut follows_verb) = (BTreeSet::new(), false);
    for word in message
        .to_ascii_lowercase()
        .split(|c: char| !c.is_alphanumeric() && c != '-')
        .filter(|word| !word.is_empty())
    {
        match word.starts_with("pz-").then(|| thread_id(word)).flatten() {
            Some(id) => ids.extend(follows_verb.then_some(id)),
            None => follows_verb = VERBS.contains(&word) || follows_verb && word == "and",
        }
    }
    ids
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_references_after_a_fixing_verb_count() {
        let message = "Widen the button (fixes pz-12)\n\nSee PZ-4. Closes: PZ-1, PZ-2 and PZ-12.\nPrefixes PZ-9; fixes PZ-7x";
        assert_eq!(super::fixed_by(message), [1, 2, 12].into());
    }
}
