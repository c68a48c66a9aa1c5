//! `login`, `logout` and `whoami`.

mod device_flow;
mod hosted;
mod local;

use portzero_daemon::cloud::Api;
use portzero_daemon::cloud::credentials::Credentials;
use portzero_proto::cloud::account::Identity;
use portzero_proto::ipc;
use portzero_proto::view::Done;

use super::Outcome;
use crate::cloud::{Account, with_account};
use crate::daemon::{Daemon, is_down};
use crate::http::block_on;
use crate::output::{self, Output, Text};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("place").required(true))]
pub struct LoginArgs {
    /// Use a server on this machine, which the daemon runs for you alone
    #[arg(long, group = "place")]
    local: bool,
    /// Use a server that someone hosts
    #[arg(long, value_name = "URL", group = "place")]
    server: Option<String>,
    /// An API token, for CI, instead of approving in a browser
    #[arg(long, env = "PORTZERO_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

impl LoginArgs {
    pub fn run(self, output: Output) -> Outcome {
        let daemon = Daemon::here()?;
        let mut credentials = Credentials::load(&daemon.home)?;
        let login = match &self.server {
            Some(server) => block_on(hosted::log_in(server, self.token.as_deref()))?,
            None => block_on(local::log_in(&daemon, credentials.local.clone()))?,
        };
        let current = credentials.current.replace(login.clone());
        let earlier = if self.local { credentials.local.replace(login.clone()) } else { current };
        credentials.save(&daemon.home)?;
        daemon.ask_or_start(ipc::FollowLogin {})?;
        if let Some(earlier) = earlier.filter(|earlier| earlier.is_own_token && earlier.token != login.token)
            && (self.local || earlier.server == login.server)
        {
            // Nothing holds it any more. It fails when a logout has revoked it already.
            let api = Api::new(&login.server, &earlier.token)?;
            let _ = block_on(async { Ok(api.delete::<()>("/api/token").await?) });
        }
        output::note(
            "`portzero publish NAME` shares a service, and `portzero open --server` opens the server's pages.",
        );
        show(output, &login.server, &login.identity)
    }
}

pub fn logout(output: Output) -> Outcome {
    let daemon = Daemon::here()?;
    let mut credentials = Credentials::load(&daemon.home)?;
    let Some(login) = credentials.current.take() else {
        return output
            .report(&Done { message: "You were not logged in.".into() }, |done| done.message.clone());
    };
    // A token that was handed to us may be in use elsewhere, as by other CI jobs.
    if login.is_own_token {
        revoke_token();
    }
    credentials.save(&daemon.home)?;
    daemon.ask(ipc::FollowLogin {}).err().filter(|failure| !is_down(failure)).map_or(Ok(()), Err)?;
    output.report(&Done { message: format!("Logged out of {}.", login.server) }, |done| done.message.clone())
}

/// A server that is gone must not keep the user from leaving it, so a failure is only noted.
pub fn revoke_token() {
    if let Err(error) = with_account(async |account| account.api.delete::<()>("/api/token").await) {
        output::note(format!("The token was not revoked; do that on the server's pages. {error}"));
    }
}

pub fn whoami(output: Output) -> Outcome {
    let (server, identity) =
        with_account(async |Account { api, login, .. }| Ok((login.server, api.get("/api/me", &()).await?)))?;
    show(output, &server, &identity)
}

fn show(output: Output, server: &str, identity: &Identity) -> Outcome {
    let mut report = serde_json::json!(identity);
    report["server"] = server.into();
    let teams = if identity.teams.is_empty() {
        String::new()
    } else {
        format!(" (teams: {})", identity.teams.join(", "))
    };
    output.report(&report, |_| Text(format!("Logged in as {} at {server}{teams}", identity.user)))
}
