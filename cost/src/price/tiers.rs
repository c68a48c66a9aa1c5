//! Service tiers, which multiply a model's standard price. A reader appends the tier to the model's name.

use std::collections::HashMap;

use serde::Deserialize;

#[derive(Debug, Clone, Copy)]
pub enum Tier {
    Fast,
    Ultrafast,
    Flex,
}

impl Tier {
    /// Splits `gpt-5.5-fast` into `gpt-5.5` and its tier.
    pub fn split_suffix(model: &str) -> (&str, Option<Self>) {
        match model.rsplit_once('-') {
            // xAI has models of their own with these suffixes.
            _ if model.contains("grok") => (model, None),
            Some((name, "fast")) => (name, Some(Self::Fast)),
            Some((name, "ultrafast")) => (name, Some(Self::Ultrafast)),
            Some((name, "flex")) => (name, Some(Self::Flex)),
            _ => (model, None),
        }
    }
}

#[derive(Deserialize)]
pub struct TierTable(HashMap<String, Multipliers>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Multipliers {
    fast: Option<f64>,
    ultrafast: Option<f64>,
    flex: Option<f64>,
    max_fast_prompt: Option<u64>,
}

impl TierTable {
    /// Returns None if `model` has no list price in `tier` for a prompt of `prompt_size` tokens.
    pub fn get_multiplier(&self, model: &str, tier: Tier, prompt_size: u64) -> Option<f64> {
        let multipliers = self.0.get(model)?;
        match tier {
            Tier::Fast if multipliers.max_fast_prompt.is_some_and(|max| prompt_size > max) => None,
            Tier::Fast => multipliers.fast,
            Tier::Ultrafast => multipliers.ultrafast,
            Tier::Flex => multipliers.flex,
        }
    }
}
