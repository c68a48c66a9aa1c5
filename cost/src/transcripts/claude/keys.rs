//! Decides which rows belong to one reply, and gives each reply its key.
//!
//! Claude Code writes a row for each content block, a side question's transcript replays the main one's
//! rows, and a gateway may give every reply the same message id. A key depends only on a reply's first
//! row, so it does not change when the transcript grows.

use std::collections::HashMap;

use super::reply::Reply;
use crate::session::{Millis, digest};

#[derive(Default)]
pub struct ReplyKeys {
    is_subagent: bool,
    /// The latest reply with each message id in the current file.
    latest_replies: HashMap<u64, LatestReply>,
    /// The key and time of the main transcript's replies whose key depends on their time,
    /// by message id and prompt size.
    main_replies: HashMap<(u64, u64), (u64, Millis)>,
    counts: RowCounts,
}

/// The rows that have been read so far.
#[derive(Default, Clone, Copy)]
struct RowCounts {
    user_rows: u64,
    prompts: u64,
}

struct LatestReply {
    key: u64,
    request_id: Option<u64>,
    prompt_size: u64,
    counts: RowCounts,
}

impl LatestReply {
    /// Whether `row`, which has the same message id, is another row of this reply.
    fn is_continued_by(&self, row: &Reply, counts: RowCounts) -> bool {
        let is_adjacent = self.counts.user_rows == counts.user_rows;
        let is_same_turn = self.counts.prompts == counts.prompts;
        match (self.prompt_size, row.get_prompt_size()) {
            _ if self.request_id != row.request_id => false,
            _ if self.request_id.is_some() && (is_adjacent || row.has_provider_id) => true,
            (0, 0) => is_adjacent,
            // An early row may lack its counts, and a tool's result may precede the reply's next block.
            (known, new) => is_same_turn && (known == new || known == 0 || new == 0),
        }
    }
}

impl ReplyKeys {
    /// The main transcript must come before its subagents'.
    pub fn start_file(&mut self, is_subagent: bool) {
        self.is_subagent = is_subagent;
        self.latest_replies.clear();
    }

    pub fn record_user_row(&mut self, is_prompt: bool) {
        self.counts.user_rows += 1;
        self.counts.prompts += u64::from(is_prompt);
    }

    pub fn get_key(&mut self, row: &Reply) -> u64 {
        let prompt_size = row.get_prompt_size();
        if let Some(latest) = self.latest_replies.get_mut(&row.id)
            && latest.is_continued_by(row, self.counts)
        {
            latest.prompt_size = latest.prompt_size.max(prompt_size);
            latest.counts = self.counts;
            return latest.key;
        }
        let key = self.create_key(row, prompt_size);
        let latest = LatestReply { key, request_id: row.request_id, prompt_size, counts: self.counts };
        self.latest_replies.insert(row.id, latest);
        key
    }

    fn create_key(&mut self, row: &Reply, prompt_size: u64) -> u64 {
        // Every copy has these two values, even one with a new time or request id.
        if row.has_provider_id && prompt_size > 0 {
            return digest(("provider", row.id, prompt_size));
        }
        let key = digest((row.id, row.at));
        if !self.is_subagent {
            self.main_replies.entry((row.id, prompt_size)).or_insert((key, row.at));
            return key;
        }
        match self.main_replies.get(&(row.id, prompt_size)) {
            Some((original_key, original_at)) if *original_at <= row.at => *original_key,
            _ => key,
        }
    }
}
