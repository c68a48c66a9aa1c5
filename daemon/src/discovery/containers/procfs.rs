//! What any user can read about a container's processes, when the engine runs on this machine's kernel.

use std::fs;
use std::os::unix::fs::MetadataExt;

const MAX_PROCESS_COUNT: usize = 256;

/// Identifies the network namespace of `pid` by an inode under `/proc/PID/net`, since `ns/net` is private.
pub fn get_network_namespace_id(pid: u32) -> Option<u64> {
    Some(fs::metadata(format!("/proc/{pid}/net/tcp")).ok()?.ino())
}

/// Returns the command lines of `root_pid` and its descendants. A process from `exec` is not among them.
pub fn read_tree_commands(root_pid: u32) -> Vec<Vec<String>> {
    let mut pids = vec![root_pid];
    let mut commands = Vec::new();
    while let Some(pid) = pids.pop()
        && commands.len() < MAX_PROCESS_COUNT
    {
        let bytes = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        // A zombie has no command line.
        if !bytes.is_empty() {
            commands
                .push(String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect());
        }
        let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
        pids.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
    }
    commands
}
