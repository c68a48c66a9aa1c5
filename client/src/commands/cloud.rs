//! `cloud serve`: for the server's operator.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use super::Outcome;
use crate::{http, output};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Run the server
    Serve(Box<ServeArgs>),
    /// Manage the server's users
    #[command(subcommand)]
    User(super::cloud_user::Args),
}

#[derive(clap::Args)]
pub struct Storage {
    /// The folder for the server's secret and, by default, its SQLite database
    #[arg(long, value_name = "DIR")]
    pub data: PathBuf,
    /// A postgres:// URL. It is remembered in the data folder
    #[arg(long, value_name = "URL", env = "PORTZERO_DATABASE_URL", hide_env_values = true)]
    pub database_url: Option<String>,
}

#[derive(clap::Args)]
pub struct ServeArgs {
    #[command(flatten)]
    storage: Storage,
    /// The address and port to listen on, as in 127.0.0.1:8080
    #[arg(long, value_name = "ADDR")]
    listen: SocketAddr,
    /// The address at which users reach the server
    #[arg(long)]
    url: String,
    /// Tunnels are served at NAME--USER.DOMAIN
    #[arg(long, value_name = "DOMAIN")]
    tunnel_domain: String,
    /// A PEM certificate chain for the server's host and *.DOMAIN
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// That certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Take visitors' addresses from the X-Forwarded-For of your reverse proxy
    #[arg(long)]
    behind_proxy: bool,
    /// The API of your GitHub Enterprise, as in https://github.example.com/api/v3
    #[arg(long, value_name = "URL", env = "PORTZERO_GITHUB_API_URL")]
    github_api: Option<String>,
    /// With PostgreSQL, the address to listen on for other replicas. Default: a free port beside --listen
    #[arg(long, value_name = "ADDR", env = "PORTZERO_REPLICA_LISTEN")]
    replica_listen: Option<SocketAddr>,
    /// The address at which other replicas reach --replica-listen, if that differs
    #[arg(long, value_name = "HOST:PORT", env = "PORTZERO_REPLICA_ADDRESS", requires = "replica_listen")]
    replica_address: Option<String>,
    #[arg(long, hide = true)]
    local: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        match self {
            Self::Serve(args) => args.run(),
            Self::User(args) => args.run(),
        }
    }
}

impl ServeArgs {
    fn run(self) -> Outcome {
        let options = portzero_cloud::Options {
            data: self.storage.data,
            listen: self.listen,
            url: http::base_url(&self.url)?,
            tunnel_domain: self.tunnel_domain,
            database_url: self.storage.database_url,
            tls: self.tls_cert.zip(self.tls_key),
            is_behind_proxy: self.behind_proxy,
            github_api: self.github_api,
            replica_listen: self.replica_listen,
            replica_address: self.replica_address,
            is_local: self.local,
        };
        let ready = format!("Serving {} on {}", options.url.origin().ascii_serialization(), options.listen);
        portzero_daemon::raise_descriptor_limit();
        portzero_cloud::serve(options, || drop(output::print_plain(ready)))?;
        Ok(ExitCode::SUCCESS)
    }
}
