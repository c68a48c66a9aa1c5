//! Connected daemons, and the routing table that says which of them serves each name.
//!
//! The table is a cache of the database's `offers`, so no visitor's request waits for a query. Writers log
//! what they changed (`changes`), and one task on each replica reloads those entries (`refresh`).

mod changes;
mod channel;
mod control;
mod offers;
mod refresh;
mod reload;
mod table;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use axum::http::StatusCode;
use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use self::changes::LinkChange;
pub use self::channel::{STREAM_WINDOW, build_http2_client, build_link_lost_error, read_json};
pub use self::table::Route;
use self::table::RoutingTable;
use crate::error::{Error, Result};
use crate::ops::tunnels::Tunnel;
use crate::replicas::PeerClient;

#[derive(Default)]
pub struct Links {
    /// The daemons that are connected to this replica, by link id.
    connected: Mutex<HashMap<i64, Arc<Link>>>,
    table: RwLock<RoutingTable>,
    /// The table may not be used after this time.
    lease_deadline: RwLock<Option<Instant>>,
    peers: RwLock<Vec<Arc<PeerClient>>>,
    /// The number of refreshes requested, and the number of them that are complete.
    requested_refreshes: watch::Sender<u64>,
    completed_refreshes: watch::Sender<u64>,
}

struct Link {
    user_id: i64,
    sender: hyper::client::conn::http2::SendRequest<axum::body::Body>,
    /// Notified when an entry with one of its offers is reloaded, or `is_user_changed` is set.
    changed: Notify,
    is_user_changed: AtomicBool,
    closed: CancellationToken,
}

impl Links {
    pub fn get_route(&self, label: &str) -> Result<Arc<Route>> {
        self.check_lease()?;
        self.table.read().get_route(label).cloned().ok_or_else(|| {
            Error::new(
                StatusCode::BAD_GATEWAY,
                "offline",
                "This tunnel is not online.",
                "Ask its owner to start it, then reload.",
            )
        })
    }

    pub fn is_online(&self, tunnel: &Tunnel) -> bool {
        self.get_route(&tunnel.label).is_ok_and(|route| route.tunnel.id == tunnel.id)
    }

    /// Fails if the table may lack a withdrawal that has been acknowledged.
    pub fn check_lease(&self) -> Result<()> {
        if self.lease_deadline.read().is_some_and(|deadline| Instant::now() < deadline) {
            return Ok(());
        }
        Err(build_unconfirmed_error())
    }
}

fn build_unconfirmed_error() -> Error {
    Error::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "unconfirmed",
        "The server cannot reach its database, so it cannot confirm which tunnels are published.",
        "Reload in a moment. If it persists, the server's log has the cause.",
    )
}
