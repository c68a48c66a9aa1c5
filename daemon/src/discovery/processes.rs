//! Follows the owner's listening sockets to the tagged processes that hold them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use portzero_proto::fault::Problem;
use portzero_proto::name::Domain;
use portzero_proto::tag::TUNNEL;

use super::choice::{self, Candidate};
use super::holder::Holder;
use super::lineage::Lineage;
use super::naming::Namer;
use super::port_history::PortHistory;
use super::protocol_hint::guess_protocol;
use super::shared_sockets::{self, ClusterOwner};
use super::{Claim, Claimant, Found};
use crate::checkout::Checkout;
use crate::host::{self, Host, Listener, ProcessId, SocketId};

/// Whose a listening socket is. It is kept, so that `/proc` is searched once for each socket.
enum SocketOwner {
    Tagged {
        holder: Arc<Holder>,
        is_inherited: bool,
    },
    /// The topmost process that holds it, if one was found.
    Untagged(Option<u32>),
    /// A process manager holds it for one of several apps.
    Ambiguous(Vec<Problem>),
}

impl SocketOwner {
    fn get_holder(&self) -> Option<&Arc<Holder>> {
        if let Self::Tagged { holder, .. } = self { Some(holder) } else { None }
    }
}

#[derive(Default)]
pub struct Processes {
    listeners: Vec<Listener>,
    owners: HashMap<SocketId, SocketOwner>,
    /// By the root of a process tree, and one of its names.
    histories: HashMap<(ProcessId, Domain), PortHistory>,
}

impl Processes {
    /// Takes in the machine's listeners, and says whether anything changed.
    pub fn update(&mut self, mut listeners: Vec<Listener>, host: &dyn Host, namer: &Namer) -> bool {
        listeners.sort_unstable();
        let is_open = |socket| listeners.binary_search_by_key(&socket, |listener| listener.socket).is_ok();
        let now = Instant::now();
        for history in self.histories.values_mut() {
            history.record_scan(now, is_open, host::is_alive);
        }
        let known_count = self.owners.len();
        // A child may keep the socket after its parent has gone, and is then found anew.
        self.owners.retain(|socket, owner| {
            is_open(*socket) && owner.get_holder().is_none_or(|holder| host::is_alive(holder.process.id.pid))
        });
        if known_count == self.owners.len() && listeners == self.listeners {
            return false;
        }
        // Reading start times costs too much for a scan that finds nothing new.
        self.owners
            .retain(|_, owner| owner.get_holder().is_none_or(|holder| host.is_running(holder.process.id)));
        self.histories.retain(|(root, _), _| host.is_running(*root));
        let new: Vec<_> = listeners
            .iter()
            .filter(|listener| listener.is_ours && !self.owners.contains_key(&listener.socket))
            .collect();
        let sockets: Vec<_> = new.iter().map(|listener| listener.socket).collect();
        let mut pids = if new.is_empty() { HashMap::new() } else { host.holders(&sockets) };
        for listener in new {
            let mut topmost_first = pids.remove(&listener.socket).unwrap_or_default();
            topmost_first.reverse();
            let owner = self.find_owner(listener, &topmost_first, host, namer);
            self.owners.insert(listener.socket, owner);
        }
        self.listeners = listeners;
        true
    }

    /// Finds tagged processes that have inherited an untagged process's socket since it was first seen, as
    /// under systemfd. Returns whether there were any.
    pub fn find_inheritors(&mut self, host: &dyn Host, namer: &Namer) -> bool {
        let mut has_found = false;
        for listener in &self.listeners {
            let Some(&SocketOwner::Untagged(Some(pid))) = self.owners.get(&listener.socket) else { continue };
            // The process itself may have executed a tagged program.
            let pids = std::iter::once(pid).chain(host.list_inheritors(pid, listener.socket));
            let mut tagged = pids.filter(|pid| {
                host.process(*pid).is_some_and(|process| process.environment.get(TUNNEL).is_some())
            });
            if let Some(holder) = tagged.find_map(|pid| self.find_holder(pid, host, namer)) {
                self.owners.insert(listener.socket, SocketOwner::Tagged { holder, is_inherited: true });
                has_found = true;
            }
        }
        has_found
    }

    /// Makes the next scan read anew the processes that match `is_outdated`.
    pub fn invalidate(&mut self, is_outdated: impl Fn(&Holder) -> bool) {
        self.owners.retain(|_, owner| owner.get_holder().is_none_or(|holder| !is_outdated(holder)));
        self.listeners.clear();
    }

    pub fn relocate(&mut self, from: &Checkout, to: &Checkout) {
        let mut moved = HashMap::new();
        for owner in self.owners.values_mut() {
            if let SocketOwner::Tagged { holder, .. } = owner
                && holder.origin.checkout.root == from.root
            {
                // The sockets of one process go on sharing one holder.
                let replacement = moved.entry(holder.process.id).or_insert_with(|| {
                    let mut copy = Holder::clone(holder);
                    copy.relocate(to);
                    Arc::new(copy)
                });
                *holder = replacement.clone();
            }
        }
    }

    /// Spares the search for a socket that the daemon itself has just opened.
    pub fn ignore(&mut self, socket: SocketId) {
        self.owners.insert(socket, SocketOwner::Untagged(None));
    }

    pub fn listeners(&self) -> &[Listener] {
        &self.listeners
    }

    pub fn holders(&self) -> impl Iterator<Item = &Arc<Holder>> {
        self.owners.values().filter_map(SocketOwner::get_holder)
    }

    /// `pids` hold the socket of `listener`, and each is the parent of the next.
    fn find_owner(&self, listener: &Listener, pids: &[u32], host: &dyn Host, namer: &Namer) -> SocketOwner {
        let Some(topmost) = pids.first().copied().filter(|pid| *pid != std::process::id()) else {
            return SocketOwner::Untagged(None);
        };
        let holder = pids.iter().find_map(|pid| self.find_holder(*pid, host, namer));
        // Reading the children of every untagged listener would cost too much.
        let is_pm2 = |pid: &u32| host.process(*pid).is_some_and(|process| process.program() == "PM2");
        let primary_pid =
            holder.as_ref().map(|holder| holder.process.id.pid).or_else(|| Some(topmost).filter(is_pm2));
        let port = listener.addr.port();
        match primary_pid
            .and_then(|pid| shared_sockets::find_cluster_owner(pid, holder.as_deref(), port, host, namer))
        {
            Some(ClusterOwner::Worker(worker)) => SocketOwner::Tagged { holder: worker, is_inherited: false },
            Some(ClusterOwner::Unknown(problems)) => SocketOwner::Ambiguous(problems),
            None => match holder {
                Some(holder) => {
                    SocketOwner::Tagged { is_inherited: holder.process.id.pid != topmost, holder }
                }
                None => SocketOwner::Untagged(Some(topmost)),
            },
        }
    }

    fn find_holder(&self, pid: u32, host: &dyn Host, namer: &Namer) -> Option<Arc<Holder>> {
        if pid == std::process::id() {
            return None;
        }
        let lineage = Lineage::of(host, pid);
        let id = lineage.0.first()?.id;
        match self.holders().find(|holder| holder.process.id == id) {
            Some(known) => Some(known.clone()),
            None => Holder::from_lineage(&lineage, namer).map(Arc::new),
        }
    }

    /// Adds the claims of each process tree. A host-network container's are the container's to make.
    pub fn claim(&mut self, container_pids: &[u32], host: &dyn Host, found: &mut Found) {
        let mut trees: BTreeMap<_, Vec<Candidate<'_>>> = BTreeMap::new();
        let mut by_addr: HashMap<_, Vec<_>> = HashMap::new();
        let mut cluster_problems = Vec::new();
        for listener in &self.listeners {
            let owner = self.owners.get(&listener.socket);
            let holder = owner.and_then(SocketOwner::get_holder);
            if holder.is_some() || host.has_socket_identity() {
                by_addr.entry(listener.addr).or_default().push((listener.socket, holder));
            }
            match owner {
                Some(SocketOwner::Tagged { holder, is_inherited })
                    if !container_pids.contains(&holder.origin.root.pid) =>
                {
                    let candidate = Candidate { listener: *listener, holder, is_inherited: *is_inherited };
                    trees.entry((holder.origin.root, &holder.origin.checkout)).or_default().push(candidate);
                }
                Some(SocketOwner::Ambiguous(problems)) => cluster_problems.extend(problems),
                _ => {}
            }
        }
        for candidates in trees.values() {
            let Some(oldest) = candidates.iter().map(|c| c.holder).min_by_key(|holder| holder.process.id)
            else {
                continue;
            };
            let tagging = &oldest.tagging;
            let tree = Claimant::Process(oldest.clone());
            found.problems.extend(tagging.failures.iter().map(|failure| tree.problem(failure.clone())));
            for named in &tagging.entries {
                let history = self.histories.entry((oldest.origin.root, named.domain.clone())).or_default();
                let chosen =
                    choice::choose_backends(candidates, named, tagging, history).unwrap_or_else(|failure| {
                        found.problems.push(tree.problem(failure).about(&named.domain));
                        Vec::new()
                    });
                for (holder, mut backend) in chosen {
                    let rejection =
                        shared_sockets::merge_replicas(&mut backend, holder, &named.domain, &by_addr).err();
                    let ports = [named.port.unwrap_or(backend.port), backend.port];
                    found.claims.push(Claim {
                        domain: named.domain.clone(),
                        port: named.port,
                        backend,
                        protocol: guess_protocol(&[holder.process.program()], &ports),
                        health_path: holder.tagging.health_path.clone(),
                        claimant: Claimant::Process(holder.clone()),
                        rejection,
                    });
                }
            }
        }
        for problem in cluster_problems {
            let is_served = found.claims.iter().any(|claim| Some(&claim.domain) == problem.domain.as_ref());
            if !is_served {
                found.problems.push(problem.clone());
            }
        }
    }
}
