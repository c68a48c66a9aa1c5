//! Recent requests, and forgetting what was observed.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use portzero_proto::fault::Failure;
use portzero_proto::ipc::{self, Reply};
use portzero_proto::view::{Done, Request, Requests, Responder};

use super::Call;
use crate::checkout;
use crate::observe::{Party, next_request_id};

impl Call<'_> {
    pub(super) fn requests(
        &self,
        ipc::Requests { filter, status, after }: &ipc::Requests,
    ) -> Reply<Requests> {
        let (report, limit) = (self.report(filter)?, filter.limit.unwrap_or(usize::MAX));
        let statuses =
            status.iter().flat_map(|list| list.split(',')).map(status_range).collect::<Reply<Vec<_>>>()?;
        let (mut requests, mut total) = (Vec::new(), 0);
        // Lists are read one by one. Without an upper bound, a follower could move past a request
        // that reached a list just after it was read.
        let ids = after.map_or(0, |after| after.saturating_add(1))..next_request_id();
        for ledger in self.daemon.registry.observations.ledgers() {
            let checkout = ledger.party.checkout.as_ref();
            let Some(domain) =
                ledger.party.domain().filter(|domain| report.admits(domain.as_str(), checkout))
            else {
                continue;
            };
            let (entries, matched) = ledger.recent(limit, |entry| {
                ids.contains(&entry.id)
                    && (statuses.is_empty() || statuses.iter().any(|range| range.contains(&entry.status)))
                    && filter.admits_request(&entry.method, &entry.path, std::slice::from_ref(&entry.test))
            });
            total += matched;
            requests.extend(entries.into_iter().map(|entry| Request {
                id: entry.id,
                time: jiff::Timestamp::from_millisecond(entry.at.as_millisecond()).unwrap_or_default(),
                domain: domain.clone(),
                from: entry.from.map(|from| from.to_string()),
                method: entry.method,
                path: entry.path,
                status: entry.status,
                duration_ms: entry.micros as f64 / 1000.0,
                test: Some(entry.test).filter(|test| !test.is_empty()),
                answered_by: if entry.error.is_some() { Responder::Proxy } else { Responder::App },
                error: entry.error.map(Into::into),
                checkout: checkout::shown(checkout),
            }));
        }
        requests.sort_by_cached_key(|request| {
            (filter.own_first && report.is_foreign(&request.checkout), Reverse(request.id))
        });
        requests.truncate(limit);
        Ok(Requests { omitted: total - requests.len(), requests })
    }

    pub(super) async fn clear(&self, ipc::Clear { name, own_checkout_only }: &ipc::Clear) -> Reply<Done> {
        let domain = name.as_deref().map(|typed| self.domain(typed)).transpose()?;
        let registry = &self.daemon.registry;
        let is_meant = |party: &Party| {
            domain.as_ref().is_none_or(|domain| *party.name == *domain.as_str())
                && (!own_checkout_only || self.is_own(party.checkout.as_ref()))
        };
        if let Some(domain) = &domain
            && !registry.observations.ledgers().iter().any(|ledger| is_meant(&ledger.party))
        {
            match self.table.names.get(domain) {
                None => return Err(self.unserved(&self.table, domain)),
                Some(name) if *own_checkout_only && !self.is_own(name.checkout.as_ref()) => {
                    let cause = format!("{domain} does not belong to your checkout.");
                    return Err(Failure::new(
                        "other_checkout",
                        cause,
                        "Leave it to its owner. If it is yours, pass its folder as `dir`.",
                    ));
                }
                Some(_) => {}
            }
        }
        // Connections that have closed would otherwise be found later, and look new.
        self.daemon.sampler.sample_unless_newer_than(std::time::Duration::ZERO).await;
        registry.observations.forget(is_meant);
        registry.observations.record_active_connections();
        // Restores the edges of open connections that bypass tunnels.
        self.daemon.sampler.sample_unless_newer_than(std::time::Duration::ZERO).await;
        let mut open_edge_count = 0;
        for ledger in registry.observations.ledgers() {
            let is_callee = is_meant(&ledger.party);
            open_edge_count += ledger.edges().iter().filter(|edge| is_callee || is_meant(&edge.from)).count();
        }
        self.daemon.store.save(registry).await?;
        let scope = match (&domain, own_checkout_only) {
            (Some(domain), _) => format!(" of {domain}"),
            (None, true) => " of this checkout".into(),
            (None, false) => String::new(),
        };
        let remainder = match open_edge_count {
            0 => String::new(),
            1 => " 1 edge remains, because its connection is still open.".into(),
            _ => format!(" {open_edge_count} edges remain, because their connections are still open."),
        };
        Ok(Done { message: format!("Forgot the edges, routes and requests{scope}.{remainder}") })
    }
}

fn status_range(typed: &str) -> Reply<RangeInclusive<u16>> {
    let pattern = typed.trim().to_ascii_lowercase();
    let bound =
        |digit| pattern.replace('x', digit).parse().ok().filter(|status| (100..1000).contains(status));
    let range = bound("0")
        .zip(bound("9"))
        .filter(|_| pattern.trim_end_matches('x').bytes().all(|byte| byte.is_ascii_digit()));
    range.map(|(low, high)| low..=high).ok_or_else(|| {
        Failure::new(
            Failure::USAGE,
            format!("\"{typed:.40}\" is not a status."),
            "Write a code or a class, as in 404, 5xx or 4xx,5xx.",
        )
    })
}
