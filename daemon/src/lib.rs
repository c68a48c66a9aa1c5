//! The Port Zero daemon: discovery -> registry -> proxy -> observations -> store, with the
//! operations that clients ask for on top.

mod addresses;
pub mod authority;
pub mod cloud;
pub mod config;
mod dashboard;
mod discovery;
pub mod home;
mod host;
mod ipc;
mod lifecycle;
mod local_socket;
pub mod lock;
pub mod logfile;
mod observe;
mod ops;
mod proxy;
mod real_names;
mod registry;
mod store;

use std::sync::Arc;

use portzero_git as checkout;

pub use self::dashboard::McpEndpoint;
pub use self::host::{descendants, is_alive, is_browser};
pub use self::lifecycle::{ALREADY_RUNNING, raise_descriptor_limit, run};

/// What the operations act on.
struct Daemon {
    home: home::Home,
    started: jiff::Timestamp,
    shared_port: u16,
    real_names: Arc<real_names::RealNames>,
    registry: Arc<registry::Registry>,
    sampler: observe::sockets::Sampler,
    access: dashboard::Access,
    cloud: Arc<cloud::Cloud>,
    store: store::Store,
    stopping: Arc<tokio::sync::Notify>,
}

fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(8).build()
}

/// Runs work that reads `/proc` or the disk, without holding up the calling thread's other tasks.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and drops this task next.
        Err(Err(_)) => std::future::pending().await,
    }
}
