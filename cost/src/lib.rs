//! What coding agents' work cost, commit by commit.
//!
//! `transcripts` reads what the agents wrote, and `price` prices each request. `locations` finds the
//! worktree of each path, and `attribution` the commit of each request. `merge` combines the result with
//! the ledger's record, and `sync` does all that for whatever is new.
//! Paths and environment are passed in, and nothing here uses the network.

mod attribution;
mod checkpoint;
mod edit_text;
mod git;
mod glance;
mod locations;
mod merge;
mod price;
mod session;
mod shell;
mod sync;
mod transcripts;

pub use checkpoint::Checkpoint;
pub use git::{Blame, GitProcess, NOT_A_REPOSITORY, Repo, TimedCommit, start_blame};
pub use glance::Glance;
pub use price::Prices;
pub use sync::{LedgerClient, LedgerSync, Omission};
pub use transcripts::Stores;
