//! Carries a tunnel's streams to its daemon, directly or through the replica that the daemon is connected to.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::body::{Frame, Incoming, SizeHint};
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use portzero_link::{CONNECTION_WINDOW, FRAME_BYTES, PING_EVERY, PONG_WITHIN};
use portzero_proto::cloud::tunnel::MAX_CONTROL_BYTES;
use serde::de::DeserializeOwned;
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

use super::Route;
use crate::error::{Error, Result};
use crate::limits::{MAX_HEADER_BYTES, StreamLimit, StreamPermit};
use crate::replicas::{LABEL_HEADER, OFFER_HEADER, PeerClient};

pub const STREAM_WINDOW: u32 = 1 << 20;

#[derive(Clone)]
pub struct Channel {
    upstream: Arc<Upstream>,
    /// Ends the open streams.
    closed: CancellationToken,
}

pub enum Upstream {
    Daemon(SendRequest<Body>, StreamLimit),
    /// Each tunnel has a connection of its own, so that it shares no flow-control window with other users.
    Peer(PeerClient),
}

impl Upstream {
    pub fn from_daemon(sender: SendRequest<Body>) -> Self {
        Self::Daemon(sender, StreamLimit::default())
    }
}

impl Channel {
    pub fn new(upstream: Upstream) -> Self {
        Self { upstream: Arc::new(upstream), closed: CancellationToken::new() }
    }

    pub fn close(&self) {
        self.closed.cancel();
    }

    /// Runs `work`, unless the channel is closed first.
    pub async fn run_while_open<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.closed.cancelled() => Err(build_link_lost_error()),
            output = work => Ok(output),
        }
    }

    pub fn is_local(&self) -> bool {
        matches!(*self.upstream, Upstream::Daemon(..))
    }
}

impl Route {
    /// Sends an HTTP/2 request to the daemon. If it accepts a WebSocket, that is relayed to `upgrade`.
    pub async fn forward(&self, request: Request, upgrade: Option<OnUpgrade>) -> Result<Response> {
        let closed = &self.channel.closed;
        let (mut response, mut permit) =
            self.channel.run_while_open(self.send_request(request, upgrade.is_some())).await??;
        if let Some(visitor) = upgrade.filter(|_| response.status() == StatusCode::OK) {
            let relay = relay_websocket(visitor, hyper::upgrade::on(&mut response), permit.take());
            tokio::spawn(closed.clone().run_until_cancelled_owned(relay));
        }
        let closed = Box::pin(closed.clone().cancelled_owned());
        Ok(response.map(|body| Body::new(CancellableBody { body, closed, _permit: permit })))
    }

    async fn send_request(
        &self,
        mut request: Request,
        is_websocket: bool,
    ) -> Result<(Response<Incoming>, Option<StreamPermit>)> {
        match &*self.channel.upstream {
            Upstream::Daemon(sender, limit) => {
                let permit = limit.acquire(is_websocket).await?;
                let response = sender.clone().send_request(request).await;
                Ok((response.map_err(|_| build_link_lost_error())?, Some(permit)))
            }
            Upstream::Peer(client) => {
                let label = HeaderValue::from_str(&self.tunnel.label).map_err(Error::internal)?;
                request.headers_mut().insert(LABEL_HEADER, label);
                request.headers_mut().insert(OFFER_HEADER, self.offer_id.into());
                Ok((client.send_request(request).await?, None))
            }
        }
    }
}

async fn relay_websocket(visitor: OnUpgrade, daemon: OnUpgrade, _permit: Option<StreamPermit>) {
    if let Ok((visitor, daemon)) = tokio::try_join!(visitor, daemon) {
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(visitor), &mut TokioIo::new(daemon)).await;
    }
}

pub fn build_http2_client() -> Builder<TokioExecutor> {
    let mut builder = Builder::new(TokioExecutor::new());
    builder
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_EVERY)
        .keep_alive_timeout(PONG_WITHIN)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_frame_size(FRAME_BYTES)
        .max_header_list_size(MAX_HEADER_BYTES);
    builder
}

/// Reads a control message from a daemon or a replica.
pub async fn read_json<T: DeserializeOwned>(
    body: impl hyper::body::Body<Error: Into<axum::BoxError>>,
) -> anyhow::Result<T> {
    let body = Limited::new(body, MAX_CONTROL_BYTES).collect().await.map_err(anyhow::Error::from_boxed)?;
    Ok(serde_json::from_slice(&body.to_bytes())?)
}

pub fn build_link_lost_error() -> Error {
    Error::new(
        StatusCode::BAD_GATEWAY,
        "link_lost",
        "The connection to this tunnel's machine was lost.",
        "Reload in a moment.",
    )
}

/// A body that fails when its channel is closed, since an event stream never ends by itself.
struct CancellableBody {
    body: Incoming,
    closed: Pin<Box<WaitForCancellationFutureOwned>>,
    _permit: Option<StreamPermit>,
}

impl hyper::body::Body for CancellableBody {
    type Data = Bytes;
    type Error = axum::BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<std::result::Result<Frame<Bytes>, Self::Error>>> {
        if self.closed.as_mut().poll(cx).is_ready() {
            return Poll::Ready(Some(Err("the tunnel was withdrawn".into())));
        }
        Pin::new(&mut self.body).poll_frame(cx).map_err(Into::into)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
