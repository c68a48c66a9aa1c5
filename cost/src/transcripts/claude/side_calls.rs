//! A request that is no part of the conversation, such as a compaction. It is written as two rows.

use jiff::Timestamp;
use serde::Deserialize;

use super::reply::Reply;
use super::rows::Event;
use super::usage::Usage;
use crate::session::digest;

#[derive(Deserialize)]
pub struct SideCallRow {
    timestamp: Timestamp,
    cwd: Option<String>,
    attachment: SideCall,
}

#[derive(Deserialize)]
struct SideCall {
    #[serde(default)]
    source: String,
    sent: Option<SideCallRequest>,
    came: Option<SideCallResponse>,
}

#[derive(Deserialize)]
struct SideCallRequest {
    model: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SideCallResponse {
    request_id: Option<String>,
    usage: Option<Usage>,
}

impl SideCallRow {
    pub fn into_event(self) -> Option<Event> {
        let SideCall { source, sent, came } = self.attachment;
        let Some(response) = came else { return Some(Event::SideCallSent { source, model: sent?.model }) };
        let reply = Reply {
            id: digest(response.request_id),
            at: self.timestamp.as_millisecond(),
            cwd: self.cwd,
            parts: response.usage?.split_parts(),
            ..Reply::default()
        };
        Some(Event::SideCallReply { source, reply })
    }
}
