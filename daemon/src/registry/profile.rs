//! What the proxy has learnt about one backend. It lasts until the backend restarts.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Arc, OnceLock};

use hyper::StatusCode;
use parking_lot::Mutex;
use portzero_proto::fault::Failure;

use super::Target;
use crate::discovery::Backend;

#[derive(Default)]
pub struct BackendProfile {
    pub speaks_http2: OnceLock<bool>,
    /// Unset until the backend has answered in HTTP/1. Meanwhile requests go to its listener without TLS.
    pub http_endpoint: OnceLock<HttpEndpoint>,
    /// Why the last probe could not choose among listeners that may speak HTTP.
    pub endpoint_failure: Mutex<Option<Failure>>,
    hosts: [HostProfile; 3],
    /// The backend rejected a same-origin form because `Origin` had the client's scheme and not its own.
    pub compares_origin_scheme: AtomicBool,
    pub indirect_traffic: IndirectTraffic,
    /// Held while probing, so that concurrent requests cause one probe.
    pub endpoint_probe_lock: tokio::sync::Mutex<()>,
    pub host_probe_lock: tokio::sync::Mutex<()>,
}

/// What was requested over HTTPS or a share link, where the backend's own port is of no use to a browser.
#[derive(Default)]
pub struct IndirectTraffic {
    pub has_page: AtomicBool,
    pub has_vite_client: AtomicBool,
    pub has_hot_reload_socket: AtomicBool,
}

impl IndirectTraffic {
    pub fn record(&self, path: &str, is_page: bool, is_websocket: bool) {
        let flag = match path {
            // Storybook's own channel works even when hot reload does not.
            "/storybook-server-channel" => return,
            "/@vite/client" => &self.has_vite_client,
            _ if is_websocket => &self.has_hot_reload_socket,
            _ if is_page => &self.has_page,
            _ => return,
        };
        flag.store(true, Relaxed);
    }
}

/// Where and how a service takes HTTP/1 requests.
#[derive(Default)]
pub struct HttpEndpoint {
    /// The listener that speaks HTTP, if the claim's own does not.
    pub alternative: Option<Arc<Target>>,
    pub is_tls: bool,
}

/// Which of a tunnel's names a request has as its Host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HostKind {
    Localhost,
    RealName,
    Public,
}

#[derive(Default)]
pub struct HostProfile {
    /// Holds None once the Host is known to need no replacement.
    pub replacement: OnceLock<Option<HostReplacement>>,
    pub probe_count: AtomicU8,
}

#[derive(Clone, Copy)]
pub struct HostReplacement {
    /// True for `localhost`, false for `NAME.localhost`.
    pub is_bare_localhost: bool,
    /// The status with which the backend rejects the original Host.
    pub rejection_status: StatusCode,
}

impl BackendProfile {
    pub fn get_host(&self, kind: HostKind) -> &HostProfile {
        &self.hosts[kind as usize]
    }

    /// Returns the listener that gets HTTP requests in place of the claim's own, if there is one.
    pub fn get_http_alternative(&self) -> Option<&Arc<Target>> {
        self.http_endpoint.get()?.alternative.as_ref()
    }

    pub fn is_tls(&self) -> bool {
        self.http_endpoint.get().is_some_and(|endpoint| endpoint.is_tls)
    }
}

impl Target {
    /// Returns the listener that gets HTTP requests. Other protocols always reach `claim.backend`.
    pub fn get_http_backend(&self) -> &Backend {
        self.profile.get_http_alternative().map_or(&self.claim.backend, |target| &target.claim.backend)
    }
}
