//! A second copy of the name records and worktree labels, outside the database.
//!
//! Both are assigned in order of arrival. Assigned again after damage, an own port or a label that a client
//! has saved could lead to another service.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::database::Remembered;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct BackupFile<Names, Worktrees> {
    /// `purge` recognizes the file by this key.
    portzero_names_format: u32,
    generation: i32,
    names: Names,
    worktrees: Worktrees,
}

/// Returns None if the file is missing, invalid or of another format. Undecodable records are skipped.
pub fn read_backup(path: &Path) -> Option<Remembered> {
    let bytes = fs::read(path).ok()?;
    let file: BackupFile<BTreeMap<String, Value>, BTreeMap<String, String>> =
        serde_json::from_slice(&bytes).ok()?;
    if file.portzero_names_format != FORMAT_VERSION {
        return None;
    }
    let names = file
        .names
        .into_iter()
        .filter_map(|(domain, record)| Some((domain.try_into().ok()?, serde_json::from_value(record).ok()?)));
    Some(Remembered { names: names.collect(), worktrees: file.worktrees, generation: file.generation })
}

pub async fn write_backup(path: &Path, remembered: &Remembered) -> Result<()> {
    let bytes = serde_json::to_vec(&BackupFile {
        portzero_names_format: FORMAT_VERSION,
        generation: remembered.generation,
        names: &remembered.names,
        worktrees: &remembered.worktrees,
    })?;
    write_atomically(path.into(), bytes).await
}

/// Replaces the file at `path`. After a crash or a power cut it has either its old or its new contents.
pub async fn write_atomically(path: PathBuf, bytes: Vec<u8>) -> Result<()> {
    crate::off_thread(move || {
        let write_file = || -> std::io::Result<()> {
            let mut draft = tempfile::NamedTempFile::new_in(path.parent().ok_or(ErrorKind::InvalidInput)?)?;
            draft.write_all(&bytes)?;
            draft.as_file().sync_data()?;
            draft.persist(&path)?;
            Ok(())
        };
        write_file().with_context(|| format!("cannot write {}", path.display()))
    })
    .await
}
