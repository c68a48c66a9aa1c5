//! Serves other replicas: their refresh requests, and visitors' requests for daemons connected here.

use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderValue, Method};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::server::conn::http2::Builder;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use portzero_link::{CONNECTION_WINDOW, FRAME_BYTES, MAX_LINK_STREAMS, PING_EVERY, PONG_WITHIN};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{FAILURE_HEADER, LABEL_HEADER, OFFER_HEADER, REPLICA_HEADER};
use crate::error::Result;
use crate::limits::MAX_HEADER_BYTES;
use crate::links::{STREAM_WINDOW, build_link_lost_error};
use crate::settings::Options;
use crate::{App, Server};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Short, because this replica's tunnels accept no new request meanwhile.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
const ACCEPT_RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// Binds `--replica-listen`. The default is a free port on the IP address of `--listen` or, if that is a
/// wildcard, on the one from which this machine reaches the database.
pub async fn bind_peer_listener(options: &Options, database_url: &url::Url) -> anyhow::Result<TcpListener> {
    let mut address = options.replica_listen.unwrap_or(SocketAddr::new(options.listen.ip(), 0));
    if address.ip().is_unspecified() && options.replica_address.is_none() {
        address.set_ip(find_source_address(database_url).await.unwrap_or(Ipv4Addr::LOCALHOST.into()));
    }
    TcpListener::bind(address)
        .await
        .with_context(|| format!("Cannot listen on {address} for other replicas. Check --replica-listen"))
}

/// Returns None for a Unix socket. Connecting a UDP socket selects a route and sends nothing.
async fn find_source_address(database_url: &url::Url) -> Option<IpAddr> {
    let host = format!("{}:{}", database_url.host_str()?, database_url.port().unwrap_or(5432));
    let destination = tokio::net::lookup_host(host).await.ok()?.next()?;
    let socket = UdpSocket::bind(if destination.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).await.ok()?;
    socket.connect(destination).await.ok()?;
    Some(socket.local_addr().ok()?.ip())
}

impl Server {
    /// Accepts connections until `stop` is cancelled, then gives their requests `DRAIN_TIMEOUT` to finish.
    pub async fn serve_peers(self: App, listener: TcpListener, stop: CancellationToken) {
        let graceful = GracefulShutdown::new();
        while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
            match accepted {
                Ok((stream, _)) => drop(tokio::spawn(self.clone().serve_peer(stream, graceful.watcher()))),
                Err(_) => sleep(ACCEPT_RETRY_INTERVAL).await,
            }
        }
        drop(listener);
        let _ = timeout(DRAIN_TIMEOUT, graceful.shutdown()).await;
    }

    async fn serve_peer(self: App, stream: TcpStream, watcher: Watcher) {
        let _ = stream.set_nodelay(true);
        let handshake = timeout(HANDSHAKE_TIMEOUT, self.replica.tls.acceptor.accept(stream));
        let Ok(Ok(stream)) = handshake.await else { return };
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            let app = self.clone();
            async move {
                let handled = app.handle_peer_request(request.map(Body::new)).await;
                let marker = [(FAILURE_HEADER, HeaderValue::from(1))];
                Ok::<_, Infallible>(handled.unwrap_or_else(|error| (marker, error).into_response()))
            }
        });
        let mut builder = Builder::new(TokioExecutor::new());
        builder
            .timer(TokioTimer::new())
            .keep_alive_interval(PING_EVERY)
            .keep_alive_timeout(PONG_WITHIN)
            .enable_connect_protocol()
            .auto_date_header(false)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(FRAME_BYTES)
            .max_header_list_size(2 * MAX_HEADER_BYTES)
            .max_concurrent_streams(MAX_LINK_STREAMS)
            // A browser's reload cancels every open stream at once.
            .max_pending_accept_reset_streams(MAX_LINK_STREAMS as usize)
            .max_local_error_reset_streams(None);
        let _ = watcher.watch(builder.serve_connection(TokioIo::new(stream), service)).await;
    }

    async fn handle_peer_request(&self, mut request: Request) -> Result<Response> {
        let headers = request.headers_mut();
        if headers.remove(REPLICA_HEADER) != Some(self.replica.id.into()) {
            return Err(build_link_lost_error());
        }
        let Some(label) = headers.remove(LABEL_HEADER) else {
            return self.links.refresh().await.map(|()| Response::default());
        };
        let route = self.links.get_route(label.to_str().unwrap_or_default())?;
        if headers.remove(OFFER_HEADER) != Some(route.offer_id.into()) || !route.channel.is_local() {
            return Err(build_link_lost_error());
        }
        let is_websocket = request.method() == Method::CONNECT;
        let upgrade = request.extensions_mut().remove::<OnUpgrade>().filter(|_| is_websocket);
        let mut response = route.forward(request, upgrade).await?;
        response.headers_mut().remove(FAILURE_HEADER);
        Ok(response)
    }
}
