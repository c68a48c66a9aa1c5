//! Sums attributed requests into the entries that the ledger keeps.

use std::collections::BTreeMap;
use std::fmt::Write;

use portzero_proto::cost::{
    Confidence, Entry, EntrySource, Evidence, Gap, MAX_LABEL, Nanos, RecordedEntry, Tokens,
};

use super::{Share, Target};
use crate::session::{Request, Session};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a> {
    target: &'a Target,
    day: i64,
    model: &'a str,
    is_priced: bool,
    gap: Option<Gap>,
}

#[derive(Default)]
struct Sum {
    request_count: u64,
    tokens: Tokens,
    nanos: Nanos,
    request_list: String,
}

#[derive(Default)]
pub struct Entries<'a>(BTreeMap<Key<'a>, Sum>);

impl<'a> Entries<'a> {
    pub fn add(&mut self, request: &'a Request, share: &'a Share, session_gap: Option<Gap>) {
        let key = Key {
            target: &share.target,
            day: request.get_day_number(),
            model: &request.model,
            is_priced: request.nanos.is_some(),
            gap: request.gap.or(session_gap),
        };
        let sum = self.0.entry(key).or_default();
        sum.request_count += share.divide(request.count.into());
        sum.tokens += request.tokens.map(|count| share.divide(count));
        sum.nanos = sum.nanos.saturating_add(share.divide(request.nanos.unwrap_or(0)));
        let _ = match share.count {
            _ if request.is_derived => Ok(()),
            1 => write!(sum.request_list, "{:x} ", request.key),
            count => write!(sum.request_list, "{:x}:{}/{count} ", request.key, share.index),
        };
    }

    pub fn finish(self) -> Vec<RecordedEntry> {
        let entries = self.0.into_iter().map(|(Key { target, day, model, is_priced, gap }, sum)| {
            let confidence = match (is_priced, gap) {
                (false, _) => Confidence::Low,
                (true, Some(_)) => target.confidence.min(Confidence::Medium),
                (true, None) => target.confidence,
            };
            let entry = Entry {
                commit: target.commit.map(|commit| commit.to_string()),
                branch: target.branch.as_deref().filter(|branch| is_branch(branch)).map(label),
                day: crate::session::convert_to_date(day),
                model: label(strip_directories(model)),
                requests: sum.request_count,
                tokens: sum.tokens,
                nanos: is_priced.then_some(sum.nanos),
                provenance: target.provenance,
                confidence,
                gap,
            };
            let source = EntrySource {
                evidence: target.evidence,
                confidence: target.confidence,
                clone: format!("{:x}", target.clone_id),
                requests: sum.request_list.trim_end().into(),
            };
            RecordedEntry { entry, source: Some(source) }
        });
        entries.collect()
    }
}

/// Returns the session's usage, with no commits.
pub fn sum_unattributed(session: &Session) -> Vec<Entry> {
    let share =
        Share { index: 0, count: 1, target: Target::new(None, None, Evidence::None, Confidence::High, 0) };
    let mut entries = Entries::default();
    session.requests.iter().for_each(|request| entries.add(request, &share, session.gap));
    entries.finish().into_iter().map(|recorded| recorded.entry).collect()
}

/// A detached HEAD goes by a revision.
fn is_branch(name: &str) -> bool {
    let is_id = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    !is_id && !name.is_empty() && !name.ends_with("HEAD") && !name.contains(['~', '^'])
}

/// A local model may be named by the path of its file, and paths are never sent.
fn strip_directories(model: &str) -> &str {
    match model.rsplit_once('/') {
        Some((directories, file)) if model.starts_with(['/', '~', '.']) || directories.contains('/') => file,
        _ if model.is_empty() => "unknown",
        _ => model,
    }
}

fn label(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_LABEL)].replace(char::is_control, "")
}
