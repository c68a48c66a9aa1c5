//! Finds the name that serves a request's Host on the shared port: its own, or a wildcard.

use hyper::header::HeaderValue;
use portzero_proto::name::Domain;

use super::forward::Session;

pub struct ParsedHost {
    value: HeaderValue,
    domain: Domain,
    has_service: bool,
}

pub enum HostState {
    /// It has or had a service of its own, so no wildcard applies.
    HasService,
    /// It has none in the last scan, and this connection has not requested it before.
    Unscanned,
    Scanned,
}

impl Session {
    /// Returns None if `host` is not the name of a tunnel.
    pub fn parse_host(&self, host: &HeaderValue) -> Option<(Domain, HostState)> {
        let mut last = self.last_host.lock();
        if let Some(last) = last.as_ref().filter(|last| last.value == host) {
            return Some((
                last.domain.clone(),
                if last.has_service { HostState::HasService } else { HostState::Scanned },
            ));
        }
        let domain = Domain::from_host(host.to_str().ok()?)?;
        let has_service =
            self.proxy.registry.table().names.get(&domain).is_some_and(|name| name.has_been_served);
        // A copy, because the value itself would pin the whole read buffer.
        let value = HeaderValue::from_bytes(host.as_bytes()).ok()?;
        *last = Some(ParsedHost { value, domain: domain.clone(), has_service });
        Some((domain, if has_service { HostState::HasService } else { HostState::Unscanned }))
    }

    /// Returns the wildcard that covers `domain`, or else `domain`. It scans first, so that a wildcard
    /// never answers for a service that has just started.
    pub async fn resolve_wildcard(&self, domain: Domain, state: HostState) -> Domain {
        let registry = &self.proxy.registry;
        let table = if let HostState::Unscanned = state { registry.fresh().await } else { registry.table() };
        table.find_wildcard(&domain).cloned().unwrap_or(domain)
    }
}
