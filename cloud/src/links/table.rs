//! The routing table: the valid offers of each name, and the one that serves it.

use std::collections::HashMap;
use std::sync::Arc;

use portzero_proto::view::TunnelStatus;

use super::channel::Channel;
use super::offers::OfferRow;
use crate::ops::tunnels::Tunnel;

#[derive(Default)]
pub struct RoutingTable(HashMap<String, Entry>);

struct Entry {
    /// Oldest first.
    offers: Vec<OfferRow>,
    route: Arc<Route>,
}

/// The offer that serves a name, with all that the edge needs.
pub struct Route {
    pub offer_id: i64,
    pub tunnel: Tunnel,
    /// The share link's key. None unless the tunnel is published.
    pub key: Option<String>,
    pub channel: Channel,
}

impl RoutingTable {
    pub fn get_route(&self, label: &str) -> Option<&Arc<Route>> {
        self.0.get(label).map(|entry| &entry.route)
    }

    pub fn get_offers(&self, label: &str) -> &[OfferRow] {
        self.0.get(label).map_or(&[], |entry| &entry.offers)
    }

    pub fn list_labels(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    pub fn clear(&mut self) {
        self.0.drain().for_each(|(_, entry)| entry.route.channel.close());
    }

    /// Replaces the offers of `label`. `open_channel` returns the channel and the key for an offer. Open
    /// streams survive only if the same offer serves the name to the same visitors.
    pub fn replace_entry(
        &mut self,
        label: String,
        offers: Vec<OfferRow>,
        open_channel: impl FnOnce(&OfferRow) -> (Channel, Option<String>),
    ) {
        let mut previous = self.0.remove(&label).map(|entry| entry.route);
        // An offer that is waiting for approval does not keep an approved one out.
        let published = offers.iter().find(|offer| offer.tunnel.status() == TunnelStatus::Published);
        if let Some(offer) = published.or(offers.first()) {
            let (channel, key) = open_channel(offer);
            let unchanged = previous.take_if(|route| {
                (route.offer_id, &route.key, route.tunnel.is_public)
                    == (offer.offer_id, &key, offer.tunnel.is_public)
            });
            let channel = unchanged.map_or(channel, |route| route.channel.clone());
            let route =
                Arc::new(Route { offer_id: offer.offer_id, tunnel: offer.tunnel.clone(), key, channel });
            self.0.insert(label, Entry { offers, route });
        }
        if let Some(route) = previous {
            route.channel.close();
        }
    }
}
