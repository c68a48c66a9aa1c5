//! Folds one rollout's rows into requests.

use portzero_proto::cost::Gap;

use super::rows::{Payload, Row};
use super::usage::{Counters, Usage};
use crate::session::{CallIndex, Millis, Request, Session, digest};
use crate::transcripts::tools::ToolCall;
use crate::transcripts::usage::is_provider_id;

#[derive(Default)]
pub struct Thread {
    root_id: Option<String>,
    is_subagent: bool,
    /// The thread whose counters the file starts with: the oldest ancestor whose rows it replays.
    counter_owner: Option<String>,
    /// A subagent's file starts with its parent's conversation.
    first_own_ordinal: Option<u64>,
    model: String,
    /// The suffix that selects the service tier's price. None while the tier is unknown.
    tier_suffix: Option<&'static str>,
    cwd: String,
    /// When the current reply began. Its usage may be written only after its tools have run.
    reply_began: Option<Millis>,
    calls: Vec<CallIndex>,
    web_search_count: u32,
    /// The id of the latest call of `exec`.
    script_call_id: Option<String>,
    has_records: bool,
    /// A compaction before the turn's context uses the last turn's model, whatever its record says.
    awaits_context: bool,
    counter: Option<Usage>,
}

impl Thread {
    pub fn new(cwd: &str) -> Self {
        Self { cwd: cwd.into(), ..Self::default() }
    }

    pub fn apply_row(&mut self, Row { timestamp, ordinal, r#type, payload }: Row, session: &mut Session) {
        let at = timestamp.as_millisecond();
        let is_inherited = ordinal.zip(self.first_own_ordinal).is_some_and(|(row, first)| row < first);
        match (r#type.as_str(), payload.r#type.as_deref().unwrap_or_default()) {
            ("session_meta", _) => self.apply_meta(payload),
            ("turn_context", _) => {
                self.model = payload.model.unwrap_or_default();
                self.awaits_context = false;
                self.cwd = payload.cwd.unwrap_or_else(|| self.cwd.clone());
            }
            (_, "thread_settings_applied") => {
                self.tier_suffix = payload.thread_settings.and_then(|settings| settings.get_tier_suffix());
            }
            (_, "token_count") if is_inherited => {
                self.counter = payload.info.map(|counters| counters.total_token_usage).or(self.counter);
            }
            _ if is_inherited => {}
            (_, kind @ ("task_started" | "user_message")) => {
                self.awaits_context |= kind == "task_started" && !self.model.is_empty();
                self.reply_began = None;
                self.calls.clear();
                if !self.is_subagent && !payload.is_automatic_turn() {
                    session.prompts.push(at);
                }
            }
            (_, "function_call" | "custom_tool_call" | "local_shell_call") => {
                self.reply_began.get_or_insert(at);
                self.calls.push(payload.parse_call().begin(session, at));
                if payload.is_script_call() {
                    self.script_call_id = payload.call_id;
                }
            }
            // A script may compute its patch, so only these rows name the files for certain.
            (_, "item_completed" | "patch_apply_end") => {
                if let Some(id) = &self.script_call_id {
                    ToolCall::new(id, false, payload.into_edits(), Default::default).merge(session);
                }
            }
            (_, "web_search_call") => {
                self.reply_began.get_or_insert(at);
                self.web_search_count += u32::from(payload.is_billed_search());
            }
            (_, "reasoning" | "message") => {
                self.reply_began.get_or_insert(at);
            }
            ("token_usage_record", _) => {
                self.has_records = true;
                let usage = payload.usage.unwrap_or_default();
                let key =
                    create_record_key(payload.session_id.or(payload.thread_id), payload.response_id, usage);
                self.add_reply(key, at, payload.model.filter(|_| !self.awaits_context), usage, session);
            }
            // An automatic review's request. The reviewer's own file, if it has one, repeats it.
            (_, "raw_response_completed") => {
                if let Some((reviewer, usage)) = payload.guardian.zip(payload.token_usage) {
                    let key = create_record_key(self.root_id.clone(), payload.response_id, usage);
                    let request = self.create_request(key, at, &reviewer.model, usage, session);
                    session.add(request);
                }
            }
            (_, "token_count") if !self.has_records => {
                if let Some(counters) = payload.info {
                    self.apply_counters(at, counters, session);
                }
            }
            _ => {}
        }
    }

    /// The first `meta` is the thread's own, and any later one is an ancestor's.
    fn apply_meta(&mut self, meta: Payload) {
        if self.root_id.is_none() {
            self.root_id = meta.get_root_id();
            self.is_subagent = meta.is_subagent();
            self.first_own_ordinal = meta.subagent_history_start_ordinal;
            self.counter_owner = meta.id.clone();
        }
        if self.first_own_ordinal.is_none() {
            self.counter_owner = meta.forked_from_id.or(meta.id);
        }
    }

    /// Older versions have only a running total, which repeats, and which a fork inherits.
    fn apply_counters(&mut self, at: Millis, counters: Counters, session: &mut Session) {
        let total = counters.total_token_usage;
        let previous = self.counter.replace(total);
        let last = counters.last_token_usage.unwrap_or_else(|| total.subtract(previous.unwrap_or_default()));
        let is_new_request = match previous {
            Some(previous) => previous != total,
            None => self.reply_began.is_some() || last == total,
        };
        if is_new_request {
            self.add_reply(digest((&self.counter_owner, total, last)), at, None, last, session);
        }
    }

    fn add_reply(
        &mut self,
        key: u64,
        at: Millis,
        model: Option<String>,
        usage: Usage,
        session: &mut Session,
    ) {
        let at = self.reply_began.take().unwrap_or(at);
        let model =
            format!("{}{}", model.as_ref().unwrap_or(&self.model), self.tier_suffix.unwrap_or_default());
        let request = Request {
            calls: std::mem::take(&mut self.calls),
            web_search_count: std::mem::take(&mut self.web_search_count),
            gap: self.tier_suffix.is_none().then_some(Gap::ServiceTier),
            ..self.create_request(key, at, &model, usage, session)
        };
        session.add(request);
    }

    fn create_request(
        &self,
        key: u64,
        at: Millis,
        model: &str,
        usage: Usage,
        session: &mut Session,
    ) -> Request {
        Request {
            key,
            at,
            model: session.shared(model),
            cwd: session.shared(&self.cwd),
            tokens: usage.to_tokens(),
            ..Request::default()
        }
    }
}

/// A gateway's `response_id` may be unique only within one session.
fn create_record_key(root_id: Option<String>, response_id: Option<String>, usage: Usage) -> u64 {
    let is_unique = response_id.as_ref().is_some_and(|id| is_provider_id(id, "resp_"));
    digest((root_id.filter(|_| !is_unique), response_id, usage))
}
