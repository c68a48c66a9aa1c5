//! Attributes sessions, merges them with the ledger's records and uploads them, in batches.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use portzero_proto::cost::api::Upload;
use portzero_proto::cost::{RecordedEntry, SessionRecord};
use portzero_proto::fault::Failure;

use super::LedgerSync;
use super::discovery::DueSession;
use crate::attribution::LocatedSession;
use crate::checkpoint::{Checkpoint, LostRequests, SessionState};
use crate::git::Histories;
use crate::locations::{Locator, Owner};
use crate::merge::{CountedRequest, StoredSession};
use crate::session::Session;

const MAX_BATCH_SESSIONS: usize = 100;
const MAX_BATCH_REQUESTS: usize = 5000;
/// Saving rewrites the whole checkpoint, so it takes at most 1/`SAVE_COST_FACTOR` of a long import.
const SAVE_COST_FACTOR: u32 = 20;

struct QueuedSession<'a> {
    due: &'a DueSession,
    id: String,
    session: Session,
    located: LocatedSession<'a>,
    /// Whether the ledger may have a record of it. The ids of other sessions are never sent.
    is_relevant: bool,
}

pub struct Recorder<'a> {
    sync: &'a LedgerSync<'a>,
    checkpoint: &'a mut Checkpoint,
    locator: &'a Locator<'a>,
    histories: &'a Histories<'a>,
    reflog_stamp: u64,
    queue: Vec<QueuedSession<'a>>,
    next_save: Instant,
}

impl<'a> Recorder<'a> {
    pub fn new(
        sync: &'a LedgerSync,
        checkpoint: &'a mut Checkpoint,
        locator: &'a Locator,
        histories: &'a Histories,
        reflog_stamp: u64,
    ) -> Self {
        Self {
            sync,
            checkpoint,
            locator,
            histories,
            reflog_stamp,
            queue: Vec::new(),
            next_save: Instant::now(),
        }
    }

    pub fn add_session(&mut self, due: &'a DueSession, id: String, session: Session) -> Result<(), Failure> {
        let located = LocatedSession::new(&session, self.locator, self.histories);
        let is_consented = session.requests.iter().any(|request| self.sync.is_consented(request.at));
        let is_relevant = is_consented && located.has_work_in_clone()
            || self.checkpoint.data.recorded_sessions.contains(&due.key);
        if !is_relevant && !located.may_have_lost_work() {
            let state = SessionState { stamp: due.stamp, prices: None, waiting_at: None, lost: None };
            self.checkpoint.data.sessions.insert(due.key, state);
            return Ok(());
        }
        self.queue.push(QueuedSession { due, id, session, located, is_relevant });
        let request_count: usize = self.queue.iter().map(|queued| queued.session.requests.len()).sum();
        if self.queue.len() < MAX_BATCH_SESSIONS && request_count < MAX_BATCH_REQUESTS {
            return Ok(());
        }
        self.flush()?;
        let started = Instant::now();
        if started >= self.next_save {
            self.sync.save_checkpoint(self.checkpoint)?;
            let interval: Duration = started.elapsed() * SAVE_COST_FACTOR;
            self.next_save = started + interval;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<(), Failure> {
        let ids: Vec<_> =
            self.queue.iter().filter(|queued| queued.is_relevant).map(|queued| queued.id.clone()).collect();
        let records = if ids.is_empty() { Vec::new() } else { self.sync.client.fetch_sessions(Some(ids))? };
        let mut records: HashMap<_, _> =
            records.into_iter().map(|record| ((record.agent, record.id.clone()), record)).collect();
        let mut upload = Upload::default();
        for queued in std::mem::take(&mut self.queue) {
            let (agent, id, key) = (queued.due.files[0].agent, queued.id.clone(), queued.due.key);
            let (revision, stored_entries) = records
                .remove(&(agent, id.clone()))
                .map_or((0, Vec::new()), |record| (record.revision, record.entries));
            let stored = StoredSession::new(stored_entries);
            let entries = self.build_entries(queued, &stored);
            let data = &mut self.checkpoint.data;
            let commits = entries.iter().filter_map(|recorded| recorded.entry.commit.clone());
            data.unlinked_commits.extend(commits.filter(|commit| !data.commits.contains_key(commit)));
            if !entries.is_empty() {
                data.recorded_sessions.insert(key);
            }
            if entries != stored.entries {
                upload.sessions.push(SessionRecord { agent, id, revision, entries });
            }
        }
        if upload.sessions.is_empty() { Ok(()) } else { self.sync.client.upload(&upload) }
    }

    /// Returns the session's new entries, and notes its state in the checkpoint.
    fn build_entries(&mut self, queued: QueuedSession, stored: &StoredSession) -> Vec<RecordedEntry> {
        let QueuedSession { due, mut session, located, is_relevant, .. } = queued;
        let may_have_lost_work = located.may_have_lost_work();
        let assignments = located.attribute(&session, stored, self.locator.clone_id);
        let claims: Vec<_> = session
            .requests
            .iter()
            .map(|request| (request.key, !is_relevant || self.checkpoint.claim_request(request.key, due.key)))
            .collect();
        if claims.iter().any(|(_, is_own)| !is_own) {
            // A fork's totals include its parent's.
            session.stated.clear();
        }
        self.sync.prices.apply(&mut session);

        // Pricing may have inserted derived requests, each of which is assigned like the one before it.
        let mut requests: Vec<CountedRequest> = Vec::with_capacity(session.requests.len());
        let mut next_index = 0;
        for request in &session.requests {
            next_index += usize::from(claims.get(next_index).is_some_and(|(key, _)| *key == request.key));
            let index = next_index.saturating_sub(1);
            if claims.get(index).is_some_and(|(_, is_own)| *is_own) && self.sync.is_consented(request.at) {
                requests.push((request, &assignments[index]));
            }
        }
        let entries = stored.merge_entries(&session, due.created, &mut requests);

        requests.retain(|(_, assignment)| {
            may_have_lost_work && assignment.owner == Some(Owner::Unknown) && assignment.shares.is_empty()
        });
        let lost = requests.first().zip(requests.last()).map(|((first, _), (last, _))| LostRequests {
            count: requests.iter().map(|(request, _)| u64::from(request.count)).sum(),
            first: first.at,
            last: last.at,
        });
        let is_waiting = lost.is_some() || entries.iter().any(|recorded| recorded.entry.commit.is_none());
        let state = SessionState {
            stamp: due.stamp,
            prices: Some(self.sync.prices.version),
            waiting_at: is_waiting.then_some(self.reflog_stamp),
            lost,
        };
        self.checkpoint.data.sessions.insert(due.key, state);
        entries
    }
}
