//! What git knows: where HEAD has been, which commits were rewritten, and who owns a line.

mod absorption;
mod blame;
mod branches;
mod changes;
mod histories;
mod history;
mod lineage;
mod orphans;
mod patch;
mod process;
mod pulls;
mod rebase;
pub(crate) mod reflog;
mod worktree;

use std::path::{Path, PathBuf};
use std::thread;

use git2::{Commit, ErrorCode, Oid, Repository};
use portzero_proto::fault::Failure;

pub use self::blame::{Blame, start_blame};
pub use self::branches::TimedCommit;
pub(crate) use self::histories::{Histories, WorktreeKey};
pub(crate) use self::history::History;
pub(crate) use self::lineage::{CommitFacts, LinkFinder};
pub(crate) use self::orphans::build_step;
pub use self::process::GitProcess;
pub(crate) use self::worktree::{Worktree, read_birth_time};

/// The error code for a directory that is in no worktree.
pub const NOT_A_REPOSITORY: &str = "not_a_repository";
const MIN_ITEMS_PER_THREAD: usize = 50;
const TRUNKS: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

/// A repository, seen from one of its worktrees.
pub struct Repo {
    pub(crate) git: Repository,
    common: PathBuf,
}

impl Repo {
    pub fn discover(dir: &Path) -> Result<Self, Failure> {
        let git = Repository::discover(dir).map_err(|error| {
            Failure::new(
                NOT_A_REPOSITORY,
                format!("{} is in no git repository that can be read: {}.", dir.display(), error.message()),
                "Run this in a checkout. Cost is counted for commits.",
            )
        })?;
        if git.is_bare() {
            let message =
                format!("{} is in a bare repository, and not in one of its worktrees.", dir.display());
            return Err(Failure::new(
                NOT_A_REPOSITORY,
                message,
                "Run this in a worktree: `git worktree list` shows them.",
            ));
        }
        Ok(Self { common: canonicalize_path(git.commondir()), git })
    }

    /// Applies `work` to each of `items` on several threads, each with its own handle to the repository.
    pub fn map_in_parallel<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&Self, &T) -> R + Sync,
    ) -> Vec<R> {
        let thread_count =
            thread::available_parallelism().map_or(1, usize::from).min(items.len() / MIN_ITEMS_PER_THREAD);
        let handles: Vec<_> = (0..thread_count).map_while(|_| Self::discover(self.git.path()).ok()).collect();
        if handles.len() < 2 {
            return items.iter().map(|item| work(self, item)).collect();
        }
        thread::scope(|scope| {
            let work = &work;
            let chunks = items.chunks(items.len().div_ceil(handles.len())).zip(handles);
            let threads: Vec<_> = chunks
                .map(|(chunk, repo)| {
                    scope.spawn(move || chunk.iter().map(|item| work(&repo, item)).collect::<Vec<_>>())
                })
                .collect();
            threads
                .into_iter()
                .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    /// A full or short id, or anything else that `git rev-parse` takes.
    pub fn resolve(&self, revision: &str) -> Result<String, Failure> {
        self.commit(revision).map(|commit| commit.id().to_string())
    }

    fn commit(&self, revision: &str) -> Result<Commit<'_>, Failure> {
        self.git.revparse_single(revision.trim()).and_then(|object| object.peel_to_commit()).map_err(
            |error| {
                let (cause, fix) = match error.code() {
                    ErrorCode::Ambiguous => ("fits several objects", "Give more of the id."),
                    _ => (
                        "is no commit of this repository",
                        "Check it with `git log`, or `git fetch` it first.",
                    ),
                };
                Failure::new("unknown_commit", format!("\"{revision:.100}\" {cause}."), fix)
            },
        )
    }

    /// The first line of a commit's message.
    pub fn subject(&self, id: &str) -> Option<String> {
        Some(String::from_utf8_lossy(self.commit(id).ok()?.summary_bytes()?).into())
    }

    fn trunks(&self) -> Vec<Oid> {
        TRUNKS.iter().filter_map(|name| Some(self.commit(name).ok()?.id())).collect()
    }

    fn is_trunk(&self, branch: &str) -> bool {
        let default = self.git.find_reference("refs/remotes/origin/HEAD").and_then(|head| head.resolve());
        TRUNKS.contains(&branch)
            || default.is_ok_and(|default| {
                default.shorthand().is_ok_and(|name| name.strip_prefix("origin/") == Some(branch))
            })
    }

    /// Newest first. Commits that have been pruned are left out.
    fn between(&self, hidden: &[Oid], tips: &[Oid]) -> impl Iterator<Item = Oid> + use<'_> {
        let walk = self.git.revwalk().and_then(|mut walk| {
            tips.iter().try_for_each(|tip| walk.push(*tip))?;
            hidden.iter().try_for_each(|hidden| walk.hide(*hidden))?;
            Ok(walk)
        });
        walk.into_iter().flatten().map_while(Result::ok)
    }
}

fn canonicalize_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
