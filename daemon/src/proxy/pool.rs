//! The backend connections of one client connection. None ever passes to another client, because a
//! connection can hold state such as a login.

use std::sync::Arc;
use std::time::Duration;

use hyper::client::conn::http2;
use parking_lot::Mutex;
use portzero_proto::fault::Failure;
use portzero_proto::name::Domain;
use tokio::net::TcpStream;
use tokio::time::Instant;

use super::body::Upload;
use super::dial::{self, Dialled};
use super::upstream::{Upstream, learn_version, no_answer, start_http2};
use crate::registry::{Registry, Target};

const MAX_KEPT: usize = 64;
/// A request that cannot be repeated must not race a backend's idle timeout, so it gets a new
/// connection unless the backend has kept this many open and the last was used just now.
const TRUSTED_AFTER: u32 = 8;
const JUST_NOW: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Pool {
    state: Mutex<State>,
    /// Held while connecting, so that a burst of streams shares one connection.
    http2: tokio::sync::Mutex<Vec<(Arc<Target>, http2::SendRequest<Upload>)>>,
}

#[derive(Default)]
struct State {
    offered: Option<(Domain, Dialled)>,
    kept: Vec<Upstream>,
    found_open: u32,
}

impl Pool {
    pub fn has_busy(&self) -> bool {
        self.state.lock().kept.iter().any(|kept| !kept.is_closed() && !kept.is_ready_for(&kept.target))
    }

    /// Closes the HTTP/1 connections, each as soon as its current response has ended.
    pub fn close_idle(&self) {
        let mut state = self.state.lock();
        state.kept.clear();
        state.offered = None;
    }

    /// Takes a connection that was opened before the protocol was known.
    pub fn offer(&self, domain: &Domain, dialled: Dialled) {
        self.state.lock().offered = Some((domain.clone(), dialled));
    }

    /// Takes a connection back as soon as its response has begun. It is ready again at the body's end.
    pub fn keep(&self, mut upstream: Upstream, now: Instant) {
        let kept = &mut self.state.lock().kept;
        kept.retain(|upstream| !upstream.is_closed());
        if !upstream.is_http2() {
            kept.drain(..(kept.len() + 1).saturating_sub(MAX_KEPT));
            (upstream.is_reused, upstream.used) = (true, now);
            kept.push(upstream);
        }
    }

    pub fn reuse_http1(&self, target: &Arc<Target>, is_repeatable: bool, now: Instant) -> Option<Upstream> {
        let state = &mut *self.state.lock();
        let index = state.kept.iter().rposition(|kept| kept.is_ready_for(target));
        state.found_open = index.map_or(0, |_| state.found_open.saturating_add(1));
        let upstream = state.kept.remove(index?);
        // Dropping it closes it, which a backend that serves one connection at a time needs.
        (is_repeatable || state.found_open > TRUSTED_AFTER && now - upstream.used < JUST_NOW)
            .then_some(upstream)
    }

    pub async fn open_http1(
        &self,
        registry: &Arc<Registry>,
        domain: &Domain,
        reveals: bool,
    ) -> Result<Upstream, Failure> {
        let Dialled { target, stream } = self.dial_http1(registry, domain).await?;
        let upstream = Upstream::http1(target.clone(), stream, reveals).await;
        upstream.map_err(|error| dial::unreachable(&target, &error))
    }

    /// Takes back a socket on which a whole response has been read.
    pub async fn keep_socket(&self, target: Arc<Target>, stream: TcpStream) {
        if let Ok(upstream) = Upstream::http1(target, stream, false).await {
            self.keep(upstream, Instant::now());
        }
    }

    /// None if the backend does not speak HTTP/2.
    pub async fn open_http2(
        &self,
        registry: &Arc<Registry>,
        domain: &Domain,
    ) -> Result<Option<Upstream>, Failure> {
        let mut open = self.http2.lock().await;
        open.retain(|(_, sender)| !sender.is_closed());
        let current = registry.target(domain);
        if current.as_ref().is_some_and(|target| target.profile.speaks_http2.get() == Some(&false)) {
            return Ok(None);
        }
        let is_current = |target| current.as_ref().is_some_and(|current| Arc::ptr_eq(current, target));
        if let Some((target, sender)) = open.iter().find(|(target, _)| is_current(target)) {
            return Ok(Some(Upstream::http2(target.clone(), sender.clone(), true)));
        }
        let mut dialled = self.dial(registry, domain).await?;
        if dialled.target.profile.speaks_http2.get().is_none() {
            learn_version(dialled).await;
            dialled = self.dial(registry, domain).await?;
        }
        if dialled.target.profile.speaks_http2.get() == Some(&false) {
            self.offer(domain, dialled);
            return Ok(None);
        }
        let Dialled { target, stream } = dialled;
        let sender = start_http2(stream).await.map_err(|error| no_answer(&target, &error))?;
        open.retain(|(earlier, _)| earlier.claim.domain != target.claim.domain);
        open.push((target.clone(), sender.clone()));
        Ok(Some(Upstream::http2(target, sender, false)))
    }

    /// Stops using an HTTP/2 connection that failed, as one does that is being shut down gracefully.
    pub async fn discard(&self, upstream: &Upstream) {
        if upstream.is_http2() {
            self.http2.lock().await.retain(|(target, _)| !Arc::ptr_eq(target, &upstream.target));
        }
    }

    /// Connects to the listener that gets HTTP/1 requests. The result has the name's own target either way.
    async fn dial_http1(&self, registry: &Arc<Registry>, domain: &Domain) -> Result<Dialled, Failure> {
        if let Some(target) = registry.target(domain)
            && let Some(alternative) = target.profile.get_http_alternative()
            && let Ok(stream) = Box::pin(dial::connect(&*registry.host, alternative)).await
        {
            self.state.lock().offered = None;
            return Ok(Dialled { target, stream });
        }
        // This waits out a restart, after which the target is a new one.
        let Dialled { target, mut stream } = self.dial(registry, domain).await?;
        if let Some(alternative) = target.profile.get_http_alternative() {
            let connected = Box::pin(dial::connect(&*registry.host, alternative)).await;
            stream = connected.map_err(|error| dial::unreachable(alternative, &error))?;
        }
        Ok(Dialled { target, stream })
    }

    async fn dial(&self, registry: &Arc<Registry>, domain: &Domain) -> Result<Dialled, Failure> {
        let offered = self.state.lock().offered.take().filter(|(offered_for, _)| offered_for == domain);
        match offered {
            Some((_, dialled)) => Ok(dialled),
            None => dial::dial(registry, domain).await,
        }
    }
}
