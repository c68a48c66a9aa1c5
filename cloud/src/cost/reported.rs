//! The usage that an agent states with `propose_fix`. It counts only where no transcript shows that work.

use std::collections::BTreeSet;

use jiff::Timestamp;
use portzero_proto::cloud::feedback::ReportedUsage;
use portzero_proto::cost::api::Standing;
use portzero_proto::cost::{Charge, Confidence, Entry, Provenance, Tokens};
use serde::Deserialize;

use super::Ledger;
use crate::Server;
use crate::database::{Id, nonempty, sql};
use crate::error::{Error, Result};
use crate::ops::User;

pub struct Reported {
    /// Negative, to differ from the id of any entry.
    pub id: i64,
    pub charge: Charge,
}

#[derive(Deserialize)]
struct FixRow {
    id: i64,
    user_id: i64,
    person: String,
    sha: String,
    branch: String,
    reported: String,
    created_at: Timestamp,
}

impl Server {
    /// Where the user's work on this thread is recorded, if they have agreed to that.
    pub async fn ledger_for_thread(&self, user: &User, thread_id: i64) -> Result<Option<i64>> {
        let standings = self.list_thread_ledgers(user, thread_id).await?;
        Ok(standings.iter().find(|standing| standing.agreement.is_some()).map(|standing| standing.id))
    }

    /// Returns the user's ledgers of the repository that a thread is in.
    pub(super) async fn list_thread_ledgers(&self, user: &User, thread_id: i64) -> Result<Vec<Standing>> {
        let thread = sql("SELECT repository_id AS id FROM threads WHERE id = $1").bind(thread_id);
        let repository = self.repository(user, thread.one::<Id>(&self.db).await?.id).await?;
        let mut standings = self.standings(user).await?;
        standings.retain(|standing| standing.keys.is_related_to(&repository.keys));
        Ok(standings)
    }

    /// Decided on each read, because a transcript may arrive long after the proposal.
    pub(super) async fn reported_charges(&self, ledger: Ledger) -> Result<Vec<Reported>> {
        let fixes = sql(
            "SELECT f.id, f.user_id, a.name AS person, f.sha, f.branch, f.reported, f.created_at FROM ( \
            SELECT x.id, x.ledger_id, x.user_id, x.sha, t.branch, x.reported, x.created_at FROM fixes x \
            JOIN threads t ON t.id = x.thread_id \
            UNION ALL SELECT id, ledger_id, user_id, sha, branch, reported, created_at FROM detached_usage \
            ) AS f JOIN accounts a ON a.id = f.user_id \
            WHERE f.ledger_id = $1 AND $2 IN (0, f.user_id) ORDER BY f.id",
        );
        let fixes: Vec<FixRow> = fixes.bind(ledger.id).bind(ledger.only).all(&self.db).await?;
        let reached =
            self.reach(ledger, &fixes.iter().map(|fix| fix.sha.clone()).collect::<Vec<_>>()).await?;
        let measured = self.entries_of(ledger, &reached).await?;
        let measured: BTreeSet<_> =
            measured.values().map(|charge| (&charge.person, charge.entry.commit.as_ref())).collect();
        let (mut counted, mut charges) = (BTreeSet::new(), Vec::new());
        for fix in &fixes {
            let mut carried = reached.iter().filter(|reach| reach.origin == fix.sha).map(|reach| &reach.node);
            // One piece of work may be proposed for several threads, and again after an amend.
            if carried.any(|node| {
                measured.contains(&(&fix.person, Some(node))) || counted.contains(&(node, &fix.reported))
            }) {
                continue;
            }
            let usage: ReportedUsage = serde_json::from_str(&fix.reported).map_err(Error::internal)?;
            let seen = sql(
                "SELECT id FROM cost_entries WHERE ledger_id = $1 AND user_id = $2 AND (session = $3 OR sha LIKE $4) LIMIT 1",
            );
            let session = usage.session_id.as_deref().unwrap_or_default().replace('\0', "");
            let seen = seen.bind(ledger.id).bind(fix.user_id).bind(session).bind(format!("{}%", fix.sha));
            if seen.maybe::<Id>(&self.db).await?.is_none() {
                counted.insert((&fix.sha, &fix.reported));
                charges.extend(charge(fix, usage).map(|charge| Reported { id: -fix.id, charge }));
            }
        }
        Ok(charges)
    }
}

fn charge(fix: &FixRow, usage: ReportedUsage) -> Option<Charge> {
    let tokens = Tokens {
        input: usage.tokens_in.unwrap_or(0),
        output: usage.tokens_out.unwrap_or(0),
        ..Tokens::default()
    };
    // An agent that does not know its cost tends to say 0.
    let nanos = usage.cost_usd.filter(|usd| *usd > 0.0).map(|usd| (usd * 1e9).round() as u64);
    let named = |name: Option<String>| name.unwrap_or("unknown".into());
    let entry = Entry {
        commit: Some(fix.sha.clone()),
        branch: nonempty(fix.branch.clone()),
        day: jiff::tz::Offset::UTC.to_datetime(fix.created_at).date(),
        model: named(usage.model),
        requests: 0,
        tokens,
        nanos,
        provenance: Provenance::Reported,
        confidence: if nanos.is_some() { Confidence::Medium } else { Confidence::Low },
        gap: None,
    };
    (nanos.is_some() || tokens.total() > 0).then(|| Charge {
        agent: named(usage.agent),
        person: fix.person.clone(),
        entry,
    })
}
