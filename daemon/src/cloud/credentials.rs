//! The file that says which server the user is logged in to. A token is stored with its server's
//! origin, and is sent nowhere else.

use std::io::Write;
use std::path::Path;

use portzero_proto::cloud::account::Identity;
use portzero_proto::fault::Failure;
use serde::{Deserialize, Serialize};

use crate::home::Home;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Credentials {
    pub current: Option<Login>,
    /// Kept while the user is logged in elsewhere, so that `login --local` finds everything again.
    pub local: Option<Login>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    /// Scheme, host and port.
    pub server: String,
    pub token: String,
    /// The token was made for this login, so logging out revokes it.
    pub is_own_token: bool,
    pub identity: Identity,
    /// The port of the server that the daemon runs.
    pub local_port: Option<u16>,
}

impl std::fmt::Debug for Login {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} at {}", self.identity.user, self.server)
    }
}

impl Credentials {
    pub fn load(home: &Home) -> Result<Self, Failure> {
        // Another user's file would send reviews to a server of their choice.
        home.refuse_if_foreign()?;
        match std::fs::read(home.credentials()) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Self::default()),
            read => read
                .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
                .map_err(|error| unusable(home, &error)),
        }
    }

    pub fn save(&self, home: &Home) -> Result<(), Failure> {
        home.create()?;
        write_private_json(home, &home.credentials(), self).map_err(|error| unusable(home, &error))
    }
}

/// Atomically replaces the file at `path`, which is in `home`.
pub(super) fn write_private_json(home: &Home, path: &Path, value: &impl Serialize) -> std::io::Result<()> {
    // A temporary file is 0600 from the start.
    let mut draft = tempfile::NamedTempFile::new_in(home.path())?;
    draft.write_all(&serde_json::to_vec_pretty(value)?)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

pub fn not_logged_in() -> Failure {
    let ways = "`portzero login --local` (no server or password needed) or `portzero login --server URL`";
    Failure::new(
        "not_logged_in",
        format!("Not logged in. Log in with {ways}."),
        "Run one of those `portzero login` commands in a terminal.",
    )
}

fn unusable(home: &Home, error: &std::io::Error) -> Failure {
    Failure::new(
        "credentials_unusable",
        format!("Cannot use {}: {error}.", home.credentials().display()),
        "Delete it, and log in again.",
    )
}
