//! Re-keys observations after a checkout has moved.

use std::sync::atomic::Ordering::Relaxed;

use super::{Observations, Party};
use crate::checkout::Checkout;

impl Party {
    pub(super) fn is_in_checkout(&self, checkout: &Checkout) -> bool {
        self.checkout.as_ref().is_some_and(|own| own.root == checkout.root)
    }

    pub(super) fn relocate(&mut self, from: &Checkout, to: &Checkout) {
        if self.is_in_checkout(from) {
            self.checkout = Some(to.clone());
        }
    }
}

impl Observations {
    /// Re-keys every ledger and edge whose checkout has the root of `from` to `to`, merges them with those
    /// that `to` already has, and schedules a save.
    ///
    /// A target that holds a ledger of `from` keeps recording there, so the caller must replace it.
    pub fn relocate(&self, from: &Checkout, to: &Checkout) {
        for ledger in self.ledgers() {
            ledger.relocate_callers(from, to);
            let mut party = ledger.party.clone();
            party.relocate(from, to);
            if party != ledger.party {
                let destination = self.ledger(party);
                ledger.move_into(&destination);
            }
        }
        self.relocation_count.fetch_add(1, Relaxed);
    }

    /// Returns the number of relocations so far. A cache of parties is stale once it changes.
    pub(super) fn get_relocation_count(&self) -> u32 {
        self.relocation_count.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::sync::Arc;

    use portzero_proto::view::{Protocol, Via};

    use super::*;
    use crate::observe::{EdgeKey, Exchange};

    fn create_party(name: &str, checkout: &Checkout) -> Party {
        Party { name: name.into(), checkout: Some(checkout.clone()) }
    }

    fn record_call(observations: &Observations, caller: &Party, callee: &Party) {
        let exchange = Exchange {
            method: "GET",
            path: "/orders",
            status: 200,
            micros: 1,
            test: None,
            edge: Some(EdgeKey { from: caller, protocol: Protocol::Http, via: Via::Tunnel, port: None }),
            is_first_on_connection: true,
            error: None,
        };
        observations.record_exchange(&observations.ledger(callee.clone()), &exchange);
    }

    #[test]
    fn relocate_with_existing_destination_merges_and_marks_unsaved() {
        let [old, new, other] =
            ["/missing/old", "/missing/new", "/missing/other"].map(|root| Checkout::of(Path::new(root)));
        let observations = Observations::new(Arc::default());
        for checkout in [&old, &new] {
            record_call(&observations, &create_party("web", checkout), &create_party("api", checkout));
        }
        record_call(&observations, &create_party("web", &old), &create_party("db", &other));
        observations.ledgers().iter().for_each(|ledger| drop(ledger.take_changes()));

        observations.relocate(&old, &new);

        let take_changes = |party| observations.ledger(party).take_changes().unwrap();
        let source = take_changes(create_party("api", &old));
        assert!(source.routes.replaces_all && source.last_seen.is_none());
        let merged = take_changes(create_party("api", &new));
        assert_eq!(merged.routes.routes[0].tally.count, 2);
        assert_eq!(merged.edges.len(), 1);
        assert_eq!((&merged.edges[0].from, merged.edges[0].requests), (&create_party("web", &new), 2));
        assert_eq!(observations.ledger(create_party("api", &new)).recent(10, |_| true).1, 2);
        assert_eq!(take_changes(create_party("db", &other)).edges[0].from, create_party("web", &new));
    }
}
