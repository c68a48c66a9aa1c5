//! Finds the service at the other end of a connection, while its request is being forwarded.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::SetOnce;

use super::Party;
use crate::checkout::Checkout;
use crate::discovery::containers::{Container, EngineState};
use crate::discovery::lineage::Lineage;
use crate::discovery::naming::{Named, Tagging};
use crate::host::{self, Link, Peer, ProcessId};
use crate::registry::Registry;

/// How long a response is held back for its caller to be found, who might otherwise exit first.
const PATIENCE: Duration = Duration::from_millis(500);
const MAX_REMEMBERED: usize = 4096;

/// None when the caller is no service: a terminal, a browser or another user.
type Identity = Option<Arc<Party>>;

pub struct Caller(Arc<SetOnce<Identity>>);

impl Caller {
    pub fn outsider() -> Self {
        Self(Arc::new(SetOnce::new_with(Some(None))))
    }

    pub async fn party(&self) -> Option<&Party> {
        if !self.0.initialized() && tokio::time::timeout(PATIENCE, self.0.wait()).await.is_err() {
            let _ = self.0.set(None);
        }
        self.known()
    }

    pub fn known(&self) -> Option<&Party> {
        self.0.get()?.as_deref()
    }
}

pub struct Callers {
    registry: Arc<Registry>,
    remembered: Mutex<HashMap<ProcessId, Identity>>,
    /// The relocation count for which `remembered` is valid.
    relocation_count: AtomicU32,
}

impl Callers {
    pub fn new(registry: Arc<Registry>) -> Arc<Self> {
        Arc::new(Self { registry, remembered: Mutex::default(), relocation_count: 0.into() })
    }

    pub fn identify(self: &Arc<Self>, link: Link) -> Caller {
        let relocation_count = self.registry.observations.get_relocation_count();
        if self.relocation_count.swap(relocation_count, Relaxed) != relocation_count {
            self.remembered.lock().clear();
        }
        let is_here = link.client.ip().is_loopback()
            || self.registry.host.is_cheap()
            || host::is_own_address(link.client.ip());
        let peer = if is_here { self.registry.host.peer(link) } else { Peer::Foreign };
        let known = match peer {
            Peer::Process(id) => self.remembered.lock().get(&id).cloned(),
            Peer::Foreign if !link.client.ip().is_loopback() => return self.container_at(link.client.ip()),
            Peer::Foreign => Some(None),
            Peer::NeedsSearch(_) => None,
        };
        let identity = Arc::new(SetOnce::new_with(known));
        if !identity.initialized() {
            let (callers, awaited) = (self.clone(), Arc::downgrade(&identity));
            tokio::task::spawn_blocking(move || {
                let Some(identity) = awaited.upgrade().filter(|identity| !identity.initialized()) else {
                    return;
                };
                let _ = identity.set(callers.search(link, peer));
            });
        }
        Caller(identity)
    }

    /// A container may call before the engine has told us that it started.
    fn container_at(self: &Arc<Self>, ip: IpAddr) -> Caller {
        let mut states = self.registry.engine.changes();
        let find = move |state: &EngineState| {
            let container = state.containers.values().find(|container| container.addresses.contains(&ip))?;
            Some(Arc::new(Party::from(&**container)))
        };
        let known = find(&states.borrow());
        let is_on_bridge = || !host::is_own_address(ip) && states.borrow().connection.is_some();
        if known.is_some() || !is_on_bridge() {
            return Caller(Arc::new(SetOnce::new_with(Some(known))));
        }
        let identity = Arc::new(SetOnce::new());
        let awaited = identity.clone();
        tokio::spawn(async move {
            let found = tokio::time::timeout(PATIENCE, states.wait_for(|state| find(state).is_some())).await;
            let _ = awaited.set(found.ok().and_then(|state| find(&*state.ok()?)));
        });
        Caller(identity)
    }

    fn search(&self, link: Link, peer: Peer) -> Identity {
        let id = match peer {
            Peer::Process(id) => id,
            Peer::NeedsSearch(socket) => self.registry.host.search_peer(link, socket)?,
            Peer::Foreign => return None,
        };
        if let Some(known) = self.remembered.lock().get(&id) {
            return known.clone();
        }
        let identity = self.service_of(id.pid).map(Arc::new);
        let mut remembered = self.remembered.lock();
        if remembered.len() >= MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(id, identity.clone());
        identity
    }

    /// A process belongs to the nearest tag above it, whether or not anything listens there yet.
    pub fn service_of(&self, pid: u32) -> Option<Party> {
        let lineage = Lineage::of(&*self.registry.host, pid);
        // A dev server's `--open` or a test runner starts the browser, and its pages are not that service.
        let is_browser = host::is_browser(lineage.0.first()?.command.first().map_or("", |word| word));
        let origin = lineage.origin().filter(|_| !is_browser)?;
        let table = self.registry.table();
        let tree = || table.holders.iter().filter(|holder| holder.origin.root == origin.root);
        let above =
            lineage.0.iter().find_map(|process| tree().find(|holder| holder.process.id == process.id));
        let Some(holder) = above.or_else(|| tree().find(|holder| holder.origin.checkout == origin.checkout))
        else {
            return first_name(&self.registry.namer.read(origin.site()), Some(&origin.checkout));
        };
        // Under `web=3000,api=4000`, each process is the name that it serves.
        let serves = |entry: &&Named| {
            table
                .target(&entry.domain)
                .is_some_and(|target| target.claim.claimant.pid() == Some(holder.process.id.pid))
        };
        let entries = &holder.tagging.entries;
        let entry = entries.iter().find(serves).or(entries.first())?;
        Some(Party::service(&entry.domain, Some(&holder.origin.checkout)))
    }
}

impl From<&Container> for Party {
    fn from(container: &Container) -> Self {
        let unnamed = || Self { name: container.name.as_str().into(), checkout: container.checkout.clone() };
        first_name(&container.tagging, container.checkout.as_ref()).unwrap_or_else(unnamed)
    }
}

fn first_name(tagging: &Tagging, checkout: Option<&Checkout>) -> Option<Party> {
    Some(Party::service(&tagging.entries.first()?.domain, checkout))
}
