//! Translates a request from the origin that the client used to the one that the backend expects.
//!
//! Only an `Origin` or `Referer` that is exactly the client's origin changes, so a request from any
//! other site still looks foreign to the backend.

use std::sync::atomic::Ordering::Relaxed;

use hyper::header::{HOST, HeaderMap, HeaderName, HeaderValue, ORIGIN, REFERER};
use portzero_proto::name::Domain;

use super::forwarding::FORWARDED_HOST;
use crate::registry::Target;
use crate::registry::profile::{HostKind, HostReplacement};

/// How the client addressed a request.
#[derive(Clone, Copy)]
pub struct ClientOrigin<'a> {
    pub scheme: &'static str,
    pub host: Option<&'a HeaderValue>,
    /// None on an own port and for a foreign Host, where requests are never rewritten.
    pub kind: Option<HostKind>,
}

/// The changes to one request. The default is none.
#[derive(Default)]
pub struct Rewrite {
    pub authority: Option<String>,
    /// The backend's scheme, if `Origin` must have that.
    pub scheme: Option<&'static str>,
}

impl ClientOrigin<'_> {
    pub fn get_authority(&self) -> Option<&str> {
        self.host?.to_str().ok()
    }

    /// Returns true if `headers` show that a page of this origin, one of the tunnel's own, made the request.
    pub fn is_same_origin(&self, headers: &HeaderMap) -> bool {
        let is_loopback = || {
            self.get_authority()
                .and_then(|host| host.strip_prefix("127.0.0.1:"))
                .is_some_and(|port| port.parse::<u16>().is_ok())
        };
        (self.kind.is_some() || is_loopback()) && self.strip_from(headers, &ORIGIN) == Some("")
    }

    /// Returns what follows this origin in the header `name`.
    fn strip_from<'h>(&self, headers: &'h HeaderMap, name: &HeaderName) -> Option<&'h str> {
        let url = headers.get(name)?.to_str().ok()?;
        let rest = url.strip_prefix(self.scheme)?.strip_prefix("://")?.strip_prefix(self.get_authority()?)?;
        Some(rest).filter(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl Rewrite {
    /// Returns what `target` is known to need for a request to `domain`.
    pub fn select(origin: &ClientOrigin<'_>, domain: &Domain, target: &Target) -> Self {
        let Some(kind) = origin.kind else { return Self::default() };
        let replacement = target.profile.get_host(kind).replacement.get().copied().flatten();
        let needs_scheme = target.profile.compares_origin_scheme.load(Relaxed);
        Self {
            authority: replacement.map(|replacement| build_authority(replacement, origin, domain, target)),
            scheme: if needs_scheme { Some(get_backend_scheme(target)) } else { None },
        }
    }

    pub fn apply(&self, origin: &ClientOrigin<'_>, headers: &mut HeaderMap) {
        if self.authority.is_none() && self.scheme.is_none() {
            return;
        }
        let Some(authority) = self.authority.as_deref().or(origin.get_authority()) else { return };
        let scheme = self.scheme.unwrap_or(origin.scheme);
        for name in [ORIGIN, REFERER] {
            if let Some(rest) = origin.strip_from(headers, &name) {
                let url = format!("{scheme}://{authority}{rest}");
                set_header(headers, name, &url);
            }
        }
        if headers.get(FORWARDED_HOST) == origin.host {
            set_header(headers, FORWARDED_HOST, authority);
        }
        set_header(headers, HOST, authority);
    }

    /// Returns the other spellings of a same-origin request's `Origin` that `target` may accept, in the
    /// order to try them. Any client that is not a browser could send them itself, so they open nothing.
    pub fn list_origin_fallbacks(&self, origin: &ClientOrigin<'_>, target: &Target) -> Vec<String> {
        let authority = self.authority.as_deref().or(origin.get_authority()).unwrap_or_default();
        let backend_scheme = get_backend_scheme(target);
        let sent = format!("{}://{authority}", self.scheme.unwrap_or(origin.scheme));
        let mut fallbacks = vec![
            format!("{backend_scheme}://{authority}"),
            format!("{backend_scheme}://localhost:{}", target.get_http_backend().addr.port()),
        ];
        fallbacks.dedup();
        fallbacks.retain(|fallback| *fallback != sent);
        fallbacks
    }
}

pub fn get_backend_scheme(target: &Target) -> &'static str {
    if target.profile.is_tls() { "https" } else { "http" }
}

pub fn set_header(headers: &mut HeaderMap, name: HeaderName, value: &str) {
    if let Ok(value) = HeaderValue::from_str(value) {
        headers.insert(name, value);
    }
}

fn build_authority(
    replacement: HostReplacement,
    origin: &ClientOrigin<'_>,
    domain: &Domain,
    target: &Target,
) -> String {
    let authority = origin.get_authority().unwrap_or_default();
    // The Host may be a subdomain that a wildcard serves.
    let in_host = if origin.kind == Some(HostKind::Public) { None } else { Domain::from_host(authority) };
    let requested = in_host.as_ref().unwrap_or(domain);
    if replacement.is_bare_localhost {
        let subdomain =
            requested.stem().strip_suffix(target.claim.domain.strip_wildcard().stem()).unwrap_or_default();
        return format!("{subdomain}localhost:{}", target.get_http_backend().addr.port());
    }
    let port = authority.find(':').map_or("", |index| &authority[index..]);
    format!("{}{port}", requested.localhost())
}
