//! Carries traffic to the service that a name stands for, on a thread of its own.

pub mod admission;
mod backend_stream;
mod backend_tls;
mod body;
mod client;
mod connection;
pub mod dial;
mod dotfiles;
mod endpoint;
mod forward;
mod forwarding;
mod headers;
mod host_check;
mod host_lookup;
mod large_body;
mod loan;
mod origin;
mod owner;
mod pool;
pub mod probe;
mod raw_target;
mod receiving;
mod recording;
mod recovery;
mod redirect;
mod redirected;
mod refusal;
mod relay;
mod sending;
mod splice;
mod survey;
mod test_name;
pub mod tls;
mod to_dashboard;
mod upstream;
mod visitors;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use nix::libc::{EMFILE, ENFILE};
use portzero_proto::fault::Failure;
use portzero_proto::name::Domain;
use tokio::sync::mpsc::UnboundedReceiver;

use self::admission::{Admission, Seat};
use crate::host::Link;
use crate::observe::callers::Callers;
use crate::real_names::{self, CatchUps, RealNames};
use crate::registry::Registry;
use crate::registry::ports::{self, OwnPort};

pub struct Proxy {
    pub registry: Arc<Registry>,
    pub callers: Arc<Callers>,
    pub real_names: Arc<RealNames>,
    pub dashboard: Arc<crate::dashboard::Dashboard>,
    pub(crate) cloud: Arc<crate::cloud::Cloud>,
    pub admission: Arc<Admission>,
    pub shared_port: u16,
    pub tls: tokio_rustls::TlsAcceptor,
}

/// The way by which a connection came in.
#[derive(Clone)]
enum Door {
    /// HTTP only, and each request names its tunnel.
    Shared,
    Own(Domain),
    /// The link from the server, on which only offered names can be reached.
    Cloud(Arc<visitors::VisitorPools>),
    /// The name's own address, at the port that the client asked for.
    Real {
        domain: Domain,
        port: u16,
    },
}

/// Opens the shared port on both loopback addresses, since `localhost` may resolve to either.
pub fn open_shared_port(port: u16) -> Result<Vec<TcpListener>, Failure> {
    let mut listeners = Vec::new();
    for addr in [SocketAddr::from((Ipv4Addr::LOCALHOST, port)), SocketAddr::from((Ipv6Addr::LOCALHOST, port))]
    {
        match ports::listen(addr) {
            Ok(listener) => listeners.push(listener),
            Err(error) if addr.is_ipv6() && error.kind() != io::ErrorKind::AddrInUse => {
                tracing::info!(%error, "this machine has no IPv6 loopback");
            }
            Err(error) => {
                return Err(Failure::new(
                    "port_taken",
                    format!("The shared port {addr} cannot be opened: {error}."),
                    format!(
                        "Stop the program that holds it (`lsof -i :{port}` names it), or choose another port \
                         with PORTZERO_PORT or `port = 7771` in config.toml."
                    ),
                ));
            }
        }
    }
    Ok(listeners)
}

impl Proxy {
    /// One thread with no work stealing costs the least for each request, and nothing else runs on it.
    pub fn start(
        self,
        shared: Vec<TcpListener>,
        mut own_ports: UnboundedReceiver<OwnPort>,
        catch_ups: CatchUps,
    ) -> io::Result<()> {
        let (proxy, runtime) = (Arc::new(self), crate::runtime()?);
        let serve = async move {
            tokio::spawn(real_names::keep_attached(proxy.clone(), catch_ups));
            tokio::spawn(crate::cloud::link::keep_linked(proxy.clone()));
            for listener in shared {
                tokio::spawn(proxy.clone().accept(listener, Door::Shared));
            }
            while let Some(OwnPort { domain, listener, released }) = own_ports.recv().await {
                let accepting = proxy.clone().accept(listener, Door::Own(domain));
                tokio::spawn(async {
                    tokio::select! {
                        _ = accepting => {}
                        _ = released => {}
                    }
                });
            }
        };
        std::thread::Builder::new().name("proxy".into()).spawn(move || runtime.block_on(serve)).map(drop)
    }

    async fn accept(self: Arc<Self>, listener: TcpListener, door: Door) -> io::Result<()> {
        let serve = |stream, link, seat| connection::serve(self.clone(), door.clone(), stream, link, seat);
        self.keep_accepting(listener, serve).await
    }

    async fn keep_accepting<F>(
        &self,
        listener: TcpListener,
        serve: impl Fn(tokio::net::TcpStream, Link, Arc<Seat>) -> F,
    ) -> io::Result<()>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let server = listener.local_addr()?;
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            match listener.accept().await {
                Ok((stream, client)) => {
                    self.admission.admit(|seat| serve(stream, Link { client, server }, seat)).await;
                }
                Err(error) => {
                    // Clients wait in the backlog meanwhile.
                    tracing::warn!(%error, %server, "cannot accept");
                    if let Some(EMFILE | ENFILE) = error.raw_os_error() {
                        self.admission.close_some_idle();
                    }
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }
}
