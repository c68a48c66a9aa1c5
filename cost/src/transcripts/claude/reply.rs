//! Parses an `assistant` row, which holds one content block of a reply.

use std::borrow::Cow;

use jiff::Timestamp;
use portzero_proto::cost::Gap;
use serde::Deserialize;
use serde::de::Error;
use serde_json::value::RawValue;

use super::rows::Event;
use super::usage::{Part, Position, Usage};
use crate::session::{Millis, hash_id};
use crate::transcripts::json;
use crate::transcripts::lines::Parsed;
use crate::transcripts::tools::ToolCall;
use crate::transcripts::usage::is_provider_id;

/// These make model requests of their own, which only the session's total includes.
const WEB_TOOLS: [&str; 2] = ["WebSearch", "WebFetch"];

#[derive(Default)]
pub struct Reply {
    /// The hash of the message id.
    pub id: u64,
    pub has_provider_id: bool,
    pub request_id: Option<u64>,
    pub at: Millis,
    pub model: String,
    pub cwd: Option<String>,
    /// The first one is the reply's own usage.
    pub parts: Vec<Part>,
    pub calls: Vec<ToolCall>,
    pub gap: Option<Gap>,
}

impl Reply {
    pub fn get_prompt_size(&self) -> u64 {
        self.parts.first().map_or(0, |part| part.tokens.prompt())
    }
}

pub fn parse(line: &str) -> Parsed<Event> {
    let row: Row = serde_json::from_str(line)?;
    let origin = row.request_session_id.or(row.forked_from.map(|origin| origin.session_id));
    if origin.is_some() && origin != row.session_id {
        return Ok(Some(Event::ForkCopy));
    }
    let message = row.message;
    let Some(usage) = message.usage else { return Ok(None) };
    let id = message.id.as_ref().map(|id| &*id.0).or(row.uuid).ok_or_else(|| Error::missing_field("id"))?;
    // The only unmetered row that stands for a request is the rest of a reply that was cut off.
    let id = match id.strip_prefix("msg_cut_") {
        _ if !row.is_unmetered => id,
        Some(original_id) => original_id,
        None => return Ok(None),
    };
    let mut reply = Reply {
        id: hash_id(id),
        has_provider_id: is_provider_id(id, "msg_"),
        request_id: row.request_ref.or(row.request_id).map(hash_id),
        at: row.timestamp.as_millisecond(),
        model: message.model,
        cwd: row.cwd,
        parts: usage.split_parts(),
        ..Reply::default()
    };
    for (index, paused) in message.paused_responses.iter().enumerate() {
        reply.parts.extend(paused.usage.as_ref().map(|usage| usage.to_part(Some(Position::Paused(index)))));
    }
    if usage.has_attempt_of_unknown_cost() {
        Gap::DeclinedAttempt.add_to(&mut reply.gap);
    }
    // Only the requested id has a Bedrock region, which may follow an ARN with the account's number.
    let requested_model = row.requested_model.as_ref().and_then(|model| model.0.rsplit('/').next());
    if let Some(model) = requested_model.filter(|model| {
        model.split_once("anthropic.").is_some_and(|(_, name)| name.starts_with(&reply.model))
    }) {
        reply.model = model.into();
    } else if id.starts_with("msg_vrtx_")
        || id.starts_with("msg_bdrk_") && !reply.model.contains("anthropic.")
    {
        Gap::Region.add_to(&mut reply.gap);
    }
    for block in message.content.iter().filter(|block| block.r#type == "tool_use") {
        if WEB_TOOLS.contains(&&*block.name) {
            Gap::WebTools.add_to(&mut reply.gap);
        }
        reply.calls.push(ToolCall::parse(&block.id, &block.name, block.input.map_or("", RawValue::get)));
    }
    Ok(Some(Event::Reply(reply)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    timestamp: Timestamp,
    cwd: Option<String>,
    uuid: Option<&'a str>,
    session_id: Option<&'a str>,
    /// The session that made the request.
    request_session_id: Option<&'a str>,
    forked_from: Option<ForkOrigin<'a>>,
    /// From the provider's response headers.
    request_id: Option<&'a str>,
    /// Claude Code's own id for the request.
    request_ref: Option<&'a str>,
    #[serde(borrow)]
    requested_model: Option<Text<'a>>,
    #[serde(default)]
    is_unmetered: bool,
    message: Message<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ForkOrigin<'a> {
    session_id: &'a str,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Message<'a> {
    #[serde(borrow)]
    id: Option<Text<'a>>,
    #[serde(deserialize_with = "json::null_as_default")]
    model: String,
    usage: Option<Usage>,
    /// Earlier requests of this reply that ended with `pause_turn`.
    paused_responses: Vec<PausedResponse>,
    #[serde(borrow, deserialize_with = "json::null_as_default")]
    content: Vec<Block<'a>>,
}

/// Serde borrows a `Cow` only where it is a field's whole type.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct PausedResponse {
    usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    id: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}
