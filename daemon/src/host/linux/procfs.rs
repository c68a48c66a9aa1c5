//! The few files under `/proc` that we read.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use nix::fcntl::readlinkat;

use crate::host::{Environment, SocketId};

pub struct Stat {
    pub parent: u32,
    /// Clock ticks from boot to the start of the process.
    pub birth: u64,
}

/// Every pid, most recently started first: a new socket usually belongs to a new process.
pub fn pids_newest_first() -> impl Iterator<Item = u32> {
    /// Listing `/proc` takes 2 µs a process, so this many ids are first tried one by one.
    const TRIED: u32 = 128;
    let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let last: u32 = load.split_whitespace().last().and_then(|pid| pid.parse().ok()).unwrap_or(u32::MAX);
    let newest = last.saturating_sub(TRIED) + 1..=last;
    let tried = newest.clone().rev().filter(|id| is_process(*id));
    let listed = std::iter::once_with(move || {
        let mut pids = numbered_entries("/proc");
        pids.retain(|pid| !newest.contains(pid));
        // Pids above the last one given out date from before the counter wrapped.
        pids.sort_unstable_by_key(|pid| last.wrapping_sub(*pid));
        pids
    });
    tried.chain(listed.flatten())
}

/// A thread has a folder too, which only the listing leaves out.
fn is_process(id: u32) -> bool {
    let status = fs::read(format!("/proc/{id}/status")).unwrap_or_default();
    String::from_utf8_lossy(&status).contains(&format!("\nTgid:\t{id}\n"))
}

pub fn owner(pid: u32) -> Option<u32> {
    fs::metadata(format!("/proc/{pid}")).ok().map(|metadata| metadata.uid())
}

/// None for a process that has exited, whether or not its parent has noticed.
pub fn stat(pid: u32) -> Option<Stat> {
    let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The command's name comes first, and may itself hold spaces and brackets.
    let after_name = str::from_utf8(bytes.rsplit(|byte| *byte == b')').next()?).ok()?;
    let mut fields = after_name.split_whitespace();
    fields.next().filter(|state| *state != "Z")?;
    Some(Stat { parent: fields.next()?.parse().ok()?, birth: fields.nth(17)?.parse().ok()? })
}

/// Each thread lists the children that it started.
pub fn list_children(pid: u32) -> Vec<u32> {
    let mut children = Vec::new();
    for thread in numbered_entries(&format!("/proc/{pid}/task")) {
        let list = fs::read_to_string(format!("/proc/{pid}/task/{thread}/children")).unwrap_or_default();
        children.extend(list.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
    }
    children
}

pub fn boot_time() -> Option<i64> {
    fs::read_to_string("/proc/stat").ok()?.lines().find_map(|line| line.strip_prefix("btime ")?.parse().ok())
}

/// Returns the working directory's path, and whether that directory was deleted.
pub fn cwd(pid: u32) -> Option<(PathBuf, bool)> {
    let link = fs::read_link(format!("/proc/{pid}/cwd")).ok()?;
    match link.as_os_str().as_bytes().strip_suffix(b" (deleted)") {
        Some(path) => Some((OsStr::from_bytes(path).into(), true)),
        None => Some((link, false)),
    }
}

pub fn command(pid: u32) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split('\0').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

pub fn environment(pid: u32) -> Option<Environment> {
    Some(Environment::parse(fs::read(format!("/proc/{pid}/environ")).ok()?.split(|byte| *byte == 0)))
}

/// A process's table of open files. Once the process exits it is empty, even if the pid is reused.
pub struct Descriptors {
    pid: u32,
    folder: File,
}

impl Descriptors {
    pub fn open(pid: u32) -> Option<Self> {
        Some(Self { pid, folder: File::open(format!("/proc/{pid}/fd")).ok()? })
    }

    /// Reads the link instead of following it, which could hang on a dead network mount.
    pub fn socket_at(&self, fd: u32) -> Option<SocketId> {
        let target = readlinkat(&self.folder, fd.to_string().as_str()).ok()?;
        target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
    }

    /// Reads only the lowest descriptors, where inherited ones are, since a process may have thousands.
    pub fn has_inherited(&self, socket: SocketId) -> bool {
        const MAX_INHERITED_DESCRIPTOR: u32 = 32;
        (0..=MAX_INHERITED_DESCRIPTOR).any(|fd| self.socket_at(fd) == Some(socket))
    }

    /// Each socket with its descriptor, highest descriptor first.
    pub fn sockets(&self) -> impl Iterator<Item = (u32, SocketId)> {
        let fds = numbered_entries(&format!("/proc/{}/fd", self.pid));
        fds.into_iter().rev().filter_map(|fd| Some((fd, self.socket_at(fd)?)))
    }

    /// The start of [`Self::sockets`] that ends with `socket`, if the process holds it.
    pub fn up_to(&self, socket: SocketId) -> Option<Vec<(u32, SocketId)>> {
        let mut read = Vec::new();
        self.sockets().inspect(|place| read.push(*place)).any(|(_, held)| held == socket).then_some(read)
    }
}

fn numbered_entries(folder: &str) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}
