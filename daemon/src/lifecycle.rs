//! Starts the daemon under its lock, wires its parts together, and stops it cleanly.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::stat::{Mode, umask};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::VERSION;
use portzero_proto::text::Text;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::debug_fn;
use tracing_subscriber::prelude::*;

use crate::cloud::Cloud;
use crate::config::Config;
use crate::dashboard::{Access, Dashboard, McpEndpoint};
use crate::discovery::naming::Namer;
use crate::home::Home;
use crate::lock::Lock;
use crate::logfile::LogFile;
use crate::observe::Observations;
use crate::observe::callers::Callers;
use crate::observe::sockets::Sampler;
use crate::proxy::{self, Proxy};
use crate::real_names::RealNames;
use crate::registry::Registry;
use crate::store::{Store, Unsaved, expiry};
use crate::{Daemon, host, ipc};

/// The code of the failure when another daemon holds the lock.
pub const ALREADY_RUNNING: &str = "already_running";
const CHECK_HOME_EVERY: Duration = Duration::from_secs(2);

/// Runs until told to stop. `on_ready` is called once clients can connect.
pub fn run(home: &Home, mcp: McpEndpoint, on_ready: impl FnOnce()) -> Result<(), Failure> {
    umask(Mode::from_bits_truncate(0o077));
    home.create()?;
    let runtime = crate::runtime().map_err(cannot_start)?;
    // Before the lock, so that a `stop` which finds us still starting ends us cleanly.
    let stopping = runtime.block_on(async { stop_on_signals() }).map_err(cannot_start)?;
    let lock = Lock::take(home).map_err(cannot_start)?.ok_or_else(|| {
        Failure::new(ALREADY_RUNNING, "The daemon is already running.", "Stop it first with `portzero stop`.")
    })?;
    let config = Config::load(home)?;
    start_logging(home).map_err(cannot_start)?;
    raise_descriptor_limit();
    let outcome = runtime.block_on(serve(home, &lock, &config, mcp, stopping, on_ready));
    runtime.shutdown_background();
    outcome.inspect_err(|failure| tracing::error!(%failure, "cannot start"))
}

async fn serve(
    home: &Home,
    lock: &Lock,
    config: &Config,
    mcp: McpEndpoint,
    stopping: Arc<Notify>,
    on_ready: impl FnOnce(),
) -> Result<(), Failure> {
    let shared = proxy::open_shared_port(config.port.get())?;
    let unsaved = Arc::new(Unsaved::default());
    let observations = Arc::new(Observations::new(unsaved.clone()));
    let (store, remembered) =
        Store::open(home.database(), lock.clone(), unsaved.clone(), &observations).await?;
    let namer = Arc::new(Namer::new(remembered.worktrees, unsaved.clone()));
    let (registry, own_ports) =
        Registry::new(host::open(config.discovery), namer, observations, unsaved, remembered.names);
    let cloud = Cloud::new(home.clone(), registry.clone());
    if let Err(failure) = cloud.follow_login().await {
        tracing::warn!(%failure, "cannot resume the login");
    }
    registry.fresh().await;

    let (shared_port, (real_names, catch_ups)) = (config.port.get(), RealNames::new());
    let callers = Callers::new(registry.clone());
    let daemon = Arc::new(Daemon {
        home: home.clone(),
        started: jiff::Timestamp::now(),
        shared_port,
        real_names: real_names.clone(),
        registry: registry.clone(),
        sampler: Sampler::new(registry.clone(), callers.clone()),
        access: Access::open(home),
        cloud: cloud.clone(),
        store,
        stopping,
    });
    let dashboard =
        Arc::new(Dashboard { daemon: daemon.clone(), mcp, runtime: tokio::runtime::Handle::current() });
    let tls = proxy::tls::acceptor(home.clone()).map_err(io::Error::other).map_err(cannot_start)?;
    let proxy = Proxy {
        registry,
        callers,
        real_names,
        cloud,
        dashboard,
        admission: Arc::default(),
        shared_port,
        tls,
    };
    proxy.start(shared, own_ports, catch_ups).map_err(cannot_start)?;
    daemon.real_names.caught_up().await;
    let listener = ipc::listen(home)?;
    tracing::info!(version = VERSION, port = config.port, source = daemon.registry.host.name(), "started");
    on_ready();

    let registry = &daemon.registry;
    tokio::select! {
        () = ipc::serve(&daemon, listener) => {}
        () = registry.clone().keep_fresh() => {}
        () = daemon.sampler.keep_sampling() => {}
        () = daemon.cloud.keep_offering() => {}
        () = expiry::keep_expiring(registry, home) => {}
        () = daemon.store.save_until(&daemon.stopping, registry) => {}
        () = until_homeless(lock) => {}
    }
    // Otherwise the socket may be a successor's.
    if !lock.is_lost() {
        let _ = std::fs::remove_file(home.socket());
    }
    daemon.store.close(registry).await;
    tracing::info!("stopped");
    Ok(())
}

fn stop_on_signals() -> io::Result<Arc<Notify>> {
    let stopping = Arc::new(Notify::new());
    for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
        let (mut signal, stopping) = (signal(kind)?, stopping.clone());
        tokio::spawn(async move { signal.recv().await.inspect(|()| stopping.notify_one()) });
    }
    Ok(stopping)
}

/// Without its state folder no client can reach the daemon, not even to stop it and free its ports.
async fn until_homeless(lock: &Lock) {
    while !lock.is_lost() {
        tokio::time::sleep(CHECK_HOME_EVERY).await;
    }
}

fn start_logging(home: &Home) -> io::Result<()> {
    let level =
        std::env::var("PORTZERO_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::INFO);
    // Libraries log headers and queries at their finer levels.
    let ours = Targets::new().with_default(LevelFilter::ERROR).with_target("portzero", level);
    let file = std::sync::Mutex::new(LogFile::open(home.log())?);
    // Fields name folders and containers, and people read the log on a terminal.
    let fields = debug_fn(|out, field, value| match field.name() {
        "message" => write!(out, "{}", Text(format_args!("{value:?}"))),
        name => write!(out, " {name}={}", Text(format_args!("{value:?}"))),
    });
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().fmt_fields(fields).with_writer(file).with_filter(ours))
        .init();
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic)));
    Ok(())
}

/// Each proxied connection takes two descriptors, and the usual soft limit is 256 or 1,024.
pub fn raise_descriptor_limit() {
    const MACOS_OPEN_MAX: u64 = 10240;
    if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let raise = |soft: u64| setrlimit(Resource::RLIMIT_NOFILE, soft.min(hard), hard);
        let _ = raise(1 << 20).or_else(|_| raise(MACOS_OPEN_MAX));
    }
}

fn cannot_start(error: io::Error) -> Failure {
    let fix = "Check that the state folder is writable, and that the disk has room.";
    Failure::new("cannot_start", format!("The daemon cannot start: {error}."), fix)
}
