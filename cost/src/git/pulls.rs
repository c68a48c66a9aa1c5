//! A pull request's commits, as far as the clone knows them.

use std::path::Path;

use git2::{Commit, Oid};
use portzero_proto::fault::Failure;

use super::Repo;

impl Repo {
    pub fn get_work_directory(&self) -> &Path {
        self.git.workdir().unwrap_or(self.git.path())
    }

    /// From the commit that merged or squashed it, and from a fetched pull ref.
    pub fn pull_commits(&self, number: u64) -> Result<Vec<String>, Failure> {
        let head = self.find_shared_pull_ref(number).or_else(|| self.find_remote_pull_ref(number, "*"));
        let trunks = self.trunks();
        let tips: Vec<_> = trunks.iter().copied().chain(self.commit("HEAD").map(|head| head.id())).collect();
        let commits = self.list_pull_commits(number, head, &trunks, &tips);
        require_commits(commits, number, &format!("origin pull/{number}/head:refs/pull/{number}/head"))
    }

    /// Like [`Self::pull_commits`], but only from the refs and the main branch of `remote`. With
    /// `use_shared_ref`, the pull ref is `refs/pull/N/head`, which any remote may have filled.
    pub fn find_remote_pull_commits(
        &self,
        number: u64,
        remote: &str,
        use_shared_ref: bool,
    ) -> Result<Vec<String>, Failure> {
        let head = if use_shared_ref {
            self.find_shared_pull_ref(number)
        } else {
            self.find_remote_pull_ref(number, remote)
        };
        let branches = ["HEAD", "main", "master"].map(|branch| format!("refs/remotes/{remote}/{branch}"));
        let tips: Vec<_> = branches.iter().flat_map(|branch| self.git.refname_to_id(branch)).collect();
        let trunks = if tips.is_empty() { self.trunks() } else { tips.clone() };
        let commits = self.list_pull_commits(number, head, &trunks, &tips);
        require_commits(
            commits,
            number,
            &format!("{remote} pull/{number}/head:refs/remotes/{remote}/pull/{number}"),
        )
    }

    fn find_shared_pull_ref(&self, number: u64) -> Option<Oid> {
        let names = ["pull", "merge-requests"].map(|prefix| format!("refs/{prefix}/{number}/head"));
        names.iter().find_map(|name| self.git.refname_to_id(name).ok())
    }

    fn find_remote_pull_ref(&self, number: u64, remote_glob: &str) -> Option<Oid> {
        let suffixes = [format!("pr/{number}"), format!("pull/{number}"), format!("pull/{number}/head")];
        let globs = suffixes.map(|suffix| format!("refs/remotes/{remote_glob}/{suffix}"));
        globs.iter().find_map(|glob| self.git.references_glob(glob).ok()?.next()?.ok()?.target())
    }

    /// Searches the ancestors of `tips` for the merge. Without one, lists the commits of `head` that `trunks` lack.
    fn list_pull_commits(&self, number: u64, head: Option<Oid>, trunks: &[Oid], tips: &[Oid]) -> Vec<Oid> {
        let landed = self
            .between(&[], tips)
            .flat_map(|id| self.git.find_commit(id))
            .find(|commit| names_pull(commit, number) || head.is_some() && commit.parent_id(1).ok() == head);
        match &landed {
            Some(landed) => {
                let before: Vec<_> = landed.parent_ids().take(1).collect();
                self.between(&before, &head.into_iter().chain([landed.id()]).collect::<Vec<_>>()).collect()
            }
            None => self.between(trunks, head.as_slice()).collect(),
        }
    }
}

/// Fails if `commits` is empty. `fetch_arguments` are those of the `git fetch` that would help.
fn require_commits(commits: Vec<Oid>, number: u64, fetch_arguments: &str) -> Result<Vec<String>, Failure> {
    if commits.is_empty() {
        return Err(Failure::new(
            "unknown_pull_request",
            format!("This clone does not show which commits belong to pull request {number}."),
            format!("Set GITHUB_TOKEN, or run `git fetch {fetch_arguments}`."),
        ));
    }
    Ok(commits.iter().map(ToString::to_string).collect())
}

/// The messages that GitHub and GitLab write by default.
fn names_pull(commit: &Commit<'_>, number: u64) -> bool {
    let message = String::from_utf8_lossy(commit.message_bytes());
    let subject = message.lines().next().unwrap_or_default().trim_end();
    let is_squash = subject.ends_with(&format!("(#{number})"));
    let is_github_merge = format!("{subject} ").starts_with(&format!("Merge pull request #{number} "));
    let is_gitlab_merge = message
        .lines()
        .any(|line| line.starts_with("See merge request ") && line.ends_with(&format!("!{number}")));
    is_squash || is_github_merge || is_gitlab_merge
}
