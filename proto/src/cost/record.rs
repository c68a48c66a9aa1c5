//! A session as the ledger stores it: its entries, and which requests each one counts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Agent, Confidence, Entry};
use crate::view::words;

words!(
    /// What assigned a request to its commit, or left it without one. The weakest is first.
    Evidence {
        None = "none",
        Time = "time",
        Turn = "turn",
        Edit = "edit",
        Commit = "commit",
    }
);

/// An upload replaces the stored record, so a client merges its reading with that record first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionRecord {
    pub agent: Agent,
    pub id: String,
    /// The stored record's revision, or 0 if there is none. An upload with another value is refused.
    #[serde(default)]
    pub revision: i64,
    pub entries: Vec<RecordedEntry>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedEntry {
    #[serde(flatten)]
    pub entry: Entry,
    /// None in entries that version 1 of the database stored.
    pub source: Option<EntrySource>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntrySource {
    pub evidence: Evidence,
    /// In the assignment alone. The entry's own also reflects its price and its gap.
    pub confidence: Confidence,
    /// A hash that identifies the clone in which the work was done.
    pub clone: String,
    /// The hash of each request's id, in hex and separated by spaces. `HASH:1/3` is the second of a
    /// request's three shares.
    pub requests: String,
}
