//! Classifies a row by its structure, and parses only the kinds that matter.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::reply::{self, Reply};
use super::side_calls::SideCallRow;
use super::totals::TotalsRow;
use crate::session::{Millis, Stated};
use crate::transcripts::json;
use crate::transcripts::lines::Parsed;
use crate::transcripts::tools::ToolResult;

/// How the messages start that Claude Code generates and does not mark with a field.
const GENERATED_PREFIXES: [&str; 6] = [
    "<task-notification>",
    "<local-command-stdout>",
    "<local-command-stderr>",
    "<bash-stdout>",
    "<teammate-message",
    "[Request interrupted by user",
];

pub enum Event {
    Reply(Reply),
    /// A reply that another session paid for.
    ForkCopy,
    Result(ToolResult),
    UserMessage {
        at: Millis,
        is_prompt: bool,
    },
    /// Only this row names the model of a side call.
    SideCallSent {
        source: String,
        model: String,
    },
    SideCallReply {
        source: String,
        reply: Reply,
    },
    Compacted,
    Totals(Vec<Stated>),
}

/// The strings that classify a row.
#[derive(Default)]
struct Outline<'a> {
    kind: &'a [u8],
    attachment_kind: &'a [u8],
    tool_use_id: Option<&'a [u8]>,
    text: &'a [u8],
}

impl<'a> Outline<'a> {
    fn scan(line: &'a [u8]) -> serde_json::Result<Self> {
        let mut outline = Self::default();
        json::visit_strings(line, |keys, text| {
            match keys {
                [b"type"] => outline.kind = text,
                [b"message", b"role"] if text == b"assistant" => outline.kind = text,
                [b"attachment", b"type"] => outline.attachment_kind = text,
                [b"message", b"content", b"tool_use_id"] => outline.tool_use_id = Some(text),
                [b"message", b"content"] | [b"message", b"content", b"text"] => outline.text = text,
                _ => {}
            }
            let is_complete = match outline.kind {
                b"" | b"attachment" => !outline.attachment_kind.is_empty(),
                b"user" => outline.tool_use_id.is_some(),
                _ => true,
            };
            if is_complete { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(outline)
    }
}

pub fn parse(line: &[u8]) -> Parsed<Event> {
    let outline = Outline::scan(line)?;
    match outline.kind {
        b"assistant" => reply::parse(&json::decode(line)),
        b"user" if let Some(id) = outline.tool_use_id => Ok(parse_result(id, line).map(Event::Result)),
        b"user" => {
            let row: UserRow = serde_json::from_str(&json::decode(line))?;
            let is_prompt = row.is_prompt(outline.text);
            Ok(row.timestamp.map(|time| Event::UserMessage { at: time.as_millisecond(), is_prompt }))
        }
        _ if outline.attachment_kind == b"model_call" => {
            Ok(serde_json::from_str::<SideCallRow>(&json::decode(line))?.into_event())
        }
        b"system" if json::find_string(line, &["subtype"])? == b"compact_boundary" => {
            Ok(Some(Event::Compacted))
        }
        b"cost-state" => {
            let row: TotalsRow = serde_json::from_str(&json::decode(line))?;
            Ok(Some(Event::Totals(row.to_stated())))
        }
        _ => Ok(None),
    }
}

/// Searching a tool's output is faster than tokenizing it. The key cannot match there, where quotes are
/// escaped, and `toolUseResult`, whose keys the tool chooses, comes after the timestamp.
fn parse_result(id: &[u8], line: &[u8]) -> Option<ToolResult> {
    static KEY: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#""timestamp":"#));
    let (head, tail) = line.split_at(KEY.find(line)? + KEY.needle().len());
    let time: Timestamp = str::from_utf8(tail.split(|byte| *byte == b'"').nth(1)?).ok()?.parse().ok()?;
    // `toolUseResult` repeats the output, unless the message has only a preview of a long one.
    let output = if tail.len() > 2 * head.len() { line } else { head };
    Some(ToolResult::new(&json::decode(id), time.as_millisecond(), output))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UserRow {
    timestamp: Option<Timestamp>,
    is_sidechain: bool,
    is_meta: bool,
    is_compact_summary: bool,
    origin: Option<Origin>,
    /// Present on a prompt that was submitted to Claude Code.
    permission_mode: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Origin {
    kind: String,
}

impl UserRow {
    fn is_prompt(&self, text: &[u8]) -> bool {
        if self.is_sidechain || self.is_meta || self.is_compact_summary {
            return false;
        }
        match &self.origin {
            Some(origin) => origin.kind == "human",
            None if self.permission_mode.is_some() => true,
            None => !GENERATED_PREFIXES.iter().any(|prefix| text.starts_with(prefix.as_bytes())),
        }
    }
}
