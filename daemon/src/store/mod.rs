//! Copies names and observations to disk shortly after they change. Traffic never waits for it.

mod backup;
mod damage;
mod database;
pub mod expiry;
mod recovery;
mod rows;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use portzero_proto::fault::{Failure, Problem};
use tokio::sync::Notify;

use self::database::{Database, Remembered};
use self::recovery::{Recovered, Rewrite};
use crate::home::get_names_backup_path;
use crate::lock::Lock;
use crate::observe::{Ledger, LedgerChanges, Observations, Party};
use crate::registry::Registry;

/// Half of the second that a crash may lose, which leaves the other half for writing.
const SAVE_AFTER: Duration = Duration::from_millis(500);
const RETRY_AFTER: Duration = Duration::from_secs(5);

/// Tells the store that there is something to write, so that an idle daemon never wakes for it.
#[derive(Default)]
pub struct Unsaved {
    names: AtomicBool,
    wake: Notify,
}

impl Unsaved {
    pub fn mark_names(&self) {
        self.names.store(true, Relaxed);
        self.wake.notify_one();
    }

    pub fn mark_observations(&self) {
        self.wake.notify_one();
    }
}

pub struct Store {
    path: PathBuf,
    lock: Lock,
    unsaved: Arc<Unsaved>,
    file: tokio::sync::Mutex<File>,
    generation: AtomicI32,
    rewrite: Mutex<Option<Rewrite>>,
    damage: Mutex<Option<Problem>>,
    save_problem: Mutex<Option<Problem>>,
}

enum File {
    Open(Database),
    /// What it holds is in doubt, so the next save checks it and writes everything.
    Suspect,
    Closed,
}

impl Store {
    /// Loads what was stored. A damaged file is kept aside, and the daemon starts with what could be read.
    pub async fn open(
        path: PathBuf,
        lock: Lock,
        unsaved: Arc<Unsaved>,
        observations: &Observations,
    ) -> Result<(Self, Remembered), Failure> {
        let Recovered { database, remembered, problem, has_unsaved_names, rewrite } =
            recovery::recover_state(&path, observations).await?;
        if has_unsaved_names || rewrite.is_some() {
            unsaved.mark_names();
        }
        let store = Self {
            path,
            lock,
            unsaved,
            file: database.map_or(File::Suspect, File::Open).into(),
            generation: remembered.generation.into(),
            rewrite: rewrite.into(),
            damage: problem.into(),
            save_problem: None.into(),
        };
        // Now, so that the dump exists when its problem is first reported. A failure recurs in the next save.
        let _ = store.write_pending_dump().await;
        Ok((store, remembered))
    }

    pub fn problems(&self) -> Vec<Problem> {
        self.damage.lock().iter().chain(&*self.save_problem.lock()).cloned().collect()
    }

    /// Returns only between two saves, because after one that is cut short everything is written again.
    pub async fn save_until(&self, stop: &Notify, registry: &Registry) {
        let mut pause = SAVE_AFTER;
        loop {
            let due = async {
                self.unsaved.wake.notified().await;
                tokio::time::sleep(pause).await;
            };
            tokio::select! {
                () = due => pause = self.save(registry).await.map_or(RETRY_AFTER, |()| SAVE_AFTER),
                () = stop.notified() => return,
            }
        }
    }

    pub async fn save(&self, registry: &Registry) -> Result<(), Failure> {
        let file = &mut *self.file.lock().await;
        let mut written = self.write(file, registry).await;
        if let Err(error) = &written
            && damage::is_corruption(error)
        {
            let problem = damage::set_aside(&self.path, error, "it is written again from memory");
            *self.damage.lock() = Some(problem);
            written = self.write(file, registry).await;
        }
        let saved = written.map_err(|error| {
            tracing::error!(error = format!("{error:#}"), "cannot save");
            self.mark_all_unsaved(registry);
            let cause = format!(
                "Names and observations are not being saved to {}: {}.",
                self.path.display(),
                error.root_cause()
            );
            let fix = "Free some disk space. Traffic flows meanwhile, and saving is retried.";
            Failure::new("save_failed", cause, fix)
        });
        *self.save_problem.lock() = saved.clone().err().map(Problem::from);
        registry.observations.prune();
        saved
    }

    /// Leaves `file` suspect unless it succeeds.
    async fn write(&self, file: &mut File, registry: &Registry) -> Result<()> {
        let mut database = match std::mem::replace(file, File::Suspect) {
            File::Open(database) if !database.was_disturbed() && !self.lock.is_lost() => database,
            File::Closed => {
                *file = File::Closed;
                return Ok(());
            }
            earlier => {
                earlier.close().await;
                // What is at the path now is a restored backup's, or another daemon's.
                if self.lock.is_lost() {
                    return Ok(());
                }
                self.mark_all_unsaved(registry);
                Database::open(&self.path).await?
            }
        };
        let saved = self.write_changes(&mut database, registry).await;
        match saved {
            Ok(()) => *file = File::Open(database),
            Err(_) => database.close().await,
        }
        saved
    }

    async fn write_changes(&self, database: &mut Database, registry: &Registry) -> Result<()> {
        let is_rewrite = self.rewrite.lock().is_some();
        if is_rewrite {
            self.write_pending_dump().await?;
        }
        let mut remembered = None;
        if self.unsaved.names.swap(false, Relaxed) {
            let mut names = registry.records();
            names.retain(|domain, _| !domain.is_demo());
            let generation = self.generation.fetch_add(1, Relaxed).wrapping_add(1);
            let current = Remembered { names, worktrees: registry.namer.worktrees(), generation };
            // First, so that the backup never holds an approval or an own port that the database has dropped.
            backup::write_backup(&get_names_backup_path(&self.path), &current).await?;
            remembered = Some(current);
        }
        let ledgers = registry.observations.ledgers();
        if is_rewrite {
            ledgers.iter().for_each(|ledger| ledger.mark_all_unsaved());
        }
        database.save(remembered, ledgers.iter().filter_map(changes_to_keep), is_rewrite).await?;
        *self.rewrite.lock() = None;
        Ok(())
    }

    async fn write_pending_dump(&self) -> Result<()> {
        let dump = self.rewrite.lock().as_ref().and_then(|rewrite| rewrite.dump.clone());
        match dump {
            Some((path, bytes)) if !path.exists() => backup::write_atomically(path, bytes).await,
            _ => Ok(()),
        }
    }

    fn mark_all_unsaved(&self, registry: &Registry) {
        self.unsaved.mark_names();
        registry.observations.ledgers().iter().for_each(|ledger| ledger.mark_all_unsaved());
    }

    /// Saves what is left.
    pub async fn close(&self, registry: &Registry) {
        let _ = self.save(registry).await;
        std::mem::replace(&mut *self.file.lock().await, File::Closed).close().await;
    }
}

impl File {
    async fn close(self) {
        if let Self::Open(database) = self {
            database.close().await;
        }
    }
}

/// Taken one ledger at a time, so that a save never holds a second copy of them all.
fn changes_to_keep(ledger: &Arc<Ledger>) -> Option<(&Party, LedgerChanges)> {
    Some((&ledger.party, ledger.take_changes().filter(|_| !ledger.party.is_demo())?))
}
