//! What the operating system says about processes and sockets, behind one interface.

mod browser;
mod environment;
#[cfg(target_os = "linux")]
mod linux;
pub mod net_table;
mod portable;

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use portzero_proto::view::Source;

pub use self::browser::is_browser;
pub use self::environment::{CLUSTER_WORKER_VARIABLE, Environment, OPTION_VARIABLES, PM2_APP_VARIABLES};
pub use self::portable::descendants;
use crate::config::Discovery;

pub trait Host: Send + Sync {
    fn name(&self) -> &'static str;

    /// Whether reading the listeners takes microseconds, so that it can be done often.
    fn is_cheap(&self) -> bool;

    /// Every listening TCP socket in this network namespace.
    fn listeners(&self) -> io::Result<Vec<Listener>>;

    /// The owner's established connections. Empty where the system does not tell their far ends.
    fn connections(&self) -> Vec<Connection>;

    /// For each socket, the pids of the owner's processes that hold it: one, then its ancestors.
    fn holders(&self, sockets: &[SocketId]) -> HashMap<SocketId, Vec<u32>>;

    /// Whether a connection to `addr` still ends at one of `sockets`, which `pid` held.
    fn still_listens(&self, addr: SocketAddr, pid: u32, sockets: &[SocketId]) -> bool;

    /// Whether a socket has one id however many processes hold it.
    fn has_socket_identity(&self) -> bool {
        false
    }

    /// Whether nothing but `sockets` listens at `addr`. With `SO_REUSEPORT`, other programs can. True if unknown.
    fn is_exclusive(&self, _addr: SocketAddr, _sockets: &[SocketId]) -> bool {
        true
    }

    fn list_children(&self, pid: u32) -> Vec<u32>;

    /// The descendants of `pid` that inherited `socket` from it, parents first.
    fn list_inheritors(&self, _pid: u32, _socket: SocketId) -> Vec<u32> {
        Vec::new()
    }

    /// The owner's processes.
    fn pids(&self) -> Vec<u32>;

    /// None if it has exited, or is not the owner's.
    fn process(&self, pid: u32) -> Option<Process>;

    /// False also when its pid has been reused.
    fn is_running(&self, id: ProcessId) -> bool {
        self.process(id.pid).is_some_and(|process| process.id == id)
    }

    /// What can be said of a connection's other end within microseconds.
    fn peer(&self, link: Link) -> Peer;

    /// Finds the owner's process at a connection's other end, however long that takes.
    fn search_peer(&self, link: Link, socket: Option<SocketId>) -> Option<ProcessId>;

    /// Whether the other end is the owner's. False if unknown.
    fn is_owner(&self, link: Link) -> bool;

    /// Whether the other end was closed, as opposed to only shut for writing. False if unknown.
    fn is_abandoned(&self, link: Link) -> bool;
}

pub fn open(discovery: Discovery) -> Arc<dyn Host> {
    #[cfg(target_os = "linux")]
    if let Discovery::Native = discovery {
        match linux::Linux::open() {
            Ok(host) => return Arc::new(host),
            // Some sandboxes, gVisor among them, have no sock_diag.
            Err(error) => tracing::warn!(%error, "sock_diag is unavailable; using the portable source"),
        }
    }
    tracing::debug!(?discovery, "opening the portable source");
    Arc::new(portable::Portable::default())
}

pub type SocketId = u64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listener {
    pub socket: SocketId,
    /// Where to connect, which for a wildcard is loopback.
    pub addr: SocketAddr,
    /// False when it is known to be another user's.
    pub is_ours: bool,
    pub uid: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct Connection {
    pub socket: SocketId,
    pub local: SocketAddr,
    pub remote: SocketAddr,
}

/// A connection that we accepted, as its client addressed it.
#[derive(Debug, Clone, Copy)]
pub struct Link {
    pub client: SocketAddr,
    pub server: SocketAddr,
}

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only sock_diag is that quick"))]
pub enum Peer {
    Process(ProcessId),
    /// Another user's, in another network namespace, or gone.
    Foreign,
    NeedsSearch(Option<SocketId>),
}

/// A pid with its start time, which together are never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProcessId {
    pub birth: u64,
    pub pid: u32,
}

#[derive(Debug, Clone)]
pub struct Process {
    pub id: ProcessId,
    pub parent: u32,
    pub started: Timestamp,
    pub cwd: PathBuf,
    /// Its working directory was deleted, whatever is at `cwd` now.
    pub is_cwd_deleted: bool,
    pub command: Vec<String>,
    pub environment: Environment,
}

impl Process {
    /// Only the program's name: its arguments may hold secrets.
    pub fn program(&self) -> &str {
        self.command.first().map_or("A process", |word| program_in(word))
    }

    pub fn source(&self) -> Source {
        Source::Process { pid: self.id.pid, cwd: self.cwd.to_string_lossy().into_owned() }
    }
}

pub fn is_alive(pid: u32) -> bool {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid as i32), None) != Err(nix::errno::Errno::ESRCH)
}

/// The address at which to connect to a socket bound to `bound`.
pub fn reachable(bound: SocketAddr, accepts_ipv4: bool) -> SocketAddr {
    let ip = match bound.ip().to_canonical() {
        ip if !ip.is_unspecified() => ip,
        IpAddr::V6(_) if !accepts_ipv4 => Ipv6Addr::LOCALHOST.into(),
        _ => Ipv4Addr::LOCALHOST.into(),
    };
    SocketAddr::new(ip, bound.port())
}

/// Each interface's name, IPv4 address and netmask.
pub fn interfaces() -> impl Iterator<Item = (String, Ipv4Addr, Ipv4Addr)> {
    nix::ifaddrs::getifaddrs().into_iter().flatten().filter_map(|interface| {
        let (address, mask) =
            (interface.address?.as_sockaddr_in()?.ip(), interface.netmask?.as_sockaddr_in()?.ip());
        Some((interface.interface_name, address, mask))
    })
}

pub fn is_own_address(ip: IpAddr) -> bool {
    interfaces().any(|(_, own, _)| own == ip)
}

/// Some programs write their whole command line into its first word.
fn program_in(line: &str) -> &str {
    let path = line.split(" -").next().unwrap_or(line);
    let path = path.split(" (").next().unwrap_or(path);
    let path = path.split(" /").next().and_then(|path| path.split(" http").next()).unwrap_or(path);
    path.rsplit('/').next().and_then(|name| name.split(' ').next()).unwrap_or(path)
}
