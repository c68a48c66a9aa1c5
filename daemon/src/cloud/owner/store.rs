//! Stores chosen owners: in the git directory, or in the state directory for a checkout that has none.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;

use portzero_proto::cloud::owner::RememberedOwner;
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;
use serde::{Deserialize, Serialize};

use crate::checkout::Checkout;
use crate::cloud::credentials::write_private_json;
use crate::home::Home;

#[derive(Clone)]
pub enum OwnerStore {
    Repository(Checkout),
    /// `key` is the repository key of a directory or service outside version control.
    StateDirectory {
        home: Home,
        key: String,
    },
}

#[derive(Default, Serialize, Deserialize)]
struct OwnersFile {
    owners_by_repository_key: BTreeMap<String, Vec<RememberedOwner>>,
}

impl OwnerStore {
    pub fn read_entries(&self) -> Reply<Vec<RememberedOwner>> {
        match self {
            Self::Repository(checkout) => Ok(checkout.list_remembered_owners()),
            Self::StateDirectory { home, key } => {
                let mut file = read_file(home).map_err(|error| {
                    Failure::new(
                        "owners_unusable",
                        format!("Cannot read {}: {error}.", home.get_owners_path().display()),
                        "Delete it, and choose again with `portzero repository owner NAME`.",
                    )
                })?;
                Ok(file.owners_by_repository_key.remove(key).unwrap_or_default())
            }
        }
    }

    pub fn write_entry(&self, entry: RememberedOwner) -> Reply<()> {
        let (result, path) = match self {
            Self::Repository(checkout) => {
                (checkout.remember_owner(entry), checkout.repository.as_deref().unwrap_or_default().into())
            }
            Self::StateDirectory { home, key } => (update_file(home, key, entry), home.get_owners_path()),
        };
        result.map_err(|error| {
            Failure::new(
                "owner_not_saved",
                format!("Cannot store this checkout's owner in {}: {error}.", path.display()),
                "Make it writable, or pass --team to each command.",
            )
        })
    }
}

fn read_file(home: &Home) -> io::Result<OwnersFile> {
    match fs::read(home.get_owners_path()) {
        Ok(bytes) => Ok(serde_json::from_slice(&bytes)?),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(OwnersFile::default()),
        Err(error) => Err(error),
    }
}

fn update_file(home: &Home, key: &str, entry: RememberedOwner) -> io::Result<()> {
    // The daemon and commands both write the file.
    let directory = File::open(home.path())?;
    directory.lock()?;
    let mut file = read_file(home)?;
    entry.insert_into(file.owners_by_repository_key.entry(key.to_owned()).or_default());
    write_private_json(home, &home.get_owners_path(), &file)
}
