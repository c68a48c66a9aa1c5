//! Edges that avoid tunnels, found by sampling the kernel's socket tables.

mod containers;
mod processes;

use std::collections::{BTreeMap, HashSet};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use portzero_proto::view::{Protocol, Via};
use tokio::time::Instant;

use super::callers::Callers;
use super::{EdgeKey, Party};
use crate::registry::Registry;

/// Under the minute for which a closed connection stays in `TIME_WAIT`, so none is missed.
const SAMPLE_EVERY: Duration = Duration::from_secs(50);

/// One TCP connection between two parties.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Sighting {
    ends: (SocketAddr, SocketAddr),
    from: Party,
    to: Party,
    /// The port as the callee knows it.
    port: u16,
    is_open: bool,
}

pub struct Sampler {
    registry: Arc<Registry>,
    callers: Arc<Callers>,
    state: tokio::sync::Mutex<State>,
}

#[derive(Default)]
struct State {
    began: Option<Instant>,
    counted: HashSet<(SocketAddr, SocketAddr)>,
    owners: processes::Owners,
    /// The relocation count for which `owners` is valid.
    relocation_count: u32,
}

impl Sampler {
    pub fn new(registry: Arc<Registry>, callers: Arc<Callers>) -> Self {
        Self { registry, callers, state: Default::default() }
    }

    pub async fn keep_sampling(&self) {
        loop {
            self.sample_unless_newer_than(SAMPLE_EVERY / 10).await;
            tokio::time::sleep(SAMPLE_EVERY).await;
        }
    }

    pub async fn sample_unless_newer_than(&self, age: Duration) {
        let asked = Instant::now();
        let state = &mut *self.state.lock().await;
        if state.began.is_some_and(|began| began + age >= asked) {
            return;
        }
        let is_first = state.began.replace(Instant::now()).is_none();
        let relocation_count = self.registry.observations.get_relocation_count();
        if std::mem::replace(&mut state.relocation_count, relocation_count) != relocation_count {
            state.owners = processes::Owners::default();
        }
        let (table, engine) = (self.registry.table(), self.registry.engine.state());
        let (callers, mut owners) = (self.callers.clone(), std::mem::take(&mut state.owners));
        let (registry, table_there, engine_there) = (self.registry.clone(), table.clone(), engine.clone());
        let of_processes = crate::off_thread(move || {
            (owners.sample(&*registry.host, &callers, &table_there, &engine_there), owners)
        });
        let (mut sightings, (more, owners)) = tokio::join!(containers::sample(&table, &engine), of_processes);
        sightings.extend(more);
        state.owners = owners;

        let mut edges: BTreeMap<_, (u64, u64)> = BTreeMap::new();
        for sighting in sightings.iter().filter(|sighting| sighting.from != sighting.to) {
            let (new, at_least) = edges.entry((&sighting.to, &sighting.from, sighting.port)).or_default();
            // What the first sample shows, the daemon before us may have counted.
            *new += u64::from(!is_first && !state.counted.contains(&sighting.ends));
            *at_least += u64::from(is_first || sighting.is_open);
        }
        for ((to, from, port), (new, at_least)) in edges.into_iter().filter(|(_, counts)| *counts != (0, 0)) {
            let edge = EdgeKey { from, protocol: Protocol::Tcp, via: Via::Socket, port: Some(port) };
            if let Some(ledger) = self.registry.observations.ledger_if_room(to.clone()) {
                ledger.record_connections(edge, new, at_least);
            }
        }
        state.counted = sightings.iter().map(|sighting| sighting.ends).collect();
    }

    /// What cannot be seen on this machine.
    pub fn caveat(&self) -> String {
        let engine = self.registry.engine.state();
        let mut caveat = String::from(
            "Only what was exercised is seen. Calls to other machines, over UDP or over Unix sockets are not",
        );
        caveat += if self.registry.host.is_cheap() {
            ", nor is a process's short connection that bypasses a tunnel."
        } else {
            ", nor is any connection of a process that bypasses a tunnel."
        };
        if containers::of_interest(&engine).any(|container| container.pid.is_none()) {
            caveat += " Calls between containers are not seen either, because the engine runs in a VM or another pid namespace.";
        } else if containers::of_interest(&engine).next().is_some() {
            caveat += " Between containers, a connection is missed if it ends by reset or its container has exited.";
        }
        caveat
    }
}
