//! The routes of one name in one checkout, and the edges that lead to it.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use portzero_proto::view::{Protocol, Via};
use portzero_routes::{Changes, Hit, Route, RouteTable};
use serde::{Deserialize, Serialize};

use super::Party;
use super::budget::Part;
use super::open_connections::{ConnectionUsage, OpenConnections};
use super::recent::{Entry, Recent};
use crate::checkout::Checkout;
use crate::store::Unsaved;

const MAX_EDGES: usize = 256;
const FAILURES_KEPT_FOR: std::time::Duration = std::time::Duration::from_hours(1);

pub struct Ledger {
    pub party: Party,
    book: Mutex<Book>,
    /// Outside the book, because `clear` does not close them.
    open_connections: Mutex<OpenConnections>,
    unsaved: Arc<Unsaved>,
}

#[derive(Default)]
struct Book {
    routes: RouteTable,
    edges: Vec<EdgeTally>,
    recent: Recent,
    last_seen: Option<Timestamp>,
    is_unsaved: bool,
}

#[derive(Clone, Copy)]
pub struct EdgeKey<'a> {
    pub from: &'a Party,
    pub protocol: Protocol,
    pub via: Via,
    pub port: Option<u16>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EdgeTally {
    pub from: Party,
    pub protocol: Protocol,
    pub via: Via,
    pub port: Option<u16>,
    pub requests: u64,
    pub connections: u64,
    pub last_seen: Timestamp,
}

/// One request and how it ended.
pub struct Exchange<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub status: u16,
    pub micros: u64,
    pub test: Option<&'a str>,
    pub edge: Option<EdgeKey<'a>>,
    pub is_first_on_connection: bool,
    /// Why the app did not answer. Such a request makes no route and no edge.
    pub error: Option<&'a str>,
}

pub struct LedgerChanges {
    pub routes: Changes,
    pub edges: Vec<EdgeTally>,
    /// None when nothing is left to keep.
    pub last_seen: Option<Timestamp>,
}

impl Ledger {
    pub(super) fn new(party: Party, unsaved: Arc<Unsaved>) -> Self {
        Self { party, book: Mutex::default(), open_connections: Mutex::default(), unsaved }
    }

    pub(super) fn record_exchange(&self, exchange: &Exchange<'_>) {
        let now = Timestamp::now();
        let Exchange { method, path, status, micros, test, .. } = *exchange;
        if exchange.error.is_some() {
            return self.book.lock().recent.push(exchange, now);
        }
        self.change(|book| {
            book.recent.push(exchange, now);
            book.last_seen = Some(now);
            book.routes.record(method, path, Hit { status, micros, test, unix_millis: now.as_millisecond() });
            if let Some(key) = exchange.edge {
                let edge = book.edge(key, now);
                edge.requests += 1;
                // After `clear`, a connection that stayed open is new to the edge.
                edge.connections += u64::from(exchange.is_first_on_connection || edge.connections == 0);
            }
        });
    }

    pub fn record_connections(&self, key: EdgeKey<'_>, new: u64, at_least: u64) {
        self.change(|book| {
            let edge = book.edge(key, Timestamp::now());
            edge.connections = at_least.max(edge.connections + new);
        });
    }

    /// Registers a connection, so that its edge survives `clear` while `usage` reports it as active.
    pub fn track_connection(&self, key: EdgeKey<'_>, usage: Arc<dyn ConnectionUsage>) {
        self.open_connections.lock().insert(key, usage);
    }

    /// Adds the missing edges of tracked connections that are active.
    pub(super) fn record_active_connections(&self) {
        for (key, connection_count) in self.open_connections.lock().count_active() {
            let is_missing = self.book.lock().find_edge(key).is_none();
            if is_missing {
                self.record_connections(key, 0, connection_count);
            }
        }
    }

    /// Moves all contents to `destination`, and merges them with its own.
    pub(super) fn move_into(&self, destination: &Self) {
        let mut source = Book::default();
        self.change(|book| {
            source = std::mem::take(book);
            book.routes.mark_all_unsaved();
        });
        source.routes.mark_all_unsaved();
        if let Some(last_seen) = source.last_seen {
            destination.restore(last_seen, source.edges, source.routes.take_changes().routes);
        }
        destination.book.lock().recent.merge(source.recent);
        destination.mark_all_unsaved();
        let open_connections = std::mem::take(&mut *self.open_connections.lock());
        destination.open_connections.lock().append(open_connections);
    }

    /// Re-keys the edges whose caller is in checkout `from` to checkout `to`.
    pub(super) fn relocate_callers(&self, from: &Checkout, to: &Checkout) {
        self.open_connections.lock().relocate_callers(from, to);
        if self.book.lock().edges.iter().any(|edge| edge.from.is_in_checkout(from)) {
            self.change(|book| {
                for mut edge in std::mem::take(&mut book.edges) {
                    edge.from.relocate(from, to);
                    book.merge_edge(edge);
                }
            });
        }
    }

    /// The newest `limit` requests that are wanted, and how many are.
    pub fn recent(&self, limit: usize, is_wanted: impl Fn(&Entry) -> bool) -> (Vec<Entry>, usize) {
        let book = self.book.lock();
        let wanted = || book.recent.newest_first().filter(|entry| is_wanted(entry));
        (wanted().take(limit).cloned().collect(), wanted().count())
    }

    pub fn routes(&self) -> Vec<Route> {
        // Reading takes longer than copying, and the proxy waits for this lock.
        let table = self.book.lock().routes.clone();
        table.read()
    }

    pub fn edges(&self) -> Vec<EdgeTally> {
        self.book.lock().edges.clone()
    }

    pub fn last_seen(&self) -> Option<Timestamp> {
        self.book.lock().last_seen
    }

    pub fn clear(&self) {
        self.change(|book| {
            *book = Book::default();
            book.routes.mark_all_unsaved();
        });
    }

    pub(super) fn forget_callers(&self, is_meant: impl Fn(&Party) -> bool) {
        if self.book.lock().edges.iter().any(|edge| is_meant(&edge.from)) {
            self.change(|book| book.edges.retain(|edge| !is_meant(&edge.from)));
        }
    }

    pub(super) fn bytes(&self, part: Part) -> usize {
        let book = self.book.lock();
        match part {
            Part::Routes => book.routes.bytes(),
            Part::Recent => book.recent.bytes(),
        }
    }

    pub(super) fn halve(&self, part: Part) {
        match part {
            Part::Routes => self.change(|book| book.routes.halve()),
            Part::Recent => self.book.lock().recent.halve(),
        }
    }

    pub(super) fn is_spent(&self) -> bool {
        let book = self.book.lock();
        let has_news = book
            .recent
            .newest_first()
            .next()
            .is_some_and(|entry| entry.at + FAILURES_KEPT_FOR > Timestamp::now());
        book.last_seen.is_none() && !book.is_unsaved && !has_news
    }

    /// Adds stored observations to those that the ledger has.
    pub fn restore(&self, last_seen: Timestamp, edges: Vec<EdgeTally>, routes: Vec<Route>) {
        let mut book = self.book.lock();
        book.last_seen = book.last_seen.max(Some(last_seen));
        edges.into_iter().for_each(|edge| book.merge_edge(edge));
        routes.into_iter().for_each(|route| book.routes.restore(route));
    }

    pub fn take_changes(&self) -> Option<LedgerChanges> {
        let mut book = self.book.lock();
        std::mem::take(&mut book.is_unsaved).then(|| LedgerChanges {
            routes: book.routes.take_changes(),
            edges: book.edges.clone(),
            last_seen: book.last_seen,
        })
    }

    pub fn mark_all_unsaved(&self) {
        self.change(|book| book.routes.mark_all_unsaved());
    }

    fn change(&self, change: impl FnOnce(&mut Book)) {
        let mut book = self.book.lock();
        change(&mut book);
        if !std::mem::replace(&mut book.is_unsaved, true) {
            self.unsaved.mark_observations();
        }
    }
}

impl Book {
    fn find_edge(&self, EdgeKey { from, protocol, via, port }: EdgeKey<'_>) -> Option<usize> {
        self.edges
            .iter()
            .position(|e| (e.protocol, e.via, e.port) == (protocol, via, port) && e.from == *from)
    }

    fn merge_edge(&mut self, edge: EdgeTally) {
        let key = EdgeKey { from: &edge.from, protocol: edge.protocol, via: edge.via, port: edge.port };
        match self.find_edge(key) {
            Some(index) => {
                let known = &mut self.edges[index];
                known.requests += edge.requests;
                known.connections += edge.connections;
                known.last_seen = known.last_seen.max(edge.last_seen);
            }
            None => {
                self.evict_edge_if_full();
                self.edges.push(edge);
            }
        }
    }

    fn evict_edge_if_full(&mut self) {
        if self.edges.len() == MAX_EDGES {
            self.edges.sort_by_key(|edge| std::cmp::Reverse(edge.last_seen));
            self.edges.pop();
        }
    }

    fn edge(&mut self, key: EdgeKey<'_>, now: Timestamp) -> &mut EdgeTally {
        let EdgeKey { from, protocol, via, port } = key;
        let index = self.find_edge(key).unwrap_or_else(|| {
            self.evict_edge_if_full();
            self.edges.push(EdgeTally {
                from: from.clone(),
                protocol,
                via,
                port,
                requests: 0,
                connections: 0,
                last_seen: now,
            });
            self.edges.len() - 1
        });
        self.last_seen = Some(now);
        self.edges[index].last_seen = now;
        &mut self.edges[index]
    }
}
