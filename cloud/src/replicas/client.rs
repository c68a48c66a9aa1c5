//! An HTTP/2 connection to another replica, opened at its first use.

use std::time::Duration;

use anyhow::Context;
use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use hyper::Response;
use hyper::body::Incoming;
use hyper::client::conn::http2::SendRequest;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};
use tokio_rustls::TlsConnector;

use super::tls::PEER_NAME;
use super::{FAILURE_HEADER, Peer, REPLICA_HEADER, Replica};
use crate::error::{Error, Result};
use crate::links::{build_http2_client, build_link_lost_error, read_json};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

pub struct PeerClient {
    pub peer: Peer,
    connector: TlsConnector,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    sender: Option<SendRequest<Body>>,
    failed_at: Option<Instant>,
}

impl PeerClient {
    pub fn new(replica: &Replica, peer: Peer) -> Self {
        Self { peer, connector: replica.tls.connector.clone(), state: Mutex::default() }
    }

    /// Succeeds once the peer has applied every change that was committed before the call.
    pub async fn request_refresh(&self) -> Result<()> {
        let request = Request::post(format!("https://{PEER_NAME}/")).body(Body::empty());
        self.send_request(request.map_err(Error::internal)?).await.map(drop)
    }

    pub async fn send_request(&self, mut request: Request) -> Result<Response<Incoming>> {
        request.headers_mut().insert(REPLICA_HEADER, self.peer.id.into());
        let mut sender = self.get_sender().await.ok_or_else(build_unreachable_error)?;
        let response = sender.send_request(request).await.map_err(|_| build_link_lost_error())?;
        if !response.headers().contains_key(FAILURE_HEADER) {
            return Ok(response);
        }
        let status = response.status();
        let failure = read_json(response.into_body()).await.map_err(|_| build_link_lost_error())?;
        Err(Error { status, failure })
    }

    async fn get_sender(&self) -> Option<SendRequest<Body>> {
        let requested_at = Instant::now();
        let mut state = self.state.lock().await;
        if let Some(sender) = state.sender.as_ref().filter(|sender| !sender.is_closed()) {
            return Some(sender.clone());
        }
        // Requests that waited for a failed attempt share its result.
        if state.failed_at.is_some_and(|failed_at| failed_at > requested_at) {
            return None;
        }
        let connected = timeout(CONNECT_TIMEOUT, self.connect()).await;
        match connected.with_context(|| format!("timed out after {CONNECT_TIMEOUT:?}")).flatten() {
            Ok(sender) => *state = State { sender: Some(sender), failed_at: None },
            Err(error) => {
                if state.failed_at.is_none() {
                    tracing::warn!(
                        "cannot connect to the replica at {}: {error:#}. If it is running, give it a \
                         --replica-listen address that this machine can reach",
                        self.peer.address
                    );
                }
                *state = State { sender: None, failed_at: Some(Instant::now()) };
            }
        }
        state.sender.clone()
    }

    async fn connect(&self) -> anyhow::Result<SendRequest<Body>> {
        let stream = TcpStream::connect(&self.peer.address).await?;
        stream.set_nodelay(true)?;
        let stream = self.connector.connect(PEER_NAME.try_into()?, stream).await?;
        let (sender, connection) = build_http2_client().handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(sender)
    }
}

fn build_unreachable_error() -> Error {
    Error::new(
        StatusCode::BAD_GATEWAY,
        "replica_unreachable",
        "The server's replica that has this tunnel's connection cannot be reached.",
        "Reload in a moment. If it persists, the server's log has the cause.",
    )
}
