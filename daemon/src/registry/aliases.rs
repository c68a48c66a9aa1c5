//! The claims of aliases: names for a port, for as long as the same user listens there.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use jiff::Timestamp;
use portzero_proto::fault::Failure;
use portzero_proto::name::Domain;
use serde::{Deserialize, Serialize};

use crate::checkout::Checkout;
use crate::discovery::containers::{Container, EngineState};
use crate::discovery::program::describe_aliased_program;
use crate::discovery::protocol_hint::guess_protocol;
use crate::discovery::{Backend, Claim, Claimant};
use crate::host::{Host, Listener, Process, SocketId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alias {
    pub port: u16,
    pub client_port: Option<u16>,
    pub added: Timestamp,
    pub checkout: Option<Checkout>,
    /// The user whose listener it was made for. An alias without one takes the first that it sees.
    #[serde(default)]
    pub uid: Option<u32>,
}

/// The process that holds each aliased socket, if it is the owner's.
pub type AliasedProcesses = HashMap<SocketId, Option<Arc<Process>>>;

/// The uid for a port with no visible listener, such as one that a container engine forwards by a firewall rule.
pub const FORWARDED_PORT_UID: u32 = 0;

/// Returns the listener that an alias for `port` leads to. One of the user `uid` goes before another user's.
pub fn find_listener(listeners: &[Listener], port: u16, uid: Option<u32>) -> Option<&Listener> {
    let on_port = listeners.iter().filter(|listener| listener.addr.port() == port);
    on_port.min_by_key(|listener| {
        (Some(listener.uid) != uid, !listener.is_ours, !listener.addr.ip().is_loopback(), listener.addr)
    })
}

impl Alias {
    pub fn make_claim(
        &mut self,
        domain: &Domain,
        listeners: &[Listener],
        engine: &EngineState,
        processes: &mut AliasedProcesses,
        host: &dyn Host,
    ) -> Claim {
        let listener = find_listener(listeners, self.port, self.uid);
        self.uid = self.uid.or(listener.map(|listener| listener.uid));
        let addr = listener.map_or((Ipv4Addr::LOCALHOST, self.port).into(), |listener| listener.addr);
        let at_addr: Vec<_> = listeners.iter().filter(|listener| listener.addr == addr).collect();
        let foreign = at_addr.iter().find(|listener| Some(listener.uid) != self.uid);
        let process = listener.filter(|listener| listener.is_ours).and_then(|listener| {
            let find_process = || {
                let topmost = *host.holders(&[listener.socket]).get(&listener.socket)?.last()?;
                host.process(topmost).map(Arc::new)
            };
            processes.entry(listener.socket).or_insert_with(find_process).clone()
        });
        let publishes_port =
            |container: &&Arc<Container>| container.published.values().any(|addr| addr.port() == self.port);
        let container = engine.containers.values().find(publishes_port);
        let program = process.as_deref().map(Process::program);
        Claim {
            domain: domain.clone(),
            port: self.client_port,
            backend: Backend {
                addr,
                port: self.port,
                sockets: at_addr.iter().map(|listener| listener.socket).collect(),
                passed_over: Vec::new(),
                alternatives: Vec::new(),
            },
            protocol: guess_protocol(program.as_slice(), &[self.client_port.unwrap_or(self.port), self.port]),
            health_path: None,
            rejection: foreign.map(|foreign| self.reject_user(domain, foreign.uid)),
            claimant: Claimant::Alias {
                added: self.added,
                checkout: self.checkout.clone(),
                needs_listener: self.uid.is_some_and(|uid| uid != FORWARDED_PORT_UID),
                program: describe_aliased_program(container.map(Arc::as_ref), process.as_deref()).into(),
            },
        }
    }

    fn reject_user(&self, domain: &Domain, actual_uid: u32) -> Failure {
        let expected_uid = self.uid.unwrap_or(FORWARDED_PORT_UID);
        Failure::new(
            "alias_other_user",
            format!(
                "The alias {domain} was made for a program of uid {expected_uid}, but uid {actual_uid} listens on port {} now.",
                self.port
            ),
            format!(
                "Start your program on another port. To accept this one, run `portzero add {} {}` again.",
                domain.stem(),
                self.port
            ),
        )
    }
}
