//! Finds the sessions that a sync must read. Any session may have worked in any repository, so each is
//! read once, and again when it changes.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use jiff::Timestamp;

use super::{LedgerSync, Omission};
use crate::checkpoint::{CheckpointData, FileState};
use crate::git::read_birth_time;
use crate::session::{DAY, Millis, Session, digest};
use crate::transcripts::{self, Header, Transcript};

/// For how long an unchanged session is read again for a new commit or a new price.
const RETRY_DURATION: Millis = 30 * DAY;

pub struct DueSession {
    pub key: u64,
    pub stamp: u64,
    /// When its oldest file was created.
    pub created: Option<Millis>,
    /// The main one is first.
    pub files: Vec<Transcript>,
}

impl DueSession {
    /// Returns None if no file has a header now. `directories` are guesses at where the agent worked.
    pub fn read(&self, directories: &[PathBuf]) -> Option<(Header, io::Result<Session>)> {
        let header = self.files.iter().find_map(|file| file.read_header(directories).ok()?)?;
        let paths: Vec<_> = self.files.iter().map(|file| file.path.as_path()).collect();
        let agent = self.files[0].agent;
        let session = transcripts::read(agent, &header, &paths).and_then(|session| match session.gap {
            // A gap is shown with its session's requests, so without any it would not be shown.
            Some(gap) if session.requests.is_empty() => Err(io::Error::other(format!(
                "{} {}",
                agent.id(),
                gap.descriptions().collect::<Vec<_>>().join(", and ")
            ))),
            _ => Ok(session),
        });
        Some((header, session))
    }
}

/// Returns the sessions that changed, and those that wait for a commit or a price. Parents precede forks.
pub fn find_due_sessions(
    sync: &LedgerSync,
    data: &mut CheckpointData,
    since: Millis,
    reflog_stamp: u64,
    directories: &[PathBuf],
) -> (Vec<DueSession>, Vec<Omission>) {
    let (files, errors) = sync.stores.list(since);
    let mut omissions: Vec<_> = errors.into_iter().map(Omission::new).collect();
    let sessions = group_files(files, data, directories, &mut omissions);
    // Lost requests stay lost when their transcript is deleted.
    data.sessions.retain(|key, state| sessions.contains_key(key) || state.lost.is_some());
    let (now, periods) = (Timestamp::now().as_millisecond(), digest(sync.periods));
    let mut due_sessions = Vec::new();
    for (key, mut files) in sessions {
        files.sort_by_cached_key(|file| (file.path.iter().count(), file.path.clone()));
        let stamp =
            digest((periods, files.iter().map(|file| (file.changed, file.bytes)).collect::<Vec<_>>()));
        let is_due = data.sessions.get(&key).is_none_or(|state| {
            let is_stale = state.prices.is_some_and(|version| version != sync.prices.version)
                || state.waiting_at.is_some_and(|waiting_at| waiting_at != reflog_stamp);
            state.stamp != stamp || is_stale && files.iter().any(|file| now - file.changed < RETRY_DURATION)
        });
        if is_due {
            let created = files.iter().filter_map(|file| read_birth_time(&file.path)).min();
            due_sessions.push(DueSession { key, stamp, created, files });
        }
    }
    due_sessions.sort_by_key(|due| (due.created, due.files[0].changed));
    (due_sessions, omissions)
}

/// Returns the files of each session, by the session's key.
fn group_files(
    files: Vec<Transcript>,
    data: &mut CheckpointData,
    directories: &[PathBuf],
    omissions: &mut Vec<Omission>,
) -> BTreeMap<u64, Vec<Transcript>> {
    let known_files = std::mem::take(&mut data.files);
    let mut sessions: BTreeMap<u64, Vec<Transcript>> = BTreeMap::new();
    for file in files {
        let (key, empty) = (file.key(), FileState::Empty(digest((file.changed, file.bytes))));
        let state = match known_files.get(&key) {
            Some(state) if matches!(state, FileState::PartOf(_)) || *state == empty => *state,
            _ => match file.read_header(directories) {
                Ok(header) => {
                    header.map_or(empty, |header| FileState::PartOf(digest((file.agent, header.session))))
                }
                Err(error) => {
                    omissions.push(Omission::from_read_error(&file, &error));
                    continue;
                }
            },
        };
        data.files.insert(key, state);
        if let FileState::PartOf(session) = state {
            sessions.entry(session).or_default().push(file);
        }
    }
    sessions
}
