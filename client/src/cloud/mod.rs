//! Operations on the server, shared by the command line and MCP.

pub mod feedback;
mod fixes;
pub mod owner;
pub mod review;
mod review_records;
pub mod thread_listing;

use portzero_daemon::cloud::Api;
use portzero_daemon::cloud::credentials::{Credentials, Login, not_logged_in};
use portzero_daemon::home::Home;
use portzero_git::Checkout;
use portzero_proto::ipc::{self, Reply};

use crate::daemon::{Daemon, is_down, launch};

/// The logged-in user, and where they stand.
pub struct Account {
    pub api: Api,
    pub login: Login,
    pub home: Home,
    pub checkout: Option<Checkout>,
}

impl Account {
    pub async fn open(daemon: &Daemon) -> Reply<Self> {
        let login = Credentials::load(&daemon.home)?.current.ok_or_else(not_logged_in)?;
        if login.local_port.is_some() {
            // The daemon vouches that its own child has the port, before the token goes there.
            match daemon.ask_async(ipc::FollowLogin {}).await {
                Err(failure) if is_down(&failure) => {
                    launch::start(daemon).and_then(|_| daemon.ask(ipc::FollowLogin {}))?
                }
                followed => followed?,
            };
        }
        Ok(Self {
            api: Api::new(&login.server, &login.token)?,
            login,
            home: daemon.home.clone(),
            checkout: daemon.dir().map(Checkout::of),
        })
    }
}

/// Runs one operation for a command.
pub fn with_account<T>(work: impl AsyncFnOnce(Account) -> Reply<T>) -> anyhow::Result<T> {
    crate::http::block_on(async { Ok(work(Account::open(&Daemon::here()?).await?).await?) })
}
