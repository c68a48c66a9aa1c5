//! Gemini CLI: `tmp/<project>/chats/session-*.jsonl`, with subagents in `chats/<session>/`.
//! Older versions wrote one JSON document, `session-*.json`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;
use portzero_proto::cost::{Gap, Tokens};
use serde::Deserialize;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::tools::{ToolCall, ToolResult};
use super::usage::split_prompt;
use super::{HeaderLookup, json, lines};
use crate::session::{Request, Session, digest};

/// The fixed id of the message in which Gemini CLI describes the environment to the model.
const ENVIRONMENT_MESSAGE_ID: &str = "d04923d38bb0f6017037e74183378ef4";
/// These make model requests of their own, which are not recorded.
const WEB_TOOLS: [&str; 2] = ["google_web_search", "web_fetch"];

/// Without a `.project_root` file, the transcript's hash of its directory is compared with `directories`.
pub fn read_header(path: &Path, directories: &[PathBuf]) -> io::Result<HeaderLookup> {
    let document = if is_document(path) {
        Some(read_document(path)?)
    } else {
        lines::find_first(path, |line| serde_json::from_str::<Document>(&json::decode(line)).ok())?
    };
    let chats = path.ancestors().find(|directory| directory.ends_with("chats"));
    let Some((document, chats)) = document.zip(chats) else { return Ok(HeaderLookup::Absent) };
    let cwd = match fs::read(chats.with_file_name(".project_root")) {
        Ok(root) => Some(json::decode(json::trim(&root)).into_owned()),
        Err(_) => {
            let mut candidates =
                directories.iter().filter_map(|directory| directory.to_str().map(String::from));
            candidates.find(|directory| hex::encode(Sha256::digest(directory)) == document.project_hash)
        }
    };
    if cwd.is_none() {
        return Ok(HeaderLookup::Excluded);
    }
    Ok(HeaderLookup::from_fields(find_parent_session(path).or(Some(document.session_id)), cwd))
}

pub fn read(path: &Path, cwd: &str, session: &mut Session) -> io::Result<bool> {
    let is_subagent = find_parent_session(path).is_some();
    let add_message = |message: Message| {
        if !is_subagent && message.is_prompt() {
            session.prompts.push(message.timestamp.as_millisecond());
        }
        message.add_to(session, cwd);
    };
    if is_document(path) {
        read_document(path)?.messages.into_iter().for_each(add_message);
        return Ok(false);
    }
    // Besides messages there are the header, `$set` and `$rewindTo`. Rewound work was still paid for.
    let parse = |line: &[u8]| match json::find_string(line, &["type"])? {
        b"user" | b"gemini" => serde_json::from_str(&json::decode(line)).map(Some),
        _ => Ok(None),
    };
    lines::scan(path, parse, add_message)
}

/// Returns None unless `path` is a subagent's transcript.
fn find_parent_session(path: &Path) -> Option<String> {
    let directory = path.parent().filter(|directory| !directory.ends_with("chats"))?;
    Some(directory.file_name()?.to_string_lossy().into())
}

fn is_document(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

fn read_document(path: &Path) -> io::Result<Document> {
    Ok(serde_json::from_str(&json::decode(json::trim(&fs::read(path)?)))?)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    session_id: String,
    project_hash: String,
    #[serde(default)]
    messages: Vec<Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    id: String,
    timestamp: Timestamp,
    r#type: String,
    content: Option<Box<RawValue>>,
    model: Option<String>,
    tokens: Option<Usage>,
    #[serde(default)]
    tool_calls: Vec<Tool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tool {
    id: String,
    status: String,
    /// When its status last changed.
    timestamp: Timestamp,
    #[serde(default)]
    name: String,
    args: Option<Box<RawValue>>,
    result_display: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    /// Includes `cached`.
    input: u64,
    cached: u64,
    tool: u64,
    /// Leaves out `thoughts`.
    output: u64,
    thoughts: u64,
}

impl Message {
    /// Tool results are also sent as the user's messages.
    fn is_prompt(&self) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Part {
            function_response: Option<serde::de::IgnoredAny>,
        }
        if self.r#type != "user" || self.id == ENVIRONMENT_MESSAGE_ID {
            return false;
        }
        let content = self.content.as_deref().map_or("", RawValue::get);
        let parts: Vec<Part> = serde_json::from_str(content).unwrap_or_default();
        parts.iter().all(|part| part.function_response.is_none())
    }

    fn add_to(self, session: &mut Session, cwd: &str) {
        let at = self.timestamp.as_millisecond();
        let gap =
            self.tool_calls.iter().any(|tool| WEB_TOOLS.contains(&&*tool.name)).then_some(Gap::WebTools);
        let mut calls = Vec::new();
        for tool in self.tool_calls {
            let arguments = tool.args.as_deref().map_or("", RawValue::get);
            calls.push(ToolCall::parse(&tool.id, &tool.name, arguments).begin(session, at));
            if matches!(tool.status.as_str(), "success" | "error" | "cancelled") {
                let output = tool.result_display.as_deref().map_or("", RawValue::get).as_bytes();
                ToolResult::new(&tool.id, tool.timestamp.as_millisecond(), output).end(session);
            }
        }
        let Some(usage) = self.tokens else { return };
        let tokens = Tokens {
            output: usage.output.saturating_add(usage.thoughts),
            reasoning: usage.thoughts,
            ..split_prompt(usage.input.saturating_add(usage.tool), usage.cached.min(usage.input), 0)
        };
        let (model, cwd) = (session.shared(&self.model.unwrap_or_default()), session.shared(cwd));
        session.add(Request {
            key: digest(self.id),
            at,
            model,
            cwd,
            tokens,
            calls,
            gap,
            ..Request::default()
        });
    }
}
