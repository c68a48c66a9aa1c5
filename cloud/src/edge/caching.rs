//! Keeps a private tunnel's responses out of shared caches, which would serve them without the link.

use axum::http::header::{CACHE_CONTROL, HeaderMap, HeaderName, HeaderValue};

use super::headers;

/// Removes every header and directive that lets a shared cache store the response, and adds `private`.
pub fn forbid_shared_caching(headers: &mut HeaderMap) {
    let names: Vec<HeaderName> =
        headers.keys().filter(|name| is_cdn_header(name.as_str())).cloned().collect();
    for name in names {
        headers.remove(name);
    }
    let original = headers::text(headers, CACHE_CONTROL);
    let mut directives: Vec<_> = original.split(',').map(str::trim).filter(|text| is_kept(text)).collect();
    directives.insert(0, "private");
    let value = HeaderValue::try_from(directives.join(", ")).unwrap_or(HeaderValue::from_static("private"));
    headers.insert(CACHE_CONTROL, value);
}

/// A CDN obeys these in preference to `Cache-Control`.
fn is_cdn_header(name: &str) -> bool {
    name.ends_with("-cache-control")
        || matches!(name, "surrogate-control" | "edge-control" | "x-accel-expires")
}

/// Only directives for the browser's cache stay. A quoted field list, which may hold commas, has none.
fn is_kept(directive: &str) -> bool {
    let name = directive.split('=').next().unwrap_or_default();
    let is_for_browser = matches!(
        name,
        "max-age"
            | "no-cache"
            | "no-store"
            | "no-transform"
            | "must-revalidate"
            | "must-understand"
            | "immutable"
            | "stale-while-revalidate"
            | "stale-if-error"
    );
    is_for_browser && directive.matches('"').count().is_multiple_of(2)
}
