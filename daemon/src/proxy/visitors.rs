//! Gives each visitor connection on the cloud link its own pool, because a backend connection can
//! hold state such as a login.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::HashMap;
use hyper::HeaderMap;
use parking_lot::Mutex;
use portzero_proto::cloud::tunnel::CONNECTION_ID_HEADER;
use tokio::time::{Instant, sleep_until};

use super::pool::Pool;

/// The server does not report closed connections. This is short because an idle connection blocks a
/// backend that serves one at a time.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_POOLS: usize = 256;

type Pools = Mutex<HashMap<u64, Entry>>;

#[derive(Default)]
pub struct VisitorPools {
    /// False for an older server, which would pass on an id that a visitor forged.
    server_sets_ids: AtomicBool,
    pools: Arc<Pools>,
}

struct Entry {
    pool: Arc<Pool>,
    expires_at: Instant,
}

impl VisitorPools {
    /// Reads from the `headers` of a control request, which no visitor can send, whether the server sets ids.
    pub fn read_server_support(&self, headers: &HeaderMap) {
        self.server_sets_ids.store(headers.contains_key(CONNECTION_ID_HEADER), Relaxed);
    }

    /// Removes the connection id from `headers` and returns its pool. A request without a trusted id
    /// gets a pool that no other request uses.
    pub fn select_pool(&self, headers: &mut HeaderMap) -> Arc<Pool> {
        let header = headers.remove(CONNECTION_ID_HEADER).filter(|_| self.server_sets_ids.load(Relaxed));
        let Some(id) = header.and_then(|value| value.to_str().ok()?.parse().ok()) else {
            return Arc::default();
        };
        let expires_at = Instant::now() + IDLE_TIMEOUT;
        let mut pools = self.pools.lock();
        if let Some(entry) = pools.get_mut(&id) {
            entry.expires_at = expires_at;
            return entry.pool.clone();
        }
        let pool = Arc::<Pool>::default();
        if pools.len() < MAX_POOLS {
            pools.insert(id, Entry { pool: pool.clone(), expires_at });
            tokio::spawn(remove_when_idle(Arc::downgrade(&self.pools), id, expires_at));
        }
        pool
    }
}

/// Requests in progress are not affected: they hold the pool, and a connection outlives its handle.
async fn remove_when_idle(pools: Weak<Pools>, id: u64, mut deadline: Instant) {
    loop {
        sleep_until(deadline).await;
        let Some(pools) = pools.upgrade() else { return };
        let mut pools = pools.lock();
        match pools.get(&id) {
            Some(entry) if entry.expires_at > deadline => deadline = entry.expires_at,
            _ => return drop(pools.remove(&id)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_headers(id: u64) -> HeaderMap {
        let mut headers = HeaderMap::new();
        headers.insert(CONNECTION_ID_HEADER, id.into());
        headers
    }

    #[tokio::test]
    async fn connection_id_from_older_server_is_ignored() {
        let pools = VisitorPools::default();
        let is_shared = |first, second| {
            let first = pools.select_pool(&mut build_headers(first));
            Arc::ptr_eq(&first, &pools.select_pool(&mut build_headers(second)))
        };
        pools.read_server_support(&HeaderMap::new());
        assert!(!is_shared(1, 1));
        pools.read_server_support(&build_headers(0));
        assert!(is_shared(1, 1));
        assert!(!is_shared(1, 2));
    }
}
