//! Selects the account that owns a checkout's tunnels, threads, reviews and cost, for the daemon and the client.

mod selection;
mod store;

use portzero_proto::cloud::Repository;
use portzero_proto::cloud::owner::{
    OwnedRecord, Owner, OwnerListing, OwnerSource, RememberedOwner, parse_label_owner,
};
use portzero_proto::cost::api::Standing;
use portzero_proto::ipc::Reply;

pub use self::selection::{Choice, Selection};
use self::store::OwnerStore;
use super::Api;
use crate::checkout::Checkout;
use crate::home::Home;

/// What the server and this machine know about one checkout's owner.
pub struct OwnerResolver {
    server: String,
    repository: Repository,
    listing: OwnerListing,
    /// Those of `listing.records` that are `repository`'s.
    records: Vec<OwnedRecord>,
    remembered: Option<Owner>,
    store: OwnerStore,
}

impl OwnerResolver {
    /// Loads the resolver for `checkout`. Nothing about it is sent to the server.
    pub async fn load(api: &Api, home: &Home, checkout: &Checkout) -> Reply<Self> {
        let owned_checkout = checkout.clone();
        let repository = crate::off_thread(move || owned_checkout.ensure_identity()).await;
        if checkout.repository.is_none() {
            return Self::load_unversioned(api, home, repository).await;
        }
        Self::load_from(api, OwnerStore::Repository(checkout.clone()), repository).await
    }

    /// Loads the resolver for a directory or service that has no git directory.
    pub(crate) async fn load_unversioned(api: &Api, home: &Home, repository: Repository) -> Reply<Self> {
        let store = OwnerStore::StateDirectory { home: home.clone(), key: repository.key.clone() };
        Self::load_from(api, store, repository).await
    }

    async fn load_from(api: &Api, store: OwnerStore, repository: Repository) -> Reply<Self> {
        let listing: OwnerListing = api.get("/api/owners", &()).await?;
        let owned_store = store.clone();
        let mut entries = crate::off_thread(move || owned_store.read_entries()).await?.into_iter();
        let entry = entries.find(|entry| entry.server == api.server && entry.user == listing.user);
        Ok(Self {
            server: api.server.clone(),
            records: repository.select_records(listing.records.clone()),
            remembered: entry.map(|entry| entry.owner),
            repository,
            listing,
            store,
        })
    }

    /// Stores `choice`, and returns notes for the user if that changed the owner.
    ///
    /// The default is not stored, so that the user is asked once a team of theirs has the repository.
    pub async fn remember_choice(&self, choice: &Choice) -> Reply<Vec<String>> {
        let Choice { owner, source } = choice;
        let is_new = matches!(source, OwnerSource::Requested | OwnerSource::EarlierUse);
        if !is_new || self.remembered.as_ref() == Some(owner) {
            return Ok(Vec::new());
        }
        let entry = RememberedOwner {
            server: self.server.clone(),
            user: self.listing.user.clone(),
            owner: owner.clone(),
        };
        let store = self.store.clone();
        crate::off_thread(move || store.write_entry(entry)).await?;
        let reason =
            if *source == OwnerSource::EarlierUse { ", which you have used for it before" } else { "" };
        let mut notes = vec![format!(
            "This checkout's owner is now {owner}{reason}. `portzero repository owner NAME` changes it."
        )];
        notes.extend(self.describe_mismatches(owner));
        Ok(notes)
    }

    /// Like [`Self::remember_choice`], after an operation that has succeeded: a failure becomes a note.
    pub async fn finish_operation(&self, choice: &Choice) -> Vec<String> {
        let result = self.remember_choice(choice).await;
        result.unwrap_or_else(|failure| vec![format!("{} {}", failure.message, failure.fix)])
    }

    /// Returns a note for each share link and ledger of this repository that is not `owner`'s.
    pub fn describe_mismatches(&self, owner: &Owner) -> Vec<String> {
        let labels = self.list_published_labels().filter(|label| parse_label_owner(label) != owner.name);
        let notes = labels.map(|label| {
            format!("{label} is still published, and its threads belong to {}.", parse_label_owner(label))
        });
        notes.chain(self.describe_ledger_mismatch(owner)).collect()
    }

    /// Returns a note if the user's work is recorded in a ledger that is not `owner`'s.
    pub fn describe_ledger_mismatch(&self, owner: &Owner) -> Option<String> {
        let ledger_owner = self.find_ledger_owner().filter(|name| *name != owner.name)?;
        Some(format!(
            "Your cost is recorded in the ledger of {ledger_owner}, but this checkout's owner is {owner}. \
             To record it there instead: `portzero cost enable --team {} --switch`.",
            owner.name
        ))
    }

    /// Returns the name of the account whose ledger records the user's work in this repository.
    pub fn find_ledger_owner(&self) -> Option<String> {
        let mut ledgers = self.repository.select_records(self.listing.agreed_ledgers.clone()).into_iter();
        ledgers.find(|ledger| ledger.is_agreed_for(&self.repository)).map(|ledger| ledger.owner)
    }

    /// Returns the labels of the user's valid share links for this repository, under any account.
    pub fn list_published_labels(&self) -> impl Iterator<Item = &String> {
        self.records.iter().flat_map(|record| &record.published_labels)
    }

    /// Returns whether the user has a valid share link for `label`, for any repository.
    pub(crate) fn is_published(&self, label: &str) -> bool {
        self.listing.records.iter().flat_map(|record| &record.published_labels).any(|other| other == label)
    }

    /// Updates the listing after the user's approvals of `label` were withdrawn.
    pub(crate) fn remove_published_label(&mut self, label: &str) {
        for record in self.records.iter_mut().chain(&mut self.listing.records) {
            record.published_labels.retain(|other| other != label);
        }
    }

    /// Updates the listing after the user has agreed to record this repository in `ledger`.
    pub fn set_agreed_ledger(&mut self, ledger: Standing) {
        self.listing.agreed_ledgers = vec![ledger];
    }

    pub fn get_repository(&self) -> &Repository {
        &self.repository
    }

    pub fn has_remembered_owner(&self) -> bool {
        self.remembered.is_some()
    }
}
