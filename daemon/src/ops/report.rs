//! A report's filter, and its lists of what was observed.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use portzero_proto::fault::Problem;
use portzero_proto::ipc::{Filter, Reply, VERSION};
use portzero_proto::name::Domain;
use portzero_proto::view::{Edge, Edges, Overview, Route, Routes, Status};

use super::Call;
use crate::checkout::{self, Checkout};
use crate::observe::{Ledger, Party};

/// Sampling costs about 10 ms a container, which a page that refreshes each second should not pay.
const POLLERS_SAMPLE_EVERY: Duration = Duration::from_secs(10);
/// In a limited list of several routes, so that one route's tests do not fill it.
const TESTS_SHOWN: usize = 10;

/// A call with its filter understood.
pub(super) struct Report<'a> {
    pub(super) call: &'a Call<'a>,
    filter: &'a Filter,
    domain: Option<Domain>,
}

impl Call<'_> {
    pub(super) fn report<'a>(&'a self, filter: &'a Filter) -> Reply<Report<'a>> {
        let domain = filter.domain.as_deref().map(|typed| self.domain(typed)).transpose()?;
        // The dashboard has no directory, and keeps its selection while a name comes and goes.
        if let Some(domain) = domain.as_ref().filter(|domain| self.dir.is_some() && !self.is_known(domain)) {
            return Err(super::unknown_name_error(&self.table, domain));
        }
        Ok(Report { call: self, filter, domain })
    }

    fn is_known(&self, domain: &Domain) -> bool {
        let has_name = |party: &Party| *party.name == *domain.as_str();
        let mentions_name = |ledger: &Arc<Ledger>| {
            has_name(&ledger.party) || ledger.edges().iter().any(|edge| has_name(&edge.from))
        };
        let is_shared_as_name = |label| self.cloud.shares.contains_key(label);
        self.table.names.contains_key(domain)
            || self.table.problems_of(domain).next().is_some()
            || domain.cloud_label().is_some_and(is_shared_as_name)
            || self.daemon.registry.observations.ledgers().iter().any(mentions_name)
    }

    pub(super) fn status(&self) -> Status {
        let daemon = self.daemon;
        Status {
            running: true,
            pid: std::process::id(),
            version: VERSION.into(),
            port: daemon.shared_port,
            dns: self.addresses.real.dns,
            home: daemon.home.path().to_string_lossy().into_owned(),
            started_at: daemon.started,
            discovery: daemon.registry.host.name().into(),
            engine: daemon
                .registry
                .engine
                .state()
                .connection
                .as_ref()
                .map(|connection| connection.address.clone()),
            tunnels: self.table.targets().count(),
            problems: self.problems().len(),
        }
    }

    pub(super) async fn edges(&self, filter: &Filter) -> Reply<Edges> {
        let report = self.report(filter)?;
        self.daemon
            .sampler
            .sample_unless_newer_than(if filter.is_polling { POLLERS_SAMPLE_EVERY } else { Duration::ZERO })
            .await;
        Ok(report.edges())
    }

    pub(super) async fn overview(&self, filter: &Filter) -> Reply<Overview> {
        let (report, edges) = (self.report(filter)?, self.edges(filter).await?);
        let (services, tunnels, routes) = (report.services(), report.tunnels(), report.routes());
        let (problems, omitted) = report.problems();
        let mut stopped_names = report.list_stopped_names();
        let stopped_name_count = stopped_names.len();
        stopped_names.retain(|_| filter.all);
        let lists =
            ["services", "tunnels", "observed_edges", "exercised_routes", "problems", "stopped_names"]
                .map(str::to_owned);
        let omitted = [
            services.omitted,
            tunnels.omitted,
            edges.omitted,
            routes.omitted,
            omitted,
            report.cut(&mut stopped_names),
        ];
        Ok(Overview {
            daemon_running: true,
            omitted: omitted.iter().sum(),
            omitted_by_list: lists.into_iter().zip(omitted).filter(|(_, rows)| *rows > 0).collect(),
            services: services.services,
            tunnels: tunnels.tunnels,
            observed_edges: edges.edges,
            exercised_routes: routes.routes,
            problems,
            stopped_name_count,
            stopped_names,
            observability_caveat: self.daemon.sampler.caveat(),
        })
    }
}

impl Report<'_> {
    fn edges(&self) -> Edges {
        let mut edges = Vec::new();
        for ledger in self.ledgers() {
            let to = &ledger.party;
            for edge in ledger.edges() {
                if self.filter.via.is_none_or(|via| via == edge.via)
                    && [&edge.from, to].iter().any(|end| self.admits(&end.name, end.checkout.as_ref()))
                {
                    let is_own = [&edge.from, to].iter().any(|end| self.call.is_own(end.checkout.as_ref()));
                    edges.push((
                        !is_own,
                        Edge {
                            from: edge.from.name.to_string(),
                            to: to.name.to_string(),
                            protocol: edge.protocol,
                            via: edge.via,
                            port: edge.port,
                            request_count: edge.requests,
                            connections: edge.connections,
                            last_seen: whole_seconds(edge.last_seen.as_millisecond()),
                            checkout: checkout::shown(to.checkout.as_ref()),
                        },
                    ));
                }
            }
        }
        edges.sort_by_cached_key(|(is_foreign, e)| {
            (*is_foreign, e.from.clone(), e.to.clone(), e.protocol, e.via)
        });
        Edges { omitted: self.cut(&mut edges), edges: edges.into_iter().map(|(_, edge)| edge).collect() }
    }

    pub(super) fn routes(&self) -> Routes {
        let mut ledgers = self.ledgers();
        ledgers.retain(|ledger| self.admits(&ledger.party.name, ledger.party.checkout.as_ref()));
        let (mut rows, mut omitted) = (Vec::new(), 0);
        for ledger in &ledgers {
            let (Some(domain), checkout) = (ledger.party.domain(), ledger.party.checkout.as_ref()) else {
                continue;
            };
            let mut wanted = ledger.routes();
            wanted.retain(|route| self.filter.admits_request(&route.method, &route.path, &route.tally.tests));
            let wanted =
                if self.filter.all { wanted } else { portzero_routes::collapse_assets(wanted) }.into_iter();
            rows.extend(wanted.map(|route| (!self.call.is_own(checkout), domain.clone(), checkout, route)));
            // Cut as it grows, so that a short list never costs a copy of every route.
            if self.filter.limit.is_some() {
                rows.sort_by_key(|(is_foreign, .., route)| (*is_foreign, Reverse(route.tally.count)));
                omitted += self.cut(&mut rows);
            }
        }
        rows.sort_by_key(|(is_foreign, ..)| *is_foreign);
        let is_brief =
            self.filter.limit.is_some() && self.filter.path.is_none() && self.filter.test.is_none();
        let tests_shown = if is_brief { TESTS_SHOWN } else { usize::MAX };
        let routes = rows.into_iter().map(|(_, domain, checkout, route)| Route {
            domain,
            count: route.tally.count,
            statuses: route
                .tally
                .statuses
                .iter()
                .map(|(status, times)| (status.to_string(), *times))
                .collect(),
            p50_ms: route.tally.percentile_millis(50),
            p95_ms: route.tally.percentile_millis(95),
            last_seen: whole_seconds(route.tally.last_seen_unix_millis),
            checkout: checkout::shown(checkout),
            method: route.method,
            path: route.path,
            more_tests: route.tally.tests.len().checked_sub(tests_shown).filter(|more| *more > 0),
            tests: route.tally.tests.into_iter().take(tests_shown).collect(),
        });
        Routes { routes: routes.collect(), omitted }
    }

    fn problems(&self) -> (Vec<Problem>, usize) {
        let mut problems = self.call.problems();
        problems.retain(|problem| {
            (self.domain.is_none() || problem.domain.is_none() || problem.domain == self.domain)
                && !(self.filter.here && problem.checkout.is_some() && self.is_foreign(&problem.checkout))
        });
        problems.sort_by_cached_key(|problem| (self.is_foreign(&problem.checkout), problem.domain.clone()));
        let omitted = self.cut(&mut problems);
        (problems, omitted)
    }

    /// A name's ledger is the one of the checkout that has it, and the caller's own.
    fn ledgers(&self) -> Vec<Arc<Ledger>> {
        let is_current = |party: &Party| {
            let name = party.domain().and_then(|domain| self.call.table.names.get(&domain));
            name.is_none_or(|name| name.checkout == party.checkout)
                || self.call.is_own(party.checkout.as_ref())
        };
        let mut ledgers = self.call.daemon.registry.observations.ledgers();
        ledgers.retain(|ledger| self.filter.all || is_current(&ledger.party));
        ledgers.sort_by(|a, b| a.party.cmp(&b.party));
        ledgers
    }

    pub(super) fn admits(&self, name: &str, checkout: Option<&Checkout>) -> bool {
        self.domain.as_ref().is_none_or(|domain| domain.as_str() == name)
            && (!self.filter.here || self.call.is_own(checkout))
    }

    pub(super) fn is_foreign(&self, checkout: &Option<String>) -> bool {
        self.call.checkout.as_ref().is_none_or(|own| checkout.as_deref() != Some(&own.root))
    }

    /// Applies the limit, and returns how many rows that left out.
    pub(super) fn cut<T>(&self, rows: &mut Vec<T>) -> usize {
        rows.drain(rows.len().min(self.filter.limit.unwrap_or(usize::MAX))..).count()
    }
}

pub(super) fn whole_seconds(unix_millis: i64) -> Timestamp {
    Timestamp::from_second(unix_millis / 1000).unwrap_or_default()
}
