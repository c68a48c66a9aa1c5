//! Parses a model's name into the parts that determine its price.

use super::tiers::Tier;
use crate::session::Millis;

/// Names that Codex's server routes to a model that the transcript does not name, with the time from
/// which each model is assumed: 2026-07-30 and 2026-03-05 for reviews. The latest is first.
const ALIASES: [(&str, Millis, &str); 3] = [
    ("codex-auto-review", 1_785_369_600_000, "gpt-5.6-luna"),
    ("codex-auto-review", 1_772_668_800_000, "gpt-5.4"),
    ("gpt-reserve", 0, "gpt-5.6-luna"),
];

/// The kind of Bedrock endpoint.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Endpoint {
    Global,
    Regional,
    GovCloud,
}

#[derive(Debug)]
pub struct ModelName {
    /// The name as recorded, without its tier.
    pub recorded: String,
    /// The name as its maker's price list has it.
    pub base: String,
    pub tier: Option<Tier>,
    pub endpoint: Endpoint,
}

impl ModelName {
    /// Parses a name such as `us.anthropic.claude-haiku-4-5-20251001-v1:0` or `openai/gpt-5.5-fast`.
    pub fn parse(model: &str) -> Self {
        let (recorded, tier) = Tier::split_suffix(model);
        let name = recorded.rsplit('/').next().unwrap_or(recorded).to_ascii_lowercase();
        let (endpoint, name) = match name.split_once("anthropic.") {
            None => (Endpoint::Global, name.as_str()),
            Some(("global.", name)) => (Endpoint::Global, name),
            Some(("us-gov.", name)) => (Endpoint::GovCloud, name),
            Some((_, name)) => (Endpoint::Regional, name),
        };
        let is_claude = name.starts_with("claude");
        let mut name = name.trim_end_matches("[1m]");
        if is_claude {
            name = name.trim_end_matches(":0").trim_end_matches("-v1").trim_end_matches("-v2");
        }
        let name = match name.rsplit_once(['-', '@']) {
            Some((name, date)) if date.len() == 8 && date.parse::<u32>().is_ok() => name,
            _ => name,
        };
        // Gateways write Claude's versions with a dot.
        let base = if is_claude { name.replace('.', "-") } else { name.into() };
        Self { recorded: recorded.into(), base, tier, endpoint }
    }

    /// Returns the model that probably ran at `at`, if this name is an alias.
    pub fn resolve_alias(&self, at: Millis) -> Option<&'static str> {
        ALIASES.iter().find(|(alias, from, _)| *alias == self.base && *from <= at).map(|(_, _, model)| *model)
    }
}
