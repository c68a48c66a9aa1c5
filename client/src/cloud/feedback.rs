//! Reading reviewers' threads, and answering them.

use portzero_link::random_secret;
use portzero_proto::cloud::feedback::{self, Deleted, StatusRequest, Thread, ThreadStatus};
use portzero_proto::cost::api::Standing;
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;

use super::Account;
use crate::cost::select_standings;

impl Account {
    pub async fn thread(&self, thread: &str) -> Reply<Thread> {
        self.api.get(&path(thread, "")?, &()).await
    }

    pub async fn reply(&self, thread: &str, body: String) -> Reply<Thread> {
        self.api
            .post(&path(thread, "/comments")?, &feedback::Reply { body, request_id: Some(random_secret()) })
            .await
    }

    pub async fn delete_thread(&self, thread: &str) -> Reply<Deleted> {
        self.api.delete(&path(thread, "")?).await
    }

    /// Without consent, usage is not even sent.
    pub(super) async fn records_cost(&self) -> Reply<bool> {
        let Some(checkout) = &self.checkout else { return Ok(false) };
        let standings: Vec<Standing> = self.api.get("/api/cost/consents", &()).await?;
        let selected = select_standings(checkout, standings);
        Ok(selected
            .is_some_and(|(_, standings)| standings.iter().any(|standing| standing.agreement.is_some())))
    }

    pub async fn set_status(&self, thread: &str, status: ThreadStatus) -> Reply<Thread> {
        let request = StatusRequest { status, body: None, request_id: Some(random_secret()) };
        self.api.post(&path(thread, "/status")?, &request).await
    }
}

pub(super) fn path(thread: &str, part: &str) -> Reply<String> {
    let id = feedback::thread_id(thread);
    id.map(|id| format!("/api/threads/{id}{part}")).ok_or_else(|| {
        Failure::new(Failure::USAGE, format!("\"{thread:.40}\" is not a thread."), "Write it as PZ-12 or 12.")
    })
}
