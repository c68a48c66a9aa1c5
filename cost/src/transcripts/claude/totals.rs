//! The `cost-state` row: Claude Code's running total for each model.

use std::collections::BTreeMap;

use portzero_proto::cost::Tokens;
use serde::Deserialize;

use crate::session::{Millis, Stated};
use crate::transcripts::nanos;
use crate::transcripts::usage::split_cache_write;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TotalsRow {
    model_usage: BTreeMap<String, ModelTotal>,
    has_unknown_model_cost: bool,
}

impl TotalsRow {
    pub fn to_stated(&self) -> Vec<Stated> {
        self.model_usage
            .iter()
            .map(|(model, total)| total.to_stated(model, !self.has_unknown_model_cost))
            .collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ModelTotal {
    input_tokens: u64,
    output_tokens: u64,
    thinking_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    #[serde(rename = "cacheCreationEphemeral1hInputTokens")]
    cache_write_1h: u64,
    web_search_requests: u32,
    #[serde(rename = "costUSD")]
    cost_usd: f64,
}

impl ModelTotal {
    fn to_stated(&self, model: &str, is_priced: bool) -> Stated {
        Stated {
            model: model.trim_end_matches("[1m]").into(),
            tokens: Tokens {
                input: self.input_tokens,
                cache_read: self.cache_read_input_tokens,
                output: self.output_tokens,
                reasoning: self.thinking_tokens.min(self.output_tokens),
                ..split_cache_write(self.cache_creation_input_tokens, self.cache_write_1h)
            },
            web_search_count: self.web_search_requests,
            nanos: nanos(self.cost_usd).filter(|_| is_priced),
            until: Millis::MAX,
        }
    }
}
