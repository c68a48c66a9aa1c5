//! Listens, and sends each request by its host to the edge or to the server's own pages.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::Request;
use axum::response::Response;
use futures_util::future::select_all;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use portzero_proto::fault::Failure;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::edge::connection::ConnectionId;
use crate::limits::{Address, MAX_HEADER_BYTES};
use crate::settings::Options;
use crate::startup::{Started, start_server};
use crate::{App, api, edge, web};

const HEAD_WITHIN: Duration = Duration::from_secs(75);
const DRAIN_WITHIN: Duration = Duration::from_secs(10);

/// Runs until SIGTERM or SIGINT, then lets requests finish. SIGHUP reads the certificate again.
pub fn serve(options: Options, on_ready: impl FnOnce()) -> Result<()> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(tracing::Level::INFO).init();
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(run(options, on_ready));
    runtime.shutdown_background();
    served
}

async fn run(options: Options, on_ready: impl FnOnce()) -> Result<()> {
    let mut tls = options.tls.as_ref().map(acceptor).transpose()?;
    let listeners = listen(&options).await?;
    let Started { app, peer_listener, _sqlite_lock } = start_server(options).await?;
    let refresh_loop = tokio::spawn({
        let app = app.clone();
        async move { app.run_refresh_loop().await }
    });
    app.links.refresh().await?;
    let stop_peers = CancellationToken::new();
    let peers =
        peer_listener.map(|listener| tokio::spawn(app.clone().serve_peers(listener, stop_peers.clone())));
    let pages = api::routes().merge(web::routes(&app)).with_state(app.clone());

    let [mut terminate, mut interrupt, mut hangup] =
        [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, signal(SignalKind::hangup())?];
    let (mut stdin, mut sink) = (tokio::io::stdin(), tokio::io::sink());
    let mut daemon_gone = std::pin::pin!(tokio::io::copy(&mut stdin, &mut sink));
    let graceful = GracefulShutdown::new();
    on_ready();
    loop {
        let accepted = tokio::select! {
            (accepted, ..) = select_all(listeners.iter().map(|listener| Box::pin(listener.accept()))) => accepted,
            _ = hangup.recv() => {
                match app.settings.options.tls.as_ref().map(acceptor).transpose() {
                    Ok(renewed) => tls = renewed,
                    Err(error) => tracing::error!("keeping the old certificate: {error:#}"),
                }
                continue;
            }
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            _ = &mut daemon_gone, if app.settings.options.is_local => break,
        };
        let Ok((stream, peer)) = accepted else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let tls = tls.clone();
        let peer = peer.ip().to_canonical();
        let visit = Visit { app: app.clone(), pages: pages.clone(), peer, id: ConnectionId::generate() };
        let watcher = graceful.watcher();
        tokio::spawn(async move {
            let Some(tls) = tls else { return visit.serve(stream, watcher).await };
            if let Ok(Ok(stream)) = timeout(HEAD_WITHIN, tls.accept(stream)).await {
                visit.serve(stream, watcher).await;
            }
        });
    }
    drop(listeners);
    let _ = timeout(DRAIN_WITHIN, graceful.shutdown()).await;
    // Until now, other replicas have still reached the daemons that are connected here.
    stop_peers.cancel();
    if let Some(peers) = peers {
        let _ = peers.await;
    }
    refresh_loop.abort();
    let _ = refresh_loop.await;
    app.links.suspend();
    let _ = timeout(DRAIN_WITHIN, async {
        let _ = app.deregister_replica().await;
        app.db.close().await;
    })
    .await;
    Ok(())
}

async fn listen(options: &Options) -> Result<Vec<TcpListener>, Failure> {
    // Browsers try ::1 first for a `.localhost` name, so whoever held it would get our visitors' cookies.
    let ipv6 = options.is_local.then(|| SocketAddr::from((Ipv6Addr::LOCALHOST, options.listen.port())));
    let mut listeners = Vec::new();
    for addr in [options.listen].into_iter().chain(ipv6) {
        match TcpListener::bind(addr).await {
            Ok(listener) => listeners.push(listener),
            // The machine has no IPv6.
            Err(error) if Some(addr) == ipv6 && error.kind() != ErrorKind::AddrInUse => {}
            Err(error) => {
                let fix = "Stop the program that holds it, or choose another address.";
                return Err(Failure::new("port_taken", format!("Cannot listen on {addr}: {error}."), fix));
            }
        }
    }
    Ok(listeners)
}

struct Visit {
    app: App,
    pages: Router,
    peer: IpAddr,
    id: ConnectionId,
}

impl Visit {
    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, watcher: Watcher) {
        let visit = Arc::new(self);
        let service = hyper::service::service_fn(move |request: Request<hyper::body::Incoming>| {
            visit.clone().dispatch(request.map(axum::body::Body::new))
        });
        let mut builder = Builder::new(TokioExecutor::new());
        builder.http1().timer(TokioTimer::new()).header_read_timeout(HEAD_WITHIN).max_headers(512);
        builder.http2().max_header_list_size(MAX_HEADER_BYTES);
        let _ = watcher.watch(builder.serve_connection_with_upgrades(TokioIo::new(stream), service)).await;
    }

    async fn dispatch(self: Arc<Self>, mut request: Request) -> Result<Response, Infallible> {
        // The last entry is the one that the operator's own proxy added.
        let forwarded = request
            .headers()
            .get_all("x-forwarded-for")
            .iter()
            .next_back()
            .filter(|_| self.app.settings.options.is_behind_proxy);
        let address = Address(
            forwarded
                .and_then(|value| value.to_str().ok()?.rsplit(',').next()?.trim().parse().ok())
                .unwrap_or(self.peer),
        );
        if let Some(host) = edge::Host::of(&request, &self.app.settings) {
            request.extensions_mut().insert(self.id);
            return Ok(edge::serve(&self.app, host, request, address).await);
        }
        request.extensions_mut().insert(address);
        self.pages.clone().oneshot(request).await
    }
}

fn acceptor((chain, key): &(PathBuf, PathBuf)) -> Result<TlsAcceptor> {
    let unreadable = |file: &Path| format!("Cannot read {} as PEM", file.display());
    let certificates = CertificateDer::pem_file_iter(chain)
        .and_then(Iterator::collect)
        .with_context(|| unreadable(chain))?;
    let mut config = rustls::ServerConfig::builder_with_provider(portzero_link::crypto().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(certificates, PrivateKeyDer::from_pem_file(key).with_context(|| unreadable(key))?)
        .context("The certificate and the key do not go together")?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Arc::new(config).into())
}
