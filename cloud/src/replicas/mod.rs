//! Lets several processes on one PostgreSQL database act as one server.
//!
//! The database holds all shared state. Replicas connect to each other only to relay visitors' requests
//! and to cut short the wait for a change. With SQLite there is one replica, and its lease never expires.

mod client;
mod lease;
mod listener;
mod tls;

use std::net::SocketAddr;

use serde::Deserialize;

pub use self::client::PeerClient;
pub use self::lease::{LEASE_DURATION, RENEWAL_INTERVAL, build_live_replicas_sql};
pub use self::listener::bind_peer_listener;
use self::tls::PeerTls;

/// Names the replica that a request is for, because another process may have taken its address.
const REPLICA_HEADER: &str = "x-pz-replica";
/// Marks a response whose body is a replica's failure, and not the app's output.
const FAILURE_HEADER: &str = "x-pz-replica-failure";
/// The label and the offer that a relayed request is for. A request without them asks for a refresh.
pub const LABEL_HEADER: &str = "x-pz-replica-label";
pub const OFFER_HEADER: &str = "x-pz-replica-offer";

/// This process.
pub struct Replica {
    pub id: i64,
    /// The host and port at which other replicas reach it. Empty with SQLite.
    address: String,
    tls: PeerTls,
}

/// A replica whose lease has not expired.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Peer {
    pub id: i64,
    pub address: String,
}

impl Replica {
    pub fn new(secret: &str, advertised: Option<&str>, bound: Option<SocketAddr>) -> anyhow::Result<Self> {
        let address = bound.map(|bound| advertised.map_or_else(|| bound.to_string(), str::to_owned));
        Ok(Self {
            id: generate_id(),
            address: address.unwrap_or_default(),
            tls: PeerTls::derive_from(secret)?,
        })
    }

    /// Returns whether other replicas may use the same database.
    pub fn allows_peers(&self) -> bool {
        !self.address.is_empty()
    }
}

/// Returns a random non-negative id of 60 bits, which needs no coordination to be unique.
pub fn generate_id() -> i64 {
    i64::from_str_radix(&portzero_link::random_secret()[..15], 16).expect("the secret is hexadecimal")
}
