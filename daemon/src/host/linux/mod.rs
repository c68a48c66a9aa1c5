//! Linux: watch sockets through `sock_diag`, and read `/proc` only for a socket that is new.

mod diag;
mod procfs;
mod recent;

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use jiff::Timestamp;
use netlink_packet_sock_diag::constants::{AF_INET, AF_INET6};
use parking_lot::Mutex;

use self::diag::Diag;
use self::procfs::Descriptors;
use self::recent::RecentCallers;
use super::{Connection, Host, Link, Listener, Peer, Process, ProcessId, SocketId, reachable};

/// `USER_HZ` is 100 on every architecture that Rust targets.
const MILLISECONDS_PER_TICK: i64 = 10;

pub struct Linux {
    uid: u32,
    boot_time: i64,
    /// Dumps have a socket of their own, so that the proxy's look-ups never wait for one.
    dumps: Mutex<Diag>,
    lookups: Mutex<Diag>,
    recent: Mutex<RecentCallers>,
}

impl Linux {
    pub fn open() -> io::Result<Self> {
        let mut dumps = Diag::open()?;
        dumps.listeners()?;
        Ok(Self {
            uid: nix::unistd::geteuid().as_raw(),
            boot_time: procfs::boot_time().unwrap_or_default(),
            dumps: dumps.into(),
            lookups: Diag::open()?.into(),
            recent: Mutex::default(),
        })
    }
}

impl Host for Linux {
    fn name(&self) -> &'static str {
        "sock_diag"
    }

    fn is_cheap(&self) -> bool {
        true
    }

    fn listeners(&self) -> io::Result<Vec<Listener>> {
        let sockets = self.dumps.lock().listeners()?.into_iter();
        Ok(sockets
            .map(|socket| Listener {
                socket: socket.inode,
                addr: reachable(socket.local, !socket.is_ipv6_only),
                is_ours: socket.uid == self.uid,
                uid: socket.uid,
            })
            .collect())
    }

    fn connections(&self) -> Vec<Connection> {
        let sockets =
            self.dumps.lock().established().into_iter().flatten().filter(|socket| socket.uid == self.uid);
        sockets
            .map(|socket| Connection { socket: socket.inode, local: socket.local, remote: socket.remote })
            .collect()
    }

    fn holders(&self, sockets: &[SocketId]) -> HashMap<SocketId, Vec<u32>> {
        let mut wanted: HashSet<_> = sockets.iter().copied().filter(|socket| *socket != 0).collect();
        let mut found = HashMap::new();
        let mut pids = std::iter::once_with(procfs::pids_newest_first).flatten();
        while !wanted.is_empty()
            && let Some(pid) = pids.next()
        {
            let Some(descriptors) = Descriptors::open(pid) else { continue };
            for (_, socket) in descriptors.sockets().filter(|(_, socket)| wanted.remove(socket)) {
                let parent_holding = |pid: &u32| {
                    let parent = procfs::stat(*pid)?.parent;
                    Descriptors::open(parent)?.up_to(socket).map(|_| parent)
                };
                found.insert(socket, std::iter::successors(Some(pid), parent_holding).collect());
            }
        }
        found
    }

    fn still_listens(&self, addr: SocketAddr, _pid: u32, sockets: &[SocketId]) -> bool {
        self.lookups.lock().listener_at(addr).is_some_and(|listener| sockets.contains(&listener.inode))
    }

    fn has_socket_identity(&self) -> bool {
        true
    }

    fn is_exclusive(&self, addr: SocketAddr, sockets: &[SocketId]) -> bool {
        let mut diag = self.lookups.lock();
        // IPv4 sockets take precedence over dual-stack ones, so the second dump is rarely needed.
        for family in [AF_INET, AF_INET6] {
            let Ok(mut listeners) = diag.list_listeners_on_port(family, addr.port()) else { return false };
            listeners.retain(|listener| reachable(listener.local, !listener.is_ipv6_only) == addr);
            if !listeners.is_empty() {
                return listeners.iter().all(|listener| sockets.contains(&listener.inode));
            }
        }
        sockets.is_empty()
    }

    fn list_children(&self, pid: u32) -> Vec<u32> {
        procfs::list_children(pid)
    }

    fn list_inheritors(&self, pid: u32, socket: SocketId) -> Vec<u32> {
        let mut inheritors = procfs::list_children(pid);
        inheritors.retain(|child| Descriptors::open(*child).is_some_and(|held| held.has_inherited(socket)));
        let descendants: Vec<_> =
            inheritors.iter().flat_map(|child| self.list_inheritors(*child, socket)).collect();
        [inheritors, descendants].concat()
    }

    fn pids(&self) -> Vec<u32> {
        procfs::pids_newest_first().filter(|pid| procfs::owner(*pid) == Some(self.uid)).collect()
    }

    fn process(&self, pid: u32) -> Option<Process> {
        procfs::owner(pid).filter(|owner| *owner == self.uid)?;
        let stat = procfs::stat(pid)?;
        let started = self.boot_time * 1000 + stat.birth as i64 * MILLISECONDS_PER_TICK;
        let (cwd, is_cwd_deleted) = procfs::cwd(pid)?;
        Some(Process {
            id: ProcessId { pid, birth: stat.birth },
            parent: stat.parent,
            started: Timestamp::from_millisecond(started).ok()?,
            cwd,
            is_cwd_deleted,
            command: procfs::command(pid),
            environment: procfs::environment(pid)?,
        })
    }

    fn is_running(&self, id: ProcessId) -> bool {
        procfs::stat(id.pid).is_some_and(|stat| stat.birth == id.birth)
    }

    fn peer(&self, link: Link) -> Peer {
        let socket = self.lookups.lock().connected(link.client, link.server);
        match socket.filter(|socket| socket.uid == self.uid && socket.inode != 0) {
            Some(socket) => self
                .recent
                .lock()
                .find(socket.inode)
                .map_or(Peer::NeedsSearch(Some(socket.inode)), Peer::Process),
            None => Peer::Foreign,
        }
    }

    fn search_peer(&self, _link: Link, socket: Option<SocketId>) -> Option<ProcessId> {
        let socket = socket?;
        if let Some(id) = self.recent.lock().remembered(socket) {
            return Some(id);
        }
        let recent = self.recent.lock().processes();
        let among_recent = recent.into_iter().find_map(|(id, held)| Some((id, held.up_to(socket)?, held)));
        let (id, read, descriptors) = among_recent.or_else(|| {
            procfs::pids_newest_first().find_map(|pid| {
                let held = Descriptors::open(pid)?;
                let read = held.up_to(socket)?;
                Some((ProcessId { pid, birth: procfs::stat(pid)?.birth }, read, Arc::new(held)))
            })
        })?;
        self.recent.lock().note(id, descriptors, read);
        Some(id)
    }

    fn is_owner(&self, link: Link) -> bool {
        // A socket that was closed reports uid 0, whoever opened it.
        let socket = self.lookups.lock().connected(link.client, link.server);
        socket.is_some_and(|socket| socket.uid == self.uid && socket.inode != 0)
    }

    fn is_abandoned(&self, link: Link) -> bool {
        let socket = self.lookups.lock().connected(link.client, link.server);
        socket.map_or(link.client.ip().is_loopback(), |socket| socket.inode == 0)
    }
}
