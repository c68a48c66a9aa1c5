//! The MCP server, on stdio and over HTTP. This folder alone knows the MCP library.

mod budget;
mod consent;
mod policy;
mod redaction;
mod schema;
mod server;
mod tool;
mod tools;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use portzero_daemon::McpEndpoint;
use portzero_proto::ipc::Reply;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use self::policy::Policy;
use self::server::Server;
use crate::commands::Outcome;
use crate::daemon::Daemon;

/// The library's five minutes would end the session of an agent whose user has gone to lunch.
const IDLE_SESSION_LASTS: Duration = Duration::from_hours(24);

#[derive(clap::Args, Default)]
pub struct Args {
    /// Offer only tools that change nothing. PORTZERO_MCP_READ_ONLY wins over this
    #[arg(long)]
    read_only: bool,
    /// The toolsets to offer, with commas, or "all". PORTZERO_MCP_TOOLSETS wins over this
    #[arg(long, value_name = "LIST")]
    toolsets: Option<String>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let server = Server::new(Daemon::here()?, self.policy()?, false);
        crate::http::block_on(async {
            match server.serve(rmcp::transport::stdio()).await {
                Err(ServerInitializeError::ConnectionClosed(_)) => {}
                started => drop(started?.waiting().await?),
            }
            Ok(ExitCode::SUCCESS)
        })
    }

    fn policy(self) -> Reply<Policy> {
        let variable =
            |name| std::env::var(name).ok().filter(|value| !portzero_proto::tag::unwrapped(value).is_empty());
        let read_only = variable("PORTZERO_MCP_READ_ONLY").map(|value| policy::switch(&value)).transpose()?;
        Policy::new(
            read_only.unwrap_or(self.read_only),
            variable("PORTZERO_MCP_TOOLSETS").or(self.toolsets).as_deref(),
        )
    }
}

/// Fails if the environment's MCP variables would keep a daemon from starting.
pub fn validate_environment() -> Reply<()> {
    Args::default().policy().map(drop)
}

/// The dashboard's `/mcp`: the same handlers, which ask the daemon over its socket as any client does.
pub fn http_endpoint() -> Reply<McpEndpoint> {
    let (daemon, policy) = (Daemon::here()?.asked_from(None), Args::default().policy()?);
    let server = move || Ok(Server::new(daemon.clone(), policy.clone(), true));
    // The dashboard has checked the Host, the Origin and the caller before a request gets here.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        // As on stdio. It is far above the limit on arguments, whose refusal a model can act on.
        .with_max_request_body_bytes(DEFAULT_MAX_LINE_LENGTH);
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(IDLE_SESSION_LASTS);
    let service = StreamableHttpService::new(server, Arc::new(sessions), config);
    Ok(Box::new(move |request| {
        let service = service.clone();
        Box::pin(async move { service.handle(request).await })
    }))
}
