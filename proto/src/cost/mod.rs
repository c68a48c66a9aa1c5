//! What agents' work cost. These types hold all that leaves a developer's machine about it.

pub mod api;
mod figure;
mod gap;
mod record;
mod usage;

pub use figure::{Figure, LIST_PRICE, Part, Total, dollars};
pub use gap::Gap;
pub use record::{EntrySource, Evidence, RecordedEntry, SessionRecord};
pub use usage::{
    Agent, Charge, Confidence, Entry, Link, MAX_LABEL, Nanos, PATCH, Period, Provenance, Tokens,
};
