//! The open tunnel connections to one service. A long-lived one is recorded only when it starts.

use std::sync::Arc;

use portzero_proto::view::{Protocol, Via};

use super::{EdgeKey, Party};
use crate::checkout::Checkout;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConnectionState {
    /// It carries a TCP relay, a WebSocket or an unfinished response.
    Active,
    /// It is kept alive between requests. Its next request records the edge again.
    Idle,
    Closed,
}

pub trait ConnectionUsage: Send + Sync {
    fn get_state(&self) -> ConnectionState;
}

#[derive(Default)]
pub struct OpenConnections(Vec<OpenConnection>);

struct OpenConnection {
    from: Party,
    protocol: Protocol,
    via: Via,
    usage: Arc<dyn ConnectionUsage>,
}

impl OpenConnections {
    pub fn insert(&mut self, key: EdgeKey<'_>, usage: Arc<dyn ConnectionUsage>) {
        // Closed connections are removed only when the vector is full, which amortizes the scan.
        if self.0.len() == self.0.capacity() {
            self.0.retain(|connection| connection.usage.get_state() != ConnectionState::Closed);
            self.0.shrink_to(2 * self.0.len() + 16);
            self.0.reserve(self.0.len());
        }
        self.0.push(OpenConnection { from: key.from.clone(), protocol: key.protocol, via: key.via, usage });
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Returns each edge that has active connections, with their count.
    pub fn count_active(&self) -> Vec<(EdgeKey<'_>, u64)> {
        let mut counts: Vec<(EdgeKey<'_>, u64)> = Vec::new();
        for OpenConnection { from, protocol, via, usage } in &self.0 {
            if usage.get_state() != ConnectionState::Active {
                continue;
            }
            match counts
                .iter_mut()
                .find(|(key, _)| (key.from, key.protocol, key.via) == (from, *protocol, *via))
            {
                Some((_, count)) => *count += 1,
                None => counts.push((EdgeKey { from, protocol: *protocol, via: *via, port: None }, 1)),
            }
        }
        counts
    }

    pub fn relocate_callers(&mut self, from: &Checkout, to: &Checkout) {
        self.0.iter_mut().for_each(|connection| connection.from.relocate(from, to));
    }
}
