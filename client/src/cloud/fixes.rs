//! Proposing a commit of the caller's checkout as a thread's fix. The server has no clone to check it in.

use portzero_git::Checkout;
use portzero_proto::cloud::feedback::{
    Proposal, ReportedUsage, Thread, ThreadStatus, build_rejected_failure, build_resolved_failure,
};
use portzero_proto::cloud::patch::compute_fingerprint;
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;

use super::Account;
use super::feedback::path;
use super::review::{PLAIN, git};

impl Account {
    /// `revision` is anything that git accepts, such as HEAD. Fails unless the commit ends up proposed.
    pub async fn propose_fix(
        &self,
        thread: &str,
        revision: &str,
        summary: String,
        mut reported: ReportedUsage,
    ) -> Reply<Thread> {
        let earlier_fixes = self.thread(thread).await?.fixes;
        let (checkout, commit) = self.resolve_commit(revision.trim())?;
        if reported != ReportedUsage::default() && !self.records_cost().await? {
            reported = ReportedUsage::default();
        }
        let is_ancestor = |sha: &String| {
            checkout
                .commit(sha)
                .is_some_and(|sha| git(checkout, &["merge-base", "--is-ancestor", &sha, &commit]).is_ok())
        };
        let ancestors = earlier_fixes.into_iter().map(|fix| fix.commit).filter(is_ancestor).collect();
        let fingerprint = read_fingerprint(checkout, &commit);
        let proposal = Proposal { commit, summary, reported, fingerprint, ancestors };
        let thread: Thread = self.api.post(&path(thread, "/fixes")?, &proposal).await?;
        match thread.status {
            ThreadStatus::FixProposed if !thread.has_rejected(&proposal.commit) => Ok(thread),
            ThreadStatus::Resolved => Err(build_resolved_failure(thread.id)),
            _ => Err(build_rejected_failure(thread.id)),
        }
    }

    /// Returns the checkout, and the full id of the commit that `revision` names there.
    fn resolve_commit(&self, revision: &str) -> Reply<(&Checkout, String)> {
        let checkout = self.checkout.as_ref().filter(|checkout| checkout.repository.is_some());
        let checkout = checkout.ok_or_else(|| {
            Failure::new(
                "dir_required",
                format!("\"{revision:.80}\" cannot be checked outside a git repository."),
                "Run this in the checkout that has the commit. Over MCP, pass its absolute path as `dir`.",
            )
        })?;
        let commit = checkout.commit(revision).ok_or_else(|| {
            Failure::new(
                "unknown_commit",
                format!("\"{revision:.80}\" is not a commit in {}.", checkout.root),
                "Commit or fetch the fix, and give the output of `git rev-parse HEAD`.",
            )
        })?;
        Ok((checkout, commit))
    }
}

/// Returns None if git cannot produce the patch, or it exceeds the size of a review.
fn read_fingerprint(checkout: &Checkout, commit: &str) -> Option<String> {
    let show = |options: &[&str]| {
        git(checkout, &[&["log", "-1", "--no-show-signature"], options, &[commit, "--"]].concat()).ok()
    };
    let message = show(&["--format=%B"])?;
    let patch = show(&[&["--format=", "--patch", "--root", "-m", "--first-parent"], &PLAIN[..]].concat())?;
    Some(compute_fingerprint(message.trim(), &patch))
}
