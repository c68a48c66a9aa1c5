//! Loads entries of the routing table from the database.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::Ordering::Relaxed;

use sqlx::AnyConnection;

use super::LinkChange;
use super::changes::get_latest_revision;
use super::channel::{Channel, Upstream};
use super::offers::{OfferRow, list_offered_labels, load_offers};
use crate::Server;
use crate::error::Result;
use crate::replicas::PeerClient;

impl Server {
    /// Reloads the entries that `changes` affect.
    pub(super) async fn apply_changes(
        &self,
        connection: &mut AnyConnection,
        changes: Vec<LinkChange>,
    ) -> Result<()> {
        let mut labels = BTreeSet::new();
        let mut user_ids = BTreeSet::new();
        for change in changes {
            match change {
                LinkChange::Label(label) => labels.insert(label),
                LinkChange::User(user_id) => user_ids.insert(user_id),
            };
        }
        for user_id in &user_ids {
            labels.extend(list_offered_labels(connection, *user_id).await?);
        }
        let labels = Vec::from_iter(labels);
        let offers = load_offers(connection, Some(&labels)).await?;
        self.replace_entries(labels, offers);
        if !user_ids.is_empty() {
            for link in self.links.connected.lock().values().filter(|link| user_ids.contains(&link.user_id)) {
                link.is_user_changed.store(true, Relaxed);
                link.changed.notify_one();
            }
        }
        Ok(())
    }

    /// Returns the revision that the table then reflects.
    pub(super) async fn reload_table(&self, connection: &mut AnyConnection) -> Result<i64> {
        let revision = get_latest_revision(connection).await?;
        let offers = load_offers(connection, None).await?;
        let labels = self.links.table.read().list_labels();
        self.replace_entries(labels, offers);
        Ok(revision)
    }

    /// Replaces the entries of `labels` and of `offers`, and notifies the links that have offers in them.
    fn replace_entries(&self, labels: Vec<String>, offers: Vec<OfferRow>) {
        let mut entries: HashMap<_, _> = labels.into_iter().map(|label| (label, Vec::new())).collect();
        let peers = self.links.peers.read();
        let connected = self.links.connected.lock();
        for offer in offers {
            if connected.contains_key(&offer.link_id)
                || peers.iter().any(|client| client.peer.id == offer.replica_id)
            {
                entries.entry(offer.tunnel.label.clone()).or_default().push(offer);
            }
        }
        let mut table = self.links.table.write();
        for (label, offers) in entries {
            let affected = table.get_offers(&label).iter().chain(&offers);
            for link in affected.filter_map(|offer| connected.get(&offer.link_id)) {
                link.changed.notify_one();
            }
            table.replace_entry(label, offers, |offer| {
                let upstream = match peers.iter().find(|client| client.peer.id == offer.replica_id) {
                    Some(client) => Upstream::Peer(PeerClient::new(&self.replica, client.peer.clone())),
                    None => Upstream::from_daemon(connected[&offer.link_id].sender.clone()),
                };
                (Channel::new(upstream), self.share_key(&offer.tunnel))
            });
        }
    }
}
