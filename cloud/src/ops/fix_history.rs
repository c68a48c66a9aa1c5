//! The fixes that a thread has had, and whether a commit is one of them under another id.

use portzero_proto::cloud::feedback::{ReviewCommit, ThreadStatus};
use portzero_proto::cloud::patch::compute_fingerprint;
use serde::Deserialize;
use sqlx::AssertSqlSafe;

use super::User;
use super::fixes::valid_sha;
use super::threads::{format_event_time, lock_thread};
use crate::database::{Tx, flag, sql};
use crate::error::Result;

const MAX_SUBJECT_CHARACTERS: usize = 500;
/// Joins each fix `f` to its uploaded commits `c`. Anyone can upload any patch under any id, so only the
/// reviews `v` of the thread's repository and of the proposer count.
pub const FIX_COMMITS: &str = "fixes f JOIN threads t ON t.id = f.thread_id \
    JOIN reviews v ON v.repository_id = t.repository_id OR v.user_id = f.user_id \
    JOIN review_commits c ON c.review_id = v.id AND c.sha LIKE f.sha || '%'";

/// A commit that is offered as a fix.
pub struct Candidate {
    pub sha: String,
    pub summary: String,
    /// Empty if its patch is unknown.
    pub fingerprint: String,
}

#[derive(Clone, Deserialize)]
pub struct StoredFix {
    id: i64,
    pub sha: String,
    fingerprint: String,
    #[serde(deserialize_with = "flag")]
    pub is_proposed: bool,
}

/// Valid until the transaction that locked the thread ends.
pub struct FixHistory {
    thread_id: i64,
    pub status: ThreadStatus,
    fixes: Vec<StoredFix>,
}

impl Candidate {
    pub fn from_commit(commit: &ReviewCommit) -> Result<Self> {
        let subject = commit.message.lines().next().unwrap_or_default().replace('\0', "");
        Ok(Self {
            sha: valid_sha(&commit.sha)?,
            summary: subject.chars().take(MAX_SUBJECT_CHARACTERS).collect(),
            fingerprint: compute_fingerprint(&commit.message, &commit.patch),
        })
    }
}

impl FixHistory {
    /// Locks the thread and reads its fixes. One without a fingerprint gets it from an uploaded patch.
    pub async fn lock(tx: &mut Tx, thread_id: i64) -> Result<Self> {
        let status = lock_thread(tx, thread_id).await?;
        let select =
            sql("SELECT id, sha, fingerprint, is_proposed FROM fixes WHERE thread_id = $1 ORDER BY id DESC");
        let mut fixes: Vec<StoredFix> = select.bind(thread_id).all(&mut **tx).await?;
        for fix in fixes.iter_mut().filter(|fix| fix.fingerprint.is_empty()) {
            let uploaded = sql(AssertSqlSafe(format!(
                "SELECT c.sha, c.message, c.patch FROM {FIX_COMMITS} WHERE f.id = $1 LIMIT 1"
            )));
            if let Some(commit) = uploaded.bind(fix.id).maybe::<ReviewCommit>(&mut **tx).await? {
                fix.fingerprint = compute_fingerprint(&commit.message, &commit.patch);
                let update = sql("UPDATE fixes SET fingerprint = $2 WHERE id = $1");
                update.bind(fix.id).bind(fix.fingerprint.as_str()).run(&mut **tx).await?;
            }
        }
        Ok(Self { thread_id, status, fixes })
    }

    /// Either id may be abbreviated.
    pub fn find_commit(&self, sha: &str) -> Option<&StoredFix> {
        self.fixes.iter().find(|fix| fix.sha.starts_with(sha) || sha.starts_with(&fix.sha))
    }

    /// Returns the fix that `candidate` is a copy of. A commit is no copy of one of its `ancestors`: it
    /// makes that edit a second time.
    pub fn find_original(&self, candidate: &Candidate, ancestors: &[String]) -> Option<&StoredFix> {
        let mut others =
            self.fixes.iter().filter(|fix| !ancestors.iter().any(|sha| sha.starts_with(&fix.sha)));
        others.find(|fix| !fix.fingerprint.is_empty() && fix.fingerprint == candidate.fingerprint)
    }

    /// Stores `candidate`, and proposes it unless the thread is resolved.
    pub async fn record_fix(&mut self, tx: &mut Tx, user: &User, candidate: &Candidate) -> Result<()> {
        let is_proposed = self.status != ThreadStatus::Resolved;
        let upsert = sql(
            "INSERT INTO fixes (thread_id, sha, summary, user_id, fingerprint, is_proposed, created_at, reported) \
             VALUES ($1, $2, $3, $4, $5, $6, $7, '') ON CONFLICT (thread_id, sha) DO UPDATE SET \
             summary = excluded.summary, user_id = excluded.user_id, is_proposed = excluded.is_proposed, \
             created_at = excluded.created_at RETURNING id, sha, fingerprint, is_proposed",
        );
        let fix: StoredFix = upsert
            .bind(self.thread_id)
            .bind(candidate.sha.as_str())
            .bind(candidate.summary.as_str())
            .bind(user.id)
            .bind(candidate.fingerprint.as_str())
            .bind(i64::from(is_proposed))
            .bind(format_event_time())
            .one(&mut **tx)
            .await?;
        self.fixes.retain(|other| other.id != fix.id);
        self.fixes.insert(0, fix);
        if is_proposed {
            self.status = ThreadStatus::FixProposed;
            let update = sql("UPDATE threads SET status = 'fix_proposed' WHERE id = $1");
            update.bind(self.thread_id).run(&mut **tx).await?;
        }
        Ok(())
    }

    /// Links a commit of an uploaded branch, whose commits are `branch_shas`. Returns whether it was proposed.
    pub async fn link_commit(
        &mut self,
        tx: &mut Tx,
        user: &User,
        candidate: &Candidate,
        branch_shas: &[String],
    ) -> Result<bool> {
        let known = self.find_commit(&candidate.sha).or_else(|| self.find_original(candidate, branch_shas));
        if let Some(fix) = known.cloned() {
            self.replace_commit(tx, &fix, candidate).await?;
            if fix.is_proposed || self.status == ThreadStatus::Resolved {
                return Ok(false);
            }
        }
        self.record_fix(tx, user, candidate).await?;
        Ok(self.status != ThreadStatus::Resolved)
    }

    /// Gives `fix` the id of `candidate`, unless another review's branch still has its commit.
    async fn replace_commit(&mut self, tx: &mut Tx, fix: &StoredFix, candidate: &Candidate) -> Result<()> {
        let update = sql("UPDATE fixes SET sha = $2, fingerprint = $3 WHERE id = $1 \
            AND NOT EXISTS (SELECT 1 FROM review_commits c WHERE c.sha = $4 AND c.sha <> $2 AND c.position >= 0) \
            AND NOT EXISTS (SELECT 1 FROM fixes f WHERE f.thread_id = $5 AND f.sha = $2 AND f.id <> $1)");
        let update = update.bind(fix.id).bind(candidate.sha.as_str()).bind(candidate.fingerprint.as_str());
        let row_count = update.bind(fix.sha.as_str()).bind(self.thread_id).run(&mut **tx).await?;
        if let Some(stored) = self.fixes.iter_mut().find(|stored| stored.id == fix.id && row_count > 0) {
            stored.sha.clone_from(&candidate.sha);
        }
        Ok(())
    }
}
