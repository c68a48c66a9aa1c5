//! Keeps one comment on a pull request, with its overall total and nothing else.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use portzero_github::{Error as GitHubError, GitHub, MAX_PULL_COMMITS};
use portzero_proto::cost::Total;
use sqlx::AssertSqlSafe;
use tokio::time::sleep;

use super::Ledger;
use super::settings::Stored;
use crate::database::{Id, sql};
use crate::error::{Error, Result};
use crate::replicas::build_live_replicas_sql;
use crate::{App, Server};

const MARK: &str = "<!-- portzero-cost -->";
const TRIES: u32 = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(3700);
const BETWEEN_WRITES: Duration = Duration::from_secs(1);
const LOCK_RETRY_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Target {
    Pull(u64),
    /// Every open pull request from it.
    Branch(String),
}

/// GitHub wants a token's requests one at a time, and none while it is limited.
#[derive(Default)]
pub struct Commenter {
    turns: Mutex<HashMap<i64, Arc<tokio::sync::Mutex<()>>>>,
    waiting: Mutex<HashSet<(i64, Target)>>,
}

/// Returns at once. A failure shows in the ledger's settings.
pub fn refresh(app: &App, ledger: i64, target: Target) {
    let job = (ledger, target);
    if !app.commenter.waiting.lock().insert(job.clone()) {
        return;
    }
    let (app, turn) = (app.clone(), app.commenter.turns.lock().entry(ledger).or_default().clone());
    tokio::spawn(async move {
        let _turn = turn.lock().await;
        while !app.acquire_comment_lock(ledger).await.unwrap_or(false) {
            sleep(LOCK_RETRY_INTERVAL).await;
        }
        app.commenter.waiting.lock().remove(&job);
        for attempt in 0..TRIES {
            let outcome = app.comment_on(ledger, &job.1).await;
            let fault =
                outcome.as_ref().err().map(|error| error.to_string().replace('\0', "")).unwrap_or_default();
            let note = sql("UPDATE cost_ledgers SET github_fault = $2 WHERE id = $1 AND github_fault <> $2");
            let _ = note.bind(ledger).bind(fault).run(&app.db).await;
            let Err(GitHubError::RateLimited(wait)) = outcome else { break };
            sleep((wait.min(LONGEST_WAIT) * (1 << attempt)).min(LONGEST_WAIT)).await;
        }
        while app.release_comment_lock(ledger).await.is_err() {
            sleep(LOCK_RETRY_INTERVAL).await;
        }
    });
}

impl Server {
    /// Keeps two replicas from each posting a first comment. Returns false while another replica with a
    /// lease has the lock.
    async fn acquire_comment_lock(&self, ledger: i64) -> Result<bool> {
        let is_held = format!(
            "commenting_replica_id <> $2 AND commenting_replica_id IN ({})",
            build_live_replicas_sql(&self.replica, "id")
        );
        let update = format!(
            "UPDATE cost_ledgers SET commenting_replica_id = CASE WHEN {is_held} THEN commenting_replica_id ELSE $2 END \
             WHERE id = $1 RETURNING commenting_replica_id AS id"
        );
        let holder =
            sql(AssertSqlSafe(update)).bind(ledger).bind(self.replica.id).maybe::<Id>(&self.db).await?;
        Ok(holder.is_none_or(|holder| holder.id == self.replica.id))
    }

    async fn release_comment_lock(&self, ledger: i64) -> Result<()> {
        let update = sql(
            "UPDATE cost_ledgers SET commenting_replica_id = 0 WHERE id = $1 AND commenting_replica_id = $2",
        );
        update.bind(ledger).bind(self.replica.id).run(&self.db).await.map(drop)
    }

    pub(super) fn github_for(&self, stored: &Stored) -> Result<GitHub> {
        if stored.github_token.is_empty() {
            let fix = "Give one that may write to this repository's pull requests.";
            return Err(Error::invalid("Posting needs a GitHub token.", fix));
        }
        let api = self.settings.options.github_api.as_deref().filter(|api| !api.is_empty());
        let fix = "For GitHub Enterprise, the server's operator gives it --github-api.";
        let github = GitHub::of(&stored.keys.key, api, &stored.github_token);
        let github = github.map_err(|error| Error::invalid(format!("{error}."), fix))?;
        github.ok_or_else(|| Error::invalid("This repository's remote is not on GitHub.", fix))
    }

    async fn comment_on(&self, ledger: i64, target: &Target) -> std::result::Result<(), GitHubError> {
        let ours = |error: Error| GitHubError::Failed(error.failure.message);
        let Some(stored) =
            self.stored_settings(ledger).await.map_err(ours)?.filter(|stored| stored.post_to_pr)
        else {
            return Ok(());
        };
        let github = self.github_for(&stored).map_err(ours)?;
        let repository = match stored.github_id {
            0 => github.get_repository().await?,
            id => github.get_repository_by_id(id).await?,
        };
        self.follow_github_repository(ledger, &stored, &repository).await.map_err(ours)?;
        let github = github.for_repository(&repository.full_name);
        let numbers = match target {
            Target::Pull(number) => vec![*number],
            Target::Branch(branch) => github.open_pulls_from(branch).await?,
        };
        for number in numbers {
            let commits = github.pull_commits(number).await?;
            let answer = self.carried_by(Ledger::whole(ledger), &commits).await.map_err(ours)?;
            let total = Total::of(answer.charges.values().map(|charge| &charge.entry));
            let body = body(&total, commits.len());
            let existing = github.own_comment(number, MARK).await?;
            if existing.as_ref().map_or(!answer.charges.is_empty(), |existing| existing.body != body) {
                github.write_comment(number, existing.map(|existing| existing.id), &body).await?;
                sleep(BETWEEN_WRITES).await;
            }
        }
        Ok(())
    }
}

fn body(total: &Total, commits: usize) -> String {
    let scope =
        if commits < MAX_PULL_COMMITS { String::new() } else { format!("the first {commits} commits of ") };
    format!("{MARK}\nCost of agents' work on {scope}this pull request, at list price: **{total}**")
}
