//! Copies a reply on a pull request to the threads that it names.

use std::collections::BTreeSet;
use std::time::Duration;

use axum::http::StatusCode;
use portzero_github::{Account, RepositoryDetails};
use portzero_proto::cloud::feedback::{MAX_TEXT_BYTES, thread_id};
use serde::Deserialize;
use sqlx::AssertSqlSafe;

use super::settings::Stored;
use crate::Server;
use crate::database::{self, Id, format_id_list, sql};
use crate::error::{Error, Result};
use crate::ops::threads::{Author, add_comment, lock_thread};

const MAX_NAMED_THREADS: usize = 20;
/// GitHub abandons a delivery after 10 s.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(Deserialize)]
pub struct Comment {
    id: u64,
    body: Option<String>,
    user: Option<Account>,
    author_association: String,
}

impl Server {
    pub(super) async fn copy_reply(
        &self,
        ledger: i64,
        stored: &Stored,
        repository: &RepositoryDetails,
        event: &str,
        comment: &Comment,
    ) -> Result<()> {
        let body = comment.body.as_deref().unwrap_or_default();
        let threads = self.find_named_threads(ledger, body).await?;
        if threads.is_empty() || !self.is_author_trusted(ledger, stored, repository, comment).await? {
            return Ok(());
        }
        let name = format!("{} (GitHub)", comment.user.as_ref().map_or("ghost", |user| &user.login));
        let body = &body[..body.floor_char_boundary(MAX_TEXT_BYTES)];
        let mut tx = database::begin(&self.db).await?;
        for Id { id } in threads {
            lock_thread(&mut tx, id).await?;
            let insert =
                sql("INSERT INTO github_replies (thread_id, comment) VALUES ($1, $2) ON CONFLICT DO NOTHING");
            if insert.bind(id).bind(format!("{event} {}", comment.id)).run(&mut *tx).await? > 0 {
                add_comment(&mut tx, id, Author { name: &name, is_member: false }, body, None).await?;
            }
        }
        Ok(tx.commit().await?)
    }

    async fn find_named_threads(&self, repository_id: i64, body: &str) -> Result<Vec<Id>> {
        let words = body.split(|c: char| !c.is_alphanumeric() && c != '-');
        let named: BTreeSet<_> =
            words.filter(|word| word.to_ascii_uppercase().starts_with("PZ-")).filter_map(thread_id).collect();
        let ids = format_id_list(named.into_iter().take(MAX_NAMED_THREADS));
        let select = format!("SELECT id FROM threads WHERE repository_id = $1 AND id IN ({ids}) ORDER BY id");
        sql(AssertSqlSafe(select)).bind(repository_id).all(&self.db).await
    }

    /// Agents act on threads, and anyone may comment in a public repository. The association does not show
    /// a private membership of the organisation, so GitHub is asked about every other author.
    async fn is_author_trusted(
        &self,
        ledger: i64,
        stored: &Stored,
        repository: &RepositoryDetails,
        comment: &Comment,
    ) -> Result<bool> {
        if repository.private
            || matches!(comment.author_association.as_str(), "OWNER" | "MEMBER" | "COLLABORATOR")
        {
            return Ok(true);
        }
        let Some(Account { login }) = &comment.user else { return Ok(false) };
        let subject = format!("Reply {} by ", comment.id);
        let cause = match self.look_up_collaborator(stored, repository, login).await {
            Ok(is_collaborator) => {
                let clear =
                    sql("UPDATE cost_ledgers SET github_fault = '' WHERE id = $1 AND github_fault LIKE $2");
                clear.bind(ledger).bind(format!("{subject}%")).run(&self.db).await?;
                return Ok(is_collaborator);
            }
            Err(cause) => cause,
        };
        let message =
            format!("{subject}{login:.40} was not copied, because their permission is unknown: {cause}.");
        let fix =
            "Set a token of a user with push access, then redeliver it from the webhook's page on GitHub.";
        let update = sql("UPDATE cost_ledgers SET github_fault = $2 WHERE id = $1");
        update.bind(ledger).bind(format!("{message} {fix}").replace('\0', "")).run(&self.db).await?;
        // A ledger without a token is a valid setup, so its deliveries do not fail.
        if stored.github_token.is_empty() {
            return Ok(false);
        }
        Err(Error::new(StatusCode::BAD_GATEWAY, "github_failed", message, fix))
    }

    /// The error is the cause, without a final full stop.
    async fn look_up_collaborator(
        &self,
        stored: &Stored,
        repository: &RepositoryDetails,
        login: &str,
    ) -> std::result::Result<bool, String> {
        if stored.github_token.is_empty() {
            return Err("the ledger has no GitHub token".into());
        }
        let github = self
            .github_for(stored)
            .map_err(|error| error.failure.message.trim_end_matches('.').to_owned())?;
        let github = github.for_repository(&repository.full_name);
        match tokio::time::timeout(LOOKUP_TIMEOUT, github.is_collaborator(login)).await {
            Ok(result) => result.map_err(|error| error.to_string().trim_end_matches('.').to_owned()),
            Err(_) => Err(format!("the request to GitHub timed out after {LOOKUP_TIMEOUT:?}")),
        }
    }
}
