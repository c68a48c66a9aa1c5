//! Takes a backend's interim and final responses on their way to the client.

use std::sync::Arc;

use http_body_util::Either;
use hyper::body::{Body, Incoming};
use hyper::header::EXPECT;
use hyper::{Request, Response, StatusCode};
use tokio::time::Instant;

use super::body::{Download, Upload};
use super::forward::Session;
use super::large_body::LargeBody;
use super::origin::Rewrite;
use super::sending::Sending;
use super::upstream::Upstream;
use super::{headers, redirect};
use crate::registry::profile::HttpEndpoint;

impl Session {
    /// Learns from a `response` that is no rejection, and prepares it for the client.
    pub fn accept_response(
        self: &Arc<Self>,
        sending: &Sending<'_>,
        rewrite: &Rewrite,
        mut upstream: Upstream,
        mut response: Response<Incoming>,
        may_splice: bool,
        at: Instant,
    ) -> Response<Download> {
        let target = &upstream.target;
        let status = response.status();
        if !upstream.is_endpoint_known {
            let _ = target.profile.http_endpoint.set(HttpEndpoint::default());
            upstream.is_endpoint_known = true;
        }
        // This is the answer that a probe would get, so none is needed later.
        if let Some(kind) = sending.origin.kind
            && sending.is_get
            && sending.uri.path_and_query().is_some_and(|path| path == "/")
            && status.is_success()
            && *sending.domain == target.claim.domain
        {
            let _ = target.profile.get_host(kind).replacement.set(None);
        }
        if status.is_redirection() || status == StatusCode::CREATED {
            redirect::rewrite_location(
                response.headers_mut(),
                sending,
                rewrite,
                target,
                &self.proxy.registry,
            );
        }
        if may_splice && let Some(large) = LargeBody::of(&response, &upstream, self) {
            return large.download(response);
        }
        sending.pool.keep(upstream, at);
        response.map(Either::Left)
    }

    pub fn pass_interim_responses(&self, request: &mut Request<Upload>) {
        let expects =
            !request.body().is_end_stream() && headers::lists(request.headers(), EXPECT, "100-continue");
        let consent = expects.then(|| request.body_mut().hold());
        let client = self.client.clone();
        hyper::ext::on_informational(request, move |response| match &consent {
            Some(consent) if response.status() == StatusCode::CONTINUE => consent.notify_one(),
            _ => client.send_interim(headers::interim_head(response.status(), response.headers())),
        });
    }
}
