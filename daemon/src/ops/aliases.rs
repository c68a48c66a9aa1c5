//! Names for ports whose program cannot be tagged.

use portzero_proto::fault::Failure;
use portzero_proto::ipc::{Add, Reply};
use portzero_proto::view::{Done, Location};

use super::Call;
use crate::discovery::{Claim, Claimant};
use crate::observe::Party;
use crate::registry::aliases::{Alias, FORWARDED_PORT_UID, find_listener};
use crate::registry::{Name, NameRecord};

impl Call<'_> {
    pub(super) async fn add(&self, Add { name, port }: &Add) -> Reply<Location> {
        let (named, port, registry) = (self.named(name)?, *port, &self.daemon.registry);
        let domain = &named.domain;
        if port == self.daemon.shared_port
            || self.table.names.values().any(|name| name.own_port == Ok(port) && !name.is_dormant)
        {
            let cause =
                format!("Port {port} is one of Port Zero's own, so traffic would go round in a circle.");
            return Err(Failure::new(
                "own_port",
                cause,
                "Give the port on which the service itself listens.",
            ));
        }
        // A container's published port may have no listener, only a forwarding rule.
        let listener = find_listener(&self.table.listeners, port, None);
        let is_listening =
            listener.is_some() || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_ok();
        if !is_listening {
            let cause = format!("Nothing listens on port {port}.");
            return Err(Failure::new("not_listening", cause, "Start the service first, or check the port."));
        }
        let is_in_the_way = |claim: &&Claim| match &claim.claimant {
            Claimant::Alias { checkout, .. } => !self.is_own(checkout.as_ref()) && claim.backend.port != port,
            _ => true,
        };
        if let Some(holder) = self.table.target(domain).map(|target| &target.claim).filter(is_in_the_way) {
            return Err(Failure::new(
                "name_held",
                format!(
                    "{domain} already stands for {} at {}.",
                    holder.claimant.source(),
                    holder.backend.addr
                ),
                format!(
                    "Choose another name, or first stop that service (for an alias, `portzero remove {}`).",
                    domain.stem()
                ),
            ));
        }
        let alias = Alias {
            port,
            client_port: named.port,
            added: jiff::Timestamp::now(),
            checkout: self.checkout.clone(),
            uid: Some(listener.map_or(FORWARDED_PORT_UID, |listener| listener.uid)),
        };
        let table = registry.edit(|names| names.record(domain).alias = Some(alias));
        self.daemon.store.save(registry).await?;
        self.location(&table, domain).await
    }

    /// Removes an alias, or else forgets a name that is not served, with its own port and its observations.
    pub(super) async fn remove(&self, typed: &str) -> Reply<Done> {
        let domain = self.domain(typed)?;
        let registry = &self.daemon.registry;
        let name =
            self.table.names.get(&domain).ok_or_else(|| super::unknown_name_error(&self.table, &domain))?;
        let alias = name.claims().find(|claim| matches!(claim.claimant, Claimant::Alias { .. }));
        let message = match (alias, name.claims().next()) {
            (Some(alias), _) => {
                registry.edit(|names| names.record(&domain).alias = None);
                let party = Party::service(&domain, alias.claimant.checkout());
                if name.claims().filter(|claim| claim.claimant.checkout() == party.checkout.as_ref()).count()
                    == 1
                {
                    registry.observations.forget(|other| *other == party);
                }
                format!("Removed the alias {domain}.")
            }
            (_, Some(_)) if name.own_port.is_err() => {
                registry.edit(|names| names.record(&domain).own_port = None);
                format!("{domain} has a new own port.")
            }
            (_, Some(_)) if is_held_for_absent_checkout(name) => {
                registry.edit(|names| names.record(&domain).tenure = Default::default());
                format!("Released {domain}. Its oldest claim serves it now.")
            }
            (_, Some(claim)) => {
                return Err(Failure::new(
                    "not_an_alias",
                    format!("{domain} is not an alias: it is the tag of {}.", claim.claimant.source()),
                    format!("Stop the service with `portzero service stop {}`.", domain.stem()),
                ));
            }
            (_, None) => {
                registry.edit(|names| {
                    // The server's approval of a cloud name outlasts the name, so its program must too.
                    let approval = names.records.remove(&domain).and_then(|record| record.approval);
                    if approval.is_some() && domain.cloud_label().is_some() {
                        names
                            .records
                            .insert(domain.clone(), NameRecord { approval, ..NameRecord::default() });
                    }
                });
                registry.observations.forget(|party| *party.name == *domain.as_str());
                format!("Forgot {domain}, its own port and its routes.")
            }
        };
        self.daemon.store.save(registry).await?;
        Ok(Done { message })
    }
}

fn is_held_for_absent_checkout(name: &Name) -> bool {
    name.target.is_none() && name.shadowed.iter().any(|claim| claim.rejection.is_none())
}
