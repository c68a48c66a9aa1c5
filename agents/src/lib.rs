//! Registers portzero with coding agents, and takes it out again.
//!
//! `table` says which files each agent reads, `plan` picks among them, `edit` changes their text without
//! any I/O, and `ledger` remembers what is ours for `remove`.

mod disk;
mod edit;
mod hook;
mod ledger;
mod machine;
mod plan;
mod registrar;
mod remove;
mod report;
mod server;
mod setup;
pub mod skill;
mod table;

use std::path::PathBuf;

pub use hook::find_outdated_hook;
pub use ledger::LEDGER;
pub use machine::Machine;
pub use remove::remove;
pub use report::{Outcome, Part, Step};
pub use server::Server;
pub use setup::{INSTRUCTIONS, setup};
pub use table::{AGENTS, Agent};

/// What `setup` or `remove` is asked to cover.
#[derive(Default)]
pub struct Request {
    /// Ids from [`AGENTS`]. Empty means every agent that is found.
    pub hosts: Vec<String>,
    /// This project's files, instead of the user's.
    pub project: Option<PathBuf>,
    pub dry_run: bool,
}

impl Request {
    fn names(&self, id: &str) -> bool {
        self.hosts.iter().any(|host| host == id)
    }
}
