//! The server's cost endpoints, asked without `async`: git and the transcripts block anyway.

use portzero_daemon::cloud::owner::OwnerResolver;
use portzero_git::Checkout;
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Runtime;

use crate::cloud::Account;
use crate::daemon::Daemon;

pub struct Server {
    pub(super) account: Account,
    runtime: Runtime,
}

impl Server {
    pub fn new() -> Reply<Self> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| {
                Failure::new("internal", format!("Cannot start: {error}."), "Raise the limit on open files.")
            })?;
        Ok(Self { account: runtime.block_on(Account::open(&Daemon::here()?))?, runtime })
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    pub fn load_owner_resolver(&self, checkout: &Checkout) -> Reply<OwnerResolver> {
        self.block_on(OwnerResolver::load(&self.account.api, &self.account.home, checkout))
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str, query: &impl Serialize) -> Reply<T> {
        self.block_on(self.account.api.get(&format!("/api/cost/{path}"), query))
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Reply<T> {
        self.block_on(self.account.api.post(&format!("/api/cost/{path}"), body))
    }
}
