//! Approving and withdrawing cloud tunnels, and sharing a running local service as one.

mod destination;
mod notes;

use std::sync::Arc;
use std::time::Duration;

use portzero_proto::cloud::owner::{Publication, PublishOutcome};
use portzero_proto::cloud::tunnel::{Approval, Offer, Published};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::{Publish, Reply};
use portzero_proto::name::Domain;
use portzero_proto::view::{Done, TunnelStatus};

use self::destination::{Destination, Resolution, resolve_fixed_label, resolve_local_name};
use super::Call;
use crate::cloud::credentials::{Login, not_logged_in};
use crate::cloud::owner::OwnerResolver;
use crate::cloud::{Api, State, build_standalone_identity};
use crate::proxy::dial::RETRY_EVERY;
use crate::registry::{RESTART_GRACE, Shared, Table};

const LINKED_WITHIN: Duration = Duration::from_secs(8);

impl Call<'_> {
    pub(super) async fn follow_login(&self) -> Reply<Done> {
        let login = self.daemon.cloud.follow_login().await?;
        Ok(Done {
            message: login.map_or("Not logged in.".into(), |login| format!("Logged in as {login:?}.")),
        })
    }

    pub(super) async fn publish(&self, request: &Publish) -> Reply<PublishOutcome> {
        let (login, api) = self.account().await?;
        let domain = self.shareable(&request.name)?;
        let table = self.after_any_restart(&domain).await;
        if let Some(conflict) = self.conflict(&table, &domain) {
            return Err(conflict.into());
        }
        if let Some(protocol) = table.target(&domain).and_then(|target| target.claim.protocol) {
            let cause = format!("{domain} is a {protocol} server, and only HTTP crosses a cloud tunnel.");
            return Err(Failure::new("not_http", cause, "Publish the web service that uses it."));
        }
        let mut resolver = self.load_owner_resolver(&api, &table, &domain).await?;
        let earlier = table.names.get(&domain).and_then(|name| name.shared.clone());
        let destination = match domain.cloud_label() {
            Some(label) => resolve_fixed_label(&resolver, label, request.team.as_deref())?,
            None => {
                let current = earlier.as_ref().filter(|shared| shared.server == login.server);
                match resolve_local_name(&resolver, request, &domain, current.map(|shared| &*shared.label))? {
                    Resolution::Resolved(destination) => destination,
                    Resolution::Ambiguous(candidates) => {
                        return Ok(PublishOutcome::AmbiguousOwner(candidates));
                    }
                }
            }
        };
        let Destination { label, owner, replaced_label, .. } = &destination;
        let registry = &self.daemon.registry;
        if domain.cloud_label().is_none() {
            let shared = Shared { label: label.clone(), server: login.server.clone() };
            registry.edit(|names| names.record(&domain).shared = Some(shared));
        }
        let published = self.approve(&api, &domain, label, request.is_public).await;
        if published.is_err() && domain.cloud_label().is_none() {
            registry.edit(|names| names.record(&domain).shared = earlier.clone());
        }
        self.daemon.store.save(registry).await?;
        let published = published?;

        let mut notes = self.build_notes(&domain, &login, request.is_public);
        if let Some(label) = replaced_label {
            notes.push(withdraw_replaced_label(&api, label).await);
            resolver.remove_published_label(label);
        } else if let Some(Shared { label, server }) = earlier.filter(|shared| shared.server != login.server)
        {
            notes.push(format!("{domain} is no longer shared as {label} at {server}. Publish it there again to restore that link."));
        }
        notes.extend(destination.finish_publication(&resolver, &domain).await);
        Ok(PublishOutcome::Published(Publication {
            owner: owner.name.clone(),
            tunnel: Published { notes, ..published },
        }))
    }

    /// Loads the resolver of the checkout that serves `domain`, which need not be the caller's. A cloud
    /// name that nothing serves yet takes the caller's.
    async fn load_owner_resolver(&self, api: &Api, table: &Table, domain: &Domain) -> Reply<OwnerResolver> {
        let shared_domain =
            domain.cloud_label().and_then(|label| self.cloud.shares.get(label)).map(|share| &share.domain);
        let target = table.target(domain).or_else(|| table.target(shared_domain?));
        let home = &self.daemon.home;
        match (target.map(|target| &target.claim.claimant), &self.checkout) {
            (Some(claimant), _) => match claimant.checkout() {
                Some(checkout) => OwnerResolver::load(api, home, checkout).await,
                None => OwnerResolver::load_unversioned(api, home, build_standalone_identity(claimant)).await,
            },
            (None, Some(checkout)) if domain.cloud_label().is_some() => {
                OwnerResolver::load(api, home, checkout).await
            }
            (None, _) => Err(self.unserved(table, domain)),
        }
    }

    /// Vite tries its port out before it listens for good, so a name can be vacant right after `wait`.
    async fn after_any_restart(&self, domain: &Domain) -> Arc<Table> {
        let mut table = self.table.clone();
        while table
            .names
            .get(domain)
            .and_then(|name| name.vacated)
            .is_some_and(|at| at.elapsed() < RESTART_GRACE)
        {
            tokio::time::sleep(RETRY_EVERY).await;
            table = self.daemon.registry.fresh().await;
        }
        table
    }

    pub(super) async fn unpublish(&self, typed: &str) -> Reply<Done> {
        let (_, api) = self.account().await?;
        let (domain, registry) = (self.shareable(typed)?, &self.daemon.registry);
        let shared = |domain: &Domain| {
            self.table.names.get(domain)?.shared.as_ref().map(|shared| shared.label.as_str())
        };
        let label = domain.cloud_label().or(shared(&domain)).ok_or_else(|| {
            Failure::new(
                "not_published",
                format!("{domain} is not published."),
                "`portzero inspect` shows what is.",
            )
        })?;
        // First here, so that a shared local service is cut off even when the server is out of reach.
        let local: Vec<_> = self.table.names.keys().filter(|other| shared(other) == Some(label)).collect();
        registry.edit(|names| {
            for domain in local {
                let record = names.record(domain);
                record.shared = None;
                record.approval = None;
            }
        });
        self.daemon.cloud.caught_up(Duration::ZERO).await;
        self.daemon.store.save(registry).await?;
        api.delete::<()>(&format!("/api/tunnels/{label}")).await?;
        self.daemon.cloud.when(LINKED_WITHIN, |state| state.status(label) != TunnelStatus::Published).await;
        Ok(Done { message: describe_withdrawal(label) })
    }

    async fn account(&self) -> Reply<(Login, Api)> {
        let login = self.daemon.cloud.follow_login().await?.ok_or_else(not_logged_in)?;
        Api::new(&login.server, &login.token).map(|api| (login, api))
    }

    /// Takes `web--me` for the cloud name unless there is such a local one.
    fn shareable(&self, typed: &str) -> Reply<Domain> {
        let domain = self.domain(typed)?;
        if domain.is_wildcard() {
            let cause = format!("{domain} is a wildcard, and a share link has one host.");
            return Err(Failure::new(Failure::USAGE, cause, "Publish a name without \"*\"."));
        }
        Ok(Domain::cloud(domain.stem())
            .ok()
            .filter(|_| self.table.target(&domain).is_none())
            .unwrap_or(domain))
    }

    /// Returns once a visitor would get through.
    async fn approve(&self, api: &Api, domain: &Domain, label: &str, is_public: bool) -> Reply<Published> {
        let cloud = &self.daemon.cloud;
        let table = self.daemon.registry.table();
        if let Some(target) = table.target(domain) {
            cloud.invalidate_identity(&target.claim.claimant).await;
        }
        let share = cloud
            .caught_up(Duration::ZERO)
            .await
            .shares
            .remove(label)
            .filter(|share| table.target(&share.domain).is_some());
        let offer = match (&share, &self.checkout) {
            (Some(share), _) if share.domain == *domain || domain.cloud_label().is_some() => {
                share.offer.clone()
            }
            (Some(share), _) => {
                return Err(Failure::new(
                    "name_held",
                    format!("{label} already stands for {}.", share.domain),
                    "Give one of the two another name.",
                ));
            }
            // Approved ahead of its start, for the caller's repository.
            (None, Some(checkout)) => {
                let checkout = checkout.clone();
                Offer {
                    label: label.to_owned(),
                    repository: crate::off_thread(move || checkout.ensure_identity()).await,
                }
            }
            (None, None) => return Err(self.unserved(&table, domain)),
        };
        let published = api.post("/api/tunnels", &Approval { offer, is_public }).await?;
        if let Some(checkout) = self.checkout.clone() {
            crate::off_thread(move || checkout.confirm_identity()).await;
        }
        // The next program that the server's approval is seen with is the approved one.
        let approved_domain = share.as_ref().map_or(domain, |share| &share.domain);
        self.daemon.registry.edit(|names| names.record(approved_domain).approval = None);
        let Some(share) = share else { return Ok(published) };
        cloud.caught_up(Duration::ZERO).await;
        cloud.hurry.notify_one();
        let is_settled = |state: &State| {
            state.status(label) == TunnelStatus::Published
                || state.verdict(&share).is_some_and(Result::is_err)
        };
        let state = cloud.when(LINKED_WITHIN, is_settled).await;
        let no_link = || {
            Failure::new(
                "link_lost",
                format!("{label} is approved, but there is no link to the server."),
                "See `portzero doctor`.",
            )
        };
        let verdict = state.verdict(&share).cloned();
        let standing = verdict.ok_or_else(|| state.failure.clone().unwrap_or_else(no_link))??;
        if standing.status != TunnelStatus::Published {
            return Err(Failure::new(
                "not_confirmed",
                format!(
                    "{label} was approved, but the server did not report it as published within {LINKED_WITHIN:?}."
                ),
                "Run this again. The server's Tunnels page shows its status.",
            ));
        }
        Ok(published)
    }
}

/// Withdraws the approval of `label`, so that its link cannot become valid again. Returns a note for the user.
async fn withdraw_replaced_label(api: &Api, label: &str) -> String {
    match api.delete::<()>(&format!("/api/tunnels/{label}")).await {
        Ok(()) => describe_withdrawal(label),
        Err(failure) => format!(
            "{label} is no longer served, but withdrawing its approval failed. {failure} Run `portzero unpublish {label}`."
        ),
    }
}

fn describe_withdrawal(label: &str) -> String {
    format!("Withdrew {label}. Its share link no longer works.")
}
