//! The server's side of a `LedgerSync`.

use std::collections::BTreeMap;

use portzero_cost::LedgerClient;
use portzero_proto::cost::SessionRecord;
use portzero_proto::cost::api::{SessionsPage, SessionsQuery, Upload};
use portzero_proto::ipc::Reply;

use super::Ledger;

impl LedgerClient for Ledger {
    fn fetch_sessions(&self, ids: Option<Vec<String>>) -> Reply<Vec<SessionRecord>> {
        let mut query = SessionsQuery { ids, after: 0 };
        let mut sessions = BTreeMap::new();
        loop {
            let page: SessionsPage = self.server.post(&self.path("sessions/search"), &query)?;
            for mut record in page.sessions {
                let key = (record.agent, record.id.clone());
                if let Some(SessionRecord { entries, .. }) = sessions.remove(&key) {
                    record.entries.splice(..0, entries);
                }
                sessions.insert(key, record);
            }
            match page.next {
                Some(next) => query.after = next,
                None => return Ok(sessions.into_values().collect()),
            }
        }
    }

    fn upload(&self, upload: &Upload) -> Reply<()> {
        self.server.post(&self.path("sessions"), upload)
    }
}
