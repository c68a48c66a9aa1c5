//! Opens a connection to the service behind a name, and to no other.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use portzero_proto::fault::Failure;
use portzero_proto::name::Domain;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};

use crate::discovery::containers::Container;
use crate::discovery::{Backend, Claimant};
use crate::host::{self, Host, net_table};
use crate::local_socket;
use crate::registry::checkouts::DirectoryIdentity;
use crate::registry::{RESTART_GRACE, Registry, Target};

pub const RETRY_EVERY: Duration = Duration::from_millis(10);
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// How long an engine's port forwarder takes to hang up when nothing listens behind it.
const FORWARDER_HANGS_UP_WITHIN: Duration = Duration::from_millis(50);
/// A burst of connections shares one check of the checkout's directory.
const DIRECTORY_CHECK_INTERVAL: Duration = Duration::from_millis(1);

pub struct Dialled {
    pub target: Arc<Target>,
    pub stream: TcpStream,
}

pub async fn dial(registry: &Arc<Registry>, domain: &Domain) -> Result<Dialled, Failure> {
    let asked = Instant::now();
    let (mut table, mut is_fresh, mut awaited) = (registry.table(), false, None);
    let mut has_listed = false;
    loop {
        let name = table.names.get(domain);
        let checkout = name.and_then(|name| name.checkout.clone());
        if awaited.as_ref().is_some_and(|awaited| *awaited != checkout) {
            return Err(Failure::new(
                "handed_over",
                format!("Another checkout took {domain} while this request waited for a restart."),
                format!("Give each checkout its own name, as in {}.{{worktree}}.", domain.stem()),
            ));
        }
        let (failure, down_since) = match table.target(domain) {
            Some(target) => match connect(&*registry.host, target).await {
                Ok(stream) => return Ok(Dialled { target: target.clone(), stream }),
                Err(error) => {
                    (unreachable(target, &error), Some(*target.down_since.lock().get_or_insert(asked)))
                }
            },
            None => (table.why_unserved(domain), name.and_then(|name| name.vacated)),
        };
        if is_fresh {
            if down_since.is_some_and(|since| since.min(asked).elapsed() <= RESTART_GRACE) {
                awaited = Some(checkout);
                sleep(RETRY_EVERY).await;
            } else if has_listed {
                return Err(failure);
            } else {
                // Last, so that only a request that would be refused waits for the engine.
                registry.engine.list_again().await;
                has_listed = true;
            }
        }
        (table, is_fresh) = (registry.fresh().await, true);
    }
}

/// One attempt, which fails unless the connection ended at the claimant itself.
pub async fn connect(host: &dyn Host, target: &Target) -> io::Result<TcpStream> {
    let Backend { addr, sockets, .. } = &target.claim.backend;
    check_directory(target).await?;
    let verify =
        |is_same: bool| if is_same { Ok(()) } else { Err(io::Error::other("its listener has closed")) };
    // Each is verified before, so that a program that took the port over sees nothing of us, and after,
    // because only that proves where the connection went.
    let stream = match &target.claim.claimant {
        Claimant::Process(holder) => {
            let still_listens = || host.still_listens(*addr, holder.process.id.pid, sockets);
            verify(still_listens())?;
            let stream = open(target).await?;
            verify(if host.has_socket_identity() {
                host.is_exclusive(*addr, sockets)
            } else {
                still_listens()
            })?;
            stream
        }
        Claimant::Container(container) => connect_to_container(container, target).await?,
        Claimant::Alias { needs_listener, .. } => {
            let is_unchanged = if sockets.is_empty() {
                !needs_listener && host.is_exclusive(*addr, sockets)
            } else {
                // A lookup, which is cheaper than the dump below. The pid matters only without socket identity.
                !host.has_socket_identity() || host.still_listens(*addr, 0, sockets)
            };
            verify(is_unchanged)?;
            let stream = open(target).await?;
            verify(host.is_exclusive(*addr, sockets))?;
            stream
        }
    };
    *target.down_since.lock() = None;
    Ok(stream)
}

/// Fails if the checkout was deleted or replaced since the last scan.
async fn check_directory(target: &Target) -> io::Result<()> {
    let is_due =
        target.directory_checked_at.lock().is_none_or(|time| time.elapsed() >= DIRECTORY_CHECK_INTERVAL);
    let Some(checkout) = target.claim.claimant.checkout().filter(|_| is_due).cloned() else { return Ok(()) };
    *target.directory_checked_at.lock() = Some(Instant::now());
    // Off this thread, because a dead network mount blocks the call.
    if crate::off_thread(move || DirectoryIdentity::read(&checkout)).await != target.directory {
        *target.directory_checked_at.lock() = None;
        return Err(io::Error::other("its checkout has moved or is gone"));
    }
    Ok(())
}

async fn connect_to_container(container: &Container, target: &Target) -> io::Result<TcpStream> {
    let port = target.claim.backend.port;
    if container.pid.is_some_and(|pid| !host::is_alive(pid)) {
        return Err(io::Error::other("the container has stopped"));
    }
    if target.is_confirmed.load(Relaxed) || !container.published.contains_key(&port) {
        return open(target).await;
    }
    let not_listening = || io::Error::other(format!("nothing in it listens on 0.0.0.0:{port}"));
    if let Some(pid) = container.pid
        && !crate::off_thread(move || net_table::open_ports(pid)).await.contains(&port)
    {
        return Err(not_listening());
    }
    let stream = open(target).await?;
    if container.pid.is_none()
        && let Ok(Ok(0) | Err(_)) = timeout(FORWARDER_HANGS_UP_WITHIN, stream.peek(&mut [0])).await
    {
        return Err(not_listening());
    }
    target.is_confirmed.store(true, Relaxed);
    Ok(stream)
}

async fn open(target: &Target) -> io::Result<TcpStream> {
    timeout(CONNECT_WITHIN, local_socket::connect(target.claim.backend.addr)).await?
}

pub fn unreachable(target: &Target, error: &io::Error) -> Failure {
    let claim = &target.claim;
    Failure::new(
        "backend_unreachable",
        format!(
            "{} is {} at {}, which cannot be reached: {error}.",
            claim.domain,
            claim.claimant.source(),
            claim.backend.addr
        ),
        "Check that it has started and listens on that port. In a container, it must listen on 0.0.0.0.",
    )
}
