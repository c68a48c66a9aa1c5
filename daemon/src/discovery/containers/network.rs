//! Finds the address of a container's port in each network mode, or a fix that the engine accepts there.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use portzero_proto::fault::Failure;

use super::{Container, EngineState, Reach};
use crate::host::Listener;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NetworkMode {
    /// It has a network namespace of its own, whose ports can be published.
    Private,
    Host,
    Disabled,
    /// It is in the network namespace of the container with this id or name.
    Shared(String),
}

impl NetworkMode {
    /// Parses `HostConfig.NetworkMode`. Compose turns `service:NAME` into `container:ID`.
    pub fn parse(mode: &str) -> Self {
        match mode.split_once(':') {
            Some(("container", owner)) => Self::Shared(owner.to_owned()),
            _ if mode == "host" => Self::Host,
            _ if mode == "none" => Self::Disabled,
            _ => Self::Private,
        }
    }
}

impl EngineState {
    /// Returns the container whose network namespace `member` joined, following a chain of joins.
    pub(super) fn find_network_owner(&self, member: &Container) -> Option<&Arc<Container>> {
        let find_parent = |container: &Container| {
            let NetworkMode::Shared(key) = &container.network_mode else { return None };
            let by_name = self.containers.values().find(|other| other.name == *key);
            by_name.or_else(|| self.containers.values().find(|other| other.id.starts_with(key)))
        };
        let chain = std::iter::successors(find_parent(member), |parent| find_parent(parent));
        chain.take(self.containers.len()).last()
    }

    /// Returns the containers that joined the network namespace of `owner`.
    pub fn find_network_members<'a>(
        &'a self,
        owner: &'a Container,
    ) -> impl Iterator<Item = &'a Arc<Container>> {
        let is_member = |member: &&Arc<Container>| {
            self.find_network_owner(member).is_some_and(|found| found.id == owner.id)
        };
        self.containers.values().filter(is_member)
    }

    /// Returns `container` with the published ports and the route of the namespace that it is in.
    pub(super) fn resolve_network(&self, container: &Arc<Container>) -> Result<Arc<Container>, Failure> {
        if !matches!(container.network_mode, NetworkMode::Shared(_)) {
            return Ok(container.clone());
        }
        // A restarted owner has a new namespace, where its ports lead to anything but this container.
        match self.find_network_owner(container) {
            Some(owner) if owner.started <= container.started => Ok(Arc::new(Container {
                published: owner.published.clone(),
                reach: owner.reach,
                ..Container::clone(container)
            })),
            // Podman reports a pod's published ports on each member.
            None if !container.published.is_empty() => Ok(container.clone()),
            _ => Err(Failure::new(
                "container_unreachable",
                format!(
                    "Container {} has no network: the container whose network it shares has stopped or restarted.",
                    container.name
                ),
                format!(
                    "Start that container, then run `docker restart {}`. If it was recreated, recreate this one too.",
                    container.name
                ),
            )),
        }
    }

    /// Explains why `port` of `container` has no address.
    pub(super) fn explain_unreachable_port(&self, container: &Container, port: u16) -> Failure {
        let owner = self.find_network_owner(container).map_or(container, |owner| owner);
        let publish = format!("-p 127.0.0.1::{port}, or ports: [\"127.0.0.1::{port}\"]");
        let (reason, fix) = match owner.network_mode {
            NetworkMode::Host => (
                "is on the host network of a VM or of a rootless engine's namespace",
                format!(
                    "Remove host networking from container {}, and publish the port: {publish}.",
                    owner.name
                ),
            ),
            NetworkMode::Disabled => (
                "is in a namespace with networking disabled",
                format!(
                    "Remove the network mode `none` from container {}, and publish the port: {publish}.",
                    owner.name
                ),
            ),
            _ if owner.id != container.id => (
                "is not published",
                format!(
                    "Publish it on container {}, whose network it shares, and recreate both: {publish}.",
                    owner.name
                ),
            ),
            _ => ("is not published", format!("Publish it on any free port: {publish}.")),
        };
        let cause = format!(
            "Port {port} of container {} {reason}, and this machine has no route to it.",
            container.name
        );
        Failure::new("container_unreachable", cause, fix)
    }
}

impl Container {
    /// Returns the address at which this machine reaches the container's `port`.
    pub(super) fn find_address(&self, port: u16, listeners: &[Listener]) -> Option<SocketAddr> {
        match (self.published.get(&port), self.reach) {
            (Some(published), _) => Some(*published),
            (None, Reach::Bridge(ip)) => Some(SocketAddr::new(ip, port)),
            (None, Reach::HostNetwork) => {
                let bound = listeners.iter().map(|listener| listener.addr).find(|addr| addr.port() == port);
                Some(bound.unwrap_or((Ipv4Addr::LOCALHOST, port).into()))
            }
            (None, Reach::Unreachable) => None,
        }
    }
}
