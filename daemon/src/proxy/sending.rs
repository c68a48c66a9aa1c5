//! Gets one request to its backend, again if that is safe and may help.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hyper::body::Body;
use hyper::header::{EXPECT, ORIGIN, UPGRADE};
use hyper::http::request::Parts;
use hyper::{Request, Response, Uri, Version};
use portzero_proto::fault::Failure;
use portzero_proto::name::Domain;
use tokio::time::Instant;

use super::body::{Download, Upload};
use super::forward::Session;
use super::origin::{ClientOrigin, Rewrite, get_backend_scheme, set_header};
use super::pool::Pool;
use super::recovery::{Attempt, build_resend_response};
use super::upstream::{Upstream, no_answer};
use super::{headers, host_check, raw_target};
use crate::registry::Target;

const MAX_FAILURES: usize = 3;
/// A larger form streams, and its client gets a 307 if the backend rejects its Origin.
const MAX_BUFFERED_FORM_BYTES: u64 = 64 << 10;

pub struct Sending<'a> {
    pub domain: &'a Domain,
    pub pool: &'a Pool,
    pub prefers_http2: bool,
    pub origin: ClientOrigin<'a>,
    pub uri: &'a Uri,
    /// PUT and DELETE do not count: apps do not keep them idempotent, as in `DELETE /queue/head`.
    pub is_safe_method: bool,
    pub is_get: bool,
    /// What was approved for visitors. A successor from another checkout was not.
    pub share: Option<&'a crate::cloud::Share>,
    pub began: Instant,
}

pub struct Answer {
    pub target: Arc<Target>,
    pub response: Response<Download>,
    pub at: Instant,
}

impl Session {
    pub async fn send(
        self: &Arc<Self>,
        sending: &Sending<'_>,
        mut head: Parts,
        mut body: Upload,
    ) -> Result<Answer, Failure> {
        let (is_http11, is_bodiless) = (head.version == Version::HTTP_11, body.is_end_stream());
        let is_repeatable = is_bodiless && sending.is_safe_method;
        let mut failure_count = 0;
        let mut has_probed_host = false;
        let mut origin_fallback_count = 0;
        let mut origin_fallback: Option<String> = None;
        loop {
            let mut upstream = self.upstream(sending, &head, is_repeatable).await?;
            if let Some(share) = sending.share {
                share.check_target(&upstream.target)?;
            }
            let target = upstream.target.clone();
            let is_http1 = !upstream.is_http2();
            if is_http1
                && !is_repeatable
                && !has_probed_host
                && host_check::needs_early_probe(sending, &target)
            {
                drop(upstream);
                Box::pin(self.decide_host(sending, &target)).await;
                has_probed_host = true;
                continue;
            }
            if head.version == Version::HTTP_2 && is_http1 {
                headers::to_http1(&mut head, !body.is_end_stream());
            }
            let spare = is_repeatable.then(|| head.clone());
            let origin = &sending.origin;
            let rewrite =
                if is_http1 { Rewrite::select(origin, sending.domain, &target) } else { Rewrite::default() };
            let attempt = Attempt {
                target: &target,
                rewrite: &rewrite,
                was_endpoint_known: upstream.is_endpoint_known,
                is_repeatable,
                is_cross_scheme_form: !is_repeatable
                    && origin.kind.is_some()
                    && origin.scheme != get_backend_scheme(&target)
                    && origin.is_same_origin(&head.headers),
            };
            let mut form_copy = None;
            if attempt.is_cross_scheme_form && rewrite.scheme.is_none() && !head.headers.contains_key(EXPECT)
            {
                let buffered = Box::pin(body.buffer(MAX_BUFFERED_FORM_BYTES)).await;
                form_copy =
                    buffered.map_err(incomplete_request)?.map(|bytes| Box::new((head.clone(), bytes)));
            }
            rewrite.apply(origin, &mut head.headers);
            if let Some(fallback) = &origin_fallback {
                set_header(&mut head.headers, ORIGIN, fallback);
            }
            let mut request = Request::from_parts(head, body);
            if is_http11 {
                self.pass_interim_responses(&mut request);
            }
            let result = upstream.send(request).await;
            let at = Instant::now();
            let mut select_origin_fallback = |spare: &Parts| {
                // An own port changes nothing but a hot reload socket's Origin, without which Next.js does not hydrate.
                let may_change = origin.kind.is_some() || spare.headers.contains_key(UPGRADE);
                if !may_change || !origin.is_same_origin(&spare.headers) {
                    return false;
                }
                let fallbacks = rewrite.list_origin_fallbacks(origin, &target);
                origin_fallback = fallbacks.into_iter().nth(origin_fallback_count);
                origin_fallback_count += 1;
                origin_fallback.is_some()
            };
            match result {
                Ok(response) if is_http1 && host_check::is_rejection(response.status()) => {
                    sending.pool.keep(upstream, at);
                    if let Some(response) =
                        Box::pin(self.examine_rejection(sending, &attempt, response)).await?
                        && !spare.as_ref().is_some_and(select_origin_fallback)
                    {
                        return Ok(Answer { target, response, at });
                    }
                }
                Ok(response) => {
                    let may_splice = is_http11 && is_bodiless;
                    let response =
                        self.accept_response(sending, &rewrite, upstream, response, may_splice, at);
                    return Ok(Answer { target, response, at });
                }
                Err(mut error) => {
                    failure_count += 1;
                    Box::pin(sending.pool.discard(&upstream)).await;
                    let unwritten = error.take_message();
                    let is_transient = failure_count < MAX_FAILURES
                        && Box::pin(self.is_worth_another_try(&upstream, error.error())).await;
                    let is_elsewhere = !is_transient
                        && !attempt.was_endpoint_known
                        && !error.error().is_user()
                        && !error.error().is_parse_too_large()
                        && Box::pin(self.detect_endpoint(sending, &target)).await?;
                    if (is_transient || is_elsewhere)
                        && let Some(request) = unwritten
                    {
                        (head, body) = request.into_parts();
                        continue;
                    }
                    // Next.js rejects a WebSocket's Origin by closing the connection.
                    let is_repeated = spare.as_ref().is_some_and(|spare| {
                        is_transient || spare.headers.contains_key(UPGRADE) && select_origin_fallback(spare)
                    });
                    if !is_elsewhere && !is_repeated {
                        return Err(no_answer(&target, error.error()));
                    }
                }
            }
            // The backend rejected the form before any handler ran.
            if let Some(copy) = form_copy.filter(|_| target.profile.compares_origin_scheme.load(Relaxed)) {
                (head, body) = (copy.0, Upload::from_buffer(copy.1));
                continue;
            }
            let Some(spare) = spare else {
                return Ok(Answer { target, response: build_resend_response(sending), at });
            };
            (head, body) = (spare, Upload::default());
        }
    }

    async fn upstream(
        &self,
        sending: &Sending<'_>,
        head: &Parts,
        is_repeatable: bool,
    ) -> Result<Upstream, Failure> {
        let (registry, domain) = (&self.proxy.registry, sending.domain);
        if sending.prefers_http2
            && head.version == Version::HTTP_2
            && let Some(upstream) = Box::pin(sending.pool.open_http2(registry, domain)).await?
        {
            return Ok(upstream);
        }
        let target = head.uri.path_and_query().map_or("", |target| target.as_str());
        let is_disguised = raw_target::revealed(target).len() != target.len();
        let reuse = || sending.pool.reuse_http1(&registry.target(domain)?, is_repeatable, sending.began);
        let mut kept = reuse();
        // A pipelined request can be here before the backend's connection has seen the last response end.
        // A second connection would hang on a backend that serves one at a time.
        if kept.is_none() && head.version != Version::HTTP_2 && sending.pool.has_busy() {
            tokio::task::yield_now().await;
            kept = reuse();
        }
        match kept.filter(|_| !is_disguised) {
            Some(upstream) => Ok(upstream),
            None => Box::pin(sending.pool.open_http1(registry, domain, is_disguised)).await,
        }
    }

    /// Yes if the backend closed an idle connection as we reused it, or is restarting.
    async fn is_worth_another_try(&self, upstream: &Upstream, error: &hyper::Error) -> bool {
        if error.is_parse() || error.is_user() {
            return false;
        }
        upstream.is_reused || {
            let table = self.proxy.registry.fresh().await;
            table.target(&upstream.target.claim.domain).is_none_or(|now| !Arc::ptr_eq(now, &upstream.target))
        }
    }
}

fn incomplete_request(error: hyper::Error) -> Failure {
    Failure::new(
        "incomplete_request",
        format!("The request's body did not arrive whole: {error}."),
        "Send it again.",
    )
}
