//! Grok Build: `sessions/<folder>/<id>/updates.jsonl`. Usage comes once for each turn and model.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::Path;

use portzero_proto::cost::{Gap, Tokens};
use serde::Deserialize;
use serde_json::Value;

use super::lines::{self, Parsed};
use super::tools::{ToolCall, ToolResult};
use super::usage::split_prompt;
use super::{HeaderLookup, json};
use crate::session::{Millis, Request, Session, digest};

const TICKS_IN_A_NANO: u64 = 10;

pub fn read_header(path: &Path) -> io::Result<HeaderLookup> {
    let text = match fs::read(path.with_file_name("summary.json")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(HeaderLookup::Absent),
        text => text?,
    };
    let summary: Value = serde_json::from_str(&json::decode(json::trim(&text))).unwrap_or_default();
    // A subagent's usage is already in its parent's turn.
    if summary["session_kind"] == "subagent" {
        return Ok(HeaderLookup::Excluded);
    }
    let get_field = |key| summary["info"][key].as_str().map(String::from);
    Ok(HeaderLookup::from_fields(get_field("id"), get_field("cwd")))
}

pub fn read(path: &Path, cwd: &str, session: &mut Session) -> io::Result<bool> {
    let mut children = Vec::new();
    let is_damaged = read_one(path, Some(cwd), session, &mut children)?;
    // Subagents are read for the commits that they made.
    for child in children {
        let sibling = path.ancestors().nth(2).map(|folder| folder.join(child).join("updates.jsonl"));
        if let Some(path) = sibling.filter(|path| path.exists()) {
            read_one(&path, None, session, &mut Vec::new())?;
        }
    }
    Ok(is_damaged)
}

fn read_one(
    path: &Path,
    cwd: Option<&str>,
    session: &mut Session,
    children: &mut Vec<String>,
) -> io::Result<bool> {
    let mut turn_began = None;
    lines::scan(path, parse, |(Params { update, meta, .. }, result)| {
        let at = meta.agent_timestamp_ms;
        result.into_iter().for_each(|result| result.end(session));
        children.extend(update.child_session_id.filter(|_| update.session_update == "subagent_spawned"));
        match (update.session_update.as_str(), cwd) {
            ("tool_call", _) => {
                let id = update.tool_call_id.unwrap_or_default();
                ToolCall::parse(&id, &update.title, &update.raw_input.to_string()).begin(session, at);
            }
            ("user_message_chunk", Some(_)) => session.prompts.push(*turn_began.get_or_insert(at)),
            ("turn_completed", Some(cwd)) => {
                let began = turn_began.take().unwrap_or(at - Millis::from(update.elapsed_ms));
                let turn_usage = update.usage.unwrap_or_default();
                if turn_usage.usage_is_incomplete {
                    Gap::IncompleteUsage.add_to(&mut session.gap);
                }
                for (model, usage) in turn_usage.split_by_model() {
                    let request = Request {
                        key: digest((&meta.event_id, at, &model)),
                        at: began,
                        lasted: (at - began).try_into().unwrap_or(0),
                        count: usage.model_calls,
                        model: session.shared(&model),
                        cwd: session.shared(cwd),
                        tokens: usage.to_tokens(),
                        nanos: usage.cost_usd_ticks.map(|ticks| ticks / TICKS_IN_A_NANO).filter(|n| *n > 0),
                        ..Request::default()
                    };
                    session.add(request);
                }
            }
            _ => {}
        }
    })
}

fn parse(line: &[u8]) -> Parsed<(Params, Option<ToolResult>)> {
    #[derive(Deserialize)]
    struct Row {
        params: Params,
    }
    let Row { params } = match json::find_string(line, &["params", "update", "sessionUpdate"])? {
        b"turn_completed" => serde_json::from_str(&json::decode(line))?,
        b"user_message_chunk" | b"tool_call" | b"tool_call_update" | b"subagent_spawned" => {
            match serde_json::from_str(&json::decode(line)) {
                // These rows have no usage to lose.
                Err(error) if error.is_data() => return Ok(None),
                row => row?,
            }
        }
        _ => return Ok(None),
    };
    let Params { update, meta, session_id } = &params;
    let has_ended = matches!(update.status.as_str(), Some("completed" | "failed"));
    let id = update.tool_call_id.as_ref().filter(|_| has_ended);
    let result = id.map(|id| ToolResult::new(id, meta.agent_timestamp_ms, line));
    // A fork inherits events, whose ids still begin with the parent's.
    Ok(meta.event_id.starts_with(session_id).then_some((params, result)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    session_id: String,
    update: Update,
    #[serde(rename = "_meta")]
    meta: Meta,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    event_id: String,
    #[serde(deserialize_with = "super::json::millis")]
    agent_timestamp_ms: Millis,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Update {
    #[serde(rename = "sessionUpdate")]
    session_update: String,
    #[serde(rename = "toolCallId")]
    tool_call_id: Option<String>,
    #[serde(rename = "rawInput")]
    raw_input: Value,
    title: String,
    status: Value,
    child_session_id: Option<String>,
    elapsed_ms: u32,
    usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Usage {
    /// Includes the cache.
    input_tokens: u64,
    output_tokens: u64,
    cached_read_tokens: u64,
    cache_creation_tokens: u64,
    reasoning_tokens: u64,
    model_calls: u32,
    cost_usd_ticks: Option<u64>,
    model_usage: BTreeMap<String, Usage>,
    usage_is_incomplete: bool,
}

impl Usage {
    /// A turn without a breakdown goes to a model with an empty name.
    fn split_by_model(self) -> BTreeMap<String, Self> {
        if self.model_usage.is_empty() { BTreeMap::from([(String::new(), self)]) } else { self.model_usage }
    }

    fn to_tokens(&self) -> Tokens {
        Tokens {
            output: self.output_tokens,
            reasoning: self.reasoning_tokens,
            ..split_prompt(self.input_tokens, self.cached_read_tokens, self.cache_creation_tokens)
        }
    }
}
