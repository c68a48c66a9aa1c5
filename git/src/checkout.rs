//! Which checkout a folder belongs to, and what git says about it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use git2::Repository;
use serde::{Deserialize, Serialize};

/// A git work tree or a jj workspace. A directory outside both is a checkout of its own.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Checkout {
    pub root: Arc<str>,
    /// The git folder that all worktrees of the repository share.
    pub repository: Option<Arc<str>>,
}

impl Checkout {
    pub fn of(dir: &Path) -> Self {
        let in_git = Repository::discover(dir).ok().and_then(|repository| {
            // A linked worktree that was copied, or moved without git, is not where its repository says.
            let linked_root = if repository.is_worktree() { find_git_file_directory(dir) } else { None };
            Some(Self {
                root: canonical(linked_root.as_deref().or(repository.workdir())?),
                repository: Some(canonical(repository.commondir())),
            })
        });
        let workspace = crate::jujutsu::find_workspace(dir)
            .filter(|workspace| {
                in_git.as_ref().is_none_or(|outer| !outer.path().starts_with(&workspace.root))
            })
            .map(|workspace| Self {
                root: canonical(&workspace.root),
                repository: Some(canonical(&workspace.repository)),
            });
        workspace.or(in_git).unwrap_or_else(|| {
            // A linked worktree that its repository has pruned is still one directory tree.
            let root = find_git_file_directory(dir);
            Self { root: canonical(root.as_deref().unwrap_or(dir)), repository: None }
        })
    }

    pub fn path(&self) -> &Path {
        Path::new(&*self.root)
    }

    pub fn folder_name(&self) -> String {
        file_name(self.path())
    }

    /// The main checkout's folder name.
    pub fn project(&self) -> String {
        let Some(git) = self.repository.as_deref().map(Path::new) else { return self.folder_name() };
        match (file_name(git), git.parent()) {
            // `.git`, or the `.bare` of a layout in which every checkout is a worktree.
            (name, Some(main)) if name.starts_with('.') => file_name(main),
            (name, _) => name.trim_end_matches(".git").to_owned(),
        }
    }

    pub fn head(&self) -> Option<Head> {
        let repository = Repository::open(self.path()).ok()?;
        let head = repository.find_reference("HEAD").ok()?;
        match head.symbolic_target_bytes() {
            Some(target) => {
                Some(Head::Branch(String::from_utf8_lossy(target).replacen("refs/heads/", "", 1)))
            }
            None => head.target().map(|commit| Head::Detached(format!("{:.7}", commit.to_string()))),
        }
    }

    /// The full id of the commit that `revision` names.
    pub fn commit(&self, revision: &str) -> Option<String> {
        let repository = Repository::open(self.path()).ok()?;
        Some(repository.revparse_single(revision).ok()?.peel_to_commit().ok()?.id().to_string())
    }

    pub fn branch(&self) -> Option<String> {
        if let Head::Branch(branch) = self.head()? { Some(branch) } else { None }
    }

    pub fn is_sibling_of(&self, other: &Self) -> bool {
        self.root != other.root && self.repository.is_some() && self.repository == other.repository
    }
}

pub enum Head {
    Branch(String),
    Detached(String),
}

/// Whether both are known and are one checkout. Two unknowns may be two projects.
pub fn same(a: Option<&Checkout>, b: Option<&Checkout>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a.root == b.root)
}

/// A checkout as replies spell it.
pub fn shown(checkout: Option<&Checkout>) -> Option<String> {
    checkout.map(|checkout| checkout.root.to_string())
}

/// Returns the innermost directory around `directory` that has a `.git`, if that is a file.
fn find_git_file_directory(directory: &Path) -> Option<PathBuf> {
    let directory = directory.canonicalize().ok()?;
    let root = directory.ancestors().find(|root| root.join(".git").exists())?;
    root.join(".git").is_file().then(|| root.into())
}

fn canonical(path: &Path) -> Arc<str> {
    path.canonicalize().unwrap_or_else(|_| path.components().collect::<PathBuf>()).to_string_lossy().into()
}

fn file_name(path: &Path) -> String {
    path.file_name().map_or("root".into(), |name| name.to_string_lossy().into_owned())
}
