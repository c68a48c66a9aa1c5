//! Turns what discovery finds into the routing table, and keeps that table fresh.

pub mod aliases;
pub mod checkouts;
mod names;
pub mod ports;
pub mod profile;
mod record;
mod retention;
mod shadowing;
mod table;
mod tenure;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use portzero_proto::fault::Problem;
use portzero_proto::name::Domain;
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use self::checkouts::{Checkouts, Relocation};
pub use self::names::Names;
pub use self::record::{ApprovedProgram, NameRecord, Shared};
pub use self::table::{Name, Table, Target};
use crate::checkout::Checkout;
use crate::discovery::Found;
use crate::discovery::containers::{Engine, EngineState};
use crate::discovery::naming::Namer;
use crate::discovery::processes::Processes;
use crate::host::Host;
use crate::observe::Observations;
use crate::store::Unsaved;

const SCAN_EVERY: Duration = Duration::from_secs(1);
/// How long after a service stopped its clients are held, and its name is kept, for a successor.
pub const RESTART_GRACE: Duration = Duration::from_secs(5);
/// The search for inherited sockets reads `/proc` for each untagged listener, so polling callers share one.
const INHERITANCE_SCAN_INTERVAL: Duration = Duration::from_millis(100);

pub struct Registry {
    pub host: Arc<dyn Host>,
    pub namer: Arc<Namer>,
    pub engine: Engine,
    pub observations: Arc<Observations>,
    unsaved: Arc<Unsaved>,
    state: Mutex<State>,
    /// When the last scan began. Held during a scan, so that callers who ask together share one.
    scanned: tokio::sync::Mutex<Option<Instant>>,
    table: watch::Sender<Arc<Table>>,
    hurry: watch::Sender<Option<Duration>>,
}

struct State {
    processes: Processes,
    containers: Arc<EngineState>,
    names: Names,
    checkouts: Checkouts,
    inheritance_scanned_at: Option<Instant>,
    scan_problem: Option<Problem>,
}

impl Registry {
    pub fn new(
        host: Arc<dyn Host>,
        namer: Arc<Namer>,
        observations: Arc<Observations>,
        unsaved: Arc<Unsaved>,
        records: BTreeMap<Domain, NameRecord>,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<ports::OwnPort>) {
        let (sender, own_ports) = mpsc::unbounded_channel();
        let checkouts = Checkouts::new(&records, &*host);
        let names = Names::new(records, sender);
        let state = State {
            processes: Processes::default(),
            containers: Arc::default(),
            names,
            checkouts,
            inheritance_scanned_at: None,
            scan_problem: None,
        };
        let engine = Engine::watch(namer.clone());
        let (state, scanned, table) = (state.into(), None.into(), watch::Sender::default());
        (
            Arc::new(Self {
                host,
                namer,
                engine,
                observations,
                unsaved,
                state,
                scanned,
                table,
                hurry: watch::Sender::default(),
            }),
            own_ports,
        )
    }

    /// The table as of the last scan.
    pub fn table(&self) -> Arc<Table> {
        self.table.borrow().clone()
    }

    pub fn target(&self, domain: &Domain) -> Option<Arc<Target>> {
        self.table.borrow().target(domain).cloned()
    }

    pub fn changes(&self) -> watch::Receiver<Arc<Table>> {
        self.table.subscribe()
    }

    pub fn scan_at_least_every(&self, interval: Option<Duration>) {
        self.hurry.send_if_modified(|hurry| std::mem::replace(hurry, interval) != interval);
    }

    /// The table as of now.
    pub async fn fresh(self: &Arc<Self>) -> Arc<Table> {
        let asked = Instant::now();
        let mut scanned = self.scanned.lock().await;
        if scanned.is_none_or(|began| began < asked) {
            let began = Instant::now();
            self.engine.catch_up().await;
            let registry = self.clone();
            crate::off_thread(move || registry.scan(true)).await;
            *scanned = Some(began);
        }
        self.table()
    }

    /// Notices what nobody asks about, such as a service that has stopped.
    pub async fn keep_fresh(self: Arc<Self>) {
        let (mut containers, mut hurry) = (self.engine.changes(), self.hurry.subscribe());
        loop {
            let interval = hurry.borrow_and_update().filter(|_| self.host.is_cheap());
            tokio::select! {
                () = tokio::time::sleep(interval.unwrap_or(if self.host.is_cheap() { SCAN_EVERY } else { SCAN_EVERY * 10 })) => {}
                _ = containers.changed() => {}
                _ = hurry.changed() => {}
            }
            self.scan(false);
        }
    }

    /// Reads again the tags that an account changes the meaning of.
    pub async fn log_in(self: &Arc<Self>, identity: Option<portzero_proto::cloud::account::Identity>) {
        self.namer.log_in(identity);
        self.state.lock().processes.invalidate(|holder| self.namer.is_outdated(&holder.tagging));
        self.fresh().await;
    }

    /// Changes what is remembered, and returns the table after that.
    pub fn edit(&self, change: impl FnOnce(&mut Names)) -> Arc<Table> {
        let mut state = self.state.lock();
        change(&mut state.names);
        self.unsaved.mark_names();
        self.publish(&mut state);
        self.table()
    }

    /// Finds services whose checkout went missing because it moved to `checkout`.
    pub fn find_moved_services(&self, checkout: &Checkout) -> Arc<Table> {
        let mut state = self.state.lock();
        if state.checkouts.find_missing_at(checkout) {
            self.publish(&mut state);
        }
        self.table()
    }

    pub fn record(&self, domain: &Domain) -> Option<NameRecord> {
        self.state.lock().names.records.get(domain).cloned()
    }

    pub fn records(&self) -> BTreeMap<Domain, NameRecord> {
        self.state.lock().names.records.clone()
    }

    /// `is_requested` says that a command or a connection waits for the result.
    fn scan(&self, is_requested: bool) {
        let state = &mut *self.state.lock();
        let listeners = self.host.listeners();
        let scan_problem = listeners.as_ref().err().map(|error| {
            let cause = format!("The machine's listening sockets cannot be read: {error}.");
            Problem::new("scan_failed", cause, "Set PORTZERO_DISCOVERY=portable and run `portzero restart`.")
        });
        let containers = self.engine.state();
        let mut has_changed = state.checkouts.refresh(&*self.host);
        // Before new processes are named, so that they get the label of their moved checkout.
        self.apply_relocations(state);
        has_changed |=
            listeners.is_ok_and(|listeners| state.processes.update(listeners, &*self.host, &self.namer));
        if is_requested
            && state.inheritance_scanned_at.is_none_or(|time| time.elapsed() >= INHERITANCE_SCAN_INTERVAL)
        {
            state.inheritance_scanned_at = Some(Instant::now());
            has_changed |= state.processes.find_inheritors(&*self.host, &self.namer);
        }
        has_changed |= self.table.borrow().expires_at.is_some_and(|time| time <= Instant::now());
        if has_changed || !Arc::ptr_eq(&containers, &state.containers) || scan_problem != state.scan_problem {
            (state.containers, state.scan_problem) = (containers, scan_problem);
            self.publish(state);
        }
    }

    fn apply_relocations(&self, state: &mut State) {
        for Relocation { from, to } in std::mem::take(&mut state.checkouts.relocations) {
            tracing::info!(from = %from.root, to = %to.root, "a checkout moved");
            self.namer.relocate(&from, &to);
            self.observations.relocate(&from, &to);
            state.processes.relocate(&from, &to);
            state.names.records.values_mut().for_each(|record| record.relocate(&from, &to));
            self.unsaved.mark_names();
        }
    }

    fn publish(&self, state: &mut State) {
        let remembered = state.names.records.clone();
        let mut found = Found { claims: Vec::new(), problems: state.scan_problem.iter().cloned().collect() };
        let container_pids: Vec<_> =
            state.containers.containers.values().filter_map(|container| container.pid).collect();
        state.processes.claim(&container_pids, &*self.host, &mut found);
        state.containers.claim(state.processes.listeners(), &mut found);
        state.names.claim_aliases(state.processes.listeners(), &state.containers, &*self.host, &mut found);
        state.checkouts.apply(&mut found.claims, &state.names.records, &*self.host);
        self.apply_relocations(state);

        let State { processes, names, checkouts, .. } = state;
        let mut table = names.settle(found, &self.table(), checkouts, &self.observations);
        if names.records != remembered {
            self.unsaved.mark_names();
        }
        names.opened.drain(..).for_each(|socket| processes.ignore(socket));
        table.holders = processes.holders().cloned().collect();
        table.listeners = processes.listeners().to_vec();
        self.table.send_replace(Arc::new(table));
    }
}
