//! The routing table: one immutable picture of every name, which the proxy and the queries read.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use portzero_proto::fault::{Failure, Problem};
use portzero_proto::name::Domain;
use portzero_proto::view::Protocol;
use tokio::time::Instant;

use super::checkouts::DirectoryIdentity;
use super::profile::BackendProfile;
use crate::checkout::Checkout;
use crate::discovery::Claim;
use crate::discovery::holder::Holder;
use crate::host::Listener;
use crate::observe::Ledger;

#[derive(Default)]
pub struct Table {
    pub names: HashMap<Domain, Name>,
    /// The targets by their own port and by their backend's, where that is on loopback.
    pub by_port: HashMap<u16, Arc<Target>>,
    pub problems: Vec<Problem>,
    /// Every tagged process that listens, whether or not it got a name.
    pub holders: Vec<Arc<Holder>>,
    pub listeners: Vec<Listener>,
    /// When it must be built again even if nothing changes.
    pub expires_at: Option<Instant>,
    /// The names of the form `*.NAME`.
    pub wildcards: Vec<Domain>,
}

pub struct Name {
    /// Its own port, or why that cannot be used.
    pub own_port: Result<u16, Failure>,
    /// It has been stopped for so long that it has no listener and no real name.
    pub is_dormant: bool,
    pub target: Option<Arc<Target>>,
    /// The claims that do not serve, rejected ones included.
    pub shadowed: Vec<Claim>,
    /// The checkout that serves it, or served it last.
    pub checkout: Option<Checkout>,
    pub has_been_served: bool,
    /// Set if its present or last service is known not to speak HTTP.
    pub protocol: Option<Protocol>,
    pub shared: Option<super::Shared>,
    pub approval: Option<super::ApprovedProgram>,
    pub last_used: Timestamp,
    /// When its service was found to be gone.
    pub vacated: Option<Instant>,
}

/// A claim that serves, with what has been learnt about its backend.
pub struct Target {
    pub claim: Claim,
    pub ledger: Arc<Ledger>,
    pub found: Instant,
    /// The root directory of its checkout when it was found, and when that was last compared.
    pub directory: Option<DirectoryIdentity>,
    pub directory_checked_at: Mutex<Option<Instant>>,
    /// Since when connections to it have failed.
    pub down_since: Mutex<Option<Instant>>,
    /// A published port accepts connections before the container listens. Set once it does.
    pub is_confirmed: AtomicBool,
    pub profile: BackendProfile,
}

impl Target {
    pub fn new(claim: Claim, ledger: Arc<Ledger>) -> Self {
        Self {
            directory: claim.claimant.checkout().and_then(DirectoryIdentity::read),
            directory_checked_at: Some(Instant::now()).into(),
            claim,
            ledger,
            found: Instant::now(),
            down_since: None.into(),
            is_confirmed: false.into(),
            profile: BackendProfile::default(),
        }
    }
}

impl Name {
    pub fn addr(&self) -> Result<SocketAddr, Failure> {
        self.own_port.clone().map(|port| (Ipv4Addr::LOCALHOST, port).into())
    }

    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.target.iter().map(|target| &target.claim).chain(&self.shadowed)
    }
}

impl Table {
    pub(super) fn insert(&mut self, domain: Domain, name: Name) {
        if let Some(target) = &name.target {
            if let Err(failure) = &name.own_port {
                self.problems.push(target.claim.claimant.problem(failure.clone()).about(&domain));
            }
            let backend = Some(target.claim.backend.addr).filter(|addr| addr.ip().is_loopback());
            for port in backend.map(|addr| addr.port()).into_iter().chain(name.own_port.clone()) {
                self.by_port.entry(port).or_insert_with(|| target.clone());
            }
        }
        if domain.is_wildcard() {
            self.wildcards.push(domain.clone());
        }
        self.names.insert(domain, name);
    }

    /// Returns the most specific wildcard that covers `domain`, unless `domain` has or had a service of its own.
    pub fn find_wildcard(&self, domain: &Domain) -> Option<&Domain> {
        let covering = self.wildcards.iter().filter(|wildcard| wildcard.covers(domain));
        let wildcard = covering.max_by_key(|wildcard| wildcard.as_str().len())?;
        let has_service = self.names.get(domain).is_some_and(|name| name.has_been_served)
            || self.problems_of(domain).next().is_some();
        (!has_service).then_some(wildcard)
    }

    pub fn target(&self, domain: &Domain) -> Option<&Arc<Target>> {
        self.names.get(domain)?.target.as_ref()
    }

    pub fn served_at(&self, port: u16) -> Option<&Arc<Target>> {
        self.by_port.get(&port)
    }

    pub fn targets(&self) -> impl Iterator<Item = &Arc<Target>> {
        self.names.values().filter_map(|name| name.target.as_ref())
    }

    pub fn problems_of<'a>(&'a self, domain: &'a Domain) -> impl Iterator<Item = &'a Problem> {
        self.problems.iter().filter(move |problem| problem.domain.as_ref() == Some(domain))
    }

    /// Returns the served names that are closest to `stem`, nearest first, and how many more are served.
    pub fn list_similar_names(&self, stem: &str) -> (Vec<&Domain>, usize) {
        const MAX_SIMILAR_NAMES: usize = 5;
        let mut served: Vec<_> = self
            .targets()
            .map(|target| &target.claim.domain)
            .filter(|domain| domain.stem() != stem)
            .collect();
        served.sort_by_cached_key(|domain| (strsim::damerau_levenshtein(stem, domain.stem()), *domain));
        let omitted_count = served.drain(served.len().min(MAX_SIMILAR_NAMES)..).count();
        (served, omitted_count)
    }

    /// Says why a name has no service, as precisely as is known.
    pub fn why_unserved(&self, domain: &Domain) -> Failure {
        if let Some(problem) = self.problems_of(domain).next() {
            return Failure::new(
                "not_served",
                format!("Nothing serves {domain}. {}", problem.cause),
                &problem.fix,
            );
        }
        if let Some(wildcard) = self.find_wildcard(domain) {
            let stem = wildcard.stem();
            return Failure::new(
                "not_served",
                format!("{domain} has no service of its own. On the shared port, {stem} answers for it."),
                format!(
                    "Give commands the name '{stem}', or start a service with PZ_TUNNEL={}.",
                    domain.stem()
                ),
            );
        }
        let earlier = self.names.get(domain).and_then(|name| name.checkout.as_ref());
        let history = earlier.map(|checkout| format!(" It was last served from {}.", checkout.root));
        let parent = domain.stem().split_once('.').and_then(|(_, parent)| Domain::from_stem(parent).ok());
        let wildcard_hint = parent
            .filter(|parent| earlier.is_none() && self.target(parent).is_some())
            .map(|parent| format!(" To have {0} serve its subdomains, tag it '{0},*.{0}'.", parent.stem()));
        Failure::new(
            "not_served",
            format!("Nothing serves {domain}.{}", history.unwrap_or_default()),
            format!(
                "Start it with PZ_TUNNEL={} set. If it is running, `portzero doctor` says why it is not seen.{}",
                domain.stem(),
                wildcard_hint.unwrap_or_default()
            ),
        )
    }
}
