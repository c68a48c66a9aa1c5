//! What was seen of the traffic. It lives in memory, so a count is exact the moment a response has
//! arrived, and the store copies it to disk off the request path.

mod budget;
pub mod callers;
mod ledger;
mod open_connections;
pub mod protocol;
mod recent;
mod relocation;
pub mod sockets;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use portzero_proto::name::Domain;
use serde::{Deserialize, Serialize};

pub use self::ledger::{EdgeKey, Exchange, Ledger, LedgerChanges};
pub use self::open_connections::{ConnectionState, ConnectionUsage};
pub use self::recent::next_request_id;
use crate::checkout::Checkout;
use crate::store::Unsaved;

/// One end of an edge: a name in a checkout, or a container that has no name.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Party {
    pub name: Arc<str>,
    pub checkout: Option<Checkout>,
}

impl Party {
    pub fn service(domain: &Domain, checkout: Option<&Checkout>) -> Self {
        Self { name: domain.as_str().into(), checkout: checkout.cloned() }
    }

    pub fn domain(&self) -> Option<Domain> {
        self.name.to_string().try_into().ok()
    }

    pub fn is_demo(&self) -> bool {
        self.domain().is_some_and(|domain| domain.is_demo())
    }
}

pub struct Observations {
    ledgers: Mutex<HashMap<Party, Arc<Ledger>>>,
    unsaved: Arc<Unsaved>,
    exchanges: AtomicU32,
    relocation_count: AtomicU32,
}

impl Observations {
    pub fn new(unsaved: Arc<Unsaved>) -> Self {
        Self { ledgers: Mutex::default(), unsaved, exchanges: 0.into(), relocation_count: 0.into() }
    }

    pub fn record_exchange(&self, ledger: &Ledger, exchange: &Exchange<'_>) {
        /// This many add about 2 MB at most.
        const WEIGH_EVERY: u32 = 2048;
        ledger.record_exchange(exchange);
        if self.exchanges.fetch_add(1, Relaxed).is_multiple_of(WEIGH_EVERY) {
            budget::enforce(&self.ledgers());
        }
    }

    pub fn ledger(&self, party: Party) -> Arc<Ledger> {
        let new = |party: &Party| Arc::new(Ledger::new(party.clone(), self.unsaved.clone()));
        self.ledgers.lock().entry(party).or_insert_with_key(new).clone()
    }

    /// For parties that traffic can invent without end, such as names that nothing serves.
    pub fn ledger_if_room(&self, party: Party) -> Option<Arc<Ledger>> {
        const ROOM: usize = 5000;
        let has_room = {
            let ledgers = self.ledgers.lock();
            ledgers.len() < ROOM || ledgers.contains_key(&party)
        };
        has_room.then(|| self.ledger(party))
    }

    pub fn ledgers(&self) -> Vec<Arc<Ledger>> {
        self.ledgers.lock().values().cloned().collect()
    }

    /// Drops all that was seen of some services, as callee and as caller.
    pub fn forget(&self, is_meant: impl Fn(&Party) -> bool) {
        for ledger in self.ledgers() {
            if is_meant(&ledger.party) { ledger.clear() } else { ledger.forget_callers(&is_meant) }
        }
    }

    /// Restores the edges of tunnel connections that are in use, after [`Self::forget`].
    pub fn record_active_connections(&self) {
        self.ledgers().iter().for_each(|ledger| ledger.record_active_connections());
    }

    /// Frees the ledgers that are empty, saved and unused.
    pub fn prune(&self) {
        self.ledgers.lock().retain(|_, ledger| Arc::strong_count(ledger) > 1 || !ledger.is_spent());
    }
}
