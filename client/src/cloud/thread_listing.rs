//! Lists a checkout's threads: its owner's, and those of accounts under which it still has a share link.

use std::collections::BTreeSet;

use portzero_proto::cloud::feedback::{ThreadQuery, Threads};
use portzero_proto::cloud::owner::parse_label_owner;
use portzero_proto::cloud::repository::RecordSummary;
use portzero_proto::ipc::Reply;
use schemars::JsonSchema;
use serde::Serialize;

use super::Account;
use super::owner::{Prompt, resolve_owner};

/// Which threads to list.
pub enum ThreadScope<'a> {
    /// Those of every repository, branch and account.
    All,
    /// Those of the caller's repository and branch. `team` overrides the owner without changing it.
    Checkout { team: Option<&'a str>, prompt: Prompt },
}

#[derive(Serialize, JsonSchema)]
pub struct ThreadListing {
    #[serde(flatten)]
    pub page: Threads,
    /// The user or team whose threads these are. Null with `all`.
    pub owner: Option<String>,
    /// Says which other accounts' threads are included or left out.
    pub notes: Vec<String>,
}

impl Account {
    pub async fn list_threads(&self, mut query: ThreadQuery, scope: ThreadScope<'_>) -> Reply<ThreadListing> {
        let ThreadScope::Checkout { team, prompt } = scope else {
            let page = self.api.get("/api/threads", &query).await?;
            return Ok(ThreadListing { page, owner: None, notes: Vec::new() });
        };
        let resolver = self.load_owner_resolver().await?;
        let owner = resolve_owner(&resolver, team, prompt).await?.owner;
        let records: Vec<RecordSummary> =
            self.api.post("/api/repositories/find", resolver.get_repository()).await?;
        query.branch = self.checkout.as_ref().and_then(|checkout| checkout.branch());

        let mut notes = vec![format!("Listing the threads of {owner}.")];
        let mut listed_owners = BTreeSet::from([owner.name.as_str()]);
        for label in resolver.list_published_labels().filter(|_| team.is_none()) {
            let label_owner = parse_label_owner(label);
            if listed_owners.insert(label_owner) {
                notes.push(format!(
                    "Those of {label_owner} are included, because {label} is still published."
                ));
            }
        }
        let record_owners: BTreeSet<_> = records.iter().map(|record| record.owner.as_str()).collect();
        for other in record_owners.difference(&listed_owners) {
            notes.extend(self.describe_unlisted_threads(&query, &records, other).await?);
        }
        let listed_records = records.iter().filter(|record| listed_owners.contains(record.owner.as_str()));
        query.set_repository_ids(listed_records.map(|record| record.id));
        let page = self.api.get("/api/threads", &query).await?;
        Ok(ThreadListing { page, owner: Some(owner.name), notes })
    }

    /// Returns a note if the account `owner` has threads in `records` that match `query`.
    async fn describe_unlisted_threads(
        &self,
        query: &ThreadQuery,
        records: &[RecordSummary],
        owner: &str,
    ) -> Reply<Option<String>> {
        let mut count_query = ThreadQuery { limit: Some(0), offset: None, ..query.clone() };
        count_query.set_repository_ids(
            records.iter().filter(|record| record.owner == owner).map(|record| record.id),
        );
        let thread_count = self.api.get::<Threads>("/api/threads", &count_query).await?.omitted;
        if thread_count == 0 {
            return Ok(None);
        }
        let status = query.status.map(|status| format!(" --status {status}")).unwrap_or_default();
        Ok(Some(format!("{owner} has {thread_count} more: `portzero feedback list --team {owner}{status}`.")))
    }
}
