//! The lists of a report that say what is running: services, tunnels and stopped names.

use portzero_proto::name::Domain;
use portzero_proto::view::{Kind, Service, Services, State, StoppedName, Tunnel, TunnelStatus, Tunnels};

use super::report::{Report, whole_seconds};
use crate::checkout;

impl Report<'_> {
    pub(super) fn services(&self) -> Services {
        let mut services = Vec::new();
        for name in self.call.table.names.values() {
            let alternative = name.target.as_ref().and_then(|target| target.profile.get_http_alternative());
            let serving = name.target.iter().map(|target| (&target.claim, State::Serving));
            let others = name.shadowed.iter().map(|claim| {
                (claim, if claim.rejection.is_some() { State::Rejected } else { State::Shadowed })
            });
            for (claim, state) in serving.chain(others) {
                if self.admits(claim.domain.as_str(), claim.claimant.checkout()) {
                    services.push(Service {
                        domain: claim.domain.clone(),
                        kind: if claim.domain.cloud_label().is_some() { Kind::Cloud } else { Kind::Local },
                        port: claim.port.unwrap_or(claim.backend.port),
                        real_addr: claim.backend.addr,
                        http_addr: alternative
                            .filter(|_| state == State::Serving)
                            .map(|target| target.claim.backend.addr),
                        health_path: claim.health_path.clone(),
                        source: claim.claimant.source(),
                        state,
                        checkout: checkout::shown(claim.claimant.checkout()),
                        other_ports: claim.backend.passed_over.clone(),
                    });
                }
            }
        }
        services.sort_by_cached_key(|s| (self.is_foreign(&s.checkout), s.domain.clone(), s.state));
        Services { omitted: self.cut(&mut services), services }
    }

    pub(super) fn tunnels(&self) -> Tunnels {
        let (call, table) = (self.call, &self.call.table);
        let mut claims: Vec<_> = table.targets().map(|target| &target.claim).collect();
        claims.retain(|claim| self.admits(claim.domain.as_str(), claim.claimant.checkout()));
        claims.sort_by_key(|claim| (!call.is_own(claim.claimant.checkout()), &claim.domain));
        let mut tunnels = Vec::new();
        for claim in claims {
            let (domain, name) = (&claim.domain, &table.names[&claim.domain]);
            let local = Tunnel {
                domain: domain.clone(),
                kind: Kind::Local,
                url: call.addresses.browser_url(table, domain),
                real_url: call.addresses.real_url(table, domain),
                protocol: name.protocol,
                addr: name.addr().ok(),
                health_path: claim.health_path.clone(),
                status: TunnelStatus::Local,
                shares: None,
            };
            let shared = name
                .shared
                .as_ref()
                .map(|shared| &*shared.label)
                .filter(|label| call.cloud.shares.contains_key(*label));
            let in_cloud = domain.cloud_label().or(shared).and_then(|label| {
                let url = call.cloud.standing(label).map_or(&local.url, |standing| &standing.url).clone();
                let (status, shares) = (call.cloud.status(label), shared.map(|_| domain.clone()));
                Some(Tunnel {
                    domain: Domain::cloud(label).ok()?,
                    kind: Kind::Cloud,
                    url,
                    status,
                    shares,
                    ..local.clone()
                })
            });
            tunnels.extend(domain.cloud_label().is_none().then_some(local).into_iter().chain(in_cloud));
        }
        Tunnels { omitted: self.cut(&mut tunnels), tunnels }
    }

    /// Most recently used first.
    pub(super) fn list_stopped_names(&self) -> Vec<StoppedName> {
        let mut stopped = Vec::new();
        for (domain, name) in &self.call.table.names {
            if let Ok(addr) = name.addr()
                && name.claims().next().is_none()
                && self.admits(domain.as_str(), name.checkout.as_ref())
            {
                stopped.push(StoppedName {
                    domain: domain.clone(),
                    addr,
                    dormant: name.is_dormant,
                    last_used: whole_seconds(name.last_used.as_millisecond()),
                    checkout: checkout::shown(name.checkout.as_ref()),
                });
            }
        }
        stopped.sort_by(|a, b| (b.last_used, &a.domain).cmp(&(a.last_used, &b.domain)));
        stopped
    }
}
