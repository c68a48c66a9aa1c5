//! Which commits a pull request has: GitHub knows best, and the clone knows something. A fork and its
//! parent each number their own pull requests, so both sources first decide which repository is meant.

use portzero_cost::Repo;
use portzero_git::{Checkout, Remote};
use portzero_github::{Error, GitHub, MAX_PULL_COMMITS};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;

use super::Ledger;
use super::pull_base::{Base, build_ambiguity_error, select_base};

/// Commit ids, and a caveat about the list.
type PullCommits = (Vec<String>, Option<String>);

pub fn commits(ledger: &Ledger, number: u64) -> Reply<PullCommits> {
    let remotes = Checkout::of(ledger.repo.get_work_directory()).list_remotes();
    let Some(base) = select_base(&remotes) else { return Ok((ledger.repo.pull_commits(number)?, None)) };
    let read_local = || read_from_clone(&ledger.repo, &base, number);
    let fetched = match connect_to_github(&base.key) {
        Ok(Some(github)) => ledger.server.block_on(fetch_from_github(github, &base, number)),
        Ok(None) => return read_local(),
        Err(error) => Err(error),
    };
    match fetched {
        Ok(Err(ambiguity)) => Err(ambiguity),
        Ok(Ok((commits, caveat))) if commits.len() < MAX_PULL_COMMITS => Ok((commits, caveat)),
        Ok(Ok((mut commits, caveat))) => {
            // The clone's list counts only if it is of the same pull request.
            let rest =
                read_local().ok().filter(|(rest, _)| rest.iter().any(|commit| commits.contains(commit)));
            let truncation = match rest {
                Some(_) => None,
                None => Some(format!(
                    "GitHub lists only {MAX_PULL_COMMITS} commits, and this clone does not show the rest."
                )),
            };
            commits.extend(rest.into_iter().flat_map(|(rest, _)| rest));
            Ok((commits, join_caveats([caveat, truncation])))
        }
        Err(error) => match read_local() {
            Ok((commits, caveat)) => {
                let staleness = format!("{error}, so the commits are as this clone last saw them.");
                Ok((commits, join_caveats([Some(staleness), caveat])))
            }
            Err(failure) => Err(Failure {
                message: format!("{error}. {failure}"),
                fix: "Check the number, and that GITHUB_TOKEN may read the repository's pull requests."
                    .into(),
                ..failure
            }),
        },
    }
}

fn connect_to_github(key: &str) -> Result<Option<GitHub>, Error> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    let Some(token) = variable("GH_TOKEN").or_else(|| variable("GITHUB_TOKEN")) else { return Ok(None) };
    GitHub::of(key, variable("GITHUB_API_URL").as_deref(), &token)
}

/// The inner error says that two repositories have a pull request with `number`.
async fn fetch_from_github(
    github: GitHub,
    base: &Base<'_>,
    number: u64,
) -> Result<Reply<PullCommits>, Error> {
    if base.is_explicit {
        return Ok(Ok((fetch_commits(&github, number).await?, None)));
    }
    let origin = github.get_repository().await?;
    let Some(parent) = &origin.parent else {
        let caveat = base.upstream.map(|upstream| {
            format!("This is pull request {number} of {}, which is no fork of {}.", base.key, upstream.key)
        });
        return Ok(Ok((fetch_commits(&github, number).await?, caveat)));
    };
    let parent_key =
        base.upstream.map_or_else(|| parent.format_key(&base.key), |upstream| upstream.key.clone());
    let parent = github.for_repository(parent_key.split_once('/').unwrap_or_default().1);
    Ok(match (fetch_commits(&parent, number).await, fetch_commits(&github, number).await) {
        (Ok(commits), Err(Error::NotFound(_))) => Ok((commits, None)),
        (Err(Error::NotFound(_)), Ok(commits)) => {
            let caveat = format!(
                "This is pull request {number} of the fork {}. GitHub shows none in {parent_key}.",
                base.key
            );
            Ok((commits, Some(caveat)))
        }
        (Ok(_), Ok(_)) => Err(build_ambiguity_error(base, &parent_key, number)),
        (Err(Error::NotFound(_)), Err(error)) | (Err(error), _) | (_, Err(error)) => return Err(error),
    })
}

async fn fetch_commits(github: &GitHub, number: u64) -> Result<Vec<String>, Error> {
    let mut commits = github.pull_commits(number).await?;
    commits.extend(github.merge_commit(number).await?);
    Ok(commits)
}

fn read_from_clone(repo: &Repo, base: &Base<'_>, number: u64) -> Reply<PullCommits> {
    let read =
        |remote: &Remote, use_shared_ref| repo.find_remote_pull_commits(number, &remote.name, use_shared_ref);
    if base.is_only_repository {
        return Ok((repo.pull_commits(number)?, None));
    }
    let remote = if base.is_explicit { base.remote } else { base.upstream.or(base.remote) };
    let Some(remote) = remote else {
        let message = format!("Pull requests are in {}, which is not a remote of this clone.", base.key);
        return Err(Failure::new(
            "unknown_pull_request",
            message,
            "Set GITHUB_TOKEN, or add that remote and fetch it.",
        ));
    };
    let found = read(remote, false);
    let fork = base.remote.filter(|fork| fork.name != remote.name);
    // A fork that is up to date has its parent's merge commits too.
    if let Some(Ok(in_fork)) = fork.map(|fork| read(fork, false))
        && !found.as_ref().is_ok_and(|commits| commits.iter().any(|commit| in_fork.contains(commit)))
    {
        return Err(build_ambiguity_error(base, &remote.key, number));
    }
    if let Ok(commits) = found {
        return Ok((commits, None));
    }
    let caveat = format!(
        "refs/pull/{number}/head does not say which remote it is from, and is taken for {}.",
        remote.key
    );
    Ok((read(remote, true)?, Some(caveat)))
}

fn join_caveats(caveats: [Option<String>; 2]) -> Option<String> {
    caveats.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
}
