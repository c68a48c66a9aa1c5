//! Finds and reads what the agents wrote. Each agent's format stands in its own file.

mod claude;
mod codex;
mod gemini;
mod grok;
mod json;
mod lines;
mod opencode;
mod pi;
mod stores;
#[cfg(test)]
mod tests;
mod tools;
mod usage;

use std::io;
use std::path::{Path, PathBuf};

use portzero_proto::cost::{Agent, Gap, Nanos};

pub use self::stores::Stores;
use crate::session::{Millis, Session, digest};

/// A file of one session or, for opencode, a session in its database.
#[derive(Debug, Clone)]
pub struct Transcript {
    pub agent: Agent,
    pub path: PathBuf,
    pub changed: Millis,
    pub(crate) bytes: u64,
    listed: Option<Header>,
}

#[derive(Debug, Clone)]
pub struct Header {
    /// For a subagent, the session that started it.
    pub session: String,
    pub cwd: String,
}

impl Transcript {
    pub(crate) fn key(&self) -> u64 {
        digest((self.path.to_string_lossy(), self.listed.as_ref().map(|header| &header.session)))
    }

    /// Returns None if the transcript has no usage of its own to record, and an error if it may have some
    /// but names no session or directory. `directories` are the caller's guesses at where the agent worked.
    pub fn read_header(&self, directories: &[PathBuf]) -> io::Result<Option<Header>> {
        let lookup = match self.agent {
            Agent::Claude => claude::read_header(&self.path),
            Agent::Codex => codex::read_header(&self.path),
            Agent::Opencode => return Ok(self.listed.clone()),
            Agent::Pi => pi::read_header(&self.path),
            Agent::Grok => grok::read_header(&self.path),
            Agent::Gemini => gemini::read_header(&self.path, directories),
        };
        match lookup {
            Ok(HeaderLookup::Found(header)) => Ok(Some(header)),
            Ok(HeaderLookup::Excluded) => Ok(None),
            Ok(HeaderLookup::Absent) => self.ensure_no_usage().map(|()| None),
            // The agent deleted, archived or compressed the file after it was listed.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn ensure_no_usage(&self) -> io::Result<()> {
        let header = Header { session: String::new(), cwd: String::new() };
        let session = read(self.agent, &header, &[&self.path])?;
        let message = if !session.requests.is_empty() {
            "it has usage but no session id or working directory"
        } else if session.gap.is_some_and(|gap| gap.contains(Gap::DamagedLines)) {
            "it has invalid JSON lines, and no session id or working directory"
        } else {
            return Ok(());
        };
        Err(io::Error::new(io::ErrorKind::InvalidData, message))
    }
}

enum HeaderLookup {
    Found(Header),
    Absent,
    /// Another transcript has this one's usage, or it belongs to none of the caller's directories.
    Excluded,
}

impl HeaderLookup {
    fn from_fields(session: Option<String>, cwd: Option<String>) -> Self {
        session.zip(cwd).map_or(Self::Absent, |(session, cwd)| Self::Found(Header { session, cwd }))
    }
}

/// Reads all the transcripts of one session.
pub fn read(agent: Agent, header: &Header, paths: &[&Path]) -> io::Result<Session> {
    let mut session = Session::default();
    let mut each = |read: &dyn Fn(&Path, &str, &mut Session) -> io::Result<bool>| {
        paths.iter().try_fold(false, |damaged, path| Ok(read(path, &header.cwd, &mut session)? || damaged))
    };
    let is_damaged = match agent {
        Agent::Codex => each(&codex::read),
        Agent::Opencode => each(&|database, _, session| opencode::read(database, header, session)),
        Agent::Pi => each(&pi::read),
        Agent::Grok => each(&grok::read),
        Agent::Gemini => each(&gemini::read),
        Agent::Claude => claude::read(paths, &header.cwd, &mut session),
    }?;
    if is_damaged {
        Gap::DamagedLines.add_to(&mut session.gap);
    }
    Ok(session.finish())
}

/// Agents write 0 for a model that they cannot price, or that a subscription covers.
fn nanos(usd: f64) -> Option<Nanos> {
    (usd > 0.0).then(|| (usd * 1e9).round() as Nanos)
}
