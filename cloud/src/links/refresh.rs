//! The task that renews this replica's lease and applies logged changes to its routing table.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use sqlx::{AnyConnection, ConnectOptions};
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use super::changes::read_changes_after;
use super::{Links, build_unconfirmed_error};
use crate::Server;
use crate::error::Result;
use crate::replicas::{LEASE_DURATION, Peer, PeerClient, RENEWAL_INTERVAL};

/// With SQLite every change passes through this process, so the table stays valid until a refresh fails.
const UNLIMITED_LEASE: Duration = Duration::from_secs(10 * 365 * 86_400);

/// Dropped after any failure, so that the next refresh reconnects and reloads the whole table.
struct Session {
    /// Outside the pool, so that busy handlers cannot delay a renewal.
    connection: AnyConnection,
    applied_revision: Option<i64>,
    next_renewal: Instant,
}

impl Links {
    /// Succeeds once the table has every change that was committed before the call.
    pub async fn refresh(&self) -> Result<()> {
        let mut ticket = 0;
        self.requested_refreshes.send_modify(|count| {
            *count += 1;
            ticket = *count;
        });
        let mut completed = self.completed_refreshes.subscribe();
        match timeout(LEASE_DURATION, completed.wait_for(|count| *count >= ticket)).await {
            Ok(_) => Ok(()),
            Err(_) => Err(build_unconfirmed_error()),
        }
    }

    /// Ends all open streams, and disconnects the daemons so that they find another replica.
    pub fn suspend(&self) {
        if self.lease_deadline.write().take().is_some() {
            tracing::info!("no longer serving tunnels");
        }
        self.table.write().clear();
        self.connected.lock().values().for_each(|link| link.closed.cancel());
    }
}

impl Server {
    pub async fn run_refresh_loop(&self) {
        let links = &self.links;
        let mut requested = links.requested_refreshes.subscribe();
        let mut session = None;
        loop {
            let ticket = *requested.borrow_and_update();
            let started_at = Instant::now();
            if links.check_lease().is_err() {
                links.suspend();
                session = None;
            }
            let deadline = links.lease_deadline.read().unwrap_or(started_at + LEASE_DURATION);
            let refreshed = timeout_at(deadline, self.refresh_table(session.take())).await;
            match refreshed.context("the database did not answer within the lease").flatten() {
                Ok(next_session) => {
                    links.completed_refreshes.send_replace(ticket);
                    let _ = timeout_at(next_session.next_renewal, requested.changed()).await;
                    session = Some(next_session);
                }
                Err(error) => {
                    tracing::error!("cannot refresh the routing table: {error:#}");
                    if !self.replica.allows_peers() {
                        links.suspend();
                    }
                    sleep_until(deadline.min(started_at + RENEWAL_INTERVAL)).await;
                }
            }
        }
    }

    async fn refresh_table(&self, session: Option<Session>) -> anyhow::Result<Session> {
        let mut session = match session {
            Some(session) => session,
            None => Session {
                connection: self.db.connect_options().connect().await?,
                applied_revision: None,
                next_renewal: Instant::now(),
            },
        };
        // The renewal precedes the reads. A writer that saw this lease expired has therefore committed
        // before them, and the lease ends here no later than in the database.
        let mut lease_deadline = *self.links.lease_deadline.read();
        let now = Instant::now();
        if !self.replica.allows_peers() {
            session.next_renewal = now + UNLIMITED_LEASE;
            lease_deadline = Some(session.next_renewal);
        } else if now >= session.next_renewal {
            if !self.replica.renew_lease(&mut session.connection).await? {
                self.register_replica().await?;
                session.applied_revision = None;
            }
            session.next_renewal = now + RENEWAL_INTERVAL;
            lease_deadline = Some(now + LEASE_DURATION);
        }
        let peers = self.replica.list_peers(&mut session.connection).await?;
        let are_peers_changed = self.update_peers(peers);
        let changes = match session.applied_revision {
            Some(revision) if !are_peers_changed => {
                read_changes_after(&mut session.connection, revision).await?
            }
            _ => None,
        };
        let revision = match changes {
            Some((revision, changes)) => {
                self.apply_changes(&mut session.connection, changes).await.map(|()| revision)
            }
            None => self.reload_table(&mut session.connection).await,
        };
        session.applied_revision = Some(revision?);
        *self.links.lease_deadline.write() = lease_deadline;
        Ok(session)
    }

    /// Returns whether `peers` differs from the stored list.
    fn update_peers(&self, peers: Vec<Peer>) -> bool {
        let mut clients = self.links.peers.write();
        if clients.iter().map(|client| &client.peer).eq(&peers) {
            return false;
        }
        tracing::info!("other replicas: {:?}", peers.iter().map(|peer| &peer.address).collect::<Vec<_>>());
        *clients = peers.into_iter().map(|peer| Arc::new(PeerClient::new(&self.replica, peer))).collect();
        true
    }
}
