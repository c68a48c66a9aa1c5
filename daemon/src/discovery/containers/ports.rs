//! Chooses the app's port among those that a container declares or listens on.

use std::collections::BTreeSet;

use portzero_proto::fault::Failure;

use super::{Container, EngineState, NetworkMode};
use crate::discovery::choice;
use crate::discovery::helper_ports::rank_port;
use crate::discovery::naming::Named;

const AMQP_PORT: u16 = 5672;
/// RabbitMQ's images also expose AMQP over TLS, management and metrics.
const RABBITMQ_SECONDARY_PORTS: [u16; 4] = [5671, 15671, 15672, 15691];

pub struct PortSelection {
    pub port: u16,
    /// The other ports that could be the app's, likeliest first. Empty if the user chose `port`.
    pub alternatives: Vec<u16>,
}

impl Container {
    pub(super) fn is_helper_port(&self, port: u16) -> bool {
        let (is_likely_helper, _) = rank_port(port);
        self.helper_ports.iter().any(|helpers| helpers.is_helper(port))
            || self.ports.contains(&AMQP_PORT) && RABBITMQ_SECONDARY_PORTS.contains(&port)
            // The app may not listen yet, so a doubtful port counts only if the container declares it.
            || is_likely_helper && !self.ports.contains(&port)
    }

    pub(super) fn get_known_ports(&self) -> impl Iterator<Item = u16> {
        self.ports.union(&self.listening_ports).copied()
    }

    /// `member_ports` are the ports of the containers that share this one's network.
    pub(super) fn select_port(
        &self,
        named: &Named,
        member_ports: &BTreeSet<u16>,
    ) -> Result<PortSelection, Failure> {
        let select_only = |port| Ok(PortSelection { port, alternatives: Vec::new() });
        if let Some(port) = choice::demanded(named, &self.tagging) {
            return select_only(port);
        }
        let is_named = |port| [named.port, self.tagging.port_hint].contains(&Some(port));
        let is_debugger = |port| self.helper_ports.iter().any(|helpers| helpers.is_debugger(port, false));
        let mut candidates: Vec<_> = self.get_known_ports().filter(|port| !is_debugger(*port)).collect();
        candidates.retain(|port| is_named(*port) || !self.is_helper_port(*port));
        // Containers from one image expose the same ports, which then say nothing about who listens.
        let is_only_shared = candidates.iter().all(|port| member_ports.contains(port));
        candidates.retain(|port| !member_ports.contains(port) || is_only_shared && self.ports.contains(port));
        if let Some(port) = choice::suggested(&candidates, named, &self.tagging) {
            return select_only(port);
        }
        let has_declared_port = candidates.iter().any(|port| self.ports.contains(port));
        if let Some(port) = self.tagging.port_hint
            && !has_declared_port
        {
            return select_only(port);
        }
        candidates.sort_by_key(|port| {
            let (is_likely_helper, rank) = rank_port(*port);
            (is_likely_helper, !self.published.contains_key(port), rank)
        });
        match (candidates.split_first(), named.port) {
            (Some((port, others)), _) => Ok(PortSelection { port: *port, alternatives: others.to_vec() }),
            (None, Some(port)) => select_only(port),
            (None, None) => Err(self.explain_unknown_port(named)),
        }
    }

    fn explain_unknown_port(&self, named: &Named) -> Failure {
        let skipped: Vec<_> = self.get_known_ports().map(|port| port.to_string()).collect();
        let cause = if skipped.is_empty() {
            format!("Container {} has no TCP port that is published or exposed.", self.name)
        } else {
            format!(
                "Container {} has no app port yet. Skipped as a helper's or another container's: {}.",
                self.name,
                skipped.join(", ")
            )
        };
        let tag = format!("PZ_TUNNEL={}=3000", named.domain.stem());
        let fix = match self.network_mode {
            NetworkMode::Private => format!("Publish its port (ports: [\"3000\"]), or name it: {tag}."),
            _ => format!("Name the port on which its app listens, as in {tag}."),
        };
        Failure::new("container_port_unknown", cause, fix)
    }
}

impl EngineState {
    /// Returns the ports that the containers in the network namespace of `owner` declare or name.
    pub(super) fn collect_member_ports(&self, owner: &Container) -> BTreeSet<u16> {
        let mut ports = BTreeSet::new();
        for member in self.find_network_members(owner) {
            ports.extend(&member.ports);
            ports.extend(member.tagging.port_hint);
            ports.extend(
                member
                    .tagging
                    .entries
                    .iter()
                    .filter_map(|named| choice::demanded(named, &member.tagging).or(named.port)),
            );
        }
        ports
    }
}
