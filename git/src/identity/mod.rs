//! Which repository a checkout is a copy of, as the server knows it.

mod file;
mod history;
mod state;

use std::fs::File;
use std::io;
use std::path::Path;

use portzero_proto::cloud::Repository;
use portzero_proto::cloud::owner::RememberedOwner;
use portzero_proto::cloud::repository::{LOCAL_KEY_PREFIX, get_name_from_key, is_local_key};
use portzero_proto::name::stable_hash;

use self::state::IdentityState;
use crate::Checkout;
use crate::remote::{Remote, read_default_remote};

impl Checkout {
    /// Returns the identity without writing anything or reading commits, so its root commit may be missing
    /// or out of date. It selects at least the records that [`Self::ensure_identity`] does.
    pub fn read_identity(&self) -> Repository {
        match self.read_identity_state() {
            Some((state, remote)) => Repository { root_commit: None, ..self.build_identity(state, remote) },
            None => local_identity(&self.root, self.project()),
        }
    }

    /// Returns the identity, and stores it in the git directory. The first call reads the main branch's history.
    pub fn ensure_identity(&self) -> Repository {
        let Some(directory) = self.repository.as_deref() else { return self.read_identity() };
        let (identity, saved) = self.update_identity(Path::new(directory), |_| {});
        // An id that could not be stored would differ at each call.
        if saved.is_err() && is_local_key(&identity.key) && !file::has_stored_state(Path::new(directory)) {
            return local_identity(directory, identity.name);
        }
        identity
    }

    /// Stores that a person has used this clone as its remote's project, so it is no template's clone.
    pub fn confirm_identity(&self) {
        let _ = self.edit_identity(|state| state.derived_at = None);
    }

    /// Returns the key that this repository had before it was taken for a new project.
    pub fn get_detached_key(&self) -> Option<String> {
        self.read_identity_state()?.0.detached_key
    }

    /// Stores `key` as an earlier key of this repository.
    pub fn link_identity(&self, key: &str) -> io::Result<()> {
        self.edit_identity(|state| state.link(key))
    }

    /// Forgets this repository's earlier keys and its owners.
    pub fn unlink_identity(&self) -> io::Result<()> {
        self.edit_identity(|state| {
            state.detach();
            state.detached_key = None;
        })
    }

    /// Returns the owners that were chosen for this clone, unless it has become another project since.
    pub fn list_remembered_owners(&self) -> Vec<RememberedOwner> {
        let Some(directory) = self.repository.as_deref() else { return Vec::new() };
        self.compute_identity_state(Path::new(directory)).0.owners
    }

    /// Stores `entry` for all worktrees of this clone.
    pub fn remember_owner(&self, entry: RememberedOwner) -> io::Result<()> {
        self.edit_identity(|state| entry.insert_into(&mut state.owners))
    }

    fn edit_identity(&self, edit: impl FnOnce(&mut IdentityState)) -> io::Result<()> {
        let directory = self.repository.as_deref().ok_or_else(|| io::Error::other("not a repository"))?;
        self.update_identity(Path::new(directory), edit).1
    }

    fn read_identity_state(&self) -> Option<(IdentityState, Option<Remote>)> {
        let remote = self.open_repository().as_ref().and_then(read_default_remote);
        let mut state = file::load_state(Path::new(self.repository.as_deref()?), remote.as_ref());
        state.apply_remote(remote.as_ref());
        Some((state, remote))
    }

    /// Returns the identity after `edit`, and the result of storing it.
    fn update_identity(
        &self,
        directory: &Path,
        edit: impl FnOnce(&mut IdentityState),
    ) -> (Repository, io::Result<()>) {
        // Two processes must not each generate an id.
        let _lock = File::open(directory).and_then(|file| file.lock().map(|()| file));
        let (mut state, remote) = self.compute_identity_state(directory);
        edit(&mut state);
        let saved = file::save_state(directory, &state);
        (self.build_identity(state, remote), saved)
    }

    /// Returns the state that is stored in `directory`, updated with the present remote and history.
    fn compute_identity_state(&self, directory: &Path) -> (IdentityState, Option<Remote>) {
        let repository = self.open_repository();
        let remote = repository.as_ref().and_then(read_default_remote);
        let remote_name = remote.as_ref().map(|remote| remote.name.as_str());
        let mut state = file::load_state(directory, remote.as_ref());
        // The remote first: a push that is seen together with a new remote may have gone to that one.
        state.apply_remote(remote.as_ref());
        if let Some((since, name)) = state.derived_at.zip(remote_name)
            && history::has_push_since(&directory.join("logs/refs/remotes").join(name), since)
        {
            state.derived_at = None;
        }
        let root_commit = repository.and_then(|repository| {
            history::find_root_commit(&repository, remote_name, state.root_commit.as_ref())
        });
        state.apply_root_commit(root_commit);
        (state, remote)
    }

    fn build_identity(&self, state: IdentityState, remote: Option<Remote>) -> Repository {
        let is_remote = |key: &String| self.list_remotes().iter().any(|remote| remote.has_key(key));
        Repository {
            name: if is_local_key(&state.key) {
                self.project()
            } else {
                get_name_from_key(&state.key).into()
            },
            equivalent_keys: remote.map(|remote| remote.equivalent_keys).unwrap_or_default(),
            has_previous_remote: state.previous_keys.iter().filter(|key| !is_local_key(key)).any(is_remote),
            key: state.key,
            previous_keys: state.previous_keys,
            path_key: state.path_key,
            root_commit: state.root_commit.map(|root| root.id),
        }
    }
}

/// Returns the identity of something that exists only on this machine, at `location`, and can store no id.
pub fn local_identity(location: &str, name: String) -> Repository {
    Repository { key: hash_location(location), name, ..Repository::default() }
}

fn hash_location(location: &str) -> String {
    let host = nix::unistd::gethostname().unwrap_or_default();
    format!("{LOCAL_KEY_PREFIX}{:016x}", stable_hash(&format!("{} {location}", host.display())))
}
