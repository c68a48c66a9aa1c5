//! A message of either version, and the JSON that both versions share.

use std::collections::HashMap;

use jiff::Timestamp;
use portzero_proto::cost::{Gap, Tokens};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::session::{Millis, Request, Session, digest};
use crate::transcripts::nanos;
use crate::transcripts::tools::{ToolCall, ToolResult};

#[derive(Default)]
pub struct Message {
    pub id: String,
    pub created_at: Millis,
    pub is_prompt: bool,
    /// In bytes. Only set for version 2.
    pub text_length: usize,
    pub model: String,
    pub cwd: String,
    pub tokens: Tokens,
    pub cost_usd: f64,
    pub tools: Vec<Tool>,
    /// Why some of its usage or tool calls are unknown.
    pub gap: Option<Gap>,
}

impl Message {
    /// Returns the result of `parse`, with `id` and `created_at` set. If `parse` fails or `created_at` is
    /// out of range, the message has only a gap.
    pub fn from_row(
        id: String,
        created_at: Millis,
        parse: impl FnOnce() -> serde_json::Result<Self>,
    ) -> Self {
        match (parse(), Timestamp::from_millisecond(created_at)) {
            (Ok(message), Ok(_)) => Self { id, created_at, ..message },
            _ => Self { id, created_at, gap: Some(Gap::DamagedLines), ..Self::default() },
        }
    }

    pub fn add_to(self, session: &mut Session) {
        if let Some(gap) = self.gap {
            gap.add_to(&mut session.gap);
        }
        let mut calls = Vec::new();
        for tool in self.tools {
            calls.push(tool.call.begin(session, tool.started_at));
            if let Some(result) = tool.result {
                result.end(session);
            }
        }
        if self.tokens.total() == 0 {
            return;
        }
        let lacks_cache_lifetime = self.tokens.cache_write_5m > 0 && self.model.contains("claude");
        let request = Request {
            key: digest(&self.id),
            at: self.created_at,
            model: session.shared(&self.model),
            cwd: session.shared(&self.cwd),
            tokens: self.tokens,
            nanos: nanos(self.cost_usd),
            calls,
            gap: lacks_cache_lifetime.then_some(Gap::CacheLifetime),
            ..Request::default()
        };
        session.add(request);
    }
}

/// Groups the JSON in `rows` by the message id in their first column, and keeps its order.
pub fn group_parts(rows: Vec<(String, Vec<u8>)>) -> HashMap<String, Vec<Vec<u8>>> {
    let mut parts: HashMap<_, Vec<_>> = HashMap::new();
    for (message_id, data) in rows {
        parts.entry(message_id).or_default().push(data);
    }
    parts
}

pub struct Tool {
    call: ToolCall,
    started_at: Millis,
    result: Option<ToolResult>,
}

impl Tool {
    pub fn new(
        id: &str,
        name: &str,
        state: &ToolState<'_>,
        started_at: Millis,
        ended_at: Option<Millis>,
    ) -> Self {
        // The `command` of a `task` names a slash command, and would be parsed as a shell script.
        let input = state.input.filter(|_| name != "task").map_or("", RawValue::get);
        let output = state.output.map_or("", RawValue::get);
        Self {
            call: ToolCall::parse(id, name, input),
            started_at,
            result: ended_at.map(|ended_at| ToolResult::new(id, ended_at, output.as_bytes())),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolState<'a> {
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    #[serde(borrow, alias = "content")]
    output: Option<&'a RawValue>,
    /// Only in version 1.
    pub time: Interval,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Interval {
    #[serde(alias = "created")]
    pub start: Option<Millis>,
    /// In version 2, when a tool's arguments were complete and it began to run.
    pub ran: Option<Millis>,
    #[serde(alias = "completed")]
    pub end: Option<Millis>,
}

/// The counts are JavaScript numbers, so they can be negative, or null for NaN. Both are read as 0.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    input: Option<f64>,
    /// Excludes `reasoning`.
    output: Option<f64>,
    reasoning: Option<f64>,
    cache: CacheUsage,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CacheUsage {
    read: Option<f64>,
    write: Option<f64>,
}

impl From<Usage> for Tokens {
    fn from(usage: Usage) -> Self {
        let to_count = |number: Option<f64>| number.unwrap_or_default() as u64;
        Self {
            input: to_count(usage.input),
            cache_read: to_count(usage.cache.read),
            cache_write_5m: to_count(usage.cache.write),
            cache_write_1h: 0,
            output: to_count(usage.output).saturating_add(to_count(usage.reasoning)),
            reasoning: to_count(usage.reasoning),
        }
    }
}
