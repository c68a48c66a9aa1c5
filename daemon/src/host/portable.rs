//! Any Unix, through the sysinfo and listeners crates. Each question costs tens of milliseconds.

use std::collections::HashMap;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::SocketAddr;
use std::os::unix::ffi::OsStrExt;

use jiff::Timestamp;
use listeners::{Protocol, SocketState};
use parking_lot::Mutex;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{Environment, Host, Link, Listener, Peer, Process, ProcessId, SocketId, reachable};

#[derive(Default)]
pub struct Portable {
    /// Sockets have no portable identity, so one is made from the pid and the address.
    ids: RandomState,
    holders: Mutex<HashMap<SocketId, u32>>,
}

impl Host for Portable {
    fn name(&self) -> &'static str {
        "portable"
    }

    fn is_cheap(&self) -> bool {
        false
    }

    fn listeners(&self) -> io::Result<Vec<Listener>> {
        let uid = nix::unistd::geteuid().as_raw();
        let mut holders = HashMap::new();
        let mut found = Vec::new();
        for held in tcp_sockets()?.filter(|held| held.state == SocketState::Listen) {
            let socket = self.ids.hash_one((held.process.pid, held.socket));
            holders.insert(socket, held.process.pid);
            found.push(Listener { socket, addr: reachable(held.socket, false), is_ours: true, uid });
        }
        *self.holders.lock() = holders;
        Ok(found)
    }

    fn connections(&self) -> Vec<super::Connection> {
        Vec::new()
    }

    fn holders(&self, sockets: &[SocketId]) -> HashMap<SocketId, Vec<u32>> {
        let holders = self.holders.lock();
        sockets.iter().filter_map(|socket| Some((*socket, vec![*holders.get(socket)?]))).collect()
    }

    fn still_listens(&self, _addr: SocketAddr, pid: u32, _sockets: &[SocketId]) -> bool {
        read(ProcessesToUpdate::Some(&[Pid::from_u32(pid)]), basics())
            .is_some_and(|system| system.processes().values().any(is_ours))
    }

    fn list_children(&self, pid: u32) -> Vec<u32> {
        let system = read(ProcessesToUpdate::All, basics());
        let processes = system.iter().flat_map(|system| system.processes().values());
        processes
            .filter(|process| process.parent() == Some(Pid::from_u32(pid)))
            .map(|child| child.pid().as_u32())
            .collect()
    }

    fn pids(&self) -> Vec<u32> {
        let system = read(ProcessesToUpdate::All, basics());
        system
            .iter()
            .flat_map(|system| system.processes().values())
            .filter(|process| is_ours(process))
            .map(|p| p.pid().as_u32())
            .collect()
    }

    fn process(&self, pid: u32) -> Option<Process> {
        let always = UpdateKind::Always;
        let details = basics().with_cwd(always).with_cmd(always).with_environ(always);
        let system = read(ProcessesToUpdate::Some(&[Pid::from_u32(pid)]), details)?;
        let process = system.process(Pid::from_u32(pid)).filter(|process| is_ours(process))?;
        Some(Process {
            id: ProcessId { pid, birth: process.start_time() },
            parent: process.parent().map_or(0, Pid::as_u32),
            started: Timestamp::from_second(process.start_time() as i64).ok()?,
            cwd: process.cwd()?.into(),
            is_cwd_deleted: !process.cwd()?.exists(),
            command: process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            environment: Environment::parse(process.environ().iter().map(|entry| entry.as_bytes())),
        })
    }

    fn peer(&self, _link: Link) -> Peer {
        Peer::NeedsSearch(None)
    }

    fn search_peer(&self, link: Link, _socket: Option<SocketId>) -> Option<ProcessId> {
        let is_client =
            |addr: SocketAddr| SocketAddr::new(addr.ip().to_canonical(), addr.port()) == link.client;
        let mut pids = tcp_sockets().ok()?.filter(|held| is_client(held.socket)).map(|held| held.process.pid);
        Some(self.process(pids.find(|pid| *pid != std::process::id())?)?.id)
    }

    fn is_owner(&self, link: Link) -> bool {
        self.search_peer(link, None).is_some()
    }

    fn is_abandoned(&self, link: Link) -> bool {
        link.client.ip().is_loopback() && self.search_peer(link, None).is_none()
    }
}

/// The live processes below `root`, leaving out any branch that starts at one that `is_spared`.
pub fn descendants(root: u32, is_spared: impl Fn(&[OsString]) -> bool) -> Vec<u32> {
    let system = read(
        ProcessesToUpdate::All,
        ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always),
    );
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    for process in system.iter().flat_map(|system| system.processes().values()) {
        if process.status() != ProcessStatus::Zombie && !is_spared(process.cmd()) {
            children.entry(process.parent().map(Pid::as_u32)).or_default().push(process.pid().as_u32());
        }
    }
    let (mut found, mut unvisited) = (Vec::new(), vec![root]);
    while let Some(parent) = unvisited.pop() {
        let below = children.remove(&Some(parent)).unwrap_or_default();
        found.extend(&below);
        unvisited.extend(below);
    }
    found
}

fn tcp_sockets() -> io::Result<impl Iterator<Item = listeners::Listener>> {
    let all = listeners::get_all().map_err(|error| io::Error::other(error.to_string()))?;
    Ok(all.into_iter().filter(|held| held.protocol == Protocol::TCP))
}

fn basics() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks().with_user(UpdateKind::Always)
}

/// Starts afresh each time, because sysinfo's cached environment goes stale across `exec`.
fn read(which: ProcessesToUpdate<'_>, details: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, details);
    Some(system)
}

fn is_ours(process: &sysinfo::Process) -> bool {
    process.status() != ProcessStatus::Zombie
        && process.user_id().is_some_and(|uid| **uid == nix::unistd::geteuid().as_raw())
}
