//! Addresses for a name, which exist before its service does.

use portzero_proto::fault::{Failure, Problem};
use portzero_proto::ipc::{PlanRun, Reply};
use portzero_proto::name::{DASHBOARD, Domain, label, short_hash};
use portzero_proto::tag;
use portzero_proto::view::{Dashboard, Location, RunPlan};

use super::Call;
use crate::addresses::Addresses;
use crate::checkout::{self, Checkout};
use crate::discovery::protocol_hint::guess_protocol;
use crate::registry::Table;

impl Call<'_> {
    pub(super) async fn locate(&self, typed: &str) -> Reply<Location> {
        self.reserve(&self.domain(typed)?).await
    }

    pub(super) fn dashboard(&self) -> Dashboard {
        let url = self.addresses.shared_url(DASHBOARD);
        Dashboard { ticket_url: format!("{url}/?ticket={}", self.daemon.access.new_ticket()), url }
    }

    /// Every name that is served, and the caller's own that are down, whose addresses still hold.
    pub(super) fn locations(&self) -> Vec<Location> {
        let names = self
            .table
            .names
            .iter()
            .filter(|(domain, name)| !domain.is_wildcard() && !name.is_dormant)
            .filter(|(_, name)| name.target.is_some() || self.is_own(name.checkout.as_ref()));
        let mut locations: Vec<_> = names
            .filter_map(|(domain, _)| self.describe(&self.table, &self.addresses, domain).ok())
            .collect();
        locations.sort_by(|a, b| a.domain.cmp(&b.domain));
        locations
    }

    pub(super) async fn plan_run(&self, request: &PlanRun) -> Reply<RunPlan> {
        let typed = request.tag.clone().unwrap_or_else(|| self.default_name());
        let (mut entries, mut locations) = (Vec::new(), Vec::new());
        for entry in tag::parse(&typed) {
            let named = self.fill(&entry?)?;
            self.refuse_if_held_elsewhere(&named.domain)?;
            let location = match guess_protocol(&[&request.program], named.port.as_slice()) {
                Some(protocol) => {
                    let table = self.daemon.registry.edit(|names| {
                        let record = names.record(&named.domain);
                        record.protocol = Some(protocol);
                        record.last_used = jiff::Timestamp::now();
                    });
                    self.location(&table, &named.domain).await?
                }
                None => self.reserve(&named.domain).await?,
            };
            locations.push(location);
            let suffix =
                |mark, port: Option<u16>| port.map(|port| format!("{mark}{port}")).unwrap_or_default();
            entries.push(format!(
                "{}{}{}",
                named.domain,
                suffix(':', named.port),
                suffix('=', named.backend_port)
            ));
        }
        let no_name = || Failure::new(Failure::USAGE, "The name is empty.", "Give one, or leave --name out.");
        let log = log_name(&locations.first().ok_or_else(no_name)?.domain, self.checkout.as_ref());
        let checkout = self.checkout.as_ref().filter(|_| request.needs_worktree_label);
        let worktree_label = checkout.map(|checkout| self.daemon.registry.namer.worktree(checkout));
        let notices =
            locations.iter().filter_map(|location| self.describe_publication(&location.domain)).collect();
        Ok(RunPlan { tag: entries.join(","), locations, log, worktree_label, notices })
    }

    /// Says that visitors may reach the service that is about to start under `domain`.
    fn describe_publication(&self, domain: &Domain) -> Option<String> {
        let name = self.table.names.get(domain)?;
        let login = self.cloud.login.as_ref()?;
        let shared = name.shared.as_ref().filter(|shared| shared.server == login.server);
        let label =
            shared.map(|shared| &*shared.label).or(name.approval.as_ref().and(domain.cloud_label()))?;
        let program =
            name.approval.as_ref().map_or("the first program that serves it", |approval| &approval.program);
        Some(format!(
            "{domain} is published as {label}: its link works while {program} serves it. `portzero unpublish {}` ends that.",
            domain.stem()
        ))
    }

    fn default_name(&self) -> String {
        let dir = self.dir.as_ref().and_then(|dir| dir.canonicalize().ok());
        let subfolder =
            dir.filter(|dir| self.checkout.as_ref().is_some_and(|checkout| checkout.path() != dir));
        match subfolder.as_ref().and_then(|dir| dir.file_name()) {
            Some(folder) => format!("{}.{{worktree}}.portzero.local", label(&folder.to_string_lossy())),
            None => "{worktree}".into(),
        }
    }

    fn refuse_if_held_elsewhere(&self, domain: &Domain) -> Reply<()> {
        match self.table.target(domain).map(|target| &target.claim.claimant) {
            Some(holder) if !self.is_own(holder.checkout()) => Err(Failure::new(
                "name_held",
                format!("{domain} is held by {}, from another checkout.", holder.source()),
                format!(
                    "Stop that service, or use a name for each checkout: --name '{}.{{worktree}}'.",
                    domain.stem()
                ),
            )),
            _ => Ok(()),
        }
    }

    async fn reserve(&self, domain: &Domain) -> Reply<Location> {
        let table = match self.table.names.get(domain) {
            Some(name) if name.target.is_some() && name.own_port.is_ok() => self.table.clone(),
            _ => self.daemon.registry.edit(|names| names.record(domain).last_used = jiff::Timestamp::now()),
        };
        self.location(&table, domain).await
    }

    /// For a table that is newer than the call, and may have a name that the helper has yet to publish.
    pub(super) async fn location(&self, table: &Table, domain: &Domain) -> Reply<Location> {
        if self.addresses.real.addresses.contains_key(domain) {
            return self.describe(table, &self.addresses, domain);
        }
        self.describe(table, &self.daemon.addresses().await, domain)
    }

    fn describe(&self, table: &Table, addresses: &Addresses, domain: &Domain) -> Reply<Location> {
        let name = table.names.get(domain).ok_or_else(|| table.why_unserved(domain))?;
        let addr = name.addr()?;
        Ok(Location {
            domain: domain.clone(),
            url: addresses.universal_url(table, domain, addr),
            addr,
            protocol: name.protocol,
            browser_url: addresses.browser_url(table, domain),
            serving: name.target.is_some(),
            checkout: checkout::shown(name.target.as_ref().and(name.checkout.as_ref())),
            conflict: self.conflict(table, domain),
        })
    }

    /// Why this name would take the caller to a service other than its own.
    pub(super) fn conflict(&self, table: &Table, domain: &Domain) -> Option<Problem> {
        let serving = table.target(domain).map(|target| &target.claim);
        if serving.is_some_and(|claim| self.is_own(claim.claimant.checkout())) {
            return None;
        }
        let own = checkout::shown(Some(self.checkout.as_ref()?));
        let shadowed =
            table.problems_of(domain).find(|problem| problem.code == "shadowed" && problem.checkout == own);
        let from_sibling = || {
            let holder = &serving?.claimant;
            let other = holder
                .checkout()
                .filter(|other| self.checkout.as_ref().is_some_and(|own| own.is_sibling_of(other)))?;
            let failure = Failure::new(
                "other_checkout",
                format!("{domain} is served from {}, another checkout of this repository.", other.root),
                format!(
                    "Use a name for each checkout, as in {}.{{worktree}}, or stop that service.",
                    domain.stem()
                ),
            );
            Some(holder.problem(failure).about(domain))
        };
        shadowed.cloned().or_else(from_sibling)
    }
}

/// The file in which `portzero run` keeps the output of a name in a checkout.
pub(super) fn log_name(domain: &Domain, checkout: Option<&Checkout>) -> String {
    let whole = format!("{domain} {}", checkout.map_or("", |checkout| &checkout.root));
    format!("{:.100}-{}{}", domain.stem(), short_hash(&whole), crate::home::SERVICE_LOG)
}
