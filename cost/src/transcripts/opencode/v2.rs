//! Version 2's tables: `session_message` has the usage and the tool calls.

use std::collections::HashMap;

use portzero_proto::cost::{Gap, Tokens};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::database::{Database, SessionRow};
use super::message::{Interval, Message, Tool, ToolState, Usage, group_parts};
use crate::session::Millis;

const MESSAGES: &str = "
    SELECT id, time_created, type, CAST(data AS BLOB) FROM session_message
    WHERE session_id = ?1 ORDER BY time_created, id";
/// Rows in this table replace the `content` of their message.
const PARTS: &str = "SELECT message_id, CAST(data AS BLOB) FROM session_part WHERE session_id = ?1 ORDER BY message_id, ordinal";

/// A message of type `assistant` or `compaction`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Response<'a> {
    model: Option<Model>,
    status: &'a str,
    cost: Option<f64>,
    tokens: Usage,
    time: Interval,
    #[serde(borrow)]
    content: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Model {
    id: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Content<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    name: String,
    #[serde(borrow)]
    state: Option<&'a RawValue>,
    time: Interval,
}

#[derive(Deserialize)]
struct Prompt<'a> {
    #[serde(borrow)]
    text: &'a RawValue,
}

pub async fn fetch_messages(database: &mut Database<'_>, session: &SessionRow) -> sqlx::Result<Vec<Message>> {
    let rows = database.fetch_rows::<(String, Millis, String, Vec<u8>)>(MESSAGES, &session.id).await?;
    let mut parts = HashMap::new();
    if database.has_table("session_part") {
        parts = group_parts(database.fetch_rows(PARTS, &session.id).await?);
    }
    let mut messages = Vec::new();
    // `session.directory` is the latest directory, so moves are undone from the last message to the first.
    let mut directory = session.directory.clone();
    for (id, created_at, kind, data) in rows.into_iter().rev() {
        let parse = || match kind.as_str() {
            "assistant" | "compaction" => {
                let response = parse_response(&id, created_at, &data, parts.get(&id))?;
                Ok(Message { cwd: directory.clone(), ..response })
            }
            "user" => {
                let text_length = serde_json::from_slice::<Prompt<'_>>(&data)?.text.get().len();
                Ok(Message { is_prompt: true, text_length, ..Message::default() })
            }
            "location-switched" => {
                let switch: serde_json::Value = serde_json::from_slice(&data)?;
                if let Some(previous) = switch["previous"]["location"]["directory"].as_str() {
                    directory = previous.into();
                }
                Ok(Message::default())
            }
            _ => Ok(Message::default()),
        };
        messages.push(Message::from_row(id.clone(), created_at, parse));
    }
    messages.reverse();
    fill_missing_models(&mut messages);
    Ok(messages)
}

fn parse_response(
    id: &str,
    created_at: Millis,
    data: &[u8],
    parts: Option<&Vec<Vec<u8>>>,
) -> serde_json::Result<Message> {
    let response: Response<'_> = serde_json::from_slice(data)?;
    let mut message = Message {
        model: response.model.map(|model| model.id).unwrap_or_default(),
        tokens: Tokens::from(response.tokens),
        cost_usd: response.cost.unwrap_or_default(),
        ..Message::default()
    };
    let content: Vec<&[u8]> = match parts {
        Some(parts) => parts.iter().map(Vec::as_slice).collect(),
        None => response.content.iter().map(|item| item.get().as_bytes()).collect(),
    };
    if message.tokens.total() == 0 {
        if response.status == "completed" {
            message.gap = Some(Gap::Compaction);
        } else if response.time.end.is_some() && !content.is_empty() {
            message.gap = Some(Gap::UnrecordedUsage);
        }
    }
    for (index, item) in content.into_iter().enumerate() {
        match parse_tool(&format!("{id}/{index}"), created_at, item) {
            Ok(tool) => message.tools.extend(tool),
            Err(_) => message.gap = Some(Gap::DamagedLines),
        }
    }
    Ok(message)
}

/// Returns None if `item` is content other than a tool call.
fn parse_tool(call_id: &str, created_at: Millis, item: &[u8]) -> serde_json::Result<Option<Tool>> {
    let Content { kind, name, state, time } = serde_json::from_slice(item)?;
    if kind != "tool" {
        return Ok(None);
    }
    let state: ToolState<'_> = serde_json::from_str(state.map_or("", RawValue::get))?;
    let started_at = time.ran.or(time.start).unwrap_or(created_at);
    Ok(Some(Tool::new(call_id, &name, &state, started_at, time.end)))
}

/// A failed compaction has usage but no model, so it takes the model of the preceding request.
fn fill_missing_models(messages: &mut [Message]) {
    let mut previous_model = "";
    for message in messages.iter_mut().filter(|message| message.tokens.total() > 0) {
        if message.model.is_empty() {
            message.model = previous_model.into();
        }
        previous_model = &message.model;
    }
}
