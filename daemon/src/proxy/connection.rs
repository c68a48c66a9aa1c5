//! Decides what a new connection speaks, and serves it.

use std::convert::Infallible;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use portzero_proto::name::Domain;
use portzero_proto::view::Protocol;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::admission::Seat;
use super::client::{Client, Transport};
use super::dial::{self, Dialled};
use super::forward::Session;
use super::upstream::{HTTP2_CONNECTION_WINDOW, HTTP2_STREAM_WINDOW, MAX_HEADER_BYTES, MAX_HEADERS};
use super::{Door, Proxy, relay};
use crate::host::Link;
use crate::observe::callers::Caller;
use crate::observe::protocol::{self, Opening};

/// How long bytes that may yet become a request line are held back. After that they are relayed as
/// plain TCP, which is right for HTTP too, but unrecorded.
const UNDECIDED_FOR: Duration = Duration::from_millis(200);
const FIRST_BYTES_WITHIN: Duration = Duration::from_secs(60);
const MAX_STREAMS: u32 = 1024;
const TLS: Opening = Opening::Other(Protocol::Tls);
const HTTP_PORT: u16 = 80;
const HTTPS_PORT: u16 = 443;

pub async fn serve(proxy: Arc<Proxy>, door: Door, stream: TcpStream, link: Link, seat: Arc<Seat>) {
    let caller = proxy.callers.identify(link);
    let client = Client::new(stream, Arc::downgrade(&seat));
    let mut session = Session::new(proxy, door, link, caller, client.clone());
    session.seat = Some(seat);
    let mut opening = match &session.door {
        Door::Cloud(_) => Some(Opening::Http2),
        Door::Shared => timeout(FIRST_BYTES_WITHIN, opening(&client, FIRST_BYTES_WITHIN)).await.ok(),
        Door::Own(domain) | Door::Real { domain, .. } => Box::pin(open_any_protocol(&session, domain)).await,
    };
    if opening == Some(TLS) {
        opening = Box::pin(end_tls(&mut session)).await;
    }
    match opening {
        Some(Opening::Http2) => Box::pin(serve_http2(session)).await,
        Some(_) => serve_http1(session).await,
        None => {}
    }
}

impl Proxy {
    /// Visitors take the same path as local clients, as streams of one HTTP/2 connection.
    pub async fn serve_link(self: Arc<Self>, pipe: impl Transport) {
        // No socket of this machine stands for a visitor, so none is ever taken for the owner.
        let nowhere = (std::net::Ipv4Addr::UNSPECIFIED, 0).into();
        let link = Link { client: nowhere, server: nowhere };
        let door = Door::Cloud(Arc::default());
        serve_http2(Session::new(self, door, link, Caller::outsider(), Client::new(pipe, Weak::new()))).await;
    }
}

/// Connects first and lets either side speak, so that a server's greeting is not delayed.
/// Returns None once a connection that is not HTTP has been carried to its end.
async fn open_any_protocol(session: &Session, domain: &Domain) -> Option<Opening> {
    let client = &session.client;
    let real_port = if let Door::Real { port, .. } = session.door { Some(port) } else { None };
    let dialled = dial::dial(&session.proxy.registry, domain).await.ok();
    let claim = dialled.as_ref().map(|dialled| &dialled.target.claim);
    if let (Some(port), Some(claim)) = (real_port, claim)
        && ![HTTP_PORT, HTTPS_PORT, claim.port.unwrap_or(claim.backend.port)].contains(&port)
    {
        client.abort();
        return None;
    }
    // A backend on port 443 has a certificate of its own. So has one that gets TLS on any other port.
    let ends_tls =
        real_port == Some(HTTPS_PORT) && claim.is_none_or(|claim| claim.backend.port != HTTPS_PORT);
    let is_http =
        |opening: &Opening| matches!(opening, Opening::Http1 | Opening::Http2) || ends_tls && *opening == TLS;
    let Some(Dialled { target, stream }) = dialled else {
        // Only HTTP can be told why.
        let http = timeout(UNDECIDED_FOR * 5, opening(client, UNDECIDED_FOR)).await.ok().filter(is_http);
        http.is_none().then(|| client.abort());
        return http;
    };
    let mut greeting = [0; 9];
    let opening = tokio::select! {
        biased;
        opening = opening(client, UNDECIDED_FOR) => opening,
        read = stream.peek(&mut greeting) => match &greeting[..read.unwrap_or(0)] {
            // An HTTP/2 server does not wait for the client's preface, and may well be quicker.
            frame if protocol::is_http2_settings(frame) => {
                let _ = target.profile.speaks_http2.set(true);
                timeout(UNDECIDED_FOR, opening(client, UNDECIDED_FOR)).await.unwrap_or(Opening::Http2)
            }
            // The greeting is not for an HTTP client, whose requests go to another listener.
            other if target.profile.get_http_alternative().is_some() => {
                let greeted = Opening::Other(protocol::server_greeting(other));
                let spoken = timeout(UNDECIDED_FOR, opening(client, UNDECIDED_FOR)).await;
                spoken.ok().filter(is_http).unwrap_or(greeted)
            }
            other => Opening::Other(protocol::server_greeting(other)),
        },
    };
    if is_http(&opening) {
        session.pool.offer(domain, Dialled { target, stream });
        return Some(opening);
    }
    let protocol = if let Opening::Other(protocol) = opening { protocol } else { Protocol::Tcp };
    relay::tcp(session, &target, protocol, stream).await;
    None
}

async fn end_tls(session: &mut Session) -> Option<Opening> {
    let handshake =
        timeout(FIRST_BYTES_WITHIN, session.proxy.tls.accept(session.client.clone())).await.ok()?;
    let stream = handshake.inspect_err(|error| tracing::debug!(%error, "a TLS handshake failed")).ok()?;
    let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
    (session.client, session.is_tls) = (Client::new(stream, Weak::new()), true);
    Some(if is_http2 { Opening::Http2 } else { Opening::Http1 })
}

async fn opening(client: &Client, patience: Duration) -> Opening {
    let next = || async {
        match client.read_ahead().await {
            Ok(1..) if client.look(<[u8]>::len) < MAX_HEADER_BYTES => client.look(protocol::client_opening),
            _ => Opening::Other(Protocol::Tcp),
        }
    };
    let read_earlier = client.look(|bytes| (!bytes.is_empty()).then(|| protocol::client_opening(bytes)));
    let mut opening = match read_earlier {
        Some(opening) => opening,
        None => next().await,
    };
    if opening == Opening::Undecided {
        let decide = async {
            while opening == Opening::Undecided {
                opening = next().await;
            }
        };
        let _ = timeout(patience, decide).await;
    }
    opening
}

async fn serve_http1(session: Session) {
    session.client.expect_request(true);
    let session = Arc::new(session);
    let service = service_fn(|request| session.clone().forward(request).map(Ok::<_, Infallible>));
    let serving = http1::Builder::new()
        .half_close(true)
        .auto_date_header(false)
        .max_headers(MAX_HEADERS)
        .max_header_size(MAX_HEADER_BYTES)
        .serve_connection(TokioIo::new(session.client.clone()), service)
        .with_upgrades();
    tokio::select! {
        biased;
        served = serving => if let Err(error) = served {
            tracing::debug!(%error, "an HTTP/1 connection failed");
            // HTTP/1.0 has no chunks, so only a reset shows that the backend's body was cut short.
            if error.is_user() && session.is_http10.load(Relaxed) {
                session.client.abort();
            }
        },
        () = abandoned(&session) => {}
    }
}

/// A client that hangs up and one that only stops sending look alike on the wire. The first must
/// cancel its request and the second must get its reply, so the kernel is asked which this is.
async fn abandoned(session: &Session) {
    if session.client.end_of_input().await.is_err() {
        return;
    }
    // The first pause lets a request that was sent just before the hang-up reach its backend.
    for pause in std::iter::once(50).chain(std::iter::repeat(1000)) {
        sleep(Duration::from_millis(pause)).await;
        let (host, link) = (session.proxy.registry.host.clone(), session.link);
        if crate::off_thread(move || host.is_abandoned(link)).await {
            return;
        }
    }
}

async fn serve_http2(session: Session) {
    let session = Arc::new(session);
    let service = service_fn(|request| session.clone().forward(request).map(Ok::<_, Infallible>));
    let mut builder = http2::Builder::new(TokioExecutor::new());
    builder.initial_connection_window_size(HTTP2_CONNECTION_WINDOW);
    let mut max_streams = MAX_STREAMS;
    if let Door::Cloud(_) = session.door {
        max_streams = portzero_link::MAX_LINK_STREAMS;
        builder.initial_connection_window_size(portzero_link::CONNECTION_WINDOW);
        builder.timer(hyper_util::rt::TokioTimer::new()).max_frame_size(portzero_link::FRAME_BYTES);
        builder.keep_alive_interval(portzero_link::PING_EVERY).keep_alive_timeout(portzero_link::PONG_WITHIN);
    }
    let served = builder
        .enable_connect_protocol()
        .auto_date_header(false)
        .max_header_list_size(MAX_HEADER_BYTES as u32)
        .max_concurrent_streams(max_streams)
        // A browser's reload cancels every open stream at once.
        .max_pending_accept_reset_streams(max_streams as usize * 4)
        .max_local_error_reset_streams(None)
        .initial_stream_window_size(HTTP2_STREAM_WINDOW)
        .serve_connection(TokioIo::new(session.client.clone()), service)
        .await;
    if let Err(error) = served {
        tracing::debug!(%error, "an HTTP/2 connection failed");
    }
}
