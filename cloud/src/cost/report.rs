//! A ledger's totals, cut in several ways.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use portzero_proto::cloud::feedback::reference;
use portzero_proto::cloud::repository::RecordKeys;
use portzero_proto::cost::api::{OWN_WORK_ONLY, Report};
use portzero_proto::cost::{Charge, Figure, Total};
use serde::Deserialize;

use super::Ledger;
use crate::Server;
use crate::database::sql;
use crate::error::Result;
use crate::ops::User;

#[derive(Deserialize)]
struct FixRow {
    thread_id: i64,
    repository_id: i64,
    sha: String,
}

impl Server {
    pub async fn cost_report(&self, user: &User, id: i64, since: Option<Date>) -> Result<Report> {
        let standing = self.standing(user, id).await?;
        let (ledger, since) = (Ledger::seen_by(user, &standing), since.unwrap_or(Date::ZERO));
        let mut charges: Vec<_> =
            self.entries_where(ledger, &format!("e.day >= '{since}'")).await?.into_values().collect();
        let reported = self.reported_charges(ledger).await?.into_iter().map(|reported| reported.charge);
        charges.extend(reported.filter(|charge| charge.entry.day >= since));
        let by = |key: fn(&Charge) -> String| Total::by(&charges, key);
        let entries = || charges.iter().map(|charge| &charge.entry);
        let Figure { total, mut missing, .. } = Figure::of(&charges);
        missing.extend((standing.is_member && !standing.sees_all()).then(|| OWN_WORK_ONLY.into()));
        Ok(Report {
            total,
            attributed: Total::of(entries().filter(|entry| entry.commit.is_some())),
            unattributed: Total::of(entries().filter(|entry| entry.commit.is_none())),
            by_day: by(|charge| charge.entry.day.to_string()),
            by_model: by(|charge| charge.entry.model.clone()),
            by_agent: by(|charge| charge.agent.clone()),
            by_branch: by(|charge| charge.entry.branch.clone().unwrap_or("(no branch)".into())),
            by_person: by(|charge| charge.person.clone()),
            by_thread: self.thread_totals(user, ledger, &standing.keys, 0, since).await?,
            missing,
        })
    }

    /// None when nothing that the user may see is recorded for its fixes.
    pub async fn thread_cost(&self, user: &User, thread_id: i64) -> Result<Option<Total>> {
        for standing in self.list_thread_ledgers(user, thread_id).await? {
            let ledger = Ledger::seen_by(user, &standing);
            let totals = self.thread_totals(user, ledger, &standing.keys, thread_id, Date::ZERO).await?;
            if let Some(total) = totals.into_values().next() {
                return Ok(Some(total));
            }
        }
        Ok(None)
    }

    /// For one thread or, with 0, for all.
    async fn thread_totals(
        &self,
        user: &User,
        ledger: Ledger,
        keys: &RecordKeys,
        thread_id: i64,
        since: Date,
    ) -> Result<BTreeMap<String, Total>> {
        let fixes = sql(
            "SELECT f.thread_id, t.repository_id, f.sha FROM fixes f JOIN threads t ON t.id = f.thread_id \
            JOIN repositories r ON r.id = t.repository_id JOIN memberships m ON m.account_id = r.account_id \
            WHERE m.user_id = $1 AND $2 IN (0, t.id)",
        );
        let mut fixes: Vec<FixRow> = fixes.bind(user.id).bind(thread_id).all(&self.db).await?;
        let repository_ids = self.list_related_repository_ids(user, keys).await?;
        fixes.retain(|fix| repository_ids.contains(&fix.repository_id));
        let answer =
            self.carried_by(ledger, &fixes.iter().map(|fix| fix.sha.clone()).collect::<Vec<_>>()).await?;
        let mut threads: BTreeMap<i64, BTreeSet<i64>> = BTreeMap::new();
        for fix in fixes {
            for id in answer
                .carried
                .get(&fix.sha)
                .into_iter()
                .flatten()
                .filter(|id| answer.charges[id].entry.day >= since)
            {
                threads.entry(fix.thread_id).or_default().insert(*id);
            }
        }
        let total = |ids: BTreeSet<i64>| Total::of(ids.iter().map(|id| &answer.charges[id].entry));
        Ok(threads.into_iter().map(|(thread, ids)| (reference(thread), total(ids))).collect())
    }
}
