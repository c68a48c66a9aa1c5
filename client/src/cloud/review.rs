//! Gathers a branch's commits and diff from git, and uploads them.

use std::io::Read;
use std::process::{Command, Stdio};

use portzero_git::Checkout;
use portzero_proto::cloud::feedback::{
    MAX_REVIEW_BYTES, MAX_REVIEW_COMMITS, Review, ReviewCommit, ReviewReceipt,
};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;

use super::Account;

const BASES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
/// What is uploaded of a branch that has no base, such as the only branch of a new repository.
const COMMITS_WITHOUT_BASE: usize = 50;
/// The user's settings must not change what a patch looks like.
pub(super) const PLAIN: [&str; 9] = [
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--unified=3",
    "--find-renames",
    "--diff-algorithm=myers",
    "--submodule=short",
];

impl Account {
    pub async fn review(&self, base: Option<&str>, team: Option<String>) -> Reply<ReviewReceipt> {
        let checkout = self.checkout.as_ref().filter(|checkout| checkout.commit("HEAD").is_some());
        let checkout = checkout.ok_or_else(|| {
            Failure::new(
                "no_commits",
                "This folder is not in a git repository with commits.",
                "Run this in your checkout.",
            )
        })?;
        let branch = checkout
            .branch()
            .or_else(|| std::env::var("GITHUB_HEAD_REF").ok().filter(|branch| !branch.is_empty()));
        let branch = branch.ok_or_else(|| {
            Failure::new(
                "detached_head",
                "HEAD is not on a branch.",
                "Switch to the branch that is to be reviewed.",
            )
        })?;
        let fork = fork_point(checkout, &branch, base)?;
        let commits = commits(checkout, fork.as_deref())?;
        if commits.is_empty() {
            return Err(Failure::new(
                "no_commits",
                format!("{branch} has no commits of its own."),
                "Commit your work, or name an earlier --base.",
            ));
        }
        let from = fork.map_or_else(|| git(checkout, &["hash-object", "-t", "tree", "/dev/null"]), Ok)?;
        let diff = git(checkout, &[&["diff"], &PLAIN[..], &[from.trim(), "HEAD", "--"]].concat())?;
        let review = Review { repository: checkout.ensure_identity(), team, branch, commits, diff };
        review.check_size()?;
        self.api.post("/api/reviews", &review).await
    }
}

/// Where the branch left its base. Of the usual bases, the nearest counts.
fn fork_point(checkout: &Checkout, branch: &str, base: Option<&str>) -> Reply<Option<String>> {
    let from = |base: &str| {
        Some(git(checkout, &["merge-base", &checkout.commit(base)?, "HEAD"]).ok()?.trim().to_owned())
    };
    if let Some(base) = base {
        let unknown = || {
            Failure::new(
                Failure::USAGE,
                format!("\"{base}\" is not a revision that HEAD shares history with."),
                "Check --base, or fetch it.",
            )
        };
        return from(base).map(Some).ok_or_else(unknown);
    }
    let distance = |fork: &String| {
        git(checkout, &["rev-list", "--count", &format!("{fork}..HEAD")]).ok()?.trim().parse::<usize>().ok()
    };
    let nearest = BASES.into_iter().filter(|base| *base != branch).filter_map(from).min_by_key(distance);
    Ok(nearest.or_else(|| checkout.commit(&format!("HEAD~{COMMITS_WITHOUT_BASE}"))))
}

fn commits(checkout: &Checkout, fork: Option<&str>) -> Reply<Vec<ReviewCommit>> {
    let range = fork.map_or("HEAD".into(), |fork| format!("{fork}..HEAD"));
    // A patch may hold any byte, so the separator is one that no file can have guessed.
    let mark = format!("<{}>", portzero_link::random_secret());
    let (format, most) =
        (format!("--format={mark}%H{mark}%B{mark}"), format!("--max-count={}", MAX_REVIEW_COMMITS + 1));
    let log = git(
        checkout,
        &[
            &["log", "--reverse", "--patch", "--root", "--no-show-signature", &format, &most],
            &PLAIN[..],
            &[&range, "--"],
        ]
        .concat(),
    )?;
    let fields: Vec<_> = log.split(&mark).skip(1).collect();
    let commit = |fields: &[&str]| ReviewCommit {
        sha: fields[0].into(),
        message: fields[1].trim().into(),
        patch: fields[2].trim_start().into(),
    };
    Ok(fields.chunks_exact(3).map(commit).collect())
}

pub(super) fn git(checkout: &Checkout, arguments: &[&str]) -> Reply<String> {
    let failed = |cause: String| {
        Failure::new(
            "git_failed",
            format!("`git {}` failed: {}", arguments[0], cause.trim()),
            "Check that git works in this folder.",
        )
    };
    let mut command = Command::new("git");
    command
        .current_dir(checkout.path())
        .args(["-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false"])
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| failed(error.to_string()))?;
    let mut bytes = Vec::new();
    let read =
        child.stdout.take().map(|stdout| stdout.take(MAX_REVIEW_BYTES as u64 + 1).read_to_end(&mut bytes));
    let output = read.transpose().and(child.wait_with_output()).map_err(|error| failed(error.to_string()))?;
    match output.status.success() {
        _ if bytes.len() > MAX_REVIEW_BYTES => Err(Review::too_long()),
        true => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        false => Err(failed(String::from_utf8_lossy(&output.stderr).into_owned())),
    }
}
