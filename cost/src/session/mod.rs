//! What is kept of a transcript, whichever agent wrote it. It holds no prompt.

mod call;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use jiff::civil::Date;
use portzero_proto::cost::{Gap, Nanos, Tokens};
use serde::Serialize;

pub use self::call::{Call, CommitReference, Effect, MAX_COMMAND_DURATION};

/// Milliseconds since 1970.
pub type Millis = i64;
pub const DAY: Millis = 86_400_000;
/// An index in `Session::calls`.
pub type CallIndex = u32;

/// Returns the XXH3 hash of `value` as JSON. Both are specified, so the result may be stored.
pub fn digest(value: impl Serialize) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&serde_json::to_vec(&value).expect("digested values have no maps or paths"))
}

/// Returns the XXH3 hash of `id`, without the allocation that `digest` makes.
pub fn hash_id(id: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(id.as_bytes())
}

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// The same for every copy of the request, in any session and any later reading. Ledgers store it,
    /// so a change to how a reader derives it would count recorded requests again.
    pub key: u64,
    /// A moment before the tools that it called began.
    pub at: Millis,
    /// For a record that sums a whole turn, the turn's duration. Its `calls` are those begun in that time.
    pub lasted: u32,
    pub count: u32,
    pub model: Arc<str>,
    pub cwd: Arc<str>,
    pub tokens: Tokens,
    /// Searches that the provider ran within the request, and charges for separately.
    pub web_search_count: u32,
    /// The provider was told to keep inference in one region, which costs more.
    pub is_regional: bool,
    /// The agent's own figure, until the session is priced.
    pub nanos: Option<Nanos>,
    /// The tool calls that it made.
    pub calls: Vec<CallIndex>,
    /// It stands for the difference between the agent's total and the transcript, so it has no stable `key`.
    pub is_derived: bool,
    pub gap: Option<Gap>,
}

impl Request {
    /// Returns the number of days from 1970 to the request, in UTC.
    pub fn get_day_number(&self) -> i64 {
        self.at.div_euclid(DAY)
    }
}

pub fn convert_to_date(day_number: i64) -> Date {
    let midnight = jiff::Timestamp::from_millisecond(day_number * DAY).unwrap_or_default();
    jiff::tz::Offset::UTC.to_datetime(midnight).date()
}

/// The agent's own running total for one model.
#[derive(Debug, Clone)]
pub struct Stated {
    pub model: String,
    pub tokens: Tokens,
    pub web_search_count: u32,
    pub nanos: Option<Nanos>,
    /// It covers the requests up to here.
    pub until: Millis,
}

#[derive(Debug, Default)]
pub struct Session {
    pub requests: Vec<Request>,
    pub calls: Vec<Call>,
    /// When a person sent a prompt. Messages that the agent generates, and prompts to subagents, are excluded.
    pub prompts: Vec<Millis>,
    /// One for each model, all with the same `until`.
    pub stated: Vec<Stated>,
    /// Applies to every request. `Prices::apply` also adds it to each request that has a `gap` of its own.
    pub gap: Option<Gap>,
    request_index: HashMap<u64, u32>,
    open_calls: HashMap<u64, u32>,
    texts: Vec<Arc<str>>,
}

impl Session {
    /// Returns each call with the request that made it.
    pub(crate) fn list_calls(&self) -> impl Iterator<Item = (&Request, &Call)> {
        let requests = self.requests.iter();
        requests.flat_map(move |request| {
            request.calls.iter().map(move |call| (request, &self.calls[*call as usize]))
        })
    }

    /// Returns the indexes of the requests that follow each prompt.
    pub(crate) fn list_turns(&self) -> Vec<Range<usize>> {
        let starts =
            self.prompts.iter().map(|prompt| self.requests.partition_point(|request| request.at < *prompt));
        let mut bounds: Vec<_> = [0].into_iter().chain(starts).chain([self.requests.len()]).collect();
        bounds.dedup();
        bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    /// A session repeats a few models and folders thousands of times.
    pub(crate) fn shared(&mut self, text: &str) -> Arc<str> {
        self.texts.iter().rev().find(|known| ***known == *text).cloned().unwrap_or_else(|| {
            self.texts.push(text.into());
            self.shared(text)
        })
    }

    /// Agents write one reply several times, and early copies hold partial counts.
    pub(crate) fn add(&mut self, request: Request) {
        let index = *self.request_index.entry(request.key).or_insert(self.requests.len() as u32);
        match self.requests.get_mut(index as usize) {
            Some(known) => {
                // Copies may divide the same tokens differently, so one copy supplies all the counts.
                let rank = |tokens: &Tokens| (tokens.output, tokens.total(), tokens.cache_write_1h);
                if rank(&request.tokens) > rank(&known.tokens) {
                    known.tokens = request.tokens;
                    known.model = request.model;
                }
                known.count = known.count.max(request.count);
                known.web_search_count = known.web_search_count.max(request.web_search_count);
                known.is_regional |= request.is_regional;
                if let Some(gap) = request.gap {
                    gap.add_to(&mut known.gap);
                }
                known.at = known.at.min(request.at);
                known.calls.extend(request.calls);
                known.calls.sort_unstable();
                known.calls.dedup();
            }
            None => self.requests.push(Request { count: request.count.max(1), ..request }),
        }
    }

    /// A call that has begun and not ended keeps its index when its row is repeated.
    pub(crate) fn begin_call(&mut self, id: u64, call: Call) -> CallIndex {
        *self.open_calls.entry(id).or_insert_with(|| {
            self.calls.push(call);
            self.calls.len() as CallIndex - 1
        })
    }

    /// Returns the call `id` if it has begun and not ended.
    pub(crate) fn get_open_call(&mut self, id: u64) -> Option<&mut Call> {
        self.calls.get_mut(*self.open_calls.get(&id)? as usize)
    }

    /// Only the shell's output counts as an announcement: a file that was read may quote a commit.
    pub(crate) fn end_call(&mut self, id: u64, ended: Millis, announced: Vec<CommitReference>) {
        if let Some(index) = self.open_calls.remove(&id) {
            let call = &mut self.calls[index as usize];
            call.ended = Some(ended);
            if call.is_shell {
                call.announced = announced;
            }
        }
    }

    pub(crate) fn finish(mut self) -> Self {
        self.request_index = HashMap::new();
        // Placeholders for interrupted replies have no usage, and no real model.
        self.requests.retain(|request| request.tokens.total() > 0 || request.nanos.is_some());
        for Request { tokens, .. } in &mut self.requests {
            tokens.reasoning = tokens.reasoning.min(tokens.output);
        }
        self.requests.sort_unstable_by_key(|request| (request.at, request.key));
        self.prompts.sort_unstable();
        self.prompts.dedup();
        for request in self.requests.iter_mut().filter(|request| request.lasted > 0) {
            let turn = request.at..=request.at + Millis::from(request.lasted);
            let calls = (0..).zip(&self.calls).filter(|(_, call)| turn.contains(&call.began));
            request.calls = calls.map(|(index, _)| index).collect();
        }
        self
    }
}
