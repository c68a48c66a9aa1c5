//! The URLs and addresses under which a name is shown.

use std::net::SocketAddr;
use std::sync::Arc;

use portzero_proto::name::Domain;

use crate::real_names::State;
use crate::registry::Table;

pub struct Addresses {
    pub shared_port: u16,
    pub real: Arc<State>,
}

impl Addresses {
    /// Under `.localhost`, a service has an origin and cookies of its own, and is a secure context without
    /// TLS. A real name is not one. A server that does not speak HTTP gets its address.
    pub fn browser_url(&self, table: &Table, domain: &Domain) -> String {
        match table.names.get(domain).filter(|name| name.protocol.is_some()).and_then(|name| name.addr().ok())
        {
            Some(own) => self.universal_url(table, domain, own),
            None => self.shared_url(&domain.localhost()),
        }
    }

    /// Node and Python do not resolve `*.localhost` with plain glibc, so this is never that.
    pub fn universal_url(&self, table: &Table, domain: &Domain, own: SocketAddr) -> String {
        let is_http = table.names.get(domain).is_none_or(|name| name.protocol.is_none());
        let scheme = if is_http { "http://" } else { "" };
        self.real_url(table, domain).unwrap_or_else(|| format!("{scheme}{own}"))
    }

    pub fn shared_url(&self, host: &str) -> String {
        url(host, self.shared_port)
    }

    pub fn real_url(&self, table: &Table, domain: &Domain) -> Option<String> {
        let name = table.names.get(domain).filter(|_| self.real.addresses.contains_key(domain))?;
        let claim = name.target.as_ref().map(|target| &target.claim);
        match name.protocol {
            // While it is stopped, the port that it will answer on is unknown.
            Some(_) => claim.map(|claim| format!("{domain}:{}", claim.port.unwrap_or(claim.backend.port))),
            None => Some(url(domain.as_str(), claim.and_then(|claim| claim.port).unwrap_or(80))),
        }
    }
}

fn url(host: &str, port: u16) -> String {
    match port {
        80 => format!("http://{host}"),
        443 => format!("https://{host}"),
        _ => format!("http://{host}:{port}"),
    }
}
