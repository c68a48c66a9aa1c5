//! Loads the state at startup, and restores from the backup what the database has lost.

use std::path::{Path, PathBuf};

use anyhow::Result;
use portzero_proto::fault::{Failure, Problem};

use super::database::{Database, Remembered};
use super::rows::{Loaded, SkippedRows};
use super::{backup, damage};
use crate::home::get_names_backup_path;
use crate::observe::Observations;

pub struct Recovered {
    /// None if the file was damaged and has been moved aside.
    pub database: Option<Database>,
    pub remembered: Remembered,
    pub problem: Option<Problem>,
    /// The database and the backup differ, so the names must be saved.
    pub has_unsaved_names: bool,
    pub rewrite: Option<Rewrite>,
}

/// A pending replacement of every row by what is in memory.
pub struct Rewrite {
    /// The path and contents of the dump of undecodable rows, which is written before they are deleted.
    pub dump: Option<(PathBuf, Vec<u8>)>,
}

pub async fn recover_state(path: &Path, observations: &Observations) -> Result<Recovered, Failure> {
    let backup = backup::read_backup(&get_names_backup_path(path));
    let names_outcome = match backup {
        Some(_) => "Names, own ports and aliases were restored from their backup",
        None => "Names have no backup, so aliases may be lost and a saved own port may now be another name's",
    };
    let (database, loaded) = match load_database(path, observations).await {
        Ok(opened) => opened,
        Err(error) if damage::is_unreadable(&error) => {
            let outcome = format!("observations may have been lost. {names_outcome}");
            return Ok(Recovered {
                database: None,
                remembered: backup.unwrap_or_default(),
                problem: Some(damage::set_aside(path, &error, &outcome)),
                has_unsaved_names: true,
                rewrite: None,
            });
        }
        Err(error) => {
            return Err(error.downcast().unwrap_or_else(|error| {
                let cause = format!("Cannot open {}: {error}.", path.display());
                let fix = "Check the file's owner and mode, and that no other program has it open.";
                Failure::new("database_unusable", cause, fix)
            }));
        }
    };
    let Loaded { mut remembered, skipped_rows, has_outdated_keys } = loaded;
    let has_skipped_names = ["names", "worktrees"].iter().any(|table| skipped_rows.tables.contains(table));
    let backup = backup.unwrap_or_default();
    let has_unsaved_names = backup != remembered;
    if backup.generation > remembered.generation {
        // SQLite reports no error for a deleted or empty file, nor for a truncated write-ahead log.
        tracing::warn!(
            backup.generation,
            remembered.generation,
            "the names' backup is newer than the database"
        );
        remembered = backup;
    } else if has_skipped_names {
        remembered.names = backup.names.into_iter().chain(remembered.names).collect();
        remembered.worktrees = backup.worktrees.into_iter().chain(remembered.worktrees).collect();
    }
    let mut recovered =
        Recovered { database: Some(database), remembered, problem: None, has_unsaved_names, rewrite: None };
    if skipped_rows.row_count > 0 {
        let dump_path = damage::find_unused_path(path);
        let mut problem = report_skipped_rows(&skipped_rows, &dump_path);
        if has_skipped_names {
            problem.cause += &format!(" {names_outcome}.");
        }
        recovered.problem = Some(problem);
        recovered.rewrite = Some(Rewrite { dump: Some((dump_path, skipped_rows.dump)) });
    } else if has_outdated_keys {
        recovered.rewrite = Some(Rewrite { dump: None });
    }
    Ok(recovered)
}

fn report_skipped_rows(rows: &SkippedRows, dump_path: &Path) -> Problem {
    let tables = Vec::from_iter(rows.tables.iter().copied()).join(", ");
    tracing::error!(rows.row_count, tables, "skipped undecodable rows");
    Problem::new(
        damage::DAMAGED_CODE,
        format!(
            "Undecodable rows of the database were skipped ({} in {tables}). All other rows were loaded.",
            rows.row_count
        ),
        format!(
            "The skipped rows are kept as {}. This notice ends at the next restart.",
            dump_path.display()
        ),
    )
}

async fn load_database(path: &Path, observations: &Observations) -> Result<(Database, Loaded)> {
    let mut database = Database::open(path).await?;
    match database.load(observations).await {
        Ok(loaded) => Ok((database, loaded)),
        Err(error) => {
            database.close().await;
            Err(error)
        }
    }
}
