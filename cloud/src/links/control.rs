//! One daemon's link, from the upgrade to its end.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::ensure;
use axum::body::Body;
use axum::extract::Request;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use portzero_link::{Pipe, Role};
use portzero_proto::cloud::tunnel::{
    CONNECTION_ID_HEADER, CONTROL_HOST, MAX_OFFERS, Offer, Offers, SERVED_PATH, SYNC_PATH, Served, Standing,
    Verdicts,
};
use portzero_proto::fault::Failure;
use portzero_proto::view::TunnelStatus;
use tokio::time::{sleep, timeout};

use super::offers::{OfferKey, StoredOffers};
use super::{Link, Route, build_http2_client, read_json};
use crate::Server;
use crate::ops::User;
use crate::ops::tokens::{hash, is_revoked};
use crate::replicas::{LEASE_DURATION, generate_id};

const SERVED_TIMEOUT: Duration = Duration::from_secs(3);

/// An offer, with the id of its tunnel or the reason why it has none.
type Registration = (Offer, Result<i64, Failure>);

impl Server {
    pub async fn run_link(&self, user: User, instance: String, upgrade: OnUpgrade) -> anyhow::Result<()> {
        let pipe = Pipe::over(TokioIo::new(upgrade.await?), Role::Server).await;
        let (sender, connection) = build_http2_client().handshake(TokioIo::new(pipe)).await?;
        let link = Arc::new(Link {
            user_id: user.id,
            sender,
            changed: Default::default(),
            is_user_changed: Default::default(),
            closed: Default::default(),
        });
        let link_id = generate_id();
        self.links.connected.lock().insert(link_id, link.clone());
        let stored = StoredOffers { link_id, user, instance_hash: hash(&instance), keys: None };
        let ended = tokio::select! {
            ended = connection => ended.map_err(Into::into),
            ended = self.synchronize_link(&link, stored) => ended,
            () = link.closed.cancelled() => Ok(()),
        };
        self.links.connected.lock().remove(&link_id);
        drop(link);
        // Rows that stayed would keep the names from other daemons.
        while self.delete_offers(link_id).await.is_err() {
            sleep(LEASE_DURATION).await;
        }
        ended
    }

    /// Registers the daemon's offers whenever they change, and sends it the verdicts whenever those do.
    async fn synchronize_link(&self, link: &Link, mut stored: StoredOffers) -> anyhow::Result<()> {
        let mut registrations = Vec::new();
        let mut verdicts: Verdicts = None;
        loop {
            let request = build_control_request(SYNC_PATH, serde_json::to_vec(&verdicts)?.into())?;
            let mut exchange = pin!(async {
                read_json::<Offers>(link.sender.clone().send_request(request).await?.into_body()).await
            });
            loop {
                let new_offers = tokio::select! {
                    offers = &mut exchange => Some(offers?.0),
                    () = link.changed.notified(), if verdicts.is_some() => None,
                };
                let is_answered = new_offers.is_some();
                if let Some(offers) = new_offers {
                    registrations = self.register_offers(&mut stored, offers, &registrations).await?;
                }
                let mut current = self.build_verdicts(stored.link_id, &registrations);
                if link.is_user_changed.swap(false, Relaxed) || current.is_none() {
                    let offers = registrations.into_iter().map(|(offer, _)| offer).collect();
                    registrations = self.register_offers(&mut stored, offers, &[]).await?;
                    current = self.build_verdicts(stored.link_id, &registrations);
                }
                ensure!(current.is_some(), "its offers were deleted, as when a newer link replaces it");
                if is_answered || current != verdicts {
                    verdicts = current;
                    break;
                }
            }
        }
    }

    /// Looks up the tunnel of each offer that has none in `known`, and stores the link's rows.
    async fn register_offers(
        &self,
        stored: &mut StoredOffers,
        offers: Vec<Offer>,
        known: &[Registration],
    ) -> anyhow::Result<Vec<Registration>> {
        ensure!(offers.len() <= MAX_OFFERS, "more than {MAX_OFFERS} offers");
        ensure!(!is_revoked(&self.db, &stored.user).await?, "its token was revoked");
        let mut registrations = Vec::new();
        for offer in offers {
            let tunnel_id = match known.iter().find(|(known_offer, _)| *known_offer == offer) {
                Some((_, Ok(tunnel_id))) => Ok(*tunnel_id),
                _ => match self.register_offer(&stored.user, &offer).await {
                    // The daemon reconnects, which retries it.
                    Err(error) if error.status.is_server_error() => return Err(error.into()),
                    registered => registered.map_err(|error| error.failure),
                },
            };
            registrations.push((offer, tunnel_id));
        }
        let keys = registrations.iter().filter_map(|(offer, tunnel_id)| {
            Some(OfferKey { label: offer.label.clone(), tunnel_id: *tunnel_id.as_ref().ok()? })
        });
        self.save_offers(stored, keys.collect()).await?;
        Ok(registrations)
    }

    /// Returns None if the routing table lacks one of the link's registered offers.
    fn build_verdicts(&self, link_id: i64, registrations: &[Registration]) -> Verdicts {
        let table = self.links.table.read();
        let build_verdict = |label: &str, tunnel_id: i64| {
            let mut offers = table.get_offers(label).iter();
            let offer = offers.find(|offer| (offer.link_id, offer.tunnel.id) == (link_id, tunnel_id))?;
            let status = offer.tunnel.status();
            if status == TunnelStatus::Published && table.get_route(label)?.offer_id != offer.offer_id {
                let message = format!("Another machine is serving {label}.");
                return Some(Err(Failure::new("name_held", message, "Stop that one, or use another name.")));
            }
            Some(Ok(Standing {
                status,
                url: self.settings.tunnel_url(label),
                repository_url: self.format_repository_url(offer.tunnel.repository_id),
            }))
        };
        let verdicts = registrations.iter().map(|(offer, tunnel_id)| match tunnel_id {
            Ok(tunnel_id) => Some((offer.clone(), build_verdict(&offer.label, *tunnel_id)?)),
            Err(failure) => Some((offer.clone(), Err(failure.clone()))),
        });
        verdicts.collect()
    }
}

impl Route {
    /// Asks the daemon for the branch and commit. They are empty if it does not answer, so that the
    /// comment that needs them is still stored.
    pub async fn fetch_served(&self) -> Served {
        let exchange = async {
            let request =
                build_control_request(&format!("{SERVED_PATH}{}", self.tunnel.label), Body::empty())?;
            read_json(self.forward(request, None).await?.into_body()).await
        };
        timeout(SERVED_TIMEOUT, exchange).await.ok().and_then(Result::ok).unwrap_or_default()
    }
}

fn build_control_request(path: &str, body: Body) -> anyhow::Result<Request> {
    Ok(Request::post(format!("http://{CONTROL_HOST}{path}")).header(CONNECTION_ID_HEADER, 0).body(body)?)
}
