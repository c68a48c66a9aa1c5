//! Opens the database and registers this process as a replica.

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use portzero_proto::fault::Failure;
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep};

use crate::replicas::{LEASE_DURATION, Replica, bind_peer_listener};
use crate::settings::{Options, Settings};
use crate::{App, Server, database};

/// Longer than the previous process takes to drain its requests.
const SQLITE_LOCK_TIMEOUT: Duration = Duration::from_secs(12);

pub struct Started {
    pub app: App,
    /// None with SQLite.
    pub peer_listener: Option<TcpListener>,
    pub _sqlite_lock: Option<File>,
}

pub async fn start_server(options: Options) -> Result<Started> {
    let settings = Settings::new(options)?;
    let options = &settings.options;
    check_replica_address(options.replica_address.as_deref())?;
    let database_url = options.database_url.as_deref();
    let mut peer_listener = None;
    let mut sqlite_lock = None;
    let parsed_url = database_url.and_then(|url| url::Url::parse(url).ok());
    if let Some(url) = parsed_url.filter(|url| url.scheme() != "sqlite") {
        peer_listener = Some(bind_peer_listener(options, &url).await?);
    } else if options.replica_listen.is_some() {
        let fix = "Give every replica the same PostgreSQL --database-url, or leave --replica-listen out.";
        return Err(Failure::new(Failure::USAGE, "--replica-listen does not work with SQLite.", fix).into());
    } else {
        sqlite_lock = Some(lock_sqlite(&options.data).await?);
    }
    let db = database::open(&options.data, database_url).await?;
    let bound_address = peer_listener.as_ref().map(TcpListener::local_addr).transpose()?;
    let replica = Replica::new(&settings.secret, options.replica_address.as_deref(), bound_address)?;
    let app =
        Arc::new(Server { settings, db, replica, links: Default::default(), commenter: Default::default() });
    if let Err(error) = app.register_replica().await {
        // The row that conflicts may be that of this server's previous process, if it was killed.
        tracing::warn!("{} Trying again in {LEASE_DURATION:?}", error.failure.message);
        sleep(LEASE_DURATION).await;
        app.register_replica().await?;
    }
    Ok(Started { app, peer_listener, _sqlite_lock: sqlite_lock })
}

fn check_replica_address(address: Option<&str>) -> Result<(), Failure> {
    let Some(address) = address else { return Ok(()) };
    match address.rsplit_once(':') {
        Some((host, port)) if url::Host::parse(host).is_ok() && port.parse::<u16>().is_ok() => Ok(()),
        _ => Err(Failure::new(
            Failure::USAGE,
            format!("--replica-address is \"{address}\"."),
            "Give a host and a port, as in 10.0.0.5:7790.",
        )),
    }
}

/// Excludes a second server, which would not learn of this one's withdrawals.
async fn lock_sqlite(data: &Path) -> Result<File> {
    let path = data.join("server.lock");
    let file = File::options()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(&path)
        .with_context(|| format!("Cannot create {}", path.display()))?;
    let deadline = Instant::now() + SQLITE_LOCK_TIMEOUT;
    // A file system without locks is no reason to refuse.
    let is_held = || matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    if is_held() {
        tracing::warn!(
            "waiting up to {SQLITE_LOCK_TIMEOUT:?} for another server to release {}",
            path.display()
        );
    }
    while is_held() {
        if Instant::now() > deadline {
            return Err(Failure::new(
                "database_in_use",
                format!("Another server is using the SQLite database in {}.", data.display()),
                "Stop it. To run several replicas, give each the same PostgreSQL --database-url.",
            )
            .into());
        }
        sleep(Duration::from_millis(50)).await;
    }
    Ok(file)
}
