//! Assigns each name to one of its claims, and opens or closes own ports to match.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::TcpListener;
use std::sync::Arc;

use jiff::Timestamp;
use portzero_proto::fault::Failure;
use portzero_proto::name::Domain;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::aliases::AliasedProcesses;
use super::checkouts::{Checkouts, DirectoryIdentity};
use super::ports::{self, OwnPort};
use super::record::NameRecord;
use super::table::{Name, Table, Target};
use super::{RESTART_GRACE, retention, shadowing};
use crate::discovery::containers::EngineState;
use crate::discovery::{Claim, Found};
use crate::host::{Host, Listener, SocketId};
use crate::observe::{Observations, Party};

pub struct Names {
    pub records: BTreeMap<Domain, NameRecord>,
    /// Stopped names that were last used before this are dormant.
    pub dormancy_cutoff: Option<Timestamp>,
    /// Dropping a sender closes that name's port.
    open: HashMap<Domain, oneshot::Sender<()>>,
    proxy: mpsc::UnboundedSender<OwnPort>,
    aliased_processes: AliasedProcesses,
    /// Sockets opened since the last look, which discovery need not trace back to us.
    pub opened: Vec<SocketId>,
}

impl Names {
    pub fn new(records: BTreeMap<Domain, NameRecord>, proxy: mpsc::UnboundedSender<OwnPort>) -> Self {
        Self {
            records,
            dormancy_cutoff: None,
            open: HashMap::new(),
            proxy,
            aliased_processes: HashMap::new(),
            opened: Vec::new(),
        }
    }

    pub fn record(&mut self, domain: &Domain) -> &mut NameRecord {
        let new = || NameRecord { last_used: Timestamp::now(), ..NameRecord::default() };
        self.records.entry(domain.clone()).or_insert_with(new)
    }

    pub fn claim_aliases(
        &mut self,
        listeners: &[Listener],
        engine: &EngineState,
        host: &dyn Host,
        found: &mut Found,
    ) {
        self.aliased_processes
            .retain(|socket, _| listeners.iter().any(|listener| listener.socket == *socket));
        for (domain, record) in &mut self.records {
            if let Some(alias) = &mut record.alias {
                found.claims.push(alias.make_claim(
                    domain,
                    listeners,
                    engine,
                    &mut self.aliased_processes,
                    host,
                ));
            }
        }
    }

    pub fn settle(
        &mut self,
        found: Found,
        before: &Table,
        checkouts: &Checkouts,
        observations: &Observations,
    ) -> Table {
        let mut claims: HashMap<Domain, Vec<Claim>> = HashMap::new();
        for claim in found.claims {
            self.record(&claim.domain);
            claims.entry(claim.domain.clone()).or_default().push(claim);
        }
        self.records.retain(|domain, record| {
            let is_spent_demo =
                domain.is_demo() && record.tenure.holder.is_some() && !claims.contains_key(domain);
            if is_spent_demo {
                observations.forget(|party| *party.name == *domain.as_str());
            }
            if claims.contains_key(domain)
                != before.names.get(domain).is_some_and(|name| name.claims().next().is_some())
            {
                record.last_used = Timestamp::now();
            }
            !is_spent_demo
        });
        let dormant = retention::select_dormant_names(
            &mut self.records,
            |domain| claims.contains_key(domain),
            self.dormancy_cutoff,
        );
        self.open.retain(|domain, _| self.records.contains_key(domain) && !dormant.contains(domain));

        let mut table = Table { problems: found.problems, ..Table::default() };
        let mut ports: HashSet<_> = self.records.values().filter_map(|record| record.own_port).collect();
        for domain in self.records.keys().cloned().collect::<Vec<_>>() {
            let is_dormant = dormant.contains(&domain);
            let own_port = if is_dormant {
                self.records[&domain].own_port.ok_or_else(|| table.why_unserved(&domain))
            } else {
                self.open_port(&domain, &mut ports)
            };
            let record = self.record(&domain);
            let mut shadowed = claims.remove(&domain).unwrap_or_default();
            let previous = before.names.get(&domain);
            let previous_target = previous.and_then(|name| name.target.as_ref());
            let vacated = if previous_target.is_some() {
                Some(Instant::now())
            } else {
                previous.and_then(|name| name.vacated)
            };
            let grace_deadline =
                vacated.map(|vacated| vacated + RESTART_GRACE).filter(|end| *end > Instant::now());
            let winner;
            (winner, record.tenure) = record.tenure.decide(&shadowed, grace_deadline.is_some());
            let target =
                winner.map(|index| target_for(shadowed.remove(index), previous_target, observations));
            if let Some(target) = &target {
                record.checkout_id = checkouts.get_id(&target.claim.claimant).cloned();
                record.protocol = target.claim.protocol;
            } else if !shadowed.is_empty() {
                table.expires_at = table.expires_at.into_iter().chain(grace_deadline).min();
            }
            let holder = target.as_ref().map(|target| &target.claim.claimant);
            table
                .problems
                .extend(shadowed.iter().map(|claim| shadowing::explain(claim, holder, &record.tenure)));
            table.insert(
                domain,
                Name {
                    own_port,
                    is_dormant,
                    vacated: vacated.filter(|_| target.is_none()),
                    target,
                    shadowed,
                    checkout: record.tenure.checkout.clone(),
                    has_been_served: record.tenure.holder.is_some(),
                    protocol: record.protocol,
                    shared: record.shared.clone(),
                    approval: record.approval.clone(),
                    last_used: record.last_used,
                },
            );
        }
        table
    }

    fn open_port(&mut self, domain: &Domain, taken: &mut HashSet<u16>) -> Result<u16, Failure> {
        let remembered = self.record(domain).own_port;
        let (port, listener) = match remembered {
            Some(port) if self.open.contains_key(domain) => return Ok(port),
            Some(port) => (port, ports::reopen(domain, port)?),
            None => ports::choose(domain, |port| taken.contains(&port))?,
        };
        taken.insert(port);
        self.record(domain).own_port = Some(port);
        self.opened.extend(socket_id(&listener));
        let (release, released) = oneshot::channel();
        self.open.insert(domain.clone(), release);
        // The proxy is gone only when the daemon is stopping.
        let _ = self.proxy.send(OwnPort { domain: domain.clone(), listener, released });
        Ok(port)
    }
}

fn socket_id(listener: &TcpListener) -> Option<SocketId> {
    nix::sys::stat::fstat(listener).ok().map(|stat| stat.st_ino)
}

/// An unchanged claim keeps its target, and with it the proxy's open connections.
fn target_for(claim: Claim, earlier: Option<&Arc<Target>>, observations: &Observations) -> Arc<Target> {
    let is_unchanged = |earlier: &&Arc<Target>| {
        let (a, b) = (&earlier.claim, &claim);
        a.backend == b.backend
            && a.claimant.key() == b.claimant.key()
            && a.claimant.source() == b.claimant.source()
            && a.claimant.checkout() == b.claimant.checkout()
            && a.claimant.describe_program() == b.claimant.describe_program()
            && earlier.directory == b.claimant.checkout().and_then(DirectoryIdentity::read)
    };
    earlier.filter(is_unchanged).cloned().unwrap_or_else(|| {
        tracing::info!(name = %claim.domain, backend = %claim.backend.addr, source = %claim.claimant.source(), "serving");
        let ledger = observations.ledger(Party::service(&claim.domain, claim.claimant.checkout()));
        Arc::new(Target::new(claim, ledger))
    })
}
