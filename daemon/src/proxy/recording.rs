//! Takes from a request the little that is recorded: never its query, cookies, credentials or body.

mod counted;

use std::sync::Arc;

use hyper::header::HeaderValue;
use hyper::http::request::Parts;
use hyper::{Method, StatusCode, Uri};
use portzero_proto::name::{Domain, bare_host};
use portzero_proto::view::{Protocol, Via};
use tokio::time::Instant;

pub use self::counted::Counted;
use super::forward::Session;
use super::raw_target;
use super::survey::Survey;
use super::test_name::TestName;
use crate::observe::{EdgeKey, Exchange, Ledger, Party};
use crate::registry::Target;

/// nginx's status for a client that gave up, which has become the usual one.
const CLIENT_GAVE_UP: u16 = 499;

pub struct Recording<'a> {
    pub began: Instant,
    session: &'a Session,
    domain: &'a Domain,
    method: Method,
    pub uri: Uri,
    test: TestName,
    /// The URL of the page that made the request, if it is on another host.
    page: Option<HeaderValue>,
    protocol: Protocol,
    is_written: bool,
}

/// Records the edge of a TCP relay, which must already occupy the session's seat.
pub async fn record_relay(session: &Session, target: &Target, protocol: Protocol) {
    if let Some(from) = session.caller.party().await {
        let edge = EdgeKey { from, protocol, via: Via::Tunnel, port: None };
        session.counted.register_use(session.seat.as_ref(), &target.ledger, edge);
        target.ledger.record_connections(edge, 1, 0);
    }
}

impl<'a> Recording<'a> {
    pub fn begin(
        session: &'a Session,
        domain: &'a Domain,
        head: &Parts,
        Survey { host, page, test, .. }: Survey,
        protocol: Protocol,
    ) -> Self {
        Self {
            began: Instant::now(),
            session,
            domain,
            // A WebSocket over HTTP/2 reaches the app as a GET.
            method: if head.method == Method::CONNECT { Method::GET } else { head.method.clone() },
            uri: head.uri.clone(),
            test,
            page: page.filter(|page| authority(page) != host.as_ref().map(HeaderValue::as_bytes)),
            protocol,
            is_written: false,
        }
    }

    /// Runs before the response goes out, so whoever has the response also sees it counted.
    pub async fn answered(mut self, target: &Target, status: StatusCode, at: Instant) {
        self.session.caller.party().await;
        self.write(&target.ledger, status.as_u16(), at, None);
    }

    pub async fn refused(mut self, status: StatusCode, code: &str) {
        self.session.caller.party().await;
        self.write_failure(status.as_u16(), code);
    }

    fn write_failure(&mut self, status: u16, code: &str) {
        self.is_written = true;
        let registry = &self.session.proxy.registry;
        let checkout = registry.table().names.get(self.domain).and_then(|name| name.checkout.clone());
        if let Some(ledger) =
            registry.observations.ledger_if_room(Party::service(self.domain, checkout.as_ref()))
        {
            self.write(&ledger, status, Instant::now(), Some(code));
        }
    }

    fn write(&mut self, ledger: &Arc<Ledger>, status: u16, at: Instant, error: Option<&str>) {
        self.is_written = true;
        // A dev server that passes a request on keeps its Origin, but is itself the caller.
        let caller = self.session.caller.known();
        let page = if caller.is_none() { self.service_of_page() } else { None };
        let from_page = page.as_ref().map(|page| &page.ledger.party).filter(|page| **page != ledger.party);
        let edge = caller.map(|from| (from, Via::Tunnel)).or(from_page.map(|from| (from, Via::Browser)));
        let edge = edge.map(|(from, via)| EdgeKey { from, protocol: self.protocol, via, port: None });
        self.session.proxy.registry.observations.record_exchange(
            ledger,
            &Exchange {
                method: self.method.as_str(),
                path: &raw_target::revealed(self.uri.path()),
                status,
                micros: (at - self.began).as_micros() as u64,
                test: self.test.decoded().as_deref(),
                is_first_on_connection: error.is_none()
                    && edge.is_some_and(|edge| {
                        self.session.counted.register_use(self.session.seat.as_ref(), ledger, edge)
                    }),
                edge,
                error,
            },
        );
    }

    fn service_of_page(&self) -> Option<Arc<Target>> {
        let authority = str::from_utf8(authority(self.page.as_ref()?)?).ok()?;
        let proxy = &self.session.proxy;
        let (host, port) =
            (bare_host(authority), authority.rsplit_once(':').and_then(|(_, port)| port.parse().ok()));
        let is_loopback =
            host.ends_with(".localhost") || ["localhost", "127.0.0.1", "[::1]"].contains(&&*host);
        match port {
            // A page that was opened on an own port, or directly on its server's.
            Some(port) if is_loopback && port != proxy.shared_port => {
                proxy.registry.table().served_at(port).cloned()
            }
            _ => proxy.registry.target(&Domain::from_host(&host)?),
        }
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        if !self.is_written {
            self.write_failure(CLIENT_GAVE_UP, "cancelled");
        }
    }
}

fn authority(url: &HeaderValue) -> Option<&[u8]> {
    url.as_bytes().splitn(4, |byte| *byte == b'/').nth(2)
}
