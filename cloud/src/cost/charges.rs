//! Finds the charges that commits carry, through any rewrites.

use std::collections::{BTreeMap, BTreeSet};

use portzero_proto::cost::Charge;
use portzero_proto::cost::api::{Answer, CommitFilter, MAX_NODES};
use serde::Deserialize;
use sqlx::AssertSqlSafe;

use super::Ledger;
use super::upload::check_nodes;
use crate::Server;
use crate::database::sql;
use crate::error::{Error, Result};
use crate::ops::User;

/// `$1` and `$2` are the fields of a `Ledger`.
const VISIBLE: &str = "SELECT e.id, e.agent, a.name AS person, e.entry FROM cost_entries e \
    JOIN accounts a ON a.id = e.user_id WHERE e.ledger_id = $1 AND $2 IN (0, e.user_id)";

#[derive(Deserialize)]
struct EntryRow {
    id: i64,
    agent: String,
    person: String,
    entry: String,
}

#[derive(Deserialize)]
pub struct Reach {
    pub origin: String,
    pub node: String,
}

impl Server {
    pub async fn charges(&self, user: &User, id: i64, nodes: &[String]) -> Result<Answer> {
        check_nodes(nodes.iter())?;
        self.carried_by(Ledger::seen_by(user, &self.standing(user, id).await?), nodes).await
    }

    pub async fn build_commit_filter(&self, user: &User, id: i64) -> Result<CommitFilter> {
        #[derive(Deserialize)]
        struct Row {
            value: String,
        }
        let ledger = Ledger::seen_by(user, &self.standing(user, id).await?);
        let prefixes = sql(
            "SELECT substr(sha, 1, 7) AS value FROM cost_entries WHERE ledger_id = $1 AND $2 IN (0, user_id) \
            UNION SELECT substr(sha, 1, 7) FROM fixes WHERE ledger_id = $1 AND $2 IN (0, user_id) \
            UNION SELECT substr(sha, 1, 7) FROM detached_usage WHERE ledger_id = $1 AND $2 IN (0, user_id) \
            UNION SELECT substr(newer, 1, 7) FROM cost_links WHERE ledger_id = $1",
        );
        let prefixes: Vec<Row> = prefixes.bind(id).bind(ledger.only).all(&self.db).await?;
        let first_day = sql(
            "SELECT day AS value FROM cost_entries WHERE ledger_id = $1 AND $2 IN (0, user_id) ORDER BY day LIMIT 1",
        );
        let first_day: Option<Row> = first_day.bind(id).bind(ledger.only).maybe(&self.db).await?;
        Ok(CommitFilter {
            prefixes: prefixes.into_iter().map(|row| row.value).collect(),
            first_day: first_day.and_then(|row| row.value.parse().ok()),
        })
    }

    pub(super) async fn carried_by(&self, ledger: Ledger, nodes: &[String]) -> Result<Answer> {
        let reached = self.reach(ledger, nodes).await?;
        let mut charges = self.entries_of(ledger, &reached).await?;
        charges.extend(
            self.reported_charges(ledger).await?.into_iter().map(|reported| (reported.id, reported.charge)),
        );
        let mut by_commit: BTreeMap<&str, Vec<i64>> = BTreeMap::new();
        for (id, charge) in &charges {
            by_commit.entry(charge.entry.commit.as_deref().unwrap_or_default()).or_default().push(*id);
        }
        let mut carried: BTreeMap<String, Vec<i64>> = BTreeMap::new();
        for Reach { origin, node } in &reached {
            // A fix may name its commit by a short id.
            for ids in (7..=node.len()).filter_map(|length| by_commit.get(&node[..length])) {
                carried.entry(origin.clone()).or_default().extend(ids);
            }
        }
        let wanted: BTreeSet<_> = carried.values().flatten().collect();
        charges.retain(|id, _| wanted.contains(id));
        Ok(Answer { charges, carried })
    }

    /// Each node with itself, and with all whose work it carries.
    pub(super) async fn reach(&self, ledger: Ledger, nodes: &[String]) -> Result<Vec<Reach>> {
        let mut reached = Vec::new();
        for nodes in nodes.chunks(MAX_NODES) {
            check_nodes(nodes.iter())?;
            // CROSS JOIN fixes the order in SQLite, which would otherwise scan the links for each node.
            let query = format!(
                "WITH RECURSIVE reach (origin, node) AS (SELECT column1, column1 FROM (VALUES ('{}')) AS seeds \
                 UNION SELECT origin, older FROM reach CROSS JOIN cost_links WHERE ledger_id = $1 AND newer = node) \
                 SELECT origin, node FROM reach",
                nodes.join("'), ('")
            );
            reached.extend(sql(AssertSqlSafe(query)).bind(ledger.id).all(&self.db).await?);
        }
        Ok(reached)
    }

    pub(super) async fn entries_of(
        &self,
        ledger: Ledger,
        reached: &[Reach],
    ) -> Result<BTreeMap<i64, Charge>> {
        if reached.is_empty() {
            return Ok(BTreeMap::new());
        }
        let nodes: Vec<_> = reached.iter().map(|reach| reach.node.as_str()).collect();
        self.entries_where(ledger, &format!("e.sha IN ('{}')", nodes.join("', '"))).await
    }

    pub(super) async fn entries_where(
        &self,
        ledger: Ledger,
        condition: &str,
    ) -> Result<BTreeMap<i64, Charge>> {
        let select =
            sql(AssertSqlSafe(format!("{VISIBLE} AND {condition}"))).bind(ledger.id).bind(ledger.only);
        let charge = |EntryRow { id, agent, person, entry }| {
            Ok((id, Charge { agent, person, entry: serde_json::from_str(&entry).map_err(Error::internal)? }))
        };
        select.all(&self.db).await?.into_iter().map(charge).collect()
    }
}
