//! Tells a damaged database from one that cannot be used for now, and keeps it aside.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use portzero_proto::fault::{Failure, Problem};

use super::database::NEWER;

pub const DAMAGED_CODE: &str = "database_damaged";

/// Among others, a table that is missing.
const SQLITE_ERROR: u32 = 1;
const SQLITE_CORRUPT: u32 = 11;
const SQLITE_NOTADB: u32 = 26;

#[derive(Debug)]
pub struct FailedCheck;

impl fmt::Display for FailedCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it fails SQLite's check")
    }
}

/// Whether the file's pages are broken.
pub fn is_corruption(error: &anyhow::Error) -> bool {
    error.is::<FailedCheck>() || matches!(result_code(error), Some(SQLITE_CORRUPT | SQLITE_NOTADB))
}

/// Whether loading failed on what the file holds, as opposed to the disk, the file's mode or its version.
pub fn is_unreadable(error: &anyhow::Error) -> bool {
    match error.downcast_ref::<sqlx::Error>() {
        Some(sqlx::Error::ColumnDecode { .. }) => true,
        Some(_) => is_corruption(error) || result_code(error) == Some(SQLITE_ERROR),
        None => error.downcast_ref::<Failure>().is_none_or(|failure| failure.code != NEWER),
    }
}

fn result_code(error: &anyhow::Error) -> Option<u32> {
    let extended: u32 = error.downcast_ref::<sqlx::Error>()?.as_database_error()?.code()?.parse().ok()?;
    Some(extended & 0xff)
}

/// Returns the first `state.db.damaged-N` beside `database_path` that does not exist.
pub fn find_unused_path(database_path: &Path) -> PathBuf {
    let mut paths = (1..).map(|number: u32| database_path.with_added_extension(format!("damaged-{number}")));
    paths.find(|path| !path.exists()).unwrap_or_default()
}

/// `outcome` says what became of the data.
pub fn set_aside(path: &Path, error: &anyhow::Error, outcome: &str) -> Problem {
    let aside = find_unused_path(path);
    tracing::error!(%error, aside = %aside.display(), "the database is damaged");
    // The log goes first. Left behind by a crash, it would be taken for the next file's.
    for suffix in ["-wal", ""] {
        let [from, to] = [path, &aside].map(|path| [path.as_os_str(), suffix.as_ref()].join("".as_ref()));
        let _ = fs::rename(from, to);
    }
    Problem::new(
        DAMAGED_CODE,
        format!("The database was damaged ({error}), so {outcome}."),
        format!("The damaged file is kept as {}. This notice ends at the next restart.", aside.display()),
    )
}
