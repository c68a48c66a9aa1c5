//! Running containers, and the claims of those that are tagged.

mod api;
mod connect;
mod engine;
mod inspect;
mod listener_scan;
mod network;
mod ports;
pub mod procfs;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use jiff::Timestamp;
use portzero_proto::fault::Failure;

pub use self::api::inspect_container;
pub use self::engine::{Engine, EngineState};
pub use self::network::NetworkMode;
use super::helper_ports::HelperPorts;
use super::naming::{Named, Tagging};
use super::protocol_hint::guess_protocol;
use super::{Backend, Claim, Claimant, Found};
use crate::checkout::Checkout;
use crate::host::Listener;

#[derive(Debug, Clone)]
pub struct Container {
    pub id: String,
    pub name: String,
    pub started: Timestamp,
    /// Its first process, if the engine runs on this machine's kernel.
    pub pid: Option<u32>,
    pub is_paused: bool,
    pub network_mode: NetworkMode,
    pub compose_project: Option<String>,
    pub checkout: Option<Checkout>,
    pub tagging: Tagging,
    /// Its TCP ports that are exposed or published.
    pub ports: BTreeSet<u16>,
    /// The ports on which it was seen to listen. They are read only if `ports` has none for the app.
    pub listening_ports: BTreeSet<u16>,
    /// What its configuration and each of its processes say about helper ports.
    pub helper_ports: Vec<HelperPorts>,
    /// The base names of its image, entrypoint and command.
    pub programs: Vec<String>,
    /// Where each of its own ports is published.
    pub published: BTreeMap<u16, SocketAddr>,
    pub addresses: Vec<IpAddr>,
    pub reach: Reach,
}

/// How the host gets to a port that is not published.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Bridge(IpAddr),
    HostNetwork,
    Unreachable,
}

impl EngineState {
    pub fn claim(&self, listeners: &[Listener], found: &mut Found) {
        found.problems.extend(self.problem.clone());
        for container in self.containers.values() {
            let (tagging, claimant) = (&container.tagging, Claimant::Container(container.clone()));
            found.problems.extend(tagging.failures.iter().map(|failure| claimant.problem(failure.clone())));
            for named in &tagging.entries {
                match self.build_claim(container, named, listeners) {
                    Ok(claim) => found.claims.push(claim),
                    Err(failure) => found.problems.push(claimant.problem(failure).about(&named.domain)),
                }
            }
        }
    }

    fn build_claim(
        &self,
        container: &Arc<Container>,
        named: &Named,
        listeners: &[Listener],
    ) -> Result<Claim, Failure> {
        let container = self.resolve_network(container)?;
        let selection = container.select_port(named, &self.collect_member_ports(&container))?;
        let build_backend = |port| {
            let addr = container.find_address(port, listeners)?;
            let passed_over = container.get_known_ports().filter(|other| *other != port).collect();
            Some(Backend { addr, port, sockets: Vec::new(), passed_over, alternatives: Vec::new() })
        };
        let mut backend = build_backend(selection.port)
            .ok_or_else(|| self.explain_unreachable_port(&container, selection.port))?;
        backend.alternatives = selection.alternatives.into_iter().filter_map(build_backend).collect();
        let programs: Vec<_> = container.programs.iter().map(String::as_str).collect();
        let ports: Vec<_> = named.port.into_iter().chain([backend.port]).collect();
        // The kernel still accepts a paused container's connections, which would then hang.
        let rejection = if container.is_paused { Some(container.explain_pause()) } else { None };
        Ok(Claim {
            domain: named.domain.clone(),
            port: named.port,
            protocol: guess_protocol(&programs, &ports),
            backend,
            health_path: container.tagging.health_path.clone(),
            claimant: Claimant::Container(container),
            rejection,
        })
    }
}

impl Container {
    pub fn explain_pause(&self) -> Failure {
        Failure::new(
            "container_paused",
            format!("Container {} is paused.", self.name),
            format!("Resume it: `docker unpause {}`.", self.name),
        )
    }
}
