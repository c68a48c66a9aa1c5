//! Keeps a client on the origin that it used when the backend redirects to its own address.

use std::net::IpAddr;

use hyper::header::{HeaderMap, LOCATION, SET_COOKIE};

use super::origin::{Rewrite, set_header};
use super::sending::Sending;
use crate::registry::{Registry, Target};

/// Rewrites `Location` in `headers` if it names the Host that `rewrite` sent, or `target`'s listener.
pub fn rewrite_location(
    headers: &mut HeaderMap,
    sending: &Sending<'_>,
    rewrite: &Rewrite,
    target: &Target,
    registry: &Registry,
) -> Option<()> {
    let location = headers.get(LOCATION)?.to_str().ok()?;
    let (scheme, rest) = location.split_once("//")?;
    let default_port = match scheme {
        "http:" | "" => 80,
        "https:" => 443,
        _ => return None,
    };
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let client_authority = sending.origin.get_authority()?;
    let is_sent_host = rewrite.authority.as_ref().is_some_and(|sent| sent.eq_ignore_ascii_case(authority));
    if !is_sent_host && !is_backend_address(authority, default_port, target, registry) {
        return None;
    }
    // An app that insists on its own address or on HTTPS would otherwise redirect for ever.
    let is_same_path = sending.uri.path_and_query().is_some_and(|sent| sent == path);
    let is_loop = is_same_path && sending.is_safe_method && !headers.contains_key(SET_COOKIE);
    let scheme = match (is_loop, scheme) {
        (false, _) => sending.origin.scheme,
        (true, "https:") if is_sent_host && sending.origin.scheme == "http" => "https",
        (true, _) => return None,
    };
    let location = format!("{scheme}://{client_authority}{path}");
    set_header(headers, LOCATION, &location);
    Some(())
}

fn is_backend_address(authority: &str, default_port: u16, target: &Target, registry: &Registry) -> bool {
    let (host, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok()),
        None => (authority, Some(default_port)),
    };
    let backend = target.get_http_backend();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    if address == Some(backend.addr.ip()) && port == Some(backend.addr.port()) {
        return true;
    }
    let is_local = match address {
        Some(address) => address.is_unspecified() || matches!(host, "127.0.0.1" | "[::1]"),
        None => host.eq_ignore_ascii_case("localhost"),
    };
    if !is_local {
        return false;
    }
    if backend.addr.ip().is_loopback() && port == Some(backend.addr.port()) {
        return true;
    }
    // A container's inner port, unless the redirect may be meant for a program that has it on this machine.
    let table = registry.table();
    port == Some(backend.port)
        && table.served_at(backend.port).is_none()
        && table.listeners.iter().all(|listener| listener.addr.port() != backend.port)
}
