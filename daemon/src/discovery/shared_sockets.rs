//! Ports that several apps may be behind: `SO_REUSEPORT` groups, and a process manager's cluster mode.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::sync::Arc;

use portzero_proto::fault::{Failure, Problem};
use portzero_proto::name::Domain;
use portzero_proto::tag::TUNNEL;

use super::holder::Holder;
use super::lineage::Lineage;
use super::naming::Namer;
use super::{Backend, Claimant, choice};
use crate::host::{CLUSTER_WORKER_VARIABLE, Host, PM2_APP_VARIABLES, SocketId};

/// The sockets that listen at each address, each with its holder if that is tagged.
pub type SocketsByAddr<'a> = HashMap<SocketAddr, Vec<(SocketId, Option<&'a Arc<Holder>>)>>;

/// Adds to `backend` the other sockets at its address, among which the kernel distributes connections.
/// Fails unless all of them claim `domain` from the checkout of `holder`.
pub fn merge_replicas(
    backend: &mut Backend,
    holder: &Holder,
    domain: &Domain,
    by_addr: &SocketsByAddr<'_>,
) -> Result<(), Failure> {
    let is_replica = |other: &Holder| {
        other.origin.checkout == holder.origin.checkout
            && other.tagging.entries.iter().any(|entry| entry.domain == *domain)
    };
    for (socket, other) in by_addr.get(&backend.addr).into_iter().flatten() {
        if backend.sockets.contains(socket) {
            continue;
        }
        if !other.is_some_and(|other| is_replica(other)) {
            let rival =
                other.map_or("a program without that tag".into(), |other| other.process.source().to_string());
            return Err(Failure::new(
                "port_shared",
                format!(
                    "{} shares port {} with {rival} through SO_REUSEPORT, so a connection to {domain} could reach either.",
                    holder.process.source(),
                    backend.port
                ),
                "Stop one of the two, or give each its own port: `portzero run` sets a free PORT, and fills {port} in arguments.",
            ));
        }
        backend.sockets.push(*socket);
    }
    Ok(())
}

pub enum ClusterOwner {
    Worker(Arc<Holder>),
    /// One problem for each name that may be the socket's.
    Unknown(Vec<Problem>),
}

/// Finds the app for which the process `primary_pid` holds `port`. A Node cluster's primary holds its
/// workers' sockets, and pm2's runs every project of the user. None if the socket is the primary's own.
pub fn find_cluster_owner(
    primary_pid: u32,
    primary: Option<&Holder>,
    port: u16,
    host: &dyn Host,
    namer: &Namer,
) -> Option<ClusterOwner> {
    let mut apps = BTreeMap::new();
    let mut is_pm2 = false;
    for pid in host.list_children(primary_pid) {
        if host.process(pid).is_none_or(|child| child.environment.get(CLUSTER_WORKER_VARIABLE).is_none()) {
            continue;
        }
        let mut lineage = Lineage::of(host, pid);
        let Some(worker) = lineage.0.first_mut() else { continue };
        if let [Some(directory), Some(script)] = PM2_APP_VARIABLES.map(|name| worker.environment.get(name)) {
            worker.cwd = directory.into();
            worker.command = vec!["node".into(), script.into()];
            is_pm2 = true;
        }
        let key =
            (worker.cwd.clone(), worker.command.clone(), worker.environment.get(TUNNEL).map(str::to_owned));
        apps.entry(key).or_insert_with(|| Holder::from_lineage(&lineage, namer).map(Arc::new));
    }
    let tagged: Vec<_> = apps.values().flatten().collect();
    let is_primarys_app = |app: &Holder| {
        primary.is_some_and(|primary| {
            primary.origin.checkout == app.origin.checkout && primary.tagging.entries == app.tagging.entries
        })
    };
    // pm2 itself never stands for an app: stopping it would stop every project.
    if !is_pm2 && apps.values().all(|app| app.as_deref().is_some_and(is_primarys_app)) {
        return None;
    }
    let names_port = |app: &Holder| {
        let demands_port =
            app.tagging.entries.iter().any(|named| choice::demanded(named, &app.tagging) == Some(port));
        demands_port || app.tagging.port_hint == Some(port)
    };
    let candidates: Vec<_> = tagged.iter().filter(|app| apps.len() == 1 || names_port(app)).collect();
    if let [only] = candidates[..] {
        return Some(ClusterOwner::Worker(Arc::clone(only)));
    }
    let problems = tagged.iter().flat_map(|app| {
        app.tagging.entries.iter().map(|named| {
            let failure = Failure::new(
                "shared_process_manager",
                format!(
                    "The process manager with pid {primary_pid} holds the sockets of several apps in cluster mode, and nothing says whether port {port} is that of {}.",
                    named.domain
                ),
                format!("Name the port, as in PZ_TUNNEL={}={port}, or run the app in fork mode.", named.domain.stem()),
            );
            Claimant::Process(Arc::clone(app)).problem(failure).about(&named.domain)
        })
    });
    Some(ClusterOwner::Unknown(problems.collect()))
}
