//! Decides whether a connection is the owner's own, and not one made on somebody else's behalf.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use crate::host::{Host, Link, Peer, Process};

/// Programs that run as the owner and open connections for containers, virtual machines or remote clients.
/// A name also matches with a suffix that starts with punctuation, as in `qemu-system-aarch64`.
const FORWARDERS: &[&str] = &[
    // Container engines and their user-mode networks.
    "com.docker",
    "docker",
    "dockerd",
    "vpnkit",
    "gvproxy",
    "podman",
    "rootlesskit",
    "rootlessport",
    "slirp4netns",
    "pasta",
    "passt",
    "limactl",
    "colima",
    "orbstack",
    "host-switch",
    "wslrelay",
    // Virtual machines.
    "qemu",
    "vfkit",
    "krunkit",
    "hyperkit",
    "vboxheadless",
    "virtualboxvm",
    "vboxnetnat",
    // Tunnels and relays.
    "ssh",
    "sshd",
    "autossh",
    "dropbear",
    "socat",
    "nc",
    "ncat",
    "netcat",
    "rinetd",
    "redir",
    "stunnel",
    "stunnel4",
    "systemd-socket-proxyd",
    "kubectl",
    "tailscaled",
    "ngrok",
    "cloudflared",
    "frpc",
    "bore",
    "chisel",
    // Reverse proxies, this one included.
    "portzero",
    "nginx",
    "caddy",
    "haproxy",
    "traefik",
    "envoy",
];
/// Docker and Podman create these in each container.
const CONTAINER_MARKERS: [&str; 2] = [".dockerenv", "run/.containerenv"];

/// Returns whether the client of `link` is a process of the owner that is neither a forwarder nor in a
/// container. Returns false if the process cannot be identified.
pub async fn is_direct_owner(host: Arc<dyn Host>, link: Link) -> bool {
    crate::off_thread(move || {
        find_client(&*host, link)
            .is_some_and(|client| !is_forwarder(&client) && !is_in_container(client.id.pid))
    })
    .await
}

fn find_client(host: &dyn Host, link: Link) -> Option<Process> {
    if !host.is_owner(link) {
        return None;
    }
    let id = match host.peer(link) {
        Peer::Process(id) => id,
        Peer::NeedsSearch(socket) => host.search_peer(link, socket)?,
        Peer::Foreign => return None,
    };
    host.process(id.pid).filter(|process| process.id == id)
}

fn is_forwarder(process: &Process) -> bool {
    let Some(title) = process.command.first() else { return true };
    // A title such as `sshd: ada@pts/0` is no path, and rootlesskit starts its child as `/proc/self/exe`.
    let first_word = title.split(' ').next().unwrap_or_default();
    let executable = std::fs::read_link(format!("/proc/{}/exe", process.id.pid)).unwrap_or_default();
    let file_name = executable.file_name().unwrap_or_default().to_string_lossy();
    process.id.pid == std::process::id()
        || [process.program(), first_word, &file_name].into_iter().any(is_forwarder_name)
}

fn is_forwarder_name(program: &str) -> bool {
    let program = program.to_ascii_lowercase();
    let mut suffixes = FORWARDERS.iter().filter_map(|forwarder| program.strip_prefix(forwarder));
    suffixes.any(|suffix| !suffix.starts_with(char::is_alphanumeric))
}

/// With host networking, a rootless container's socket is the owner's. The daemon may itself run in a
/// container, so a marker counts only if it is not the one that the daemon sees.
fn is_in_container(pid: u32) -> bool {
    let get_file_id = |path: String| std::fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    CONTAINER_MARKERS.iter().any(|marker| {
        let client_marker = get_file_id(format!("/proc/{pid}/root/{marker}"));
        client_marker.is_some() && client_marker != get_file_id(format!("/{marker}"))
    })
}

#[cfg(test)]
mod tests {
    use super::is_forwarder_name;

    #[test]
    fn forwarder_name_matches_only_at_a_word_boundary() {
        for program in
            ["com.docker.backend", "pasta.avx2", "qemu-system-aarch64", "sshd:", "nc.openbsd", "OrbStack"]
        {
            assert!(is_forwarder_name(program), "{program}");
        }
        for program in
            ["curl", "node", "python3", "chrome", "ncurses-client", "redirect", "com.apple.WebKit.Networking"]
        {
            assert!(!is_forwarder_name(program), "{program}");
        }
    }
}
