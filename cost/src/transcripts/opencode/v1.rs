//! Version 1's tables: `message` has the usage, and `part` has the tool calls.

use portzero_proto::cost::{Gap, Tokens};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::database::{Database, SessionRow};
use super::message::{Interval, Message, Tool, ToolState, Usage, group_parts};
use crate::session::Millis;

const MESSAGES: &str =
    "SELECT id, time_created, CAST(data AS BLOB) FROM message WHERE session_id = ?1 ORDER BY time_created";
const PARTS: &str = "SELECT message_id, CAST(data AS BLOB) FROM part WHERE session_id = ?1 ORDER BY id";

#[derive(Deserialize)]
struct MessageData {
    role: String,
    #[serde(default, rename = "modelID")]
    model: String,
    path: Option<Paths>,
    cost: Option<f64>,
    #[serde(default)]
    tokens: Usage,
    #[serde(default)]
    time: Interval,
}

#[derive(Deserialize)]
struct Paths {
    cwd: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    synthetic: bool,
    tool: String,
    #[serde(borrow)]
    state: Option<&'a RawValue>,
}

pub async fn fetch_messages(database: &mut Database<'_>, session: &SessionRow) -> sqlx::Result<Vec<Message>> {
    let rows = database.fetch_rows::<(String, Millis, Vec<u8>)>(MESSAGES, &session.id).await?;
    let mut parts = group_parts(database.fetch_rows(PARTS, &session.id).await?);
    let messages = rows.into_iter().map(|(id, created_at, data)| {
        let parts = parts.remove(&id).unwrap_or_default();
        let parse = || parse_message(&id, created_at, &data, &parts, &session.directory);
        Message::from_row(id.clone(), created_at, parse)
    });
    Ok(messages.collect())
}

fn parse_message(
    id: &str,
    created_at: Millis,
    data: &[u8],
    parts: &[Vec<u8>],
    directory: &str,
) -> serde_json::Result<Message> {
    let data: MessageData = serde_json::from_slice(data)?;
    let mut message = Message {
        is_prompt: data.role == "user",
        model: data.model,
        cwd: data.path.map_or_else(|| directory.into(), |paths| paths.cwd),
        tokens: Tokens::from(data.tokens),
        cost_usd: data.cost.unwrap_or_default(),
        ..Message::default()
    };
    let lacks_usage = data.time.end.is_some() && message.tokens.total() == 0;
    let mut generated_part_count = 0;
    for (index, part) in parts.iter().enumerate() {
        let Ok(part) = serde_json::from_slice::<Part<'_>>(part) else {
            message.gap = Some(Gap::DamagedLines);
            continue;
        };
        if part.synthetic || part.kind == "compaction" {
            generated_part_count += 1;
        } else if part.kind == "step-start" && lacks_usage {
            // The model had begun to respond. A rejected request and the user's own shell command have no step.
            message.gap = Some(Gap::UnrecordedUsage);
        } else if part.kind == "tool" {
            match serde_json::from_str::<ToolState<'_>>(part.state.map_or("", RawValue::get)) {
                Ok(state) => {
                    let started_at = state.time.start.unwrap_or(created_at);
                    let call_id = format!("{id}/{index}");
                    message.tools.push(Tool::new(&call_id, &part.tool, &state, started_at, state.time.end));
                }
                Err(_) => message.gap = Some(Gap::DamagedLines),
            }
        }
    }
    // opencode writes messages in the user's role to start a compaction and to continue after it.
    message.is_prompt &= parts.is_empty() || generated_part_count < parts.len();
    Ok(message)
}
