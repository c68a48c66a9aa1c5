//! The edges on which one client connection has been counted, and whether it still uses them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use portzero_proto::view::Protocol;

use crate::observe::{ConnectionState, ConnectionUsage, EdgeKey, Ledger};
use crate::proxy::admission::Seat;

/// The references to a seat while one request is in flight: the session's and the request's.
const SINGLE_REQUEST_REFERENCE_COUNT: usize = 2;

#[derive(Default)]
pub struct Counted(Mutex<Vec<CountedEdge>>);

struct CountedEdge {
    callee: Arc<Ledger>,
    caller_name: Arc<str>,
    protocol: Protocol,
    usage: Arc<EdgeUsage>,
}

/// Derives a connection's state from its seat, which every response body and relay holds until it ends.
struct EdgeUsage {
    seat: Weak<Seat>,
    /// False once the session has released its own reference to `seat`. An upgraded connection outlives it.
    has_session: AtomicBool,
    /// False once every request on this edge is known to have ended.
    is_current: AtomicBool,
}

impl Counted {
    /// Notes that a request or relay which holds `seat` uses `edge`. Returns true on the first use.
    pub(super) fn register_use(
        &self,
        seat: Option<&Arc<Seat>>,
        ledger: &Arc<Ledger>,
        edge: EdgeKey<'_>,
    ) -> bool {
        let is_only_request =
            seat.is_some_and(|seat| Arc::strong_count(seat) <= SINGLE_REQUEST_REFERENCE_COUNT);
        let mut edges = self.0.lock();
        let mut is_first = true;
        for counted in edges.iter() {
            let is_same = Arc::ptr_eq(&counted.callee, ledger)
                && counted.caller_name == edge.from.name
                && counted.protocol == edge.protocol;
            if is_same || is_only_request {
                counted.usage.is_current.store(is_same, Relaxed);
            }
            is_first &= !is_same;
        }
        if is_first {
            let usage = Arc::new(EdgeUsage {
                seat: seat.map(Arc::downgrade).unwrap_or_default(),
                has_session: true.into(),
                is_current: true.into(),
            });
            ledger.track_connection(edge, usage.clone());
            let caller_name = edge.from.name.clone();
            edges.push(CountedEdge { callee: ledger.clone(), caller_name, protocol: edge.protocol, usage });
        }
        is_first
    }
}

impl Drop for CountedEdge {
    fn drop(&mut self) {
        self.usage.has_session.store(false, Relaxed);
    }
}

impl ConnectionUsage for EdgeUsage {
    fn get_state(&self) -> ConnectionState {
        let session_reference_count = usize::from(self.has_session.load(Relaxed));
        match self.seat.strong_count() {
            0 => ConnectionState::Closed,
            count if count > session_reference_count && self.is_current.load(Relaxed) => {
                ConnectionState::Active
            }
            _ => ConnectionState::Idle,
        }
    }
}
