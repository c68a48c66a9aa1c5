//! Sums that say how far they can be trusted.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Charge, Confidence, Entry, Gap, Nanos, Provenance, Tokens};

pub const LIST_PRICE: &str = "Figures are at list price, which is not what a subscriber pays.";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Total {
    /// Null when unknown, which is not the same as 0.
    pub cost_usd: Option<f64>,
    pub requests: u64,
    pub tokens: Tokens,
    /// Tokens that `cost_usd` leaves out, because their model's price is unknown.
    pub unpriced_tokens: u64,
    /// The weakest among the parts.
    pub provenance: Option<Provenance>,
    pub confidence: Option<Confidence>,
}

impl Total {
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let mut total = Self::default();
        let mut nanos: Option<Nanos> = None;
        for entry in entries {
            match entry.nanos {
                Some(known) => nanos = Some(known.saturating_add(nanos.unwrap_or(0))),
                None => total.unpriced_tokens = total.unpriced_tokens.saturating_add(entry.tokens.total()),
            }
            total.requests = total.requests.saturating_add(entry.requests);
            total.tokens += entry.tokens;
            total.provenance = total.provenance.into_iter().chain([entry.provenance]).min();
            total.confidence = total.confidence.into_iter().chain([entry.confidence]).min();
        }
        Self { cost_usd: nanos.map(|nanos| nanos as f64 / 1e9), ..total }
    }

    /// One total for each value of `key`.
    pub fn by<'a, K: Ord>(
        charges: impl IntoIterator<Item = &'a Charge>,
        key: impl Fn(&'a Charge) -> K,
    ) -> BTreeMap<K, Self> {
        let mut groups: BTreeMap<K, Vec<&Entry>> = BTreeMap::new();
        for charge in charges {
            groups.entry(key(charge)).or_default().push(&charge.entry);
        }
        groups.into_iter().map(|(key, entries)| (key, Self::of(entries))).collect()
    }
}

impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_partial = self.unpriced_tokens > 0 && self.cost_usd.is_some();
        f.pad(&format!("{}{}", if is_partial { "at least " } else { "" }, dollars(self.cost_usd)))
    }
}

/// No amount above zero is shown as zero.
pub fn dollars(usd: Option<f64>) -> String {
    match usd {
        None => "unknown".into(),
        Some(usd) if usd >= 1.0 || usd == 0.0 => format!("${usd:.2}"),
        Some(usd) if usd >= 0.0001 => format!("${usd:.4}"),
        Some(_) => "<$0.0001".into(),
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Part {
    pub agent: String,
    pub model: String,
    pub person: String,
    #[serde(flatten)]
    pub total: Total,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Figure {
    /// Whether any agent's work is recorded for this.
    pub attributed: bool,
    #[serde(flatten)]
    pub total: Total,
    pub breakdown: Vec<Part>,
    /// What the total lacks.
    pub missing: Vec<String>,
}

impl Figure {
    pub fn of(charges: &[Charge]) -> Self {
        let breakdown: Vec<_> =
            Total::by(charges, |charge| (&charge.agent, &charge.entry.model, &charge.person))
                .into_iter()
                .map(|((agent, model, person), total)| Part {
                    agent: agent.clone(),
                    model: model.clone(),
                    person: person.clone(),
                    total,
                })
                .collect();
        let unpriced = Total::by(charges.iter().filter(|charge| charge.entry.nanos.is_none()), |charge| {
            &charge.entry.model
        });
        let unpriced = unpriced.iter().map(|(model, total)| {
            format!("No price is known for {model}, so its {} tokens are left out.", total.unpriced_tokens)
        });
        let mut gaps_by_agent: BTreeMap<&str, Option<Gap>> = BTreeMap::new();
        for charge in charges {
            if let Some(gap) = charge.entry.gap {
                gap.add_to(gaps_by_agent.entry(&charge.agent).or_default());
            }
        }
        let gaps = gaps_by_agent.into_iter().flat_map(|(agent, gap)| {
            gap.into_iter()
                .flat_map(Gap::descriptions)
                .map(move |description| format!("{agent} {description}."))
        });
        Self {
            attributed: !charges.is_empty(),
            total: Total::of(charges.iter().map(|charge| &charge.entry)),
            breakdown,
            missing: unpriced.chain(gaps).collect(),
        }
    }
}
