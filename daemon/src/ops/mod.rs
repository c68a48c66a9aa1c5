//! The operations. Each is written once here; the command line, MCP and the dashboard present them.

mod aliases;
mod container_health;
mod control;
mod doctor;
mod health;
mod inventory;
mod locate;
mod logs;
mod problems;
mod publish;
mod report;
mod requests;
mod wait;

use std::path::PathBuf;
use std::sync::Arc;

use portzero_proto::fault::Failure;
use portzero_proto::ipc::{Envelope, Place, Reply, Request};
use portzero_proto::name::Domain;
use portzero_proto::tag::{Entry, unwrapped};
use portzero_proto::view::Done;
use serde::Serialize;
use tokio::time::Instant;

use crate::Daemon;
use crate::addresses::Addresses;
use crate::checkout::{self, Checkout};
use crate::discovery::Claim;
use crate::discovery::naming::{Named, Site};
use crate::host::Environment;
use crate::registry::Table;

/// How long a question waits for the server's word on a cloud tunnel that has just appeared.
const SERVER_ANSWERS_WITHIN: std::time::Duration = std::time::Duration::from_secs(1);

/// One request: who asks, and the machine as it is at that moment.
struct Call<'a> {
    daemon: &'a Daemon,
    dir: Option<PathBuf>,
    checkout: Option<Checkout>,
    environment: Environment,
    /// Before the scan that gave `table`.
    began: Instant,
    table: Arc<Table>,
    addresses: Addresses,
    cloud: crate::cloud::State,
}

/// Returns the reply as JSON.
pub async fn perform(daemon: &Daemon, Envelope { place, request, .. }: Envelope) -> String {
    let Place { dir, variables } = place;
    let began = Instant::now();
    let checkout = dir.as_deref().map(Checkout::of);
    let table = match (&request, &checkout) {
        // Stopping must work even when a scan would hang.
        (Request::Stop(_), _) => daemon.registry.table(),
        (_, None) => daemon.registry.fresh().await,
        (_, Some(checkout)) => {
            daemon.registry.fresh().await;
            daemon.registry.find_moved_services(checkout)
        }
    };
    let addresses = daemon.addresses().await;
    // The outer timeout also bounds the reading of a shared service's repository.
    let cloud =
        tokio::time::timeout(SERVER_ANSWERS_WITHIN * 2, daemon.cloud.caught_up(SERVER_ANSWERS_WITHIN));
    let cloud = cloud.await.unwrap_or_else(|_| daemon.cloud.state());
    let call = Call {
        daemon,
        dir,
        checkout,
        environment: Environment { variables, is_erased: false },
        began,
        table,
        addresses,
        cloud,
    };
    match request {
        Request::Status(_) => encode(Ok(call.status())),
        Request::Stop(_) => encode(Ok(Done { message: "The daemon has stopped.".into() })),
        Request::Overview(asked) => encode(call.overview(&asked.0).await),
        Request::Services(asked) => encode(call.report(&asked.0).map(|report| report.services())),
        Request::Tunnels(asked) => encode(call.report(&asked.0).map(|report| report.tunnels())),
        Request::Edges(asked) => encode(call.edges(&asked.0).await),
        Request::Routes(asked) => encode(call.report(&asked.0).map(|report| report.routes())),
        Request::Requests(asked) => encode(call.requests(&asked)),
        Request::Clear(asked) => encode(call.clear(&asked).await),
        Request::Health(_) => encode(Ok(call.health().await)),
        Request::Dashboard(_) => encode(Ok(call.dashboard())),
        Request::FollowLogin(_) => encode(call.follow_login().await),
        Request::Publish(asked) => encode(call.publish(&asked).await),
        Request::Unpublish(asked) => encode(call.unpublish(&asked.name).await),
        Request::Locate(asked) => encode(call.locate(&asked.name).await),
        Request::Locations(_) => encode(Ok(call.locations())),
        Request::PlanRun(asked) => encode(call.plan_run(&asked).await),
        Request::Wait(asked) => encode(call.wait(&asked).await),
        Request::Add(asked) => encode(call.add(&asked).await),
        Request::Remove(asked) => encode(call.remove(&asked.name).await),
        Request::Logs(asked) => encode(call.logs(&asked).await),
        Request::Control(asked) => encode(call.control(&asked).await),
        Request::Doctor(asked) => encode(call.doctor(asked.name.as_deref()).await),
    }
}

pub fn encode<T: Serialize>(reply: Reply<T>) -> String {
    serde_json::to_string(&reply).expect("replies have only string keys")
}

impl Daemon {
    async fn addresses(&self) -> Addresses {
        Addresses { shared_port: self.shared_port, real: self.real_names.verified().await }
    }
}

impl Call<'_> {
    /// Reads a NAME as the caller typed it, filling placeholders from the caller's folder.
    fn named(&self, typed: &str) -> Reply<Named> {
        self.fill(&typed.parse()?)
    }

    fn domain(&self, typed: &str) -> Reply<Domain> {
        self.resolve_name(&self.table, typed)
    }

    /// Takes `api` for `api.{worktree}` when the caller's checkout has that service and does not serve `api`.
    fn resolve_name(&self, table: &Table, typed: &str) -> Reply<Domain> {
        let domain = self.named(typed)?.domain;
        let is_own_claim = |claim: &Claim| self.is_own(claim.claimant.checkout());
        let serves_name = table.names.get(&domain).is_some_and(|name| name.claims().any(is_own_claim));
        if serves_name || !unwrapped(typed).eq_ignore_ascii_case(domain.stem()) {
            return Ok(domain);
        }
        let label = self
            .checkout
            .as_ref()
            .and_then(|checkout| self.daemon.registry.namer.get_worktree_label(checkout));
        let qualified =
            label.and_then(|label| Domain::from_pattern(&format!("{}.{label}", domain.stem())).ok());
        let served_name_last =
            table.names.get(&domain).is_some_and(|name| self.is_own(name.checkout.as_ref()));
        let has_service = |qualified: &Domain| {
            table.names.get(qualified).is_some_and(|name| {
                let is_own_stopped_name = !name.has_been_served || self.is_own(name.checkout.as_ref());
                name.claims().any(is_own_claim) || is_own_stopped_name && !served_name_last
            })
        };
        Ok(qualified.filter(has_service).unwrap_or(domain))
    }

    fn fill(&self, entry: &Entry) -> Reply<Named> {
        let site =
            Site { checkout: self.checkout.as_ref(), compose_service: None, environment: &self.environment };
        self.daemon.registry.namer.fill(entry, site)
    }

    fn is_own(&self, checkout: Option<&Checkout>) -> bool {
        checkout::same(self.checkout.as_ref(), checkout)
    }

    /// The claim that the caller means by a name: its own checkout's, or else the one that serves.
    fn claim(&self, domain: &Domain) -> Option<&Claim> {
        let name = self.table.names.get(domain)?;
        let own = name.claims().find(|claim| self.is_own(claim.claimant.checkout()));
        own.or(name.target.as_ref().map(|target| &target.claim))
    }

    fn unserved(&self, table: &Table, domain: &Domain) -> Failure {
        let mut failure = table.why_unserved(domain);
        failure.message += &describe_running_names(table, domain);
        failure
    }
}

/// Returns a sentence, with a leading space, that lists the served names closest to `domain`.
fn describe_running_names(table: &Table, domain: &Domain) -> String {
    let (similar, omitted_count) = table.list_similar_names(domain.stem());
    let list = similar.into_iter().map(Domain::stem).collect::<Vec<_>>().join(", ");
    match omitted_count {
        _ if list.is_empty() => list,
        0 => format!(" Running now: {list}."),
        _ => format!(" Running now: {list} and {omitted_count} more."),
    }
}

fn unknown_name_error(table: &Table, domain: &Domain) -> Failure {
    if table.find_wildcard(domain).is_some() {
        return table.why_unserved(domain);
    }
    let cause = format!("There is no name {domain}.{}", describe_running_names(table, domain));
    Failure::new("unknown_name", cause, "Check the spelling. `portzero inspect --all` lists the names.")
}
