//! Finds what carries `PZ_TUNNEL`, and yields plain claims. It knows nothing of the proxy.

mod choice;
pub mod containers;
pub mod helper_ports;
pub mod holder;
pub mod lineage;
pub mod naming;
mod port_history;
pub mod processes;
pub mod program;
pub mod protocol_hint;
mod shared_sockets;

use std::net::SocketAddr;
use std::sync::Arc;

use jiff::Timestamp;
use portzero_proto::fault::{Failure, Problem};
use portzero_proto::name::Domain;
use portzero_proto::view::{Protocol, Source};

use self::containers::Container;
use self::holder::Holder;
use crate::checkout::{self, Checkout};
use crate::host::{ProcessId, SocketId};

/// One service's request for one name.
#[derive(Debug, Clone)]
pub struct Claim {
    pub domain: Domain,
    /// The port that clients use with the real name, if the tag gives one.
    pub port: Option<u16>,
    pub backend: Backend,
    /// Set for a server that is known not to speak HTTP.
    pub protocol: Option<Protocol>,
    pub health_path: Option<String>,
    pub claimant: Claimant,
    /// Why it must not serve. It is still listed, and can be stopped.
    pub rejection: Option<Failure>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Backend {
    pub addr: SocketAddr,
    /// The port as the service knows it, which differs from `addr`'s when a container publishes it.
    pub port: u16,
    /// A process's listening sockets at `addr`. Any other socket there is another program's.
    pub sockets: Vec<SocketId>,
    pub passed_over: Vec<u16>,
    /// The service's other listeners that could be the app, likeliest first. Empty if the user chose the port.
    pub alternatives: Vec<Backend>,
}

#[derive(Debug, Clone)]
pub enum Claimant {
    Process(Arc<Holder>),
    Container(Arc<Container>),
    Alias {
        added: Timestamp,
        checkout: Option<Checkout>,
        /// It was made for a visible listener, so nothing else that accepts connections there is its program.
        needs_listener: bool,
        /// Describes what listens there now.
        program: Arc<str>,
    },
}

impl Claimant {
    /// The same for as long as it runs, across restarts of the daemon, and different once restarted.
    pub fn key(&self) -> String {
        match self {
            Self::Process(holder) => format!("process {} {}", holder.process.id.pid, holder.process.id.birth),
            Self::Container(container) => format!("container {} {}", container.id, container.started),
            Self::Alias { added, .. } => format!("alias {added}"),
        }
    }

    /// Like [`Self::key`], but unchanged when a reloader replaces the process that listens.
    pub fn get_tree_key(&self) -> String {
        match self {
            Self::Process(holder) => {
                format!("process {} {}", holder.origin.root.pid, holder.origin.root.birth)
            }
            _ => self.key(),
        }
    }

    /// Follows its checkout to a new path.
    pub fn relocate(&mut self, destination: &Checkout) {
        match self {
            Self::Process(holder) => Arc::make_mut(holder).relocate(destination),
            Self::Container(container) => Arc::make_mut(container).checkout = Some(destination.clone()),
            Self::Alias { checkout, .. } => *checkout = Some(destination.clone()),
        }
    }

    /// The container that a key stands for, which may have stopped since.
    pub fn container_id_in(key: &str) -> Option<&str> {
        key.strip_prefix("container ")?.split(' ').next()
    }

    /// The process that a key stands for, which may have exited since.
    pub fn parse_process_key(key: &str) -> Option<ProcessId> {
        let (pid, birth) = key.strip_prefix("process ")?.split_once(' ')?;
        Some(ProcessId { pid: pid.parse().ok()?, birth: birth.parse().ok()? })
    }

    /// Orders claimants from oldest to newest. Start times are coarse, so the pid breaks a tie.
    pub fn seniority(&self) -> (Timestamp, u32) {
        match self {
            Self::Process(holder) => (holder.process.started, holder.process.id.pid),
            Self::Container(container) => (container.started, 0),
            Self::Alias { added, .. } => (*added, 0),
        }
    }

    pub fn pid(&self) -> Option<u32> {
        if let Self::Process(holder) = self { Some(holder.process.id.pid) } else { None }
    }

    pub fn checkout(&self) -> Option<&Checkout> {
        match self {
            Self::Process(holder) => Some(&holder.origin.checkout),
            Self::Container(container) => container.checkout.as_ref(),
            Self::Alias { checkout, .. } => checkout.as_ref(),
        }
    }

    /// What it is called across its restarts.
    pub fn title(&self) -> String {
        if let Self::Container(container) = self {
            format!("container {}", container.name)
        } else {
            self.key()
        }
    }

    pub fn source(&self) -> Source {
        match self {
            Self::Process(holder) => holder.process.source(),
            Self::Container(container) => {
                Source::Container { id: container.id.clone(), name: container.name.clone() }
            }
            Self::Alias { .. } => Source::Alias,
        }
    }

    pub fn problem(&self, failure: Failure) -> Problem {
        Problem { source: Some(self.source()), checkout: checkout::shown(self.checkout()), ..failure.into() }
    }
}

/// The outcome of one look at the machine.
#[derive(Debug, Default)]
pub struct Found {
    pub claims: Vec<Claim>,
    pub problems: Vec<Problem>,
}
