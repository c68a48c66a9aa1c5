//! One repository's ledger on the server, brought up to date from this machine.

use std::path::{Path, PathBuf};

use portzero_cost::{Checkpoint, LedgerSync, Omission, Repo, Stores};
use portzero_daemon::home::Home;
use portzero_git::Checkout;
use portzero_proto::cost::api::Standing;
use portzero_proto::ipc::Reply;

use super::Server;

pub struct Ledger {
    pub server: Server,
    pub standing: Standing,
    pub repo: Repo,
    pub checkpoint: Checkpoint,
    /// Work that the figures may lack.
    pub omissions: Vec<Omission>,
}

impl Ledger {
    /// Fails without consent, before any transcript is opened.
    pub fn open(home: &Home, dir: &Path) -> Reply<Self> {
        Self::open_with(home, dir, &super::stores())
    }

    pub(super) fn open_with(home: &Home, dir: &Path, stores: &Stores) -> Reply<Self> {
        let server = Server::new()?;
        let repo = Repo::discover(dir)?;
        let standing = server.get_standing(&Checkout::of(dir))?;
        let mut ledger =
            Self { server, standing, repo, checkpoint: Checkpoint::default(), omissions: Vec::new() };
        if ledger.standing.agreement.is_some() {
            (ledger.checkpoint, ledger.omissions) = ledger.run_sync(home, dir, stores)?;
        } else {
            ledger.omissions.push(Omission::new(super::explain_missing_agreement(&ledger.standing)));
        }
        Ok(ledger)
    }

    pub fn path(&self, operation: &str) -> String {
        format!("ledgers/{}/{operation}", self.standing.id)
    }

    fn run_sync(&self, home: &Home, dir: &Path, stores: &Stores) -> Reply<(Checkpoint, Vec<Omission>)> {
        let sync = LedgerSync {
            repo: &self.repo,
            dir,
            home: &std::env::home_dir().unwrap_or_default(),
            state_directory: &get_state_directory(home),
            stores,
            prices: &super::prices(home)?,
            periods: &self.standing.periods,
            ledger_url: &self.standing.url,
            ledger_epoch: &self.standing.epoch,
            client: self,
        };
        sync.run()
    }
}

pub fn get_state_directory(home: &Home) -> PathBuf {
    home.path().join("cost")
}
