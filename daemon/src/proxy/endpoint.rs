//! Finds where a service takes HTTP, after a request to its listener got no HTTP response: on that
//! listener over TLS, or on one of its other listeners.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use portzero_proto::fault::Failure;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::{backend_tls, dial};
use crate::discovery::{Backend, Claim};
use crate::host::Host;
use crate::registry::Target;
use crate::registry::profile::HttpEndpoint;

const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_RESPONSE_BYTES: u64 = 4 << 10;
const OPTIONS_REQUEST: &str =
    "OPTIONS * HTTP/1.1\r\nHost: localhost\r\nUser-Agent: portzero-probe\r\nConnection: close\r\n\r\n";
/// An HTTP server rejects this itself, even if its app drops every connection.
const MALFORMED_REQUEST: &str = "GET / portzero-probe HTTP/1.1\r\n\r\n";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Protocol {
    Http,
    Https,
    Other,
    /// It was unreachable or silent, as an HTTP server is while it starts or is paused in a debugger.
    Unknown,
}

/// Probes `target` unless its endpoint is known, and returns true if that is not its listener without
/// TLS. Fails if the listener does not speak HTTP and the user has to choose among other ports.
pub async fn detect(host: &dyn Host, target: &Target) -> Result<bool, Failure> {
    let profile = &target.profile;
    let _guard = profile.endpoint_probe_lock.lock().await;
    if profile.http_endpoint.get().is_none()
        && let Some(endpoint) = find_endpoint(host, target).await?
    {
        let _ = profile.http_endpoint.set(endpoint);
    }
    Ok(profile.is_tls() || profile.get_http_alternative().is_some())
}

/// Returns true if a 400 `response` may be a TLS server's, as Go, nginx, Apache and Tomcat send to
/// plain HTTP. Only a handshake decides.
pub fn mentions_tls(response: &[u8]) -> bool {
    let text = String::from_utf8_lossy(response);
    ["HTTPS", "TLS", "SSL"].iter().any(|word| text.contains(word))
}

async fn find_endpoint(host: &dyn Host, target: &Target) -> Result<Option<HttpEndpoint>, Failure> {
    // A new Target, so that a container's forwarder with nothing behind it counts as unreachable.
    let build_target = |backend: &Backend| {
        Arc::new(Target::new(
            Claim { backend: backend.clone(), ..target.claim.clone() },
            target.ledger.clone(),
        ))
    };
    let backend = &target.claim.backend;
    match classify_listener(host, &build_target(backend)).await {
        Protocol::Unknown => return Ok(None),
        Protocol::Other if backend.alternatives.is_empty() => return Ok(None),
        Protocol::Other => {}
        protocol => return Ok(Some(HttpEndpoint { alternative: None, is_tls: protocol == Protocol::Https })),
    }
    let alternatives: Vec<_> = backend.alternatives.iter().map(build_target).collect();
    let protocols = join_all(alternatives.iter().map(|target| classify_listener(host, target))).await;
    let mut candidates: Vec<_> = alternatives.into_iter().zip(protocols).collect();
    candidates.retain(|(_, protocol)| *protocol != Protocol::Other);
    match &candidates[..] {
        [(alternative, protocol)] if *protocol != Protocol::Unknown => Ok(Some(HttpEndpoint {
            alternative: Some(alternative.clone()),
            is_tls: *protocol == Protocol::Https,
        })),
        // A service with no HTTP at all has nothing for `doctor` to report.
        [] => Err(describe_candidates(target, &candidates)),
        _ => {
            let failure = describe_candidates(target, &candidates);
            *target.profile.endpoint_failure.lock() = Some(failure.clone());
            Err(failure)
        }
    }
}

async fn classify_listener(host: &dyn Host, target: &Target) -> Protocol {
    let classify = async {
        let connect = || dial::connect(host, target);
        let response = exchange(connect().await?, OPTIONS_REQUEST).await;
        let may_be_tls = response.get(9..12) == Some(b"400") && mentions_tls(&response);
        if is_http(&response) && !may_be_tls {
            return Ok(Protocol::Http);
        }
        if is_https(connect().await?).await {
            return Ok(Protocol::Https);
        }
        let is_plain_http = is_http(&response)
            || response.is_empty() && is_http(&exchange(connect().await?, MALFORMED_REQUEST).await);
        io::Result::Ok(if is_plain_http { Protocol::Http } else { Protocol::Other })
    };
    timeout(PROBE_TIMEOUT, classify).await.ok().and_then(Result::ok).unwrap_or(Protocol::Unknown)
}

async fn is_https(stream: TcpStream) -> bool {
    // A server of another protocol may wait for the rest of what it takes for a long message.
    match timeout(PROBE_TIMEOUT / 2, backend_tls::connect(stream)).await {
        Ok(Ok(stream)) => is_http(&exchange(stream, OPTIONS_REQUEST).await),
        _ => false,
    }
}

/// Sends `request`, and returns enough of the response to classify it. It is empty if the peer only closed.
async fn exchange(mut stream: impl AsyncRead + AsyncWrite + Unpin, request: &str) -> Vec<u8> {
    let _ = stream.write_all(request.as_bytes()).await;
    let mut stream = stream.take(MAX_RESPONSE_BYTES);
    let mut response = Vec::new();
    while let Ok(1..) = stream.read_buf(&mut response).await {
        if !b"HTTP/".starts_with(&response) {
            // The text of a 400 may follow its head.
            let _ = timeout(Duration::from_millis(50), stream.read_to_end(&mut response)).await;
            break;
        }
    }
    response
}

fn is_http(response: &[u8]) -> bool {
    response.starts_with(b"HTTP/")
}

fn describe_candidates(target: &Target, candidates: &[(Arc<Target>, Protocol)]) -> Failure {
    let claim = &target.claim;
    let describe = |backend: &Backend| {
        let candidate = candidates.iter().find(|(candidate, _)| candidate.claim.backend == *backend);
        let result = match candidate {
            Some((_, Protocol::Unknown)) => "no response",
            Some(_) => "HTTP",
            None => "not HTTP",
        };
        format!("{} ({result})", backend.port)
    };
    let ports: Vec<_> = claim.backend.alternatives.iter().map(describe).collect();
    let message = format!(
        "{}, {}, does not speak HTTP on port {}. It also listens on {}.",
        claim.domain,
        claim.claimant.source(),
        claim.backend.port,
        ports.join(", ")
    );
    let fix = format!("Choose the app's port with PZ_TUNNEL={}=PORT.", claim.domain.stem());
    Failure::new("not_http", message, fix)
}
