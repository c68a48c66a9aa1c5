//! The ledger's vocabulary.

use std::ops::AddAssign;

use jiff::Timestamp;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Gap;
use crate::view::words;

/// Billionths of a US dollar. Whole numbers make parts sum to their total exactly.
pub type Nanos = u64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
    Opencode,
    Pi,
    Grok,
    Gemini,
}

impl Agent {
    pub fn id(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Opencode => "opencode",
            Self::Pi => "pi",
            Self::Grok => "grok",
            Self::Gemini => "gemini",
        }
    }
}

/// The counts do not overlap, except that `reasoning` is a part of `output`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write_5m: u64,
    pub cache_write_1h: u64,
    pub output: u64,
    pub reasoning: u64,
}

impl Tokens {
    pub fn prompt(&self) -> u64 {
        [self.cache_read, self.cache_write_5m, self.cache_write_1h]
            .into_iter()
            .fold(self.input, u64::saturating_add)
    }

    pub fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }

    pub fn combine(self, other: Self, each: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            input: each(self.input, other.input),
            cache_read: each(self.cache_read, other.cache_read),
            cache_write_5m: each(self.cache_write_5m, other.cache_write_5m),
            cache_write_1h: each(self.cache_write_1h, other.cache_write_1h),
            output: each(self.output, other.output),
            reasoning: each(self.reasoning, other.reasoning),
        }
    }

    pub fn map(self, each: impl Fn(u64) -> u64) -> Self {
        self.combine(self, |count, _| each(count))
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        *self = self.combine(other, u64::saturating_add);
    }
}

words!(
    /// How a cost came to its commit, the weakest first.
    Provenance { Inferred = "inferred", Reported = "reported", Measured = "measured" }
);
words!(Confidence { Low = "low", Medium = "medium", High = "high" });

/// The requests of one session that share a commit, a day and a model.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    /// None while no commit has followed the work.
    pub commit: Option<String>,
    pub branch: Option<String>,
    /// In UTC.
    pub day: Date,
    pub model: String,
    pub requests: u64,
    pub tokens: Tokens,
    /// None when the model's price is unknown.
    pub nanos: Option<Nanos>,
    pub provenance: Provenance,
    pub confidence: Confidence,
    pub gap: Option<Gap>,
}

/// Starts a patch id, where a commit id may also stand.
pub const PATCH: &str = "patch:";

/// `newer` carries the work of `older`. Each is a commit id or a patch id.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    pub newer: String,
    pub older: String,
}

/// An entry as the ledger gives it back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charge {
    pub agent: String,
    pub person: String,
    pub entry: Entry,
}

/// The most bytes in the name of a model, a branch or a session.
pub const MAX_LABEL: usize = 200;

/// A time in which work may be recorded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Period {
    pub from: Timestamp,
    pub until: Option<Timestamp>,
}
