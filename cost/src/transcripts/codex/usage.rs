//! Codex's token counts.

use portzero_proto::cost::Tokens;
use serde::{Deserialize, Serialize};

use crate::transcripts::usage::split_prompt;

#[derive(Deserialize)]
pub struct Counters {
    pub total_token_usage: Usage,
    pub last_token_usage: Option<Usage>,
}

/// Keys are derived from the serialized form.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Includes what was read from and written to the cache.
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_input_tokens: u64,
    output_tokens: u64,
    reasoning_output_tokens: u64,
}

impl Usage {
    pub fn to_tokens(self) -> Tokens {
        Tokens {
            output: self.output_tokens,
            reasoning: self.reasoning_output_tokens,
            ..split_prompt(self.input_tokens, self.cached_input_tokens, self.cache_write_input_tokens)
        }
    }

    pub fn subtract(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_sub(other.input_tokens),
            cached_input_tokens: self.cached_input_tokens.saturating_sub(other.cached_input_tokens),
            cache_write_input_tokens: self
                .cache_write_input_tokens
                .saturating_sub(other.cache_write_input_tokens),
            output_tokens: self.output_tokens.saturating_sub(other.output_tokens),
            reasoning_output_tokens: self
                .reasoning_output_tokens
                .saturating_sub(other.reasoning_output_tokens),
        }
    }
}
