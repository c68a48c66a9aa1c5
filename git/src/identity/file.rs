//! Stores a repository's identity in its git directory, so that it follows a move and not a copy.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use portzero_proto::cloud::repository::{PathKey, is_local_key};
use serde::{Deserialize, Serialize};

use super::history::is_cloned;
use super::state::IdentityState;
use crate::checkout_id::write_json_file;
use crate::remote::Remote;

const FILE_NAME: &str = "portzero-repository";

#[derive(PartialEq, Serialize, Deserialize)]
struct IdentityFile {
    /// The git directory that the file was written in.
    path: PathBuf,
    device: u64,
    inode: u64,
    state: IdentityState,
}

impl IdentityFile {
    fn read(directory: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(directory.join(FILE_NAME)).ok()?).ok()
    }

    /// A move keeps the inode within one file system, and leaves no original between two.
    fn is_copy_in(&self, directory: &Path) -> bool {
        let Ok(metadata) = directory.metadata() else { return true };
        if self.path == directory {
            false
        } else if metadata.dev() == self.device {
            metadata.ino() != self.inode
        } else {
            self.path.join(FILE_NAME).exists()
        }
    }
}

/// Returns the state that is stored for `directory`, or else a new one for `remote`.
pub fn load_state(directory: &Path, remote: Option<&Remote>) -> IdentityState {
    let stored = match IdentityFile::read(directory) {
        Some(file) if !file.is_copy_in(directory) => return file.state,
        stored => stored,
    };
    let birth_time = directory.metadata().and_then(|metadata| metadata.created()).ok();
    let created_at = birth_time.and_then(|time| Timestamp::try_from(time).ok());
    let mut state = IdentityState::new(
        remote,
        PathKey {
            key: super::hash_location(&directory.to_string_lossy()),
            created_at: created_at.unwrap_or_default(),
        },
    );
    if let Some(original) = stored {
        // A copy's reflogs have the pushes of the original, and a clone's have only its own.
        state.derived_at = Some(created_at.unwrap_or_else(Timestamp::now).as_second());
        if is_local_key(&original.state.key) {
            state.detached_key = Some(original.state.key);
        } else {
            state.key = original.state.key;
        }
    } else if is_cloned(directory) {
        state.derived_at = Some(0);
    }
    state
}

/// Writes `state`, unless the file is up to date.
pub fn save_state(directory: &Path, state: &IdentityState) -> io::Result<()> {
    let metadata = directory.metadata()?;
    let file = IdentityFile {
        path: directory.into(),
        device: metadata.dev(),
        inode: metadata.ino(),
        state: state.clone(),
    };
    if IdentityFile::read(directory).as_ref() == Some(&file) {
        return Ok(());
    }
    write_json_file(directory, FILE_NAME, &file)
}

pub fn has_stored_state(directory: &Path) -> bool {
    IdentityFile::read(directory).is_some_and(|file| !file.is_copy_in(directory))
}
