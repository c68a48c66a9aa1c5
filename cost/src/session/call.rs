//! What is kept of a tool call.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::Millis;
use crate::edit_text::EditText;

/// How long a command may run on before the transcript shows its output.
pub const MAX_COMMAND_DURATION: Millis = 600_000;

/// One tool call.
#[derive(Debug, Clone, Default)]
pub struct Call {
    pub began: Millis,
    pub ended: Option<Millis>,
    pub is_shell: bool,
    pub effects: Vec<Effect>,
    /// Empty unless it edits a file.
    pub text: EditText,
    pub announced: Vec<CommitReference>,
}

impl Call {
    /// Returns the time of its result or, while it has none, of its start.
    pub fn get_end(&self) -> Millis {
        self.ended.unwrap_or(self.began)
    }

    /// Returns the time in which it may have committed.
    pub fn get_period(&self) -> RangeInclusive<Millis> {
        let is_committing = self.effects.iter().any(|effect| matches!(effect, Effect::Commit { .. }));
        self.began..=self.ended.unwrap_or(self.began + if is_committing { MAX_COMMAND_DURATION } else { 0 })
    }

    /// Returns where it committed, by its commands or else by its output.
    pub fn list_commit_directories(&self) -> Vec<&Path> {
        let mut directories = Vec::new();
        let mut last_directory = None;
        for effect in &self.effects {
            match effect {
                Effect::Commit { directory } => {
                    directories.push(directory.as_deref().unwrap_or(Path::new("")))
                }
                Effect::Unknown { directory } => last_directory = directory.as_deref(),
                _ => {}
            }
        }
        if directories.is_empty() && !self.announced.is_empty() {
            directories.push(last_directory.unwrap_or(Path::new("")));
        }
        directories
    }
}

/// What a call does. A relative path starts at the request's `cwd`. A `directory` is None when unknown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    /// Writes or deletes a file or a directory.
    Edit(PathBuf),
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    Commit {
        directory: Option<PathBuf>,
    },
    AddWorktree {
        directory: PathBuf,
        path: PathBuf,
    },
    /// Runs a program that may change any file.
    Unknown {
        directory: Option<PathBuf>,
    },
}

impl Effect {
    /// Returns the file that it changes, or the directory that it runs in.
    pub fn get_path(&self) -> Option<&Path> {
        match self {
            Self::Edit(path) | Self::Move { to: path, .. } | Self::AddWorktree { directory: path, .. } => {
                Some(path)
            }
            Self::Commit { directory } | Self::Unknown { directory } => directory.as_deref(),
        }
    }
}

/// A commit as `git commit` announces it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommitReference {
    pub branch: Option<String>,
    pub prefix: String,
}
