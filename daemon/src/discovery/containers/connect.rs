//! Finds the container engine: `DOCKER_HOST`, then the current context, then known paths.

use std::io::ErrorKind;
use std::path::PathBuf;

use bollard::Docker;
use portzero_proto::fault::Failure;
use tokio::net::UnixStream;
use url::{Host, Url};

use crate::discovery::naming::hostname;

#[derive(Clone)]
pub struct Connection {
    pub docker: Docker,
    pub address: String,
    /// Its bridges are this machine's: it is neither rootless nor in a VM.
    pub shares_our_network: bool,
    /// The engine's own clock, which in a VM may differ from ours.
    pub clock: Option<jiff::Timestamp>,
}

/// The engine's address. Having no engine is not a problem, unless the user named one.
pub async fn locate() -> Result<Option<String>, Failure> {
    let chosen =
        bollard::context::resolve_host("").map_err(|error| unreachable("the current context", &error))?;
    if !chosen.is_empty() {
        return is_on_this_machine(&chosen).then(|| Some(chosen.clone())).ok_or_else(|| {
            let cause = "it is on another machine, where its ports are not ours to reach";
            unreachable(&chosen, &cause)
        });
    }
    let mut denied = None;
    for path in known_sockets() {
        match UnixStream::connect(&path).await.map_err(|error| error.kind()) {
            // An engine that hangs lets its queue of connections fill up.
            Ok(_) | Err(ErrorKind::WouldBlock) => return Ok(Some(format!("unix://{}", path.display()))),
            Err(ErrorKind::PermissionDenied) => denied = denied.or(Some(path)),
            Err(_) => {}
        }
    }
    denied.map_or(Ok(None), |path| {
        Err(Failure::new(
            "engine_denied",
            format!("Containers are not seen: permission to use {} was denied.", path.display()),
            "Join the group that owns it (sudo usermod -aG docker $USER), log in again and run `portzero restart`.",
        ))
    })
}

/// The version is negotiated each time, because a restart may have been an upgrade.
pub async fn open(address: &str) -> Result<Connection, bollard::errors::Error> {
    let docker = Docker::connect_with_host(address)?.negotiate_version().await?;
    let info = docker.info().await?;
    let is_rootless = info.security_options.iter().flatten().any(|option| option.contains("rootless"));
    Ok(Connection {
        docker,
        address: address.to_owned(),
        shares_our_network: !is_rootless && info.name == Some(hostname()),
        clock: info.system_time.and_then(|time| time.parse().ok()),
    })
}

pub fn unreachable(address: &str, cause: &dyn std::fmt::Display) -> Failure {
    Failure::new(
        "engine_unreachable",
        format!("Containers are not seen, because the engine at {address} cannot be used: {cause}."),
        "Start or upgrade the engine, and check `docker ps`. To use another, set DOCKER_HOST and run `portzero restart`.",
    )
}

fn is_on_this_machine(address: &str) -> bool {
    if address.starts_with("unix://") {
        return true;
    }
    // `tcp` has no host syntax of its own, so `url` would not parse an IPv4 address under it.
    let authority = address.split_once("://").map_or(address, |(_, authority)| authority);
    let Ok(url) = Url::parse(&format!("http://{authority}")) else { return false };
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.to_canonical().is_loopback(),
        None => false,
    }
}

fn known_sockets() -> Vec<PathBuf> {
    const IN_HOME: [&str; 7] = [
        ".docker/run/docker.sock",
        ".docker/desktop/docker.sock",
        ".colima/default/docker.sock",
        ".config/colima/default/docker.sock",
        ".orbstack/run/docker.sock",
        ".rd/docker.sock",
        ".local/share/containers/podman/machine/podman.sock",
    ];
    let runtime = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
    let runtime = runtime.unwrap_or_else(|| format!("/run/user/{}", nix::unistd::geteuid()).into());
    let mut paths =
        vec!["/var/run/docker.sock".into(), runtime.join("docker.sock"), runtime.join("podman/podman.sock")];
    paths.extend(std::env::home_dir().iter().flat_map(|home| IN_HOME.map(|path| home.join(path))));
    paths
}

#[cfg(test)]
mod tests {
    use super::is_on_this_machine;

    #[test]
    fn engine_address_with_loopback_host_is_local() {
        for address in ["unix:///run/a.sock", "tcp://LOCALHOST:2375", "tcp://127.0.0.2", "http://[::1]:2375/"]
        {
            assert!(is_on_this_machine(address), "{address}");
        }
    }

    #[test]
    fn engine_address_with_loopback_prefix_is_remote() {
        for address in
            ["tcp://localhost.example.com", "tcp://127.example.com:2375", "ssh://localhost@example.com"]
        {
            assert!(!is_on_this_machine(address), "{address}");
        }
    }
}
