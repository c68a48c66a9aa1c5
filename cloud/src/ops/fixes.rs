//! Fixes proposed for threads. A proposal never resolves: only a person does.

use axum::http::StatusCode;
use portzero_proto::cloud::feedback::{
    MAX_TEXT_BYTES, Proposal, ReportedUsage, ReviewCommit, Thread, ThreadStatus, build_rejected_failure,
    build_resolved_failure,
};
use sqlx::AssertSqlSafe;

use super::User;
use super::fix_history::{Candidate, FIX_COMMITS, FixHistory};
use super::threads::Actor;
use crate::Server;
use crate::database::{self, sql};
use crate::error::{Error, Result};
use crate::limits::{optional, required};

impl Server {
    /// A commit that the thread already has leaves its status alone, so a retry does not undo a reopening.
    pub async fn propose_fix(&self, user: &User, id: i64, proposal: &Proposal) -> Result<Thread> {
        let thread = self.thread(Actor::Member(user), id).await?;
        let candidate = Candidate {
            sha: valid_sha(&proposal.commit)?,
            summary: required("summary", &proposal.summary, MAX_TEXT_BYTES)?,
            fingerprint: optional("fingerprint", proposal.fingerprint.as_deref().unwrap_or_default(), 64)?,
        };
        if proposal.reported.cost_usd.is_some_and(|cost| !(0.0..1e6).contains(&cost)) {
            return Err(Error::invalid(
                "cost_usd is negative or beyond belief.",
                "Give dollars, or leave it out.",
            ));
        }
        let ledger = self.ledger_for_thread(user, id).await?;
        let mut tx = database::begin(&self.db).await?;
        let mut history = FixHistory::lock(&mut tx, id).await?;
        if !history.find_commit(&candidate.sha).is_some_and(|fix| fix.is_proposed) {
            let conflict = |failure| Err(Error { status: StatusCode::CONFLICT, failure });
            let original = history.find_original(&candidate, &proposal.ancestors);
            if history.status == ThreadStatus::Resolved {
                return conflict(build_resolved_failure(id));
            }
            if original.is_some_and(|fix| thread.has_rejected(&fix.sha)) {
                return conflict(build_rejected_failure(id));
            }
            history.record_fix(&mut tx, user, &candidate).await?;
        }
        if let Some(ledger) = ledger.filter(|_| proposal.reported != ReportedUsage::default()) {
            let reported =
                optional("reported usage", &serde_json::json!(proposal.reported).to_string(), 2000)?;
            let update = sql(
                "UPDATE fixes SET reported = $1, ledger_id = $5 WHERE thread_id = $2 AND sha = $3 AND user_id = $4",
            );
            update
                .bind(reported)
                .bind(id)
                .bind(candidate.sha)
                .bind(user.id)
                .bind(ledger)
                .run(&mut *tx)
                .await?;
        }
        tx.commit().await?;
        self.thread(Actor::Member(user), id).await
    }

    /// The commits proposed for a thread, with their patches, as far as a review has uploaded them.
    pub async fn fixing_commits(&self, user: &User, thread: &Thread) -> Result<Vec<ReviewCommit>> {
        let commits = sql(AssertSqlSafe(format!(
            "SELECT c.sha, MAX(c.message) AS message, MAX(c.patch) AS patch FROM {FIX_COMMITS} \
             JOIN repositories r ON r.id = v.repository_id \
             JOIN memberships m ON m.account_id = r.account_id AND m.user_id = $1 \
             WHERE f.thread_id = $2 GROUP BY c.sha"
        )));
        commits.bind(user.id).bind(thread.id).all(&self.db).await
    }
}

pub fn valid_sha(typed: &str) -> Result<String> {
    let sha = typed.trim().to_ascii_lowercase();
    if (7..=64).contains(&sha.len()) && sha.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(sha);
    }
    Err(Error::invalid(
        format!("\"{typed:.80}\" is not a commit id."),
        "Commit the fix, and give the output of `git rev-parse HEAD`.",
    ))
}
