//! A thread's route: a path with an optional query and fragment. Secrets in its parameters are not stored.

use portzero_routes::{is_secret_key, redact};
use url::form_urlencoded;

use crate::edge::KEY_PARAMETER;
use crate::error::{Error, Result};
use crate::limits::required;

const REDACTED: &str = "REDACTED";
const MAX_ROUTE_BYTES: usize = 16_000;
/// A URL in a parameter is percent-encoded once more for each level of nesting.
const MAX_DECODING_DEPTH: usize = 4;

/// Returns `route` without the share link's key, and with `REDACTED` as the value of each secret parameter.
pub fn redact_route(route: &str) -> Result<String> {
    if !route.starts_with('/') {
        return Err(Error::invalid("The route is not a path.", "Start it with a slash."));
    }
    required("route", &rewrite_parameters(route, redact_parameter), MAX_ROUTE_BYTES)
}

/// Returns `route` without the parameters that `redact_route` redacted.
pub fn remove_redacted_parameters(route: &str) -> String {
    rewrite_parameters(route, |parameter| {
        let value = parameter.split_once('=').map_or(parameter, |(_, value)| value);
        if value == REDACTED { None } else { Some(parameter.to_owned()) }
    })
}

/// Replaces each `name=value` of the query and of the fragment with the result of `rewrite`, or drops it.
fn rewrite_parameters(route: &str, rewrite: fn(&str) -> Option<String>) -> String {
    let rewrite_list = |list: &str| list.split('&').filter_map(rewrite).collect::<Vec<_>>().join("&");
    let rewrite_query = |target: &str| {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let query = rewrite_list(query);
        if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
    };
    let Some((target, fragment)) = route.split_once('#') else { return rewrite_query(route) };
    // OAuth's implicit flow returns its parameters as the whole fragment.
    let is_parameter_list = fragment.matches(['=', '/', '?']).next() == Some("=");
    let fragment = if is_parameter_list { rewrite_list(fragment) } else { rewrite_query(fragment) };
    if fragment.is_empty() { rewrite_query(target) } else { format!("{}#{fragment}", rewrite_query(target)) }
}

fn redact_parameter(parameter: &str) -> Option<String> {
    let (encoded_name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
    let name = decode_component(encoded_name);
    if name == KEY_PARAMETER {
        None
    } else if contains_secret(encoded_name) {
        Some(REDACTED.to_owned())
    } else if !value.is_empty() && (is_secret_key(&name) || contains_secret(parameter)) {
        Some(format!("{encoded_name}={REDACTED}"))
    } else {
        Some(parameter.to_owned())
    }
}

fn contains_secret(parameter: &str) -> bool {
    let decodings = std::iter::successors(Some(format!("?{parameter}")), |text| Some(decode_component(text)));
    decodings.take(MAX_DECODING_DEPTH + 1).any(|text| redact(&text) != text)
}

/// Decodes percent escapes only. The parser's own delimiters are escaped first.
fn decode_component(text: &str) -> String {
    let escaped = text.replace('&', "%26").replace('=', "%3D").replace('+', "%2B");
    form_urlencoded::parse(escaped.as_bytes()).map(|(name, _)| name).collect()
}
