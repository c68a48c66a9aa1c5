//! What an agent's record omits, and so what a figure may lack.

use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// One or more kinds of omission. It is serialized as their names, joined with commas.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Gap(u32);

macro_rules! gap_kinds {
    ($($constant:ident = $bit:literal, $name:literal, $description:literal;)*) => {
        #[expect(non_upper_case_globals, reason = "they are used like an enum's variants")]
        impl Gap {
            $(pub const $constant: Self = Self(1 << $bit);)*
        }

        const KINDS: &[Kind] = &[$(Kind { gap: Gap::$constant, name: $name, description: $description }),*];
    };
}

struct Kind {
    gap: Gap,
    /// Ledgers store it.
    name: &'static str,
    /// Follows the agent's name in a sentence.
    description: &'static str,
}

gap_kinds! {
    CacheLifetime = 0, "cache_lifetime",
        "does not record cache lifetimes, so writes are priced at the 5-minute rate";
    Compaction = 1, "compaction", "did not record the usage of a compaction";
    RequestSizes = 2, "request_sizes", "recorded only a sum of requests, so long-context prices are estimated";
    DamagedLines = 3, "damaged_lines", "left transcript lines that cannot be read";
    AgentDisagrees = 4, "agent_disagrees", "states a session total that its transcript does not explain";
    WebTools = 5, "web_tools", "did not record the usage of its web search or web fetch tool";
    ServiceTier = 6, "service_tier", "recorded no known service tier, so requests are priced at the standard rate";
    Region = 7, "region", "recorded no cloud region with a known price, so requests are priced at the global rate";
    ModelAlias = 8, "model_alias", "recorded an alias instead of the model that ran, so its price is estimated";
    DeclinedAttempt = 9, "declined_attempt",
        "did not record whether an attempt that a model declined was billed, so it is left out";
    IncompleteUsage = 10, "incomplete_usage", "marked a turn's usage as incomplete";
    UnrecordedUsage = 11, "unrecorded_usage", "did not record the usage of a request, such as an interrupted one";
}

impl Gap {
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Adds these kinds to those in `target`.
    pub fn add_to(self, target: &mut Option<Self>) {
        *target = Some(Self(self.0 | target.map_or(0, |gap| gap.0)));
    }

    /// Removes these kinds from those in `target`.
    pub fn remove_from(self, target: &mut Option<Self>) {
        *target = target.map(|gap| Self(gap.0 & !self.0)).filter(|gap| gap.0 != 0);
    }

    /// One predicate for each kind, whose subject is the agent.
    pub fn descriptions(self) -> impl Iterator<Item = &'static str> {
        self.kinds().map(|kind| kind.description)
    }

    fn kinds(self) -> impl Iterator<Item = &'static Kind> {
        KINDS.iter().filter(move |kind| self.contains(kind.gap))
    }

    fn join_names(self) -> String {
        self.kinds().map(|kind| kind.name).collect::<Vec<_>>().join(",")
    }
}

impl fmt::Debug for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.join_names())
    }
}

impl Serialize for Gap {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.join_names())
    }
}

impl<'de> Deserialize<'de> for Gap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut bits = 0;
        for name in String::deserialize(deserializer)?.split(',') {
            let kind = KINDS.iter().find(|kind| kind.name == name);
            bits |= kind.ok_or_else(|| D::Error::custom(format!("unknown gap {name:?}")))?.gap.0;
        }
        Ok(Self(bits))
    }
}
