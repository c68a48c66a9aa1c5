//! Tells a route that needs credentials from a deployment that refuses a public one.
//!
//! Requests' headers are never recorded, so the evidence is how the local service answers without them.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use reqwest::header::LOCATION;
use reqwest::{Method, Response, Url};

use crate::http;

const LOGIN_WORDS: [&str; 6] = ["login", "log-in", "signin", "sign-in", "sign_in", "auth"];

/// Returns whether `response` is a 401, a 403 or a redirect to a login page.
pub fn is_challenge(response: &Response) -> bool {
    let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
    let target = location.unwrap_or_default().split('?').next().unwrap_or_default().to_ascii_lowercase();
    matches!(response.status().as_u16(), 401 | 403)
        || response.status().is_redirection() && LOGIN_WORDS.iter().any(|word| target.contains(word))
}

/// Returns why a route that the deployment challenged cannot be compared, or None if it is public here.
/// `backend` is the local service's own address, so that the probe is not recorded as traffic.
pub async fn explain_challenge(
    method: Method,
    path: &str,
    observed_statuses: &BTreeSet<u16>,
    backend: Option<SocketAddr>,
) -> Option<&'static str> {
    let needs_credentials = match probe_backend(method, path, backend).await {
        Some(response) if is_challenge(&response) => true,
        Some(response) if response.status().is_success() => return None,
        _ => observed_statuses.contains(&401) || observed_statuses.contains(&403),
    };
    Some(if needs_credentials {
        "it needs credentials, here too; pass them with -H"
    } else {
        "the deployment asks for credentials, and whether it needs them here is unknown; pass them with -H"
    })
}

/// Sends the request to the local service without credentials. Returns None if it does not answer.
pub async fn probe_backend(method: Method, path: &str, backend: Option<SocketAddr>) -> Option<Response> {
    let url: Url = format!("http://{}/{}", backend?, path.strip_prefix('/').unwrap_or(path)).parse().ok()?;
    http::client_for(&url).no_proxy().build().ok()?.request(method, url).send().await.ok()
}
