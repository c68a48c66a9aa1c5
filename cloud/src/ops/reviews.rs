//! Review records: a branch's commits and diff. Uploading again replaces the record.

use std::collections::{BTreeMap, BTreeSet};

use portzero_proto::cloud::feedback::{
    MAX_REVIEW_BYTES, MAX_REVIEW_FIXES, Review, ReviewCommit, ReviewReceipt, ReviewSummary, ThreadStatus,
    fixed_by, reference,
};
use serde::Deserialize;
use sqlx::AssertSqlSafe;

use super::fix_history::{Candidate, FixHistory};
use super::teams::Role;
use super::{User, fixes};
use crate::Server;
use crate::database::{self, Id, Tx, format_id_list, now, sql};
use crate::error::{Error, Result};
use crate::limits::{optional, required, too_long};

const VISIBLE: &str = "v.id, v.repository_id, r.name AS repository, o.name AS owner, v.branch, u.name AS author, v.updated_at, m.role FROM reviews v \
    JOIN repositories r ON r.id = v.repository_id JOIN accounts u ON u.id = v.user_id \
    JOIN accounts o ON o.id = r.account_id \
    JOIN memberships m ON m.account_id = r.account_id WHERE m.user_id = $1";

#[derive(Deserialize)]
pub struct ReviewRecord {
    pub id: i64,
    pub repository_id: i64,
    pub repository: String,
    /// The user or team whose record of the repository has it.
    pub owner: String,
    pub branch: String,
    pub author: String,
    pub updated_at: jiff::Timestamp,
    /// The asking user's role in its team.
    pub role: Role,
    /// Empty in a list.
    #[serde(default)]
    pub diff: String,
    #[serde(skip)]
    pub commits: Vec<ReviewCommit>,
}

impl From<ReviewRecord> for ReviewSummary {
    fn from(ReviewRecord { id, repository, owner, branch, author, .. }: ReviewRecord) -> Self {
        Self { id, repository, owner, branch, author }
    }
}

impl Server {
    /// Returns the newest 500 reviews that the user can see, of one repository or of all.
    pub async fn list_reviews(&self, user: &User, repository_id: Option<i64>) -> Result<Vec<ReviewRecord>> {
        let select = format!("SELECT {VISIBLE} AND $2 IN (0, r.id) ORDER BY v.updated_at DESC LIMIT 500");
        sql(AssertSqlSafe(select)).bind(user.id).bind(repository_id.unwrap_or(0)).all(&self.db).await
    }

    /// Returns the ids of the threads that `review`'s commits name, that have a fix, and that the user can see.
    pub async fn list_named_thread_ids(&self, user: &User, review: &ReviewRecord) -> Result<Vec<i64>> {
        let named_ids = review.commits.iter().flat_map(|commit| fixed_by(&commit.message));
        let id_list = format_id_list(named_ids);
        let select = format!(
            "SELECT t.id FROM threads t JOIN repositories r ON r.id = t.repository_id \
             JOIN memberships m ON m.account_id = r.account_id AND m.user_id = $1 \
             WHERE t.id IN ({id_list}) AND t.id IN (SELECT thread_id FROM fixes)"
        );
        let rows: Vec<Id> = sql(AssertSqlSafe(select)).bind(user.id).all(&self.db).await?;
        Ok(rows.into_iter().map(|row| row.id).collect())
    }

    /// Returns the record without its diff and commits.
    pub async fn find_review(&self, user: &User, id: i64) -> Result<ReviewRecord> {
        self.select_review(user, id, "''").await
    }

    async fn select_review(&self, user: &User, id: i64, diff_column: &str) -> Result<ReviewRecord> {
        let select = sql(AssertSqlSafe(format!("SELECT {diff_column} AS diff, {VISIBLE} AND v.id = $2")));
        select.bind(user.id).bind(id).maybe(&self.db).await?.ok_or_else(|| Error::not_found("such review"))
    }

    pub async fn review(&self, user: &User, id: i64) -> Result<ReviewRecord> {
        let record = self.select_review(user, id, "v.diff").await?;
        let commits = sql(
            "SELECT sha, message, patch FROM review_commits WHERE review_id = $1 AND position >= 0 ORDER BY position",
        );
        Ok(ReviewRecord { commits: commits.bind(id).all(&self.db).await?, ..record })
    }

    pub async fn upload_review(&self, user: &User, review: &Review) -> Result<ReviewReceipt> {
        review.check_size().map_err(|failure| too_long(failure.message, &failure.fix))?;
        let mut fixed = Vec::new();
        for commit in &review.commits {
            let thread_ids = fixed_by(&commit.message);
            if !thread_ids.is_empty() {
                fixed.push((Candidate::from_commit(commit)?, thread_ids));
            }
        }
        let named_ids: Vec<i64> = fixed.iter().flat_map(|(_, thread_ids)| thread_ids).copied().collect();
        if named_ids.len() > MAX_REVIEW_FIXES {
            let cause = format!("The branch's commits fix more than {MAX_REVIEW_FIXES} threads.");
            return Err(too_long(cause, "Name a nearer --base."));
        }
        let repository = self.repository_for(user, &review.repository, review.team.as_deref()).await?;
        let mut related_ids = self.list_related_repository_ids(user, &repository.keys).await?;
        related_ids
            .extend(self.resolve_repository(user, &review.repository).await?.iter().map(|record| record.id));
        let mut tx = database::begin(&self.db).await?;
        // Before the threads, which is the order in which deleting an account locks them.
        sql("UPDATE repositories SET name = name WHERE id = $1").bind(repository.id).run(&mut *tx).await?;
        let mut histories = lock_histories(&mut tx, BTreeSet::from_iter(named_ids), &related_ids).await?;
        let upsert = sql(
            "INSERT INTO reviews (repository_id, branch, user_id, diff, updated_at) VALUES ($1, $2, $3, $4, $5) \
                          ON CONFLICT (repository_id, branch) DO UPDATE SET user_id = excluded.user_id, diff = excluded.diff, \
                          updated_at = excluded.updated_at RETURNING id",
        );
        let upsert = upsert.bind(repository.id).bind(required("branch", &review.branch, 500)?).bind(user.id);
        let Id { id } =
            upsert.bind(optional("diff", &review.diff, MAX_REVIEW_BYTES)?).bind(now()).one(&mut *tx).await?;
        sql("UPDATE review_commits SET position = -1 WHERE review_id = $1").bind(id).run(&mut *tx).await?;
        for (position, commit) in review.commits.iter().enumerate() {
            sql("INSERT INTO review_commits VALUES ($1, $2, $3, $4, $5) ON CONFLICT (review_id, sha) DO UPDATE SET position = excluded.position")
                .bind(id)
                .bind(fixes::valid_sha(&commit.sha)?)
                .bind(position as i64)
                .bind(optional("commit message", &commit.message, MAX_REVIEW_BYTES)?)
                .bind(optional("patch", &commit.patch, MAX_REVIEW_BYTES)?)
                .run(&mut *tx)
                .await?;
        }
        let (mut advanced, mut unknown) = (BTreeSet::new(), BTreeSet::new());
        let branch_shas: Vec<_> =
            review.commits.iter().map(|commit| commit.sha.to_ascii_lowercase()).collect();
        for (candidate, thread_ids) in &fixed {
            for thread_id in thread_ids {
                let Some(history) = histories.get_mut(thread_id) else {
                    unknown.insert(*thread_id);
                    continue;
                };
                if history.link_commit(&mut tx, user, candidate, &branch_shas).await? {
                    advanced.insert(*thread_id);
                }
            }
        }
        sql("DELETE FROM review_commits WHERE review_id = $1 AND position < 0 AND sha NOT IN (SELECT sha FROM fixes)").bind(id).run(&mut *tx).await?;
        tx.commit().await?;
        let [advanced, unknown] = [advanced, unknown].map(|ids| ids.into_iter().map(reference).collect());
        let list_with_status = |status| {
            histories
                .iter()
                .filter(|(_, history)| history.status == status)
                .map(|(id, _)| reference(*id))
                .collect()
        };
        Ok(ReviewReceipt {
            id,
            url: format!("{}/reviews/{id}", self.settings.origin),
            commits: review.commits.len(),
            advanced,
            unknown,
            resolved: list_with_status(ThreadStatus::Resolved),
            rejected: list_with_status(ThreadStatus::Open),
        })
    }
}

/// Locks those of `thread_ids` that are in `repository_ids`, in order, so that two uploads cannot deadlock.
async fn lock_histories(
    tx: &mut Tx,
    thread_ids: BTreeSet<i64>,
    repository_ids: &[i64],
) -> Result<BTreeMap<i64, FixHistory>> {
    let mut histories = BTreeMap::new();
    for id in thread_ids {
        let thread = sql("SELECT repository_id AS id FROM threads WHERE id = $1").bind(id);
        if thread.maybe::<Id>(&mut **tx).await?.is_some_and(|row| repository_ids.contains(&row.id)) {
            histories.insert(id, FixHistory::lock(tx, id).await?);
        }
    }
    Ok(histories)
}
