//! Runs a git command on its own thread, so that the caller can read transcripts meanwhile.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::thread::{self, JoinHandle};

use portzero_proto::fault::Failure;

pub struct GitProcess<T>(JoinHandle<Result<T, Failure>>);

impl<T: Send + 'static> GitProcess<T> {
    /// If git fails, its stderr is appended to the message of `failure`.
    pub(super) fn start(
        directory: &Path,
        arguments: Vec<OsString>,
        failure: Failure,
        parse: fn(&str) -> T,
    ) -> Self {
        let mut git = Command::new("git");
        git.current_dir(directory).args(arguments);
        Self(thread::spawn(move || {
            let output = git.output().map_err(|error| {
                Failure::new(
                    "no_git",
                    format!("Cannot run git: {error}."),
                    "Install git, and put it on PATH.",
                )
            })?;
            if output.status.success() {
                return Ok(parse(&String::from_utf8_lossy(&output.stdout)));
            }
            let stderr = String::from_utf8_lossy(&output.stderr);
            let message = format!("{}: {}.", failure.message, stderr.trim().trim_start_matches("fatal: "));
            Err(Failure { message, ..failure })
        }))
    }

    pub fn finish(self) -> Result<T, Failure> {
        self.0.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
