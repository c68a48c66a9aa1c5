//! pi: `sessions/<folder>/<time>_<id>.jsonl`.

use std::io;
use std::path::Path;

use jiff::Timestamp;
use portzero_proto::cost::Tokens;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::{self, null_as_default};
use super::lines::{self, Parsed};
use super::tools::{ToolCall, ToolResult};
use super::usage::split_cache_write;
use super::{HeaderLookup, nanos};
use crate::session::{Millis, Request, Session, digest};

pub fn read_header(path: &Path) -> io::Result<HeaderLookup> {
    let parse_header = |line: &[u8]| Some(parse(line).ok()??.row).filter(|row| row.r#type == "session");
    let row = lines::find_first(path, parse_header)?;
    Ok(row.map_or(HeaderLookup::Absent, |row| HeaderLookup::from_fields(row.id, row.cwd)))
}

pub fn read(path: &Path, cwd: &str, session: &mut Session) -> io::Result<bool> {
    let cwd = session.shared(cwd);
    let (mut model, mut forked_at) = (session.shared(""), Millis::MIN);
    lines::scan(path, parse, |Event { row, calls, result }| {
        let at = row.timestamp.as_millisecond();
        let message = row.message.unwrap_or_default();
        // Compactions and tools name no model: they used the conversation's.
        let named = message.model.or(row.model).map(|name| session.shared(&name));
        if message.role == "assistant" || row.r#type == "model_change" {
            model = named.clone().unwrap_or_else(|| model.clone());
        }
        if row.parent_session.is_some() {
            forked_at = at;
        }
        if at < forked_at {
            return;
        }
        if message.role == "user" {
            session.prompts.push(at);
        }
        let mut call_indexes = Vec::new();
        if let Some(result) = result {
            calls.into_iter().for_each(|nested_call| nested_call.merge(session));
            result.end(session);
        } else {
            call_indexes.extend(calls.into_iter().map(|call| call.begin(session, at)));
        }
        if let Some(usage) = message.usage.or(row.usage) {
            session.add(Request {
                key: digest((row.id, at)),
                at,
                model: named.unwrap_or_else(|| model.clone()),
                cwd: cwd.clone(),
                tokens: usage.to_tokens(),
                nanos: usage.cost.and_then(|cost| nanos(cost.total)),
                calls: call_indexes,
                ..Request::default()
            });
        }
    })
}

struct Event {
    row: Row,
    /// With a `result`, these are the calls that its tool made, as a codemode script does.
    calls: Vec<ToolCall>,
    result: Option<ToolResult>,
}

fn parse(line: &[u8]) -> Parsed<Event> {
    let row: Row = serde_json::from_str(&json::decode(line))?;
    let mut calls = Vec::new();
    let mut result = None;
    match &row.message {
        Some(Message { role, content: Some(content), .. }) if role == "assistant" => {
            let blocks: Vec<Block> = serde_json::from_str(content.get())?;
            let tool_calls = blocks.iter().filter(|block| block.r#type == "toolCall");
            calls.extend(tool_calls.map(|block| block.parse_call(&block.id)));
        }
        Some(Message { tool_call_id: Some(id), nested_calls, .. }) => {
            calls.extend(
                nested_calls.iter().flat_map(|nested| &nested.calls).map(|block| block.parse_call(id)),
            );
            result = Some(ToolResult::new(id, row.timestamp.as_millisecond(), line));
        }
        _ => {}
    }
    Ok(Some(Event { row, calls, result }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    r#type: String,
    id: Option<String>,
    timestamp: Timestamp,
    cwd: Option<String>,
    parent_session: Option<String>,
    #[serde(alias = "modelId")]
    model: Option<String>,
    usage: Option<Usage>,
    message: Option<Message>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    role: String,
    model: Option<String>,
    usage: Option<Usage>,
    content: Option<Box<RawValue>>,
    tool_call_id: Option<String>,
    nested_calls: Option<NestedCalls>,
}

#[derive(Deserialize)]
struct NestedCalls {
    calls: Vec<Block>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    r#type: String,
    id: String,
    name: String,
    arguments: Option<Box<RawValue>>,
}

impl Block {
    fn parse_call(&self, id: &str) -> ToolCall {
        ToolCall::parse(id, &self.name, self.arguments.as_deref().map_or("", RawValue::get))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Usage {
    input: u64,
    output: u64,
    reasoning: u64,
    cache_read: u64,
    cache_write: u64,
    /// A part of `cache_write`.
    cache_write_1h: u64,
    cost: Option<Cost>,
}

#[derive(Deserialize)]
struct Cost {
    /// JavaScript writes NaN as null.
    #[serde(default, deserialize_with = "null_as_default")]
    total: f64,
}

impl Usage {
    fn to_tokens(&self) -> Tokens {
        Tokens {
            input: self.input,
            cache_read: self.cache_read,
            output: self.output,
            reasoning: self.reasoning,
            ..split_cache_write(self.cache_write, self.cache_write_1h)
        }
    }
}
