//! The rows of a rollout that hold usage, settings, prompts or tool calls.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::script;
use super::usage::{Counters, Usage};
use crate::session::Effect;
use crate::transcripts::json;
use crate::transcripts::lines::Parsed;
use crate::transcripts::tools::{ToolCall, ToolResult};

/// The triggers of turns that Codex starts by itself.
const AUTOMATIC_TRIGGERS: [&str; 3] = ["goal", "daemon_recovery", "memory_consolidation"];

pub enum Event {
    Row(Box<Row>),
    Result(ToolResult),
}

pub fn parse(line: &[u8]) -> Parsed<Event> {
    let parse_row = || serde_json::from_str::<Box<Row>>(&json::decode(line));
    let is_relevant = match json::find_string(line, &["type"])? {
        b"session_meta" | b"turn_context" | b"token_usage_record" => true,
        b"response_item" => match json::find_string(line, &["payload", "type"])? {
            b"function_call_output" | b"custom_tool_call_output" => {
                let row = parse_row()?;
                let id = row.payload.call_id.unwrap_or_default();
                return Ok(Some(Event::Result(ToolResult::new(&id, row.timestamp.as_millisecond(), line))));
            }
            b"message" => json::find_string(line, &["payload", "role"])? == b"assistant",
            b"reasoning" | b"function_call" | b"custom_tool_call" | b"local_shell_call"
            | b"web_search_call" => true,
            _ => false,
        },
        b"event_msg" => match json::find_string(line, &["payload", "type"])? {
            b"item_completed" => json::find_string(line, &["payload", "item", "type"])? == b"FileChange",
            b"task_started" | b"user_message" | b"thread_settings_applied" => true,
            b"token_count" | b"raw_response_completed" | b"patch_apply_end" => true,
            _ => false,
        },
        _ => false,
    };
    Ok(if is_relevant { Some(Event::Row(parse_row()?)) } else { None })
}

#[derive(Deserialize)]
pub struct Row {
    pub timestamp: Timestamp,
    pub ordinal: Option<u64>,
    pub r#type: String,
    pub payload: Payload,
}

/// The union of the fields of every relevant payload.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub r#type: Option<String>,
    pub id: Option<String>,
    pub session_id: Option<String>,
    pub thread_id: Option<String>,
    parent_thread_id: Option<String>,
    pub forked_from_id: Option<String>,
    source: Value,
    pub subagent_history_start_ordinal: Option<u64>,
    pub cwd: Option<String>,
    pub model: Option<String>,
    pub thread_settings: Option<Settings>,
    turn_attribution: Value,
    name: Option<String>,
    pub call_id: Option<String>,
    #[serde(alias = "input", alias = "action")]
    arguments: Value,
    item: Option<Box<Payload>>,
    changes: BTreeMap<PathBuf, FileChange>,
    pub response_id: Option<String>,
    pub usage: Option<Usage>,
    pub token_usage: Option<Usage>,
    pub guardian: Option<Reviewer>,
    pub info: Option<Counters>,
}

impl Payload {
    pub fn get_root_id(&self) -> Option<String> {
        self.session_id.as_ref().or(self.parent_thread_id.as_ref()).or(self.id.as_ref()).cloned()
    }

    pub fn is_subagent(&self) -> bool {
        self.parent_thread_id.is_some() || self.source.get("subagent").is_some()
    }

    pub fn is_automatic_turn(&self) -> bool {
        AUTOMATIC_TRIGGERS.iter().any(|trigger| self.turn_attribution["turn_trigger"] == *trigger)
    }

    /// Opening a page and searching within it are free.
    pub fn is_billed_search(&self) -> bool {
        self.arguments["type"] == "search"
    }

    pub fn is_script_call(&self) -> bool {
        self.r#type.as_deref() == Some("custom_tool_call") && self.name.as_deref() == Some("exec")
    }

    /// The arguments are JavaScript, a patch, JSON in a string, or JSON.
    pub fn parse_call(&self) -> ToolCall {
        let id = self.call_id.as_deref().unwrap_or_default();
        let name = self.name.as_deref().unwrap_or_default();
        match &self.arguments {
            Value::String(source) if self.is_script_call() => script::parse_call(id, source),
            Value::String(patch) if self.r#type.as_deref() == Some("custom_tool_call") => {
                ToolCall::from_patch(id, if name == "apply_patch" { patch } else { "" })
            }
            Value::String(arguments) => ToolCall::parse(id, name, arguments),
            arguments => ToolCall::parse(id, name, &arguments.to_string()),
        }
    }

    pub fn into_edits(self) -> Vec<Effect> {
        let changes = self.item.map_or(self.changes, |item| item.changes);
        let paths = changes.into_iter().flat_map(|(path, change)| [Some(path), change.move_path]);
        paths.flatten().map(Effect::Edit).collect()
    }
}

#[derive(Deserialize)]
struct FileChange {
    move_path: Option<PathBuf>,
}

#[derive(Deserialize)]
pub struct Reviewer {
    pub model: String,
}

/// A snapshot of all the thread's settings, so an absent tier is the standard one.
#[derive(Deserialize)]
pub struct Settings {
    service_tier: Option<String>,
}

impl Settings {
    pub fn get_tier_suffix(&self) -> Option<&'static str> {
        match self.service_tier.as_deref() {
            None | Some("default" | "standard") => Some(""),
            Some("priority" | "fast") => Some("-fast"),
            Some("ultrafast") => Some("-ultrafast"),
            Some("flex") => Some("-flex"),
            Some(_) => None,
        }
    }
}
