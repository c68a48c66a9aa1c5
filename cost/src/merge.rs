//! Merges a new reading of a session with the ledger's record of it, so that the record never gets worse.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashMapExt, HashSet};
use portzero_proto::cost::{EntrySource, RecordedEntry};

use crate::attribution::{Assignment, Entries, Share, Target};
use crate::locations::Owner;
use crate::session::{Millis, Request, Session, convert_to_date};

/// A request within the consent periods that no other session counts.
pub type CountedRequest<'a> = (&'a Request, &'a Assignment);

#[derive(Default)]
pub struct StoredSession {
    pub entries: Vec<RecordedEntry>,
    shares: HashMap<u64, Vec<Share>>,
}

impl StoredSession {
    pub fn new(entries: Vec<RecordedEntry>) -> Self {
        let mut shares: HashMap<u64, Vec<Share>> = HashMap::new();
        for RecordedEntry { entry, source } in &entries {
            let Some(source) = source else { continue };
            let target = Target {
                commit: entry.commit.as_ref().and_then(|commit| commit.parse().ok()),
                branch: entry.branch.as_deref().map(Into::into),
                evidence: source.evidence,
                provenance: entry.provenance,
                confidence: source.confidence,
                clone_id: u64::from_str_radix(&source.clone, 16).unwrap_or(0),
            };
            for (key, index, count) in parse_requests(source) {
                shares.entry(key).or_default().push(Share { index, count, target: target.clone() });
            }
        }
        shares.values_mut().for_each(|shares| shares.sort_by_key(|share| share.index));
        Self { entries, shares }
    }

    pub fn list_shares(&self, request: &Request) -> &[Share] {
        self.shares.get(&request.key).map_or(&[], Vec::as_slice)
    }

    /// Returns the better of the `fresh` and the stored shares of `request`.
    pub fn select_shares(
        &self,
        request: &Request,
        fresh: Vec<Share>,
        owner: Option<Owner>,
        clone_id: u64,
    ) -> Vec<Share> {
        let stored = self.list_shares(request);
        let has_commit = |shares: &[Share]| shares.iter().any(|share| share.target.commit.is_some());
        let is_stored_better = if fresh.is_empty() {
            // Only the clone that recorded a request can find that it belongs to another repository.
            owner != Some(Owner::Other) || stored.iter().any(|share| share.target.clone_id != clone_id)
        } else {
            // Both wait for a commit, and the stored shares may still know their branch or their files.
            let is_unchanged = !stored.is_empty()
                && !has_commit(&fresh)
                && (fresh[0].target.branch.is_none() || stored[0].target.clone_id != clone_id);
            fresh.iter().all(|share| share.target.is_weak()) && (has_commit(stored) || is_unchanged)
        };
        if is_stored_better { stored.to_vec() } else { fresh }
    }

    /// Returns the session's new entries. Stored entries that `requests` cannot reproduce are kept, and
    /// the requests that they count are removed from `requests`.
    pub fn merge_entries(
        &self,
        session: &Session,
        file_created: Option<Millis>,
        requests: &mut Vec<CountedRequest>,
    ) -> Vec<RecordedEntry> {
        let mut kept = self.keep_unreadable_entries(requests);
        let has_copies = file_created.is_some_and(|created| self.remove_version_1_copies(created, requests));
        kept.extend(self.keep_version_1_entries(requests, has_copies));
        if !kept.is_empty() {
            // It would stand for the kept entries' usage a second time.
            requests.retain(|(request, _)| !request.is_derived);
        }
        let mut entries = Entries::default();
        for (request, assignment) in requests.iter() {
            for share in &assignment.shares {
                entries.add(request, share, session.gap);
            }
        }
        kept.into_iter().cloned().chain(entries.finish()).collect()
    }

    /// Keeps each entry that counts a request which the transcripts no longer have. The agent's total
    /// then fits no more, so the entries of commits and of derived requests keep their price too.
    fn keep_unreadable_entries(&self, requests: &mut Vec<CountedRequest>) -> Vec<&RecordedEntry> {
        let mut readable: HashSet<_> = requests.iter().map(|(request, _)| request.key).collect();
        if self.shares.keys().all(|key| readable.contains(key)) {
            return Vec::new();
        }
        let mut is_kept = vec![false; self.entries.len()];
        // A kept entry's requests may have shares in other entries, which must then be kept too.
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (index, recorded) in self.entries.iter().enumerate() {
                let is_settled = recorded
                    .source
                    .as_ref()
                    .is_some_and(|source| recorded.entry.commit.is_some() || source.requests.is_empty());
                if !is_kept[index]
                    && (is_settled || list_request_keys(recorded).any(|key| !readable.contains(&key)))
                {
                    list_request_keys(recorded).for_each(|key| _ = readable.remove(&key));
                    is_kept[index] = true;
                    has_changed = true;
                }
            }
        }
        requests.retain(|(request, _)| readable.contains(&request.key));
        self.entries.iter().zip(is_kept).filter(|(_, is_kept)| *is_kept).map(|(entry, _)| entry).collect()
    }

    /// A fork's copies are older than its file. Version 1 left them out if it had read the parent, whose
    /// transcript may be gone now. They are removed if the entries of version 1 need none of them.
    fn remove_version_1_copies(&self, file_created: Millis, requests: &mut Vec<CountedRequest>) -> bool {
        let entries = self.entries.iter().filter(|recorded| recorded.source.is_none());
        let recorded_count: u64 = entries.map(|recorded| recorded.entry.requests).sum();
        let is_own = |(request, _): &CountedRequest| {
            request.at >= file_created || !self.list_shares(request).is_empty()
        };
        let own_count = requests.iter().filter(|request| is_own(request)).count();
        let has_copies = own_count < requests.len() && (1..=own_count as u64).contains(&recorded_count);
        if has_copies {
            requests.retain(is_own);
        }
        has_copies
    }

    /// Entries of database version 1 do not list their requests, so they are taken to count the first of
    /// their day. A day's entries are kept unless the new reading explains all of those requests.
    /// With `has_copies` all are kept, because only they show that the copies are counted elsewhere.
    fn keep_version_1_entries(
        &self,
        requests: &mut Vec<CountedRequest>,
        has_copies: bool,
    ) -> Vec<&RecordedEntry> {
        let mut days: BTreeMap<_, Vec<&RecordedEntry>> = BTreeMap::new();
        for recorded in self.entries.iter().filter(|recorded| recorded.source.is_none()) {
            days.entry(recorded.entry.day).or_default().push(recorded);
        }
        let mut kept = Vec::new();
        for (day, entries) in days {
            let mut covered = requests.clone();
            covered.retain(|(request, _)| {
                convert_to_date(request.get_day_number()) == day && self.list_shares(request).is_empty()
            });
            covered.sort_by_key(|(_, assignment)| assignment.owner == Some(Owner::Other));
            let mut uncovered_count: u64 = entries.iter().map(|recorded| recorded.entry.requests).sum();
            covered.retain(|(request, _)| {
                let is_covered = uncovered_count > 0;
                uncovered_count = uncovered_count.saturating_sub(request.count.into());
                is_covered
            });
            if has_copies || uncovered_count > 0 || !is_explained(&entries, &covered) {
                let keys: HashSet<_> = covered.iter().map(|(request, _)| request.key).collect();
                requests.retain(|(request, _)| !keys.contains(&request.key));
                kept.extend(entries);
            }
        }
        kept
    }
}

/// Whether each of `requests` has direct evidence, or a commit that agrees with `entries`.
fn is_explained(entries: &[&RecordedEntry], requests: &[CountedRequest]) -> bool {
    let mut remaining: HashMap<Option<String>, u64> = HashMap::new();
    for RecordedEntry { entry, .. } in entries {
        *remaining.entry(entry.commit.clone()).or_default() += entry.requests;
    }
    let mut take = |commit: Option<String>, count: u64| {
        remaining.get_mut(&commit).filter(|left| **left >= count).map(|left| *left -= count).is_some()
    };
    requests.iter().all(|(request, assignment)| match assignment.shares.first() {
        None => assignment.owner == Some(Owner::Other),
        Some(share) if share.target.is_weak() => {
            let count = request.count.into();
            take(share.target.commit.map(|commit| commit.to_string()), count) || take(None, count)
        }
        Some(_) => true,
    })
}

pub fn list_request_keys(recorded: &RecordedEntry) -> impl Iterator<Item = u64> {
    recorded.source.iter().flat_map(parse_requests).map(|(key, _, _)| key)
}

/// Returns the key, share index and share count of each request.
fn parse_requests(source: &EntrySource) -> impl Iterator<Item = (u64, usize, usize)> {
    source.requests.split(' ').filter_map(|item| {
        let (key, share) = item.split_once(':').unwrap_or((item, "0/1"));
        let (index, count) = share.split_once('/')?;
        let (index, count) =
            index.parse().ok().zip(count.parse().ok()).filter(|(index, count)| index < count)?;
        Some((u64::from_str_radix(key, 16).ok()?, index, count))
    })
}
