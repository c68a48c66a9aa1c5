//! The last requests to one service. They are kept in memory only.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use portzero_routes::without_secrets;

use super::Exchange;

const KEPT: usize = 500;
const MAX_METHOD: usize = 20;

/// Starts from the clock, so that a follower's place stays valid when the daemon restarts.
static NEXT_ID: LazyLock<AtomicU64> =
    LazyLock::new(|| Timestamp::now().as_microsecond().unsigned_abs().into());

/// Every request with a lower id is already in its list, or is being added under that list's lock.
pub fn next_request_id() -> u64 {
    NEXT_ID.load(Acquire)
}

#[derive(Default)]
pub struct Recent {
    entries: VecDeque<Entry>,
    text_bytes: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Entry {
    pub id: u64,
    pub at: Timestamp,
    pub method: String,
    pub path: String,
    /// Empty when the request named none.
    pub test: String,
    pub from: Option<Arc<str>>,
    pub status: u16,
    pub micros: u64,
    /// Set when the proxy answered, or nobody did.
    pub error: Option<Box<str>>,
}

impl Recent {
    pub fn push(&mut self, exchange: &Exchange<'_>, at: Timestamp) {
        // The oldest entry's strings are reused, so a busy service allocates nothing here.
        let is_full = self.entries.len() == KEPT;
        let mut entry = if is_full { self.entries.pop_front() } else { None }.unwrap_or_default();
        self.text_bytes -= entry.text_bytes();
        exchange.method[..exchange.method.len().min(MAX_METHOD)].clone_into(&mut entry.method);
        exchange.test.unwrap_or_default().clone_into(&mut entry.test);
        entry.path.clear();
        without_secrets(exchange.path, &mut entry.path);
        entry.from = exchange.edge.map(|edge| edge.from.name.clone());
        entry.error = exchange.error.map(Into::into);
        self.text_bytes += entry.text_bytes();
        self.entries.push_back(Entry {
            id: NEXT_ID.fetch_add(1, Release),
            at,
            status: exchange.status,
            micros: exchange.micros,
            ..entry
        });
    }

    /// Adds the entries of `other` in order of id, and keeps the newest.
    pub fn merge(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.entries.make_contiguous().sort_by_key(|entry| entry.id);
        self.entries.drain(..self.entries.len().saturating_sub(KEPT));
        self.text_bytes = self.entries.iter().map(Entry::text_bytes).sum();
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().rev()
    }

    pub fn bytes(&self) -> usize {
        self.text_bytes + self.entries.capacity() * size_of::<Entry>()
    }

    /// Drops the older half.
    pub fn halve(&mut self) {
        let dropped = self.entries.drain(..self.entries.len().div_ceil(2));
        self.text_bytes -= dropped.map(|entry| entry.text_bytes()).sum::<usize>();
        self.entries.shrink_to_fit();
    }
}

impl Entry {
    fn text_bytes(&self) -> usize {
        self.method.capacity() + self.path.capacity() + self.test.capacity()
    }
}
