//! Where each agent keeps its transcripts.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use portzero_proto::cost::Agent;

use super::{Transcript, opencode};
use crate::session::Millis;

const MAX_DEPTH: usize = 6;
/// Tool output, and the pi-subagents extension's debug copies of transcripts.
const SKIPPED_DIRECTORIES: [&str; 3] = ["tool-results", "terminal", "subagent-artifacts"];

#[derive(Debug, Clone)]
pub struct Stores(Vec<(Agent, PathBuf)>);

impl Stores {
    pub fn locate(home: &Path, variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let moved = |name, usual: PathBuf| match variable(name).filter(|value| !value.is_empty()) {
            Some(value) => home.join(Path::new(&value).strip_prefix("~").unwrap_or(value.as_ref())),
            None => usual,
        };
        let codex = moved("CODEX_HOME", home.join(".codex"));
        let opencode = moved("XDG_DATA_HOME", home.join(".local/share")).join("opencode");
        let pi = moved("PI_CODING_AGENT_DIR", home.join(".pi/agent")).join("sessions");
        let mut stores = vec![
            (Agent::Claude, moved("CLAUDE_CONFIG_DIR", home.join(".claude")).join("projects")),
            (Agent::Codex, codex.join("sessions")),
            (Agent::Codex, codex.join("archived_sessions")),
            (Agent::Pi, moved("PI_CODING_AGENT_SESSION_DIR", pi)),
            (Agent::Grok, moved("GROK_HOME", home.join(".grok")).join("sessions")),
            (Agent::Gemini, moved("GEMINI_CLI_HOME", home.into()).join(".gemini/tmp")),
        ];
        let databases = opencode::find_databases(&opencode, variable("OPENCODE_DB"));
        stores.extend(databases.into_iter().map(|path| (Agent::Opencode, path)));
        Self(stores)
    }

    /// Adds the place of a transcript that a hook was told about, if it lies in no known store.
    pub fn including(mut self, agent: Agent, transcript: &Path) -> Self {
        if !self.0.iter().any(|(_, store)| transcript.starts_with(store)) {
            self.0.extend([(agent, transcript.into()), (agent, transcript.with_extension(""))]);
        }
        self
    }

    pub fn only(mut self, agent: Agent) -> Self {
        self.0.retain(|(owner, _)| *owner == agent);
        self
    }

    /// The transcripts that changed at or after `since`, and why a store could not be listed.
    pub fn list(&self, since: Millis) -> (Vec<Transcript>, Vec<String>) {
        let (mut found, mut faults) = (Vec::new(), Vec::new());
        for (agent, store) in &self.0 {
            let Ok(metadata) = fs::metadata(store) else { continue };
            if *agent != Agent::Opencode {
                walk(*agent, store.clone(), &metadata, MAX_DEPTH, &mut found, &mut faults);
                continue;
            }
            match opencode::sessions(store, since) {
                Ok(sessions) => found.extend(sessions.into_iter().map(|(header, changed)| Transcript {
                    agent: *agent,
                    path: store.clone(),
                    changed,
                    bytes: 0,
                    listed: Some(header),
                })),
                Err(error) => faults.push(format!("Cannot read {}: {error}.", store.display())),
            }
        }
        // A file's time comes from a coarser clock than the times inside it.
        found.retain(|transcript| transcript.changed >= since.saturating_sub(2000));
        (found, faults)
    }
}

fn walk(
    agent: Agent,
    path: PathBuf,
    metadata: &Metadata,
    depth: usize,
    found: &mut Vec<Transcript>,
    faults: &mut Vec<String>,
) {
    if metadata.is_file() && is_transcript(agent, &path) {
        let changed = metadata.mtime() * 1000 + metadata.mtime_nsec() / 1_000_000;
        found.push(Transcript { agent, path, changed, bytes: metadata.len(), listed: None });
    } else if metadata.is_dir() && depth > 0 && !SKIPPED_DIRECTORIES.iter().any(|name| path.ends_with(name)) {
        let entries = match fs::read_dir(&path) {
            Ok(entries) => entries,
            Err(error) if error.kind() == ErrorKind::NotFound => return,
            Err(error) => return faults.push(format!("Cannot read {}: {error}.", path.display())),
        };
        for path in entries.flatten().map(|entry| entry.path()) {
            if let Ok(metadata) = fs::metadata(&path) {
                walk(agent, path, &metadata, depth - 1, found, faults);
            }
        }
    }
}

fn is_transcript(agent: Agent, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match agent {
        Agent::Claude => name.ends_with(".jsonl") || name == "calls.jsonl.record",
        Agent::Grok => name == "updates.jsonl",
        Agent::Gemini => {
            path.iter().any(|part| part == "chats") && (name.ends_with(".jsonl") || name.ends_with(".json"))
        }
        // Codex writes to the plain file whenever both exist.
        Agent::Codex if name.ends_with(".jsonl.zst") => !path.with_extension("").exists(),
        Agent::Codex | Agent::Pi | Agent::Opencode => name.ends_with(".jsonl"),
    }
}
