//! Picks the app's port when a service has several.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use portzero_proto::fault::Failure;
use portzero_proto::tag::PortChoice;

use super::Backend;
use super::helper_ports::{FIRST_EPHEMERAL_PORT, rank_port};
use super::holder::Holder;
use super::naming::{Named, Tagging};
use super::port_history::{AppListener, PortHistory};
use crate::host::Listener;

#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub listener: Listener,
    pub holder: &'a Arc<Holder>,
    /// An untagged ancestor holds the socket too, and may have passed it on by accident.
    pub is_inherited: bool,
}

impl Candidate<'_> {
    fn port(&self) -> u16 {
        self.listener.addr.port()
    }

    fn is_under(&self, other: &Self) -> bool {
        self.holder.ancestors.contains(&other.holder.process.id.pid)
    }
}

/// The backend port that the user asked for by number.
pub fn demanded(named: &Named, tagging: &Tagging) -> Option<u16> {
    match tagging.port_choice {
        Some(PortChoice::Exactly(port)) => named.backend_port.or(Some(port)),
        _ => named.backend_port,
    }
}

/// The port that the tag or the environment points to, short of demanding it.
pub fn suggested(ports: &[u16], named: &Named, tagging: &Tagging) -> Option<u16> {
    match tagging.port_choice {
        Some(PortChoice::Lowest) => ports.iter().min().copied(),
        Some(PortChoice::Highest) => ports.iter().max().copied(),
        _ => [named.port, tagging.port_hint].into_iter().flatten().find(|port| ports.contains(port)),
    }
}

/// Returns the backends for `named`, and records the choice in `history`. There is usually one, and there
/// are more while an app overlaps with its successor.
pub fn choose_backends<'a>(
    all: &[Candidate<'a>],
    named: &Named,
    tagging: &Tagging,
    history: &mut PortHistory,
) -> Result<Vec<(&'a Arc<Holder>, Backend)>, Failure> {
    if let Some(port) = demanded(named, tagging) {
        return on_port(all, port).map(|chosen| vec![chosen]).ok_or_else(|| {
            Failure::new(
                "backend_port_missing",
                format!("{} asks for port {port}, but its process listens on {}.", named.domain, listed(all)),
                "Give one of those ports after the \"=\", or leave the port out.",
            )
        });
    }
    let mut usable: Vec<_> = all.iter().filter(|candidate| !is_debugger(candidate, all)).copied().collect();
    if usable.is_empty() {
        return Ok(Vec::new());
    }
    let is_expected = |port| [named.port, tagging.port_hint].contains(&Some(port));
    usable.retain(|candidate| {
        let port = candidate.port();
        is_expected(port) || !candidate.holder.helper_ports.is_helper(port) && !history.is_helper(port)
    });
    let chosen = choose_among_apps(&usable, all, named, tagging)?;
    let (holder, backend) = chosen.first().ok_or_else(|| app_not_listening(all, named))?;
    // Another process with the app's command is its successor or its replica.
    let is_replica = |other: &Holder| {
        other.process.id != holder.process.id && other.process.command == holder.process.command
    };
    let others = all.iter().filter(|other| other.port() != backend.port && !is_replica(other.holder));
    let app = AppListener {
        socket: backend.sockets[0],
        port: backend.port,
        pid: holder.process.id.pid,
        is_expected: is_expected(backend.port),
        other_ports: others.map(Candidate::port).collect(),
    };
    history.set_app(app, Instant::now());
    Ok(chosen)
}

fn choose_among_apps<'a>(
    usable: &[Candidate<'a>],
    all: &[Candidate<'a>],
    named: &Named,
    tagging: &Tagging,
) -> Result<Vec<(&'a Arc<Holder>, Backend)>, Failure> {
    let apps: Vec<_> =
        usable.iter().filter(|app| !usable.iter().any(|other| app.is_under(other))).copied().collect();
    let suggested = suggested(&usable.iter().map(Candidate::port).collect::<Vec<_>>(), named, tagging);

    let directories: BTreeSet<_> = apps.iter().map(|app| &app.holder.process.cwd).collect();
    let commands: BTreeSet<_> = apps.iter().map(|app| &app.holder.process.command).collect();
    let is_explicit = suggested.is_some() && (tagging.port_choice.is_some() || suggested == named.port);
    // Apps in several directories all inherit one PORT, and which of them got it is chance.
    if !is_explicit && (directories.len() > 1 || commands.len() > 1 && suggested.is_none()) {
        return Err(several_apps(&apps, named));
    }
    if let Some(port) = suggested {
        return Ok(on_port(all, port).into_iter().collect());
    }
    let ports: BTreeSet<_> = apps.iter().filter_map(|app| likeliest(app, usable)).collect();
    let other_ports: BTreeSet<_> =
        usable.iter().map(Candidate::port).filter(|port| !ports.contains(port)).collect();
    let mut chosen: Vec<_> = ports.iter().filter_map(|port| on_port(all, *port)).collect();
    for (_, backend) in &mut chosen {
        backend.alternatives = other_ports.iter().filter_map(|port| Some(on_port(all, *port)?.1)).collect();
    }
    Ok(chosen)
}

/// An app's own listeners go before its workers', and among equals the one opened first wins.
fn likeliest(app: &Candidate<'_>, usable: &[Candidate<'_>]) -> Option<u16> {
    let family = usable.iter().filter(|other| Arc::ptr_eq(other.holder, app.holder) || other.is_under(app));
    let best = family.min_by_key(|other| {
        let (is_likely_helper, port) = rank_port(other.port());
        let is_ephemeral = port == FIRST_EPHEMERAL_PORT;
        (
            !other.holder.helper_ports.is_app_port(other.port()),
            is_likely_helper,
            is_ephemeral,
            other.is_inherited,
            other.holder.ancestors.len(),
            port,
            other.listener.socket,
        )
    });
    best.map(Candidate::port)
}

fn on_port<'a>(all: &[Candidate<'a>], port: u16) -> Option<(&'a Arc<Holder>, Backend)> {
    let there = || all.iter().filter(|candidate| candidate.port() == port);
    let best = there()
        .min_by_key(|c| (c.holder.process.id, !c.listener.addr.ip().is_loopback(), c.listener.addr))?;
    let addr = best.listener.addr;
    let sockets = there().filter(|c| c.listener.addr == addr).map(|c| c.listener.socket).collect();
    let others: BTreeSet<_> = all.iter().map(Candidate::port).filter(|other| *other != port).collect();
    Some((
        best.holder,
        Backend { addr, port, sockets, passed_over: others.into_iter().collect(), alternatives: Vec::new() },
    ))
}

/// A debugger is never served unless its port is demanded.
fn is_debugger(candidate: &Candidate<'_>, all: &[Candidate<'_>]) -> bool {
    let siblings = all.iter().filter(|other| Arc::ptr_eq(other.holder, candidate.holder));
    let is_first_socket =
        siblings.map(|other| other.listener.socket).min() == Some(candidate.listener.socket);
    candidate.holder.helper_ports.is_debugger(candidate.port(), is_first_socket)
}

fn app_not_listening(all: &[Candidate<'_>], named: &Named) -> Failure {
    Failure::new(
        "app_not_listening",
        format!(
            "The app behind {} is not listening. Its processes have only helper ports open: {}.",
            named.domain,
            listed(all)
        ),
        format!(
            "Wait for the app, or start it again. To serve one of those ports, name it: PZ_TUNNEL={}=PORT.",
            named.domain.stem()
        ),
    )
}

fn several_apps(apps: &[Candidate<'_>], named: &Named) -> Failure {
    let each: Vec<_> =
        apps.iter().map(|app| format!("port {} of {}", app.port(), app.holder.process.source())).collect();
    let stem = named.domain.stem();
    Failure::new(
        "several_apps",
        format!(
            "Several apps run under the one tag {}, so none is served: {}.",
            named.domain,
            each.join("; ")
        ),
        format!(
            "Tag each app and not their task runner, as in \"dev\": \"portzero run -- vite\" in each package. \
             Or name the ports: PZ_TUNNEL={stem}=PORT,other=PORT."
        ),
    )
}

fn listed(all: &[Candidate<'_>]) -> String {
    let ports: BTreeSet<_> = all.iter().map(Candidate::port).collect();
    ports.iter().map(u16::to_string).collect::<Vec<_>>().join(", ")
}
