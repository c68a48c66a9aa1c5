//! The headers that tell a backend who asked for what, and whose values of them to trust.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hyper::header::{Entry, HeaderMap, HeaderName, HeaderValue, ORIGIN, UPGRADE, VIA};
use hyper::http::request;
use portzero_proto::name::Domain;

use super::headers::{joined, tokens};
use super::origin::ClientOrigin;

const HOP: HeaderName = HeaderName::from_static("x-pz-hop");
const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
pub const FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");
const FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");
const OVERRIDES: [&str; 6] =
    ["client-ip", "true-client-ip", "x-client-ip", "x-original-url", "x-real-ip", "x-rewrite-url"];
/// Catches a loop that changes the path each time round.
const MAX_HOPS: usize = 20;

/// Removes the headers by which a visitor could override the path or pose as a proxy. The server has
/// already replaced `X-Forwarded-For`, `-Host` and `-Proto`.
pub fn remove_visitor_overrides(headers: &mut HeaderMap) {
    // Shows a later hop through this proxy that the forwarding headers are not an outer proxy's.
    headers.insert(HOP, HeaderValue::from_static("0"));
    let is_override = |name: &&HeaderName| {
        if [FORWARDED_FOR, FORWARDED_HOST, FORWARDED_PROTO].contains(name) {
            return false;
        }
        // CGI and its descendants do not distinguish `_` from `-`.
        let name = name.as_str();
        let is_listed = |name: &str| name.starts_with("x-forwarded-") || OVERRIDES.contains(&name);
        is_listed(name) || name.contains('_') && is_listed(&name.replace('_', "-"))
    };
    let names: Vec<_> = headers.keys().filter(is_override).cloned().collect();
    for name in names {
        headers.remove(name);
    }
}

/// Says who asked for what, and marks the request. False if it already bears that mark: a loop.
pub fn add_forwarding(
    head: &mut request::Parts,
    domain: &Domain,
    origin: &ClientOrigin<'_>,
    client: &HeaderValue,
) -> bool {
    let target = head.uri.path_and_query().map(|target| target.as_str());
    let mark = HeaderValue::from(FixedState::default().hash_one((domain, &head.method, target)));
    let headers = &mut head.headers;
    let is_later_hop = headers.append(HOP, mark.clone());
    if is_later_hop {
        let marks: Vec<_> = tokens(headers, HOP).collect();
        if marks.len() > MAX_HOPS || marks.iter().filter(|earlier| mark == **earlier).count() > 1 {
            return false;
        }
    }
    for (name, value) in [
        (FORWARDED_HOST, origin.host.cloned()),
        (FORWARDED_PROTO, Some(HeaderValue::from_static(origin.scheme))),
    ] {
        let Some(value) = value else { continue };
        if let Some(outer) = headers.insert(name.clone(), value) {
            // A foreign Host may be a DNS rebinding page's, which must not pose as another host.
            let is_foreign_host = name == FORWARDED_HOST && origin.kind.is_none();
            if !is_later_hop && !is_foreign_host && !may_be_forged(headers, origin) {
                headers.insert(name, outer);
            }
        }
    }
    match headers.entry(FORWARDED_FOR) {
        Entry::Vacant(entry) => drop(entry.insert(client.clone())),
        Entry::Occupied(mut entry) => drop(entry.insert(joined(entry.iter().chain([client]), ", "))),
    }
    true
}

/// Returns true if a page of another site may have set the request's forwarding headers.
///
/// A page adds headers only to a CORS request, which has `Origin`. It adds none to a navigation or a
/// WebSocket, and can never set `Via` or `Sec-Fetch-*`.
fn may_be_forged(headers: &HeaderMap, origin: &ClientOrigin<'_>) -> bool {
    let has_value = |name: &str, expected: &str| headers.get(name).is_some_and(|value| value == expected);
    let is_exempt = origin.is_same_origin(headers)
        || headers.contains_key(VIA)
        || headers.contains_key(UPGRADE)
        || has_value("sec-fetch-site", "same-origin")
        || has_value("sec-fetch-mode", "navigate");
    headers.contains_key(ORIGIN) && !is_exempt
}
