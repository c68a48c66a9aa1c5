//! Claude Code: `projects/<directory>/<session>.jsonl`, with subagents and compactions in `<session>/`.

mod keys;
mod reply;
mod rows;
mod side_calls;
mod totals;
mod usage;

use std::collections::HashMap;
use std::io;
use std::path::Path;

use portzero_proto::cost::Gap;
use serde::Deserialize;

use self::keys::ReplyKeys;
use self::reply::Reply;
use self::rows::Event;
use super::{HeaderLookup, json, lines};
use crate::session::{Millis, Request, Session, Stated, digest};

pub fn read_header(path: &Path) -> io::Result<HeaderLookup> {
    #[derive(Deserialize)]
    struct Row {
        cwd: String,
    }
    let row = lines::find_first(path, |line| serde_json::from_str::<Row>(&json::decode(line)).ok())?;
    let session = find_session_directory(path).unwrap_or(path).file_stem();
    Ok(HeaderLookup::from_fields(session.map(|id| id.to_string_lossy().into()), row.map(|row| row.cwd)))
}

/// Returns None for a session's main transcript.
fn find_session_directory(path: &Path) -> Option<&Path> {
    path.ancestors().find(|directory| directory.ends_with("subagents"))?.parent()
}

pub fn read(paths: &[&Path], cwd: &str, session: &mut Session) -> io::Result<bool> {
    let mut paths: Vec<_> = paths.iter().map(|path| (find_session_directory(path).is_some(), path)).collect();
    paths.sort();
    let mut keys = ReplyKeys::default();
    let mut is_damaged = false;
    let mut unrecorded_compaction_count = 0;
    for (is_subagent, path) in paths {
        keys.start_file(is_subagent);
        let mut side_call_models = HashMap::new();
        let mut is_fork = false;
        let mut totals: Vec<Stated> = Vec::new();
        is_damaged |= lines::scan(path, rows::parse, |event| match event {
            Event::Reply(reply) => {
                close_totals(&mut totals, reply.at);
                add_reply(keys.get_key(&reply), reply, cwd, session);
            }
            Event::ForkCopy => is_fork = true,
            Event::Result(result) => {
                keys.record_user_row(false);
                result.end(session);
            }
            Event::UserMessage { at, is_prompt } => {
                keys.record_user_row(is_prompt);
                close_totals(&mut totals, at);
                if is_prompt && !is_subagent {
                    session.prompts.push(at);
                }
            }
            Event::SideCallSent { source, model } => {
                unrecorded_compaction_count -= i32::from(source == "compact");
                side_call_models.insert(source, model);
            }
            Event::SideCallReply { source, mut reply } => {
                reply.model = side_call_models.get(&source).cloned().unwrap_or_default();
                add_reply(digest((reply.id, reply.at)), reply, cwd, session);
            }
            Event::Compacted => unrecorded_compaction_count += i32::from(!is_fork),
            // A fork's total starts from its parent's, and nothing says what that was.
            Event::Totals(_) if is_fork => {}
            Event::Totals(latest) => totals = latest,
        })?;
        // A session that was copied to another project directory has two versions of one running total.
        if sum_tokens(&totals) > sum_tokens(&session.stated) {
            session.stated = totals;
        }
    }
    if unrecorded_compaction_count > 0 {
        Gap::Compaction.add_to(&mut session.gap);
    }
    Ok(is_damaged)
}

fn add_reply(key: u64, reply: Reply, default_cwd: &str, session: &mut Session) {
    let mut calls: Vec<_> = reply.calls.into_iter().map(|call| call.begin(session, reply.at)).collect();
    let cwd = session.shared(reply.cwd.as_deref().unwrap_or(default_cwd));
    for part in reply.parts {
        let model = part.model.as_ref().unwrap_or(&reply.model);
        let request = Request {
            key: part.position.map_or(key, |position| digest((key, position))),
            at: reply.at,
            count: part.request_count,
            model: if part.is_fast {
                session.shared(&format!("{model}-fast"))
            } else {
                session.shared(model)
            },
            cwd: cwd.clone(),
            tokens: part.tokens,
            web_search_count: part.web_search_count,
            is_regional: part.is_regional,
            calls: std::mem::take(&mut calls),
            gap: reply.gap,
            ..Request::default()
        };
        session.add(request);
    }
}

fn sum_tokens(totals: &[Stated]) -> u64 {
    totals.iter().map(|total| total.tokens.total()).fold(0, u64::saturating_add)
}

/// Totals have no time of their own. They cover all that came before the session was resumed.
fn close_totals(totals: &mut [Stated], resumed_at: Millis) {
    for total in totals.iter_mut().filter(|total| total.until == Millis::MAX) {
        total.until = resumed_at - 1;
    }
}
