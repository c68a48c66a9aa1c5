//! Logging in to the server that the daemon runs.

use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};

use portzero_cloud::{UserCommand, run_user_command};
use portzero_daemon::cloud::credentials::{Credentials, Login};
use portzero_proto::cloud::account::Identity;
use portzero_proto::fault::Failure;
use portzero_proto::ipc;

use crate::daemon::Daemon;

const LOCAL_PORTS: std::ops::Range<u16> = 7780..7880;

/// The token is made in the server's own database, which only this user can read.
pub async fn log_in(daemon: &Daemon, earlier: Option<Login>) -> anyhow::Result<Login> {
    daemon.home.create()?;
    let is_free = |port: &u16| {
        let in_use = |bound: std::io::Result<TcpListener>| {
            bound.is_err_and(|error| error.kind() == std::io::ErrorKind::AddrInUse)
        };
        !in_use(TcpListener::bind((Ipv4Addr::LOCALHOST, *port)))
            && !in_use(TcpListener::bind((Ipv6Addr::LOCALHOST, *port)))
    };
    let is_current =
        Credentials::load(&daemon.home)?.current.is_some_and(|current| current.local_port.is_some());
    let is_running = is_current && daemon.ask(ipc::FollowLogin {}).is_ok();
    let kept =
        earlier.as_ref().and_then(|earlier| earlier.local_port).filter(|port| is_running || is_free(port));
    let port = kept.or_else(|| LOCAL_PORTS.into_iter().find(is_free)).ok_or_else(|| {
        Failure::new(
            "no_port",
            format!("Ports {} to {} are all taken.", LOCAL_PORTS.start, LOCAL_PORTS.end - 1),
            "Free one.",
        )
    })?;
    let account =
        nix::unistd::User::from_uid(nix::unistd::geteuid())?.map(|user| user.name).unwrap_or("me".into());
    let words: Vec<_> = portzero_proto::name::label(&account)
        .split('-')
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect();
    let user = earlier.map_or_else(
        || format!("{:.30}", words.join("-")).trim_end_matches('-').to_owned(),
        |earlier| earlier.identity.user,
    );
    let data_directory = daemon.home.local_server_data();
    let command = UserCommand::CreateToken { is_admin: true, label: "this machine" };
    let token = run_user_command(&data_directory, None, &user, command).await?.text;
    let identity =
        Identity { user, is_admin: true, teams: Vec::new(), tunnel_domain: "tunnel.localhost".into() };
    Ok(Login {
        server: format!("http://cloud.localhost:{port}"),
        token,
        is_own_token: true,
        identity,
        local_port: Some(port),
    })
}
