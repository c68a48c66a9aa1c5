//! A visitor's connection to the server, as the daemon needs to know it.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use axum::http::HeaderMap;

use crate::replicas::generate_id;
use crate::settings::Settings;

/// Headers that show that a request came through a proxy.
const PROXY_HEADERS: [&str; 5] = ["forwarded", "via", "x-forwarded-for", "x-forwarded-proto", "x-real-ip"];

/// Starts at a random value, because one daemon gets the ids of every replica.
static NEXT_ID: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(generate_id() as u64));

/// Unique among the connections of all replicas.
#[derive(Clone, Copy)]
pub struct ConnectionId(u64);

impl ConnectionId {
    pub fn generate() -> Self {
        Self(NEXT_ID.fetch_add(1, Relaxed))
    }

    /// Returns the id, or None if the peer may be a proxy, whose connection carries many visitors' requests.
    pub fn get_if_direct(self, headers: &HeaderMap, settings: &Settings) -> Option<u64> {
        let has_tls_terminator = settings.scheme() == "https" && settings.options.tls.is_none();
        let has_proxy_header = PROXY_HEADERS.iter().any(|name| headers.contains_key(*name));
        if settings.options.is_behind_proxy || has_tls_terminator || has_proxy_header {
            return None;
        }
        Some(self.0)
    }
}
