//! Reads the engine's description of a container into ours.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;

use bollard::models::{ContainerInspectResponse, PortBinding};

use super::procfs::get_network_namespace_id;
use super::{Container, NetworkMode, Reach};
use crate::checkout::Checkout;
use crate::discovery::helper_ports::HelperPorts;
use crate::discovery::naming::{Namer, Site};
use crate::host::{Environment, is_own_address, reachable};

/// None unless it is running or paused.
pub fn describe(
    reply: ContainerInspectResponse,
    shares_our_network: bool,
    namer: &Namer,
) -> Option<Container> {
    let state = reply.state?;
    let is_paused = state.paused == Some(true);
    if state.running != Some(true) && !is_paused || state.restarting == Some(true) {
        return None;
    }
    let (id, config) = (reply.id?, reply.config?);
    let labels = config.labels.unwrap_or_default();
    let label = |key: &str| labels.get(&format!("com.docker.compose.{key}")).map(String::as_str);
    let checkout = label("project.working_dir").map(|dir| Checkout::of(Path::new(dir)));
    let settings = reply.network_settings.unwrap_or_default();
    let published: BTreeMap<_, _> = (settings.ports.iter().flatten())
        .filter_map(|(port, bindings)| Some((tcp_port(port)?, published_at(bindings.as_deref()?)?)))
        .collect();
    let mut environment = Environment::parse(config.env.iter().flatten().map(String::as_bytes));
    // `docker compose run` copies the service's environment to a container that serves nothing, unless it
    // publishes ports, as with `--service-ports`.
    if label("oneoff") == Some("True") && published.is_empty() {
        environment.variables.clear();
    }
    let site =
        Site { checkout: checkout.as_ref(), compose_service: label("service"), environment: &environment };
    let tagging = namer.read(site);

    // The shell form of a command is a single argument.
    let arguments = reply.path.iter().chain(reply.args.iter().flatten());
    let command: Vec<_> =
        arguments.flat_map(|argument| argument.split_whitespace()).map(str::to_owned).collect();
    let programs = [config.image.as_ref(), command.first(), config.cmd.iter().flatten().next()];
    let programs = programs.into_iter().flatten().map(|program| get_base_name(program).to_owned()).collect();
    let exposed = config.exposed_ports.iter().flatten().filter_map(|port| tcp_port(port));
    let networks: BTreeMap<_, _> = settings.networks.into_iter().flatten().collect();
    let ip = |text: &Option<String>| text.as_deref()?.parse::<IpAddr>().ok();
    let bridged = networks.values().find(|network| ip(&network.gateway).is_some_and(is_own_address));
    let pid = state.pid.and_then(|pid| u32::try_from(pid).ok()).filter(|pid| runs_container(*pid, &id));
    let network_mode =
        NetworkMode::parse(&reply.host_config.and_then(|host| host.network_mode).unwrap_or_default());
    let is_on_our_network = || pid.and_then(is_in_our_network_namespace).unwrap_or(shares_our_network);
    let reach = match bridged.and_then(|network| ip(&network.ip_address)) {
        _ if network_mode == NetworkMode::Host && is_on_our_network() => Reach::HostNetwork,
        _ if !shares_our_network => Reach::Unreachable,
        Some(address) => Reach::Bridge(address),
        None => Reach::Unreachable,
    };
    Some(Container {
        name: reply.name?.trim_start_matches('/').to_owned(),
        started: state.started_at?.parse().ok()?,
        pid,
        is_paused,
        programs,
        helper_ports: vec![HelperPorts::parse(&command, &environment)],
        listening_ports: BTreeSet::new(),
        network_mode,
        compose_project: label("project").map(str::to_owned),
        ports: exposed.chain(published.keys().copied()).collect(),
        addresses: networks
            .values()
            .flat_map(|n| [ip(&n.ip_address), ip(&n.global_ipv6_address)])
            .flatten()
            .collect(),
        id,
        checkout,
        tagging,
        published,
        reach,
    })
}

fn tcp_port(spec: &str) -> Option<u16> {
    spec.strip_suffix("/tcp").unwrap_or(spec).parse().ok()
}

/// The two address families may be published on different ports, so each keeps its own.
fn published_at(bindings: &[PortBinding]) -> Option<SocketAddr> {
    let addresses = bindings.iter().filter_map(|binding| {
        let ip =
            binding.host_ip.as_deref().and_then(|ip| ip.parse().ok()).unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        Some(reachable(SocketAddr::new(ip, binding.host_port.as_deref()?.parse().ok()?), false))
    });
    addresses.min_by_key(|addr| (addr.is_ipv6(), !addr.ip().is_loopback()))
}

/// Rootless Podman's host network is this machine's, while rootless Docker's may be a namespace of its own.
fn is_in_our_network_namespace(pid: u32) -> Option<bool> {
    Some(get_network_namespace_id(pid)? == get_network_namespace_id(std::process::id())?)
}

/// Returns `postgres` for `docker.io/library/postgres:17@sha256:…` and for `/usr/bin/postgres`.
fn get_base_name(reference: &str) -> &str {
    let name = reference.rsplit('/').next().unwrap_or(reference);
    name.split([':', '@']).next().unwrap_or(name)
}

/// A pid from an engine in a VM or another pid namespace names some unrelated process here.
fn runs_container(pid: u32, id: &str) -> bool {
    ["cgroup", "mountinfo"].iter().any(|file| {
        std::fs::read_to_string(format!("/proc/{pid}/{file}")).is_ok_and(|text| text.contains(id))
    })
}
