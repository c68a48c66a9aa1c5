//! A checkout's id, which is stored in its administrative directory. It survives a move, and differs for
//! a copy and for a new checkout at the same path.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use git2::Repository;
use serde::{Deserialize, Serialize};

use crate::Checkout;

const ID_FILE: &str = "portzero-id";

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CheckoutId(String);

/// What became of a checkout.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CheckoutState {
    Present,
    Moved(Checkout),
    /// Its directory is gone, but nothing proves that it was removed. Its disk may be unmounted.
    Missing,
    /// Its repository is readable, and no longer lists it.
    Removed,
    /// Another checkout is at its path.
    Recreated,
}

/// The id, and the directory that it was issued for. A copy matches neither `path` nor `inode`.
#[derive(PartialEq, Serialize, Deserialize)]
struct IdFile {
    id: CheckoutId,
    path: String,
    inode: u64,
}

impl Checkout {
    /// Returns the id, and creates it if there is none. None outside version control, for a copy of a
    /// linked worktree, and if the administrative directory is read-only.
    pub fn ensure_id(&self) -> Option<CheckoutId> {
        let directory = self.find_admin_directory()?;
        let stored = read_id_file(&directory);
        let id = stored.as_ref().map_or_else(|| CheckoutId(generate_id()), |stored| stored.id.clone());
        let current = IdFile {
            id,
            path: directory.to_string_lossy().into_owned(),
            inode: directory.metadata().ok()?.ino(),
        };
        if stored.as_ref() != Some(&current) && write_json_file(&directory, ID_FILE, &current).is_err() {
            return stored.map(|stored| stored.id);
        }
        Some(current.id)
    }

    pub fn read_id(&self) -> Option<CheckoutId> {
        Some(read_id_file(&self.find_admin_directory()?)?.id)
    }

    /// Returns what became of this checkout since it had `id`. Without one, only its path is checked.
    pub fn locate(&self, id: Option<&CheckoutId>) -> CheckoutState {
        let exists = self.path().exists();
        let Some(id) = id else {
            return if exists { CheckoutState::Present } else { CheckoutState::Missing };
        };
        if exists && self.read_id().as_ref() == Some(id) {
            return CheckoutState::Present;
        }
        let repository = Path::new(self.repository.as_deref().unwrap_or_default());
        let worktrees = fs::read_dir(repository.join("worktrees")).into_iter().flatten().flatten();
        let entry = worktrees
            .map(|entry| entry.path())
            .find(|entry| read_id_file(entry).is_some_and(|file| file.id == *id));
        let linked = entry.as_deref().and_then(find_linked_worktree);
        match linked.filter(|linked| linked.read_id().as_ref() == Some(id)) {
            Some(linked) => CheckoutState::Moved(linked),
            None if exists && self.find_admin_directory().is_some() => CheckoutState::Recreated,
            None if entry.is_none() && repository.exists() && !repository.starts_with(self.path()) => {
                CheckoutState::Removed
            }
            None => CheckoutState::Missing,
        }
    }

    fn is_copy_of(&self, listed: &Path) -> bool {
        listed.join(".git").exists() && listed.canonicalize().is_ok_and(|listed| listed != self.path())
    }

    fn find_admin_directory(&self) -> Option<PathBuf> {
        self.repository.as_ref()?;
        match Repository::open(self.path()) {
            // A copy of a linked worktree points to the directory of the original, whose id is not the copy's.
            Ok(repository)
                if repository.is_worktree()
                    && repository.workdir().is_some_and(|listed| self.is_copy_of(listed)) =>
            {
                None
            }
            Ok(repository) => repository.path().canonicalize().ok(),
            Err(_) => crate::jujutsu::find_admin_directory(self.path()),
        }
    }
}

/// `gitdir` holds the path of the worktree's `.git` file, which may be relative to `entry`.
fn find_linked_worktree(entry: &Path) -> Option<Checkout> {
    let git_file = entry.join(fs::read_to_string(entry.join("gitdir")).ok()?.trim_end_matches('\n'));
    Some(Checkout::of(git_file.parent()?))
}

fn read_id_file(directory: &Path) -> Option<IdFile> {
    let file: IdFile = serde_json::from_slice(&fs::read(directory.join(ID_FILE)).ok()?).ok()?;
    let is_original = Path::new(&file.path) == directory || directory.metadata().ok()?.ino() == file.inode;
    is_original.then_some(file)
}

/// Replaces the file `name` in `directory` atomically.
pub(crate) fn write_json_file(
    directory: &Path,
    name: &str,
    contents: &impl Serialize,
) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    // Others who use the repository must be able to read it, or they would replace it.
    let mut file = tempfile::Builder::new().prefix(name).tempfile_in(directory)?;
    file.as_file().set_permissions(fs::Permissions::from_mode(0o644))?;
    file.write_all(&serde_json::to_vec(contents)?)?;
    file.persist(directory.join(name))?;
    Ok(())
}

pub(crate) fn generate_id() -> String {
    use std::hash::{BuildHasher, RandomState};

    let [high, low] = [0, 1].map(|half| RandomState::new().hash_one(half));
    format!("{high:016x}{low:016x}")
}
