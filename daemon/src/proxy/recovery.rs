//! Examines a rejected or failed request for a cause that the proxy can remove.

use std::sync::atomic::Ordering::Relaxed;

use http_body_util::Either;
use hyper::body::Incoming;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName, LOCATION};
use hyper::{Response, StatusCode};
use portzero_proto::fault::Failure;

use super::body::{self, Download};
use super::forward::Session;
use super::origin::{Rewrite, get_backend_scheme, set_header};
use super::sending::Sending;
use super::{endpoint, raw_target};
use crate::registry::Target;

/// What Django, and Astro and SvelteKit, say before any handler has run. A probe cannot find this
/// check, because only a request that changes something is subject to it.
const ORIGIN_REJECTIONS: [&str; 2] = ["Origin checking failed", "form submissions are forbidden"];

/// How one request was sent.
pub struct Attempt<'a> {
    pub target: &'a Target,
    pub rewrite: &'a Rewrite,
    pub was_endpoint_known: bool,
    pub is_repeatable: bool,
    /// It cannot be repeated, and a page of the same origin sent it under another scheme than the backend's.
    pub is_cross_scheme_form: bool,
}

impl Session {
    /// Returns `response`, which has a rejection's status, or None if the backend did not process the
    /// request and another attempt would differ.
    pub async fn examine_rejection(
        &self,
        sending: &Sending<'_>,
        attempt: &Attempt<'_>,
        response: Response<Incoming>,
    ) -> Result<Option<Response<Download>>, Failure> {
        let status = response.status();
        let profile = &attempt.target.profile;
        let may_be_tls = status == StatusCode::BAD_REQUEST && !attempt.was_endpoint_known;
        let is_kept = |kind| matches!(profile.get_host(kind).replacement.get(), Some(None));
        let may_be_host =
            attempt.rewrite.authority.is_none() && sending.origin.kind.is_some_and(|kind| !is_kept(kind));
        let may_be_scheme = status == StatusCode::FORBIDDEN
            && attempt.is_cross_scheme_form
            && attempt.rewrite.scheme.is_none();
        if !(may_be_tls || may_be_host || may_be_scheme) {
            return Ok(Some(response.map(Either::Left)));
        }
        let (text, response) = body::peek(response).await;
        if may_be_tls
            && endpoint::mentions_tls(&text)
            && self.detect_endpoint(sending, attempt.target).await?
        {
            return Ok(None);
        }
        if may_be_host
            && let Some(replacement) = self.decide_host(sending, attempt.target).await
            && (attempt.is_repeatable || replacement.rejection_status == status)
        {
            return Ok(None);
        }
        let text = String::from_utf8_lossy(&text);
        if may_be_scheme && ORIGIN_REJECTIONS.iter().any(|rejection| text.contains(rejection)) {
            let scheme = get_backend_scheme(attempt.target);
            tracing::info!(name = %sending.domain, scheme, "sending same-origin Origin with the backend's scheme");
            profile.compares_origin_scheme.store(true, Relaxed);
            return Ok(None);
        }
        Ok(Some(response))
    }

    /// Returns true if `target` takes HTTP over TLS or on another listener.
    pub async fn detect_endpoint(&self, sending: &Sending<'_>, target: &Target) -> Result<bool, Failure> {
        sending.pool.close_idle();
        endpoint::detect(&*self.proxy.registry.host, target).await
    }
}

/// Builds the 307 that asks the client to repeat a request which the proxy must not send twice itself.
pub fn build_resend_response(sending: &Sending<'_>) -> Response<Download> {
    let mut response = Response::new(body::ours(
        "portzero: The backend rejected this request's Host, Origin or protocol without processing it. \
         The proxy has adapted to that.\nFix: Send the request again.\n",
    ));
    *response.status_mut() = StatusCode::TEMPORARY_REDIRECT;
    let path = raw_target::revealed(sending.uri.path_and_query().map_or("/", |path| path.as_str()));
    // A browser would take `//a` for a host.
    let prefix = if path.starts_with("//") || path.starts_with("/\\") { "/." } else { "" };
    let headers = response.headers_mut();
    set_header(headers, LOCATION, &format!("{prefix}{path}"));
    set_header(headers, CONTENT_TYPE, "text/plain; charset=utf-8");
    set_header(headers, CACHE_CONTROL, "no-store");
    set_header(headers, HeaderName::from_static("x-pz-error"), "resend_required");
    response
}
