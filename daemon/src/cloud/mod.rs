//! The daemon's side of cloud tunnels: who is logged in, what is offered, and what the server said.

mod api;
mod approval;
pub mod credentials;
pub mod http;
mod identities;
pub(crate) mod link;
mod local_server;
pub mod owner;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use portzero_proto::cloud::tunnel::{MAX_OFFERS, Offer, Offers, Standing};
use portzero_proto::fault::{Failure, Problem};
use portzero_proto::ipc::Reply;
use portzero_proto::name::Domain;
use portzero_proto::view::TunnelStatus;
use tokio::sync::watch;

pub use self::api::Api;
use self::credentials::{Credentials, Login, not_logged_in};
pub(crate) use self::identities::build_standalone_identity;
use self::identities::{Identities, is_shared};
use self::local_server::LocalServer;
use crate::checkout::Checkout;
use crate::discovery::Claimant;
use crate::home::Home;
use crate::registry::checkouts::DirectoryIdentity;
use crate::registry::{Registry, Table};

const LOCAL_SERVER_CHECKED_EVERY: Duration = Duration::from_secs(2);

pub(crate) struct Cloud {
    home: Home,
    registry: Arc<Registry>,
    state: watch::Sender<State>,
    /// Cuts short the pause before the link is dialled again.
    pub hurry: tokio::sync::Notify,
    local_server: tokio::sync::Mutex<LocalServer>,
    /// Held while the shares are updated.
    identities: tokio::sync::Mutex<Identities>,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct State {
    pub login: Option<Login>,
    /// By label.
    pub shares: BTreeMap<String, Arc<Share>>,
    /// The server's word on each offer that it has seen.
    verdicts: Vec<(Offer, Reply<Standing>)>,
    /// Why there is no link.
    pub failure: Option<Failure>,
}

/// A service that is offered to the server. Nothing else can be reached through the link.
#[derive(Debug, PartialEq)]
pub(crate) struct Share {
    pub domain: Domain,
    pub checkout: Option<Checkout>,
    /// Tells `checkout` from a new one at the same path.
    directory: Option<DirectoryIdentity>,
    claimant_key: Option<String>,
    pub offer: Offer,
    /// The program that serves the name, and the one that the approval of `offer` covers.
    pub program: String,
    pub approved_program: Option<String>,
}

impl State {
    /// None until the server has seen this very offer, with its repository.
    pub fn verdict(&self, share: &Share) -> Option<&Reply<Standing>> {
        self.verdicts.iter().find(|(offer, _)| *offer == share.offer).map(|(_, verdict)| verdict)
    }

    fn find_repository_url(&self, offer: &Offer) -> Option<&String> {
        let (_, verdict) = self.verdicts.iter().find(|(judged, _)| judged == offer)?;
        Some(&verdict.as_ref().ok()?.repository_url)
    }

    pub fn standing(&self, label: &str) -> Option<&Standing> {
        self.verdict(self.shares.get(label)?)?.as_ref().ok()
    }

    /// Until the server says otherwise, and for any but the approved program, a name serves nobody.
    pub fn status(&self, label: &str) -> TunnelStatus {
        match self.standing(label).map(|standing| standing.status) {
            Some(TunnelStatus::Published) if !self.shares[label].is_approved() => TunnelStatus::PendingReview,
            status => status.unwrap_or(TunnelStatus::PendingReview),
        }
    }

    fn offers(&self) -> Offers {
        Offers(self.shares.values().map(|share| share.offer.clone()).collect())
    }

    pub fn problems(&self, table: &Table) -> Vec<Problem> {
        let served = self.shares.values().filter_map(|share| Some((share, table.target(&share.domain)?)));
        let problems = served.filter_map(|(share, target)| {
            let failure = match (&self.login, self.verdict(share)) {
                (None, _) => self.failure.clone().unwrap_or_else(not_logged_in),
                (_, Some(verdict)) => verdict.clone().err().or_else(|| share.get_program_mismatch())?,
                (_, None) => self.failure.clone()?,
            };
            let message = format!("{} is not shared. {failure}", share.domain);
            Some(target.claim.claimant.problem(Failure { message, ..failure }).about(&share.domain))
        });
        problems.collect()
    }
}

impl Cloud {
    pub fn new(home: Home, registry: Arc<Registry>) -> Arc<Self> {
        Arc::new(Self {
            home,
            registry,
            state: watch::Sender::default(),
            hurry: Default::default(),
            local_server: Default::default(),
            identities: Default::default(),
        })
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// Reads the credentials again. For a local login, returns once that server answers.
    pub async fn follow_login(&self) -> Reply<Option<Login>> {
        let mut local_server = self.local_server.lock().await;
        let loaded = Credentials::load(&self.home).map(|credentials| credentials.current);
        let login = loaded.clone().ok().flatten();
        let has_changed = self.change(|state| {
            if state.login != login {
                *state = State { login: login.clone(), ..State::default() };
            }
        });
        if has_changed {
            self.registry.log_in(login.as_ref().map(|login| login.identity.clone())).await;
        }
        local_server.keep(&self.home, login.as_ref()).await?;
        loaded
    }

    pub async fn keep_offering(&self) {
        let (mut tables, mut states) = (self.registry.changes(), self.state.subscribe());
        loop {
            let is_local =
                states.borrow_and_update().login.as_ref().is_some_and(|login| login.local_port.is_some());
            self.offer().await;
            tokio::select! {
                _ = tables.changed() => {}
                _ = states.changed() => {}
                () = tokio::time::sleep(LOCAL_SERVER_CHECKED_EVERY), if is_local => drop(self.follow_login().await),
            }
        }
    }

    /// Offers the shared names, and waits a while for the server's word on all of them.
    pub async fn caught_up(&self, timeout: Duration) -> State {
        self.offer().await;
        self.when(timeout, |state| {
            state.login.is_none()
                || state.failure.is_some()
                || state.shares.values().all(|share| state.verdict(share).is_some())
        })
        .await;
        self.offer().await;
        self.state()
    }

    /// The state once `is_ready`, or else at the end of `patience`.
    pub async fn when(&self, patience: Duration, is_ready: impl FnMut(&State) -> bool) -> State {
        let _ = tokio::time::timeout(patience, self.state.subscribe().wait_for(is_ready)).await;
        self.state()
    }

    /// The service behind a public host's first label, if this very offer is published. A visitor who
    /// was let in for another repository's offer of the same name must not get through.
    pub async fn share(&self, label: &str) -> Option<Arc<Share>> {
        let find = |state: &State| {
            let is_published = state.status(label) == TunnelStatus::Published;
            state.shares.get(label).map(|share| is_published.then(|| share.clone()))
        };
        let found = find(&self.state.borrow())?;
        match found {
            // The server lets visitors in a moment before its word reaches us.
            None => find(&self.when(Duration::from_secs(1), |state| find(state) != Some(None)).await)?,
            found => found,
        }
    }

    /// Has the next offer of `claimant` read its repository's remote again.
    pub async fn invalidate_identity(&self, claimant: &Claimant) {
        self.identities.lock().await.invalidate(claimant);
    }

    async fn offer(&self) {
        let mut identities = self.identities.lock().await;
        let table = self.update_shares(&mut identities).await;
        if self.bind_programs(&table) {
            self.update_shares(&mut identities).await;
        }
    }

    /// Returns the table that the shares now reflect. A name that has just stopped stays offered, so that
    /// its visitors wait out a restart.
    async fn update_shares(&self, identities: &mut Identities) -> Arc<Table> {
        let table = loop {
            let table = self.registry.table();
            identities.refresh(&table).await;
            if Arc::ptr_eq(&table, &self.registry.table()) {
                break table;
            }
        };
        self.change(|state| {
            let mut shares = BTreeMap::new();
            let mut names: Vec<_> = table
                .names
                .iter()
                .filter(|(_, name)| name.target.is_some() || name.vacated.is_some())
                .collect();
            names.retain(|(domain, name)| is_shared(domain, name));
            names.sort_by_key(|(domain, _)| (domain.cloud_label().is_none(), *domain));
            for (domain, name) in names.into_iter().take(MAX_OFFERS) {
                let shared = name
                    .shared
                    .as_ref()
                    .filter(|shared| state.login.as_ref().is_some_and(|login| login.server == shared.server));
                let Some(label) = domain.cloud_label().or(shared.map(|shared| &*shared.label)) else {
                    continue;
                };
                let claimant = name.target.as_ref().map(|target| &target.claim.claimant);
                // The same claimant in another checkout has moved with it.
                let earlier = state.shares.get(label).filter(|share| {
                    share.domain == *domain
                        && (share.checkout == name.checkout
                            || claimant.is_some_and(|claimant| Some(claimant.key()) == share.claimant_key))
                });
                let (offer, program) = match (claimant, earlier) {
                    (None, None) => continue,
                    (None, Some(earlier)) => (earlier.offer.clone(), earlier.program.clone()),
                    // A directory outside version control has no id to follow its move.
                    (Some(claimant), Some(earlier))
                        if name.checkout.as_ref().is_some_and(|checkout| checkout.repository.is_none()) =>
                    {
                        (earlier.offer.clone(), claimant.describe_program())
                    }
                    (Some(claimant), _) => {
                        let repository = identities.get(claimant).cloned();
                        let repository = repository.unwrap_or_else(|| build_standalone_identity(claimant));
                        (Offer { label: label.to_owned(), repository }, claimant.describe_program())
                    }
                };
                let repository_url = state.find_repository_url(&offer);
                let approval =
                    name.approval.as_ref().filter(|approval| Some(&approval.repository) == repository_url);
                let approved_program = approval.map(|approval| approval.program.clone());
                let share = Share {
                    domain: domain.clone(),
                    checkout: name.checkout.clone(),
                    directory: name
                        .target
                        .as_ref()
                        .map_or_else(|| earlier?.directory, |target| target.directory),
                    claimant_key: claimant.map(|claimant| claimant.key()),
                    offer,
                    program,
                    approved_program,
                };
                shares.entry(label.to_owned()).or_insert(Arc::new(share));
            }
            state.shares = shares;
        });
        table
    }

    fn change(&self, change: impl FnOnce(&mut State)) -> bool {
        self.state.send_if_modified(|state| {
            let before = state.clone();
            change(state);
            *state != before
        })
    }
}
