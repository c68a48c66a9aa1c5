//! The little of GitHub's REST API that the client and the server need for pull requests.

mod transport;

use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::json;

pub use self::transport::Error;
use self::transport::{Result, Transport};

/// GitHub lists no more of a pull request's commits than this.
pub const MAX_PULL_COMMITS: usize = 250;

/// One repository.
pub struct GitHub {
    transport: Transport,
    owner: String,
    name: String,
}

#[derive(Deserialize)]
pub struct Account {
    pub login: String,
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    #[serde(default)]
    pub body: String,
    /// None once the account is deleted.
    pub user: Option<Account>,
}

/// A repository, as the API and webhook deliveries describe it.
#[derive(Deserialize)]
pub struct RepositoryDetails {
    pub id: i64,
    /// `owner/name`
    pub full_name: String,
    pub private: bool,
    /// The repository that it was forked from. Deliveries leave it out.
    pub parent: Option<Box<RepositoryDetails>>,
}

impl RepositoryDetails {
    /// Returns its key, with the host of `other_key`.
    pub fn format_key(&self, other_key: &str) -> String {
        format!("{}/{}", other_key.split('/').next().unwrap_or_default(), self.full_name.to_lowercase())
    }
}

impl GitHub {
    /// `key` is `host/owner/name`. None when the repository is not on github.com and `api` names no other server.
    pub fn of(key: &str, api: Option<&str>, token: &str) -> Result<Option<Self>> {
        let [host, owner, name] = key.split('/').collect::<Vec<_>>()[..] else { return Ok(None) };
        let Some(api) = api.or((host == "github.com").then_some("https://api.github.com")) else {
            return Ok(None);
        };
        Ok(Some(Self { transport: Transport::new(api, token)?, owner: owner.into(), name: name.into() }))
    }

    /// Returns a client for the repository `owner/name` on the same server.
    pub fn for_repository(&self, full_name: &str) -> Self {
        let (owner, name) = full_name.split_once('/').unwrap_or_default();
        Self { transport: self.transport.clone(), owner: owner.into(), name: name.into() }
    }

    /// GitHub redirects the old name of a repository that was renamed or transferred.
    pub async fn get_repository(&self) -> Result<RepositoryDetails> {
        self.transport.get(self.transport.url(["repos", &self.owner, &self.name])).await
    }

    /// Asks the URL that those redirects lead to, so another repository that took the old name is not found.
    pub async fn get_repository_by_id(&self, id: i64) -> Result<RepositoryDetails> {
        self.transport.get(self.transport.url(["repositories", &id.to_string()])).await
    }

    /// Returns whether `login` has the triage role or a higher one. Everyone has `read` in a public repository.
    pub async fn is_collaborator(&self, login: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Access {
            /// `admin`, `write`, `read` or `none`. The maintain role is `write`, and triage is `read`.
            permission: String,
            role_name: Option<String>,
        }
        let url =
            self.transport.url(["repos", &self.owner, &self.name, "collaborators", login, "permission"]);
        match self.transport.get::<Access>(url).await {
            Ok(access) => Ok(matches!(access.permission.as_str(), "admin" | "write")
                || access.role_name.as_deref() == Some("triage")),
            Err(Error::NotFound(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub async fn pull_commits(&self, number: u64) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Commit {
            sha: String,
        }
        let commits: Vec<Commit> = self.transport.pages(self.url(&format!("pulls/{number}/commits"))).await?;
        Ok(commits.into_iter().map(|commit| commit.sha).collect())
    }

    /// The commit that merged or squashed it, if one has.
    pub async fn merge_commit(&self, number: u64) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Pull {
            merged: bool,
            /// Until it is merged, this is a trial merge.
            merge_commit_sha: Option<String>,
        }
        let pull: Pull = self.transport.get(self.url(&format!("pulls/{number}"))).await?;
        Ok(pull.merge_commit_sha.filter(|_| pull.merged))
    }

    pub async fn open_pulls_from(&self, branch: &str) -> Result<Vec<u64>> {
        #[derive(Deserialize)]
        struct Pull {
            number: u64,
        }
        let mut url = self.url("pulls");
        url.query_pairs_mut()
            .append_pair("state", "open")
            .append_pair("head", &format!("{}:{branch}", self.owner));
        Ok(self.transport.pages(url).await?.into_iter().map(|pull: Pull| pull.number).collect())
    }

    /// The first comment on the pull request that the token's own account wrote and that holds `mark`.
    pub async fn own_comment(&self, number: u64, mark: &str) -> Result<Option<Comment>> {
        let own: Account = self.transport.get(self.transport.url(["user"])).await?;
        let comments: Vec<Comment> =
            self.transport.pages(self.url(&format!("issues/{number}/comments"))).await?;
        let is_own = |comment: &Comment| comment.user.as_ref().is_some_and(|user| user.login == own.login);
        Ok(comments.into_iter().find(|comment| is_own(comment) && comment.body.contains(mark)))
    }

    pub async fn write_comment(&self, number: u64, replacing: Option<u64>, body: &str) -> Result<()> {
        let (method, path) = match replacing {
            Some(id) => (Method::PATCH, format!("issues/comments/{id}")),
            None => (Method::POST, format!("issues/{number}/comments")),
        };
        self.transport.send(method, self.url(&path), Some(json!({ "body": body }))).await.map(drop)
    }

    fn url(&self, path: &str) -> Url {
        self.transport.url(["repos", &self.owner, &self.name].into_iter().chain(path.split('/')))
    }
}
