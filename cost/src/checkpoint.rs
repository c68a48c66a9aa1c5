//! What one clone has sent to its ledger, so that a sync reads only what changed. It holds hashes, commit
//! ids and counts. Losing it costs time and nothing else, because a new reading is merged with the ledger's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::git::{CommitFacts, Repo};
use crate::session::Millis;

const SUBDIRECTORY: &str = "checkpoints";

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CheckpointData {
    /// The hash of the ledger and its epoch. 0 until the ledger's sessions have been listed.
    pub ledger: u64,
    pub files: BTreeMap<u64, FileState>,
    pub sessions: BTreeMap<u64, SessionState>,
    /// The sessions that the ledger has entries for.
    pub recorded_sessions: BTreeSet<u64>,
    /// The reflog stamp and the consent periods at the last search for links.
    pub linked_stamps: (u64, u64),
    /// The second up to which rewrites have been followed.
    pub linked_until: i64,
    /// The main branch's tips at that time.
    pub searched_trunks: Vec<String>,
    /// Commits that have a cost, and whose links have not been sent.
    pub unlinked_commits: BTreeSet<String>,
    pub commits: BTreeMap<String, CommitFacts>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum FileState {
    /// It had no usage when it had this stamp.
    Empty(u64),
    PartOf(u64),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct SessionState {
    /// Of its files and the consent periods.
    pub stamp: u64,
    /// The version of the prices, if it has work in this clone.
    pub prices: Option<u64>,
    /// The reflog stamp, if some of its work waits for a commit.
    pub waiting_at: Option<u64>,
    pub lost: Option<LostRequests>,
}

/// Requests that may belong to this repository, and that are not counted.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct LostRequests {
    pub count: u64,
    pub first: Millis,
    pub last: Millis,
}

/// The default one lives only in memory.
#[derive(Default)]
pub struct Checkpoint {
    pub(crate) data: CheckpointData,
    saved_bytes: Vec<u8>,
    file: Option<PathBuf>,
    /// Which session counts each request. It is large, so it is read only when needed.
    owners: Option<HashMap<u64, u64>>,
    unsaved_owners: Vec<u8>,
}

impl Checkpoint {
    /// Waits for the clone's lock in `directory`, which is held until the returned file is dropped.
    pub(crate) fn open(directory: &Path, clone_id: u64) -> io::Result<(Self, File)> {
        let file = build_path(directory, clone_id);
        DirBuilder::new().recursive(true).mode(0o700).create(get_checkpoint_directory(directory))?;
        let lock = open_for_append(&file.with_extension("lock"))?;
        lock.lock()?;
        let saved_bytes = fs::read(&file).unwrap_or_default();
        let data = serde_json::from_slice(&saved_bytes).unwrap_or_default();
        Ok((Self { data, saved_bytes, file: Some(file), ..Self::default() }, lock))
    }

    /// Call this only when the ledger has all that `data` marks as sent.
    pub(crate) fn save(&mut self) -> io::Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        if !self.unsaved_owners.is_empty() {
            let mut owners = open_for_append(&file.with_extension("owners"))?;
            // An interrupted write may have left part of a pair.
            owners.set_len(owners.metadata()?.len() / 16 * 16)?;
            owners.write_all(&std::mem::take(&mut self.unsaved_owners))?;
        }
        let bytes = serde_json::to_vec(&self.data)?;
        if bytes != self.saved_bytes {
            write_atomically(file, &bytes)?;
            self.saved_bytes = bytes;
        }
        Ok(())
    }

    /// None when the commit's files are not all here, as in a partial clone.
    pub fn count_added_lines(&self, repo: &Repo, commit: &str) -> Option<usize> {
        self.data
            .commits
            .get(commit)
            .and_then(|facts| facts.added_lines)
            .or_else(|| repo.count_added_lines(commit))
    }

    /// Deletes the checkpoint of `repo` in `directory`, and those of version 1 of the state directory.
    pub fn delete(directory: &Path, repo: &Repo) {
        let file = build_path(directory, repo.compute_clone_id());
        let version_1_files =
            fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
        for file in version_1_files.chain([file.with_extension("owners"), file]) {
            let _ = fs::remove_file(file);
        }
    }

    pub(crate) fn reset(&mut self, ledger: u64) {
        self.data = CheckpointData { ledger, ..CheckpointData::default() };
        self.owners = Some(HashMap::default());
        if let Some(file) = &self.file {
            let _ = fs::remove_file(file.with_extension("owners"));
        }
    }

    /// Returns whether `session` counts `request`. A fork repeats its parent's requests, and each belongs
    /// to the session that claims it first.
    pub(crate) fn claim_request(&mut self, request: u64, session: u64) -> bool {
        let owners = self.owners.get_or_insert_with(|| {
            let bytes = self
                .file
                .as_ref()
                .and_then(|file| fs::read(file.with_extension("owners")).ok())
                .unwrap_or_default();
            let pairs = bytes.as_chunks::<8>().0.as_chunks::<2>().0;
            pairs.iter().map(|pair| pair.map(u64::from_le_bytes).into()).collect()
        });
        let owner = owners.entry(request).or_insert_with(|| {
            self.unsaved_owners.extend([request, session].map(u64::to_le_bytes).as_flattened());
            session
        });
        *owner == session
    }
}

pub(crate) fn get_checkpoint_directory(directory: &Path) -> PathBuf {
    directory.join(SUBDIRECTORY)
}

fn build_path(directory: &Path, clone_id: u64) -> PathBuf {
    get_checkpoint_directory(directory).join(format!("{clone_id:016x}.json"))
}

fn open_for_append(file: &Path) -> io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(file)
}

pub(crate) fn write_atomically(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    draft.write_all(bytes)?;
    Ok(draft.persist(file).map(drop)?)
}
