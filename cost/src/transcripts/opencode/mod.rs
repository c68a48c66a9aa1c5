//! opencode: one SQLite database for all sessions. It also holds credentials, so queries name their tables.
//!
//! Version 2 copies version 1's sessions into its own tables under the same ids, and keeps the originals.
//! Either version can then continue a session, so both sets of tables are read and merged by message id.

mod database;
mod listing;
mod message;
#[cfg(test)]
mod tests;
mod v1;
mod v2;

use std::collections::HashSet;
use std::io;
use std::path::Path;

use portzero_proto::cost::Gap;

pub use self::database::find_databases;
use self::database::{Database, SessionRow, with_database};
pub use self::listing::sessions;
use self::message::Message;
use super::Header;
use crate::session::Session;

/// Upper bound on the tokens of a title request, apart from the prompt that it quotes.
const TITLE_TOKEN_LIMIT: u64 = 4096;

/// Adds the session `header.session` and its subagents to `session`. Returns whether any row is malformed.
pub fn read(path: &Path, header: &Header, session: &mut Session) -> io::Result<bool> {
    let tree = with_database(path, async |database| {
        let mut tree = Vec::new();
        for row in database.fetch_session_tree(&header.session).await? {
            let messages = fetch_messages(database, &row).await?;
            tree.push((row, messages));
        }
        Ok(tree)
    })?;
    let mut is_damaged = false;
    for (row, messages) in tree {
        if has_unexplained_tokens(&row, &messages) {
            Gap::AgentDisagrees.add_to(&mut session.gap);
        }
        // A fork's copies have new ids, but are older than their session.
        for message in messages.into_iter().filter(|message| message.created_at >= row.created_at) {
            is_damaged |= message.gap == Some(Gap::DamagedLines);
            if message.is_prompt && row.id == header.session {
                session.prompts.push(message.created_at);
            }
            message.add_to(session);
        }
    }
    Ok(is_damaged)
}

/// Returns each message of `row` once. Version 1's row takes precedence, because the migration drops
/// the usage of compactions and the working directory.
async fn fetch_messages(database: &mut Database<'_>, row: &SessionRow) -> sqlx::Result<Vec<Message>> {
    let mut messages = Vec::new();
    if database.has_table("message") {
        messages = v1::fetch_messages(database, row).await?;
    }
    // Before `session_v2` exists, `session_message` may repeat version 1's messages under other ids.
    if database.has_table("session_v2") || database.has_table("session_message") && messages.is_empty() {
        let v1_ids: HashSet<_> = messages.iter().map(|message| message.id.clone()).collect();
        let v2_messages = v2::fetch_messages(database, row).await?;
        messages.extend(v2_messages.into_iter().filter(|message| !v1_ids.contains(&message.id)));
    }
    Ok(messages)
}

/// Returns whether version 2's total for `row` exceeds its `messages` by more than a title request.
/// The total keeps the usage of messages that an undo deleted or a retry overwrote.
fn has_unexplained_tokens(row: &SessionRow, messages: &[Message]) -> bool {
    let first_prompt = messages.iter().find(|message| message.is_prompt);
    let title_tokens = TITLE_TOKEN_LIMIT + first_prompt.map_or(0, |prompt| prompt.text_length as u64 / 2);
    let explained_tokens = messages
        .iter()
        .filter(|message| row.total_includes_copies || message.created_at >= row.created_at)
        .fold(title_tokens, |sum, message| sum.saturating_add(message.tokens.total()));
    row.total_tokens > explained_tokens as f64
}
