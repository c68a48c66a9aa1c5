//! Reads the repository of each shared service once, off the daemon's thread.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use portzero_proto::cloud::Repository;
use portzero_proto::name::Domain;

use crate::checkout::{Checkout, local_identity};
use crate::discovery::Claimant;
use crate::registry::{Name, Table};

/// By the claimant's key and its checkout. A restarted service may be in a new repository at the same path.
#[derive(Default)]
pub struct Identities(HashMap<(String, Checkout), Repository>);

impl Identities {
    /// Reads the identities that `table` needs and that are missing, and drops the others.
    pub async fn refresh(&mut self, table: &Table) {
        let shared = table.names.iter().filter(|(domain, name)| is_shared(domain, name));
        let cache_keys: Vec<_> =
            shared.filter_map(|(_, name)| build_cache_key(&name.target.as_ref()?.claim.claimant)).collect();
        self.0.retain(|key, _| cache_keys.contains(key));
        for key in cache_keys {
            if let Entry::Vacant(entry) = self.0.entry(key) {
                let (_, checkout) = entry.key().clone();
                entry.insert(crate::off_thread(move || checkout.ensure_identity()).await);
            }
        }
    }

    /// Drops the identity of `claimant`, so that the next refresh reads its present remote.
    pub fn invalidate(&mut self, claimant: &Claimant) {
        if let Some(key) = build_cache_key(claimant) {
            self.0.remove(&key);
        }
    }

    /// Returns None if `claimant` has no checkout.
    pub fn get(&self, claimant: &Claimant) -> Option<&Repository> {
        self.0.get(&build_cache_key(claimant)?)
    }
}

/// Returns the identity of a `claimant` that has no checkout.
pub fn build_standalone_identity(claimant: &Claimant) -> Repository {
    local_identity(&claimant.title(), claimant.title())
}

pub fn is_shared(domain: &Domain, name: &Name) -> bool {
    domain.cloud_label().is_some() || name.shared.is_some()
}

fn build_cache_key(claimant: &Claimant) -> Option<(String, Checkout)> {
    Some((claimant.key(), claimant.checkout()?.clone()))
}
