//! A ledger in memory, which stores and follows links as the server does.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use portzero_cost::{LedgerClient, LedgerSync, Prices, Repo, Stores};
use portzero_proto::cost::api::Upload;
use portzero_proto::cost::{Entry, Link, Period, SessionRecord, Total};
use portzero_proto::fault::Failure;

use crate::shop::{ALWAYS, Shop};

pub struct MemoryLedger<'a> {
    shop: &'a Shop,
    url: String,
    pub state_directory: PathBuf,
    pub periods: Vec<Period>,
    pub sessions: RefCell<BTreeMap<String, SessionRecord>>,
    links: RefCell<BTreeSet<Link>>,
    /// The ids of the sessions that were fetched by id, and of those that were uploaded.
    pub fetched_ids: RefCell<Vec<String>>,
    pub uploaded_ids: RefCell<Vec<String>>,
    /// How many more uploads succeed.
    pub remaining_uploads: Cell<usize>,
}

impl<'a> MemoryLedger<'a> {
    /// Returns an empty ledger, with a state directory of its own.
    pub fn new(shop: &'a Shop) -> Self {
        let state_directory = tempfile::tempdir_in(&shop.home).unwrap().keep();
        Self {
            shop,
            url: state_directory.display().to_string(),
            state_directory,
            periods: ALWAYS.into(),
            sessions: RefCell::default(),
            links: RefCell::default(),
            fetched_ids: RefCell::default(),
            uploaded_ids: RefCell::default(),
            remaining_uploads: usize::MAX.into(),
        }
    }

    /// Returns the ledger of another repository on the same machine.
    pub fn create_sibling(&self) -> Self {
        Self { state_directory: self.state_directory.clone(), ..Self::new(self.shop) }
    }

    /// Syncs the repository around `dir`, and returns the messages of its omissions.
    pub fn try_sync(&self, dir: &Path) -> Result<Vec<String>, Failure> {
        let sync = LedgerSync {
            repo: &Repo::discover(dir)?,
            dir,
            home: &self.shop.home,
            state_directory: &self.state_directory,
            stores: &Stores::locate(&self.shop.home, |_| None),
            prices: &Prices::load(&self.shop.home.join("prices.toml"))?,
            periods: &self.periods,
            ledger_url: &self.url,
            ledger_epoch: "",
            client: self,
        };
        Ok(sync.run()?.1.into_iter().map(|omission| omission.message).collect())
    }

    pub fn sync(&self, dir: &Path) -> Vec<String> {
        self.try_sync(dir).unwrap()
    }

    pub fn delete_checkpoints(&self) {
        std::fs::remove_dir_all(&self.state_directory).unwrap();
    }

    pub fn list_entries(&self) -> Vec<Entry> {
        let sessions = self.sessions.borrow();
        sessions
            .values()
            .flat_map(|session| &session.entries)
            .map(|recorded| recorded.entry.clone())
            .collect()
    }

    pub fn sum_output_tokens(&self) -> u64 {
        Total::of(&self.list_entries()).tokens.output
    }

    /// Syncs, and returns each commit's subject, output tokens and provenance, as in "one 30 Measured".
    #[track_caller]
    pub fn summarize(&self, dir: &Path) -> Vec<String> {
        assert_eq!(self.sync(dir), [""; 0]);
        let (repo, entries) = (Repo::discover(dir).unwrap(), self.list_entries());
        let commits: BTreeSet<_> = entries.iter().map(|entry| &entry.commit).collect();
        let describe = |commit: &Option<String>| {
            let subject =
                commit.as_ref().map_or("none".into(), |id| repo.subject(id).unwrap_or("unfetched".into()));
            let total = Total::of(entries.iter().filter(|entry| entry.commit == *commit));
            format!("{subject} {} {:?}", total.tokens.output, total.provenance.unwrap())
        };
        let mut lines: Vec<_> = commits.into_iter().map(describe).collect();
        lines.sort();
        lines
    }

    /// Returns the total that `revision` carries, through any rewrites. It does not sync.
    pub fn sum_commit(&self, repo: &Repo, revision: &str) -> Total {
        self.sum_nodes(&self.list_reachable_nodes(repo, &repo.resolve(revision).unwrap()))
    }

    /// Follows the links from `commit` and, if they reach no cost, those from its equivalent nodes.
    pub fn list_reachable_nodes(&self, repo: &Repo, commit: &str) -> BTreeSet<String> {
        let nodes = self.follow_links(vec![commit.into()]);
        if self.sum_nodes(&nodes).provenance.is_some() {
            return nodes;
        }
        self.follow_links(repo.find_equivalent_nodes(commit).into_iter().chain(nodes).collect())
    }

    fn sum_nodes(&self, nodes: &BTreeSet<String>) -> Total {
        let entries = self.list_entries();
        Total::of(
            entries.iter().filter(|entry| entry.commit.as_ref().is_some_and(|commit| nodes.contains(commit))),
        )
    }

    fn follow_links(&self, mut pending: Vec<String>) -> BTreeSet<String> {
        let mut reached = BTreeSet::new();
        while let Some(node) = pending.pop() {
            if reached.insert(node.clone()) {
                pending.extend(
                    self.links
                        .borrow()
                        .iter()
                        .filter(|link| link.newer == node)
                        .map(|link| link.older.clone()),
                );
            }
        }
        reached
    }
}

impl LedgerClient for MemoryLedger<'_> {
    fn fetch_sessions(&self, ids: Option<Vec<String>>) -> Result<Vec<SessionRecord>, Failure> {
        self.fetched_ids.borrow_mut().extend(ids.clone().unwrap_or_default());
        let sessions = self.sessions.borrow();
        Ok(sessions
            .values()
            .filter(|session| ids.as_ref().is_none_or(|ids| ids.contains(&session.id)))
            .cloned()
            .collect())
    }

    fn upload(&self, upload: &Upload) -> Result<(), Failure> {
        let remaining = self.remaining_uploads.get().checked_sub(1);
        self.remaining_uploads.set(remaining.ok_or(Failure::new("server_unreachable", "Offline.", ""))?);
        for session in &upload.sessions {
            let record = SessionRecord { revision: session.revision + 1, ..session.clone() };
            let replaced = self.sessions.borrow_mut().insert(session.id.clone(), record);
            assert_eq!(replaced.map_or(0, |replaced| replaced.revision), session.revision);
            self.uploaded_ids.borrow_mut().push(session.id.clone());
        }
        self.links.borrow_mut().extend(upload.links.iter().cloned());
        Ok(())
    }
}
