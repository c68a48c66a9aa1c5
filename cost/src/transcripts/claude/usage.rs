//! The API's usage object, divided into the parts that have their own price.

use portzero_proto::cost::Tokens;
use serde::{Deserialize, Serialize};

use crate::transcripts::json::null_as_default;
use crate::transcripts::usage::split_cache_write;

/// Usage that is priced on its own.
pub struct Part {
    /// None for the reply's top-level usage.
    pub position: Option<Position>,
    /// None for the reply's model.
    pub model: Option<String>,
    pub request_count: u32,
    pub tokens: Tokens,
    pub web_search_count: u32,
    pub is_fast: bool,
    pub is_regional: bool,
}

/// Identifies a part within its reply. Keys are derived from the serialized form.
#[derive(Clone, Copy, Serialize)]
pub enum Position {
    Iteration(usize),
    Paused(usize),
}

/// A reply's usage, or that of one of its iterations.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    #[serde(deserialize_with = "null_as_default")]
    input_tokens: u64,
    #[serde(deserialize_with = "null_as_default")]
    output_tokens: u64,
    #[serde(deserialize_with = "null_as_default")]
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: Option<u64>,
    #[serde(deserialize_with = "null_as_default")]
    cache_creation: CacheCreation,
    #[serde(deserialize_with = "null_as_default")]
    output_tokens_details: OutputDetails,
    #[serde(deserialize_with = "null_as_default")]
    server_tool_use: ServerToolUse,
    speed: Option<Label>,
    inference_geo: Option<Label>,
    #[serde(deserialize_with = "null_as_default")]
    iterations: Vec<Usage>,
    r#type: Option<Label>,
    model: Option<String>,
}

/// The values of `speed`, `inference_geo` and an iteration's `type` that affect the price.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Label {
    Fast,
    Us,
    Message,
    AdvisorMessage,
    FallbackMessage,
    Compaction,
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CacheCreation {
    #[serde(deserialize_with = "null_as_default")]
    ephemeral_5m_input_tokens: u64,
    #[serde(deserialize_with = "null_as_default")]
    ephemeral_1h_input_tokens: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OutputDetails {
    #[serde(deserialize_with = "null_as_default")]
    thinking_tokens: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerToolUse {
    #[serde(deserialize_with = "null_as_default")]
    web_search_requests: u32,
}

impl Usage {
    /// Returns the top-level usage, and then each iteration that it excludes and that is billed.
    pub fn split_parts(&self) -> Vec<Part> {
        let mut parts = vec![self.to_part(None)];
        // After a compaction, Claude Code copies the last reply with only its top-level counts zeroed.
        if parts[0].tokens.total() == 0 && self.get_included_iterations().next().is_some() {
            return parts;
        }
        for (index, iteration) in self.iterations.iter().enumerate() {
            if !self.includes(iteration) && !self.is_attempt_of_unknown_cost(iteration) {
                let mut part = iteration.to_part(Some(Position::Iteration(index)));
                part.is_fast |= parts[0].is_fast && iteration.r#type != Some(Label::AdvisorMessage);
                part.is_regional |= parts[0].is_regional;
                parts.push(part);
            }
        }
        parts
    }

    pub fn to_part(&self, position: Option<Position>) -> Part {
        let get_1h_writes = |usage: &Self| usage.cache_creation.ephemeral_1h_input_tokens;
        // The top-level breakdown covers only the first iteration.
        let iterations_1h = self.get_included_iterations().map(get_1h_writes).fold(0, u64::saturating_add);
        let cache_write_1h = get_1h_writes(self).max(iterations_1h);
        let breakdown_sum = self.cache_creation.ephemeral_5m_input_tokens.saturating_add(cache_write_1h);
        Part {
            position,
            model: position.and(self.model.clone()),
            request_count: self.get_included_iterations().count() as u32,
            tokens: Tokens {
                input: self.input_tokens,
                cache_read: self.cache_read_input_tokens,
                output: self.output_tokens,
                reasoning: self.output_tokens_details.thinking_tokens,
                ..split_cache_write(self.cache_creation_input_tokens.unwrap_or(breakdown_sum), cache_write_1h)
            },
            web_search_count: self.server_tool_use.web_search_requests,
            is_fast: self.speed == Some(Label::Fast),
            is_regional: self.inference_geo == Some(Label::Us),
        }
    }

    pub fn has_attempt_of_unknown_cost(&self) -> bool {
        self.iterations.iter().any(|iteration| self.is_attempt_of_unknown_cost(iteration))
    }

    /// An attempt that a model declined before any output is billed only for some reasons.
    fn is_attempt_of_unknown_cost(&self, iteration: &Self) -> bool {
        iteration.r#type == Some(Label::Message) && iteration.output_tokens == 0 && !self.includes(iteration)
    }

    /// The top-level counts exclude advisors, compactions, and attempts by a model that declined.
    fn includes(&self, iteration: &Self) -> bool {
        let fallback = self.iterations.last().filter(|last| last.r#type == Some(Label::FallbackMessage));
        match iteration.r#type {
            Some(Label::AdvisorMessage | Label::Compaction) => false,
            _ => fallback.is_none_or(|fallback| fallback.model == iteration.model),
        }
    }

    fn get_included_iterations(&self) -> impl Iterator<Item = &Self> {
        self.iterations.iter().filter(|iteration| self.includes(iteration))
    }
}
