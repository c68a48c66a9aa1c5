//! One HTTP connection to a backend.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::client::conn::{TrySendError, http1, http2};
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use portzero_proto::fault::Failure;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};

use super::backend_stream::BackendStream;
use super::backend_tls;
use super::body::Upload;
use super::dial::Dialled;
use super::loan::Loan;
use super::raw_target::Revealing;
use crate::observe::protocol::{EMPTY_SETTINGS, HTTP2_PREFACE, is_http2_settings};
use crate::registry::Target;

/// hyper fills a table of this size for each message, so it costs time whether it is used or not.
pub const MAX_HEADERS: usize = 256;
pub const MAX_HEADER_BYTES: usize = 256 << 10;
pub const HTTP2_STREAM_WINDOW: u32 = 1 << 20;
/// Many times a stream's, so that a few stalled streams leave room for the others.
pub const HTTP2_CONNECTION_WINDOW: u32 = 64 << 20;

pub struct Upstream {
    pub target: Arc<Target>,
    pub is_reused: bool,
    /// False while it is only assumed that this listener takes HTTP without TLS.
    pub is_endpoint_known: bool,
    /// Set where the socket can be taken back from hyper.
    pub loan: Option<Arc<Loan>>,
    sender: Sender,
    pub used: Instant,
}

enum Sender {
    Http1(http1::SendRequest<Upload>),
    Http2(http2::SendRequest<Upload>),
}

impl Upstream {
    /// Starts HTTP/1 on `stream`, over TLS if `target` is known to need it.
    pub async fn http1(target: Arc<Target>, stream: TcpStream, reveals: bool) -> io::Result<Self> {
        let is_endpoint_known = target.profile.http_endpoint.get().is_some();
        let (loan, sender) = if target.profile.is_tls() {
            (None, Box::pin(start_https(stream, reveals)).await?)
        } else if reveals {
            (None, start_http1(Revealing::new(stream)).await?)
        } else {
            let (loan, lent) = Loan::of(stream);
            (Some(loan), start_http1(lent).await?)
        };
        let sender = Sender::Http1(sender);
        Ok(Self { target, is_reused: false, is_endpoint_known, loan, sender, used: Instant::now() })
    }

    pub fn http2(target: Arc<Target>, sender: http2::SendRequest<Upload>, is_reused: bool) -> Self {
        let sender = Sender::Http2(sender);
        Self { target, is_reused, is_endpoint_known: true, loan: None, sender, used: Instant::now() }
    }

    pub fn is_http2(&self) -> bool {
        matches!(self.sender, Sender::Http2(_))
    }

    pub async fn send(
        &mut self,
        request: Request<Upload>,
    ) -> Result<Response<Incoming>, TrySendError<Request<Upload>>> {
        match &mut self.sender {
            Sender::Http1(sender) => sender.try_send_request(request).await,
            Sender::Http2(sender) => sender.try_send_request(request).await,
        }
    }

    pub fn is_ready_for(&self, target: &Arc<Target>) -> bool {
        Arc::ptr_eq(&self.target, target)
            && matches!(&self.sender, Sender::Http1(sender) if sender.is_ready())
    }

    pub fn is_closed(&self) -> bool {
        !matches!(&self.sender, Sender::Http1(sender) if !sender.is_closed())
    }
}

pub async fn start_https(stream: TcpStream, reveals: bool) -> io::Result<http1::SendRequest<Upload>> {
    let handshake = backend_tls::connect(stream).await;
    let stream = handshake.map_err(|error| io::Error::other(format!("the TLS handshake failed: {error}")))?;
    if reveals { start_http1(Revealing::new(stream)).await } else { start_http1(stream).await }
}

pub async fn start_http1(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> io::Result<http1::SendRequest<Upload>> {
    let (sender, connection) = http1::Builder::new()
        .max_headers(MAX_HEADERS)
        .max_header_size(MAX_HEADER_BYTES)
        // Most requests are a head alone, for which a plain send is the cheaper call.
        .writev(false)
        .allow_spaces_after_header_name_in_responses(true)
        .allow_obsolete_multiline_headers_in_responses(true)
        .ignore_invalid_headers_in_responses(true)
        .handshake(TokioIo::new(BackendStream::new(stream)))
        .await
        .map_err(io::Error::other)?;
    tokio::spawn(connection.with_upgrades());
    Ok(sender)
}

pub async fn start_http2(stream: TcpStream) -> hyper::Result<http2::SendRequest<Upload>> {
    let (sender, connection) = http2::Builder::new(TokioExecutor::new())
        .max_header_list_size(MAX_HEADER_BYTES as u32)
        .initial_stream_window_size(HTTP2_STREAM_WINDOW)
        .initial_connection_window_size(HTTP2_CONNECTION_WINDOW)
        .handshake(TokioIo::new(stream))
        .await?;
    tokio::spawn(connection);
    Ok(sender)
}

/// Passes on the preface that the client sent. An HTTP/2 server answers it with its settings.
pub async fn learn_version(Dialled { target, mut stream }: Dialled) {
    let mut frame = [0; 9];
    let exchange = async {
        stream.write_all(&[HTTP2_PREFACE, &EMPTY_SETTINGS].concat()).await?;
        stream.read_exact(&mut frame).await
    };
    // A backend that is paused in a debugger teaches nothing, and is asked again.
    if timeout(Duration::from_secs(10), exchange).await.is_ok() {
        let _ = target.profile.speaks_http2.set(is_http2_settings(&frame));
    }
}

pub fn no_answer(target: &Target, error: &hyper::Error) -> Failure {
    let (domain, source) = (&target.claim.domain, target.claim.claimant.source());
    let stem = domain.stem();
    if error.is_parse_too_large() {
        let limit = format!("{MAX_HEADERS} header fields or {} KiB of them", MAX_HEADER_BYTES >> 10);
        let cause = format!("{domain}, {source}, answered with more than {limit}.");
        return Failure::new("head_too_large", cause, "Have it send fewer, or smaller ones.");
    }
    if error.is_parse() {
        let fix = format!("If it speaks another protocol, use its own port: `portzero url {stem} --addr`.");
        return Failure::new(
            "not_http",
            format!("{domain}, {source}, did not answer in HTTP: {error}."),
            fix,
        );
    }
    let fix = format!("See whether it crashed: `portzero logs {stem}`, or its terminal.");
    Failure::new("no_response", format!("{domain}, {source}, gave no response: {error}."), fix)
}
