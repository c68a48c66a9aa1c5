//! Lists a branch's commits with `git rev-list`, which is several times faster than libgit2's walk.

use std::path::Path;

use portzero_proto::fault::Failure;

use super::Repo;
use super::process::GitProcess;

/// A commit's id, and its time in seconds.
pub type TimedCommit = (String, i64);

impl Repo {
    /// Starts to list the commits of `tip` that `base` lacks, newest first. `base` defaults to the main branch.
    pub fn start_branch_listing(
        &self,
        tip: &str,
        base: Option<&str>,
    ) -> Result<GitProcess<Vec<TimedCommit>>, Failure> {
        let branch = self.git.resolve_reference_from_short_name(tip).and_then(|found| found.resolve()).ok();
        let is_trunk = branch.is_some_and(|branch| branch.shorthand().is_ok_and(|name| self.is_trunk(name)));
        let hidden = match base {
            Some(base) => vec![self.commit(base)?.id()],
            None if is_trunk => Vec::new(),
            None => self.trunks(),
        };
        let mut arguments = vec!["rev-list".into(), "--timestamp".into(), self.resolve(tip)?.into()];
        arguments.extend(hidden.iter().map(|commit| format!("^{commit}").into()));
        arguments.push("--".into());
        let failure = Failure::new(
            "cannot_list_commits",
            format!("Cannot list the commits of \"{tip:.100}\""),
            "Check the repository with `git fsck`.",
        );
        let directory: &Path = self.git.workdir().unwrap_or(self.git.path());
        Ok(GitProcess::start(directory, arguments, failure, parse_commits))
    }

    pub fn read_commit_time(&self, id: &str) -> Option<i64> {
        Some(self.commit(id).ok()?.time().seconds())
    }
}

fn parse_commits(output: &str) -> Vec<TimedCommit> {
    let rows = output.lines().filter_map(|line| line.split_once(' '));
    rows.map(|(second, id)| (id.into(), second.parse().unwrap_or(0))).collect()
}
