//! Keeps a picture of the engine's running containers: a list, then its events.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bollard::errors::Error::DockerResponseServerError;
use bollard::query_parameters::EventsOptions;
use futures_util::StreamExt;
use portzero_proto::fault::{Failure, Problem};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{sleep, timeout};

use super::connect::{self, Connection};
use super::listener_scan::{STARTUP_SCAN_INTERVAL, is_scan_due, is_starting, scan_listeners};
use super::{Container, api, inspect};
use crate::discovery::naming::Namer;

const RETRY_EVERY: Duration = Duration::from_secs(2);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct EngineState {
    pub connection: Option<Connection>,
    pub containers: BTreeMap<String, Arc<Container>>,
    pub problem: Option<Problem>,
}

pub struct Engine {
    state: watch::Receiver<Arc<EngineState>>,
    catch_ups: mpsc::Sender<Waiter>,
    /// Set while the engine has left a caller waiting, so that a hung one delays only the first.
    is_slow: Arc<AtomicBool>,
}

/// Dropping it lets its caller go on.
struct Waiter {
    wants_list: bool,
    _done: oneshot::Sender<()>,
}

struct Watcher {
    state: watch::Sender<Arc<EngineState>>,
    catch_ups: mpsc::Receiver<Waiter>,
    waiting: Vec<Waiter>,
    is_slow: Arc<AtomicBool>,
    namer: Arc<Namer>,
}

impl Engine {
    pub fn watch(namer: Arc<Namer>) -> Self {
        let (sender, state) = watch::channel(Arc::default());
        let (catch_ups, requests) = mpsc::channel(1024);
        let is_slow = Arc::new(AtomicBool::new(false));
        let watcher = Watcher {
            state: sender,
            catch_ups: requests,
            waiting: Vec::new(),
            is_slow: is_slow.clone(),
            namer,
        };
        tokio::spawn(watcher.run());
        Self { state, catch_ups, is_slow }
    }

    pub fn state(&self) -> Arc<EngineState> {
        self.state.borrow().clone()
    }

    /// A client for an engine that has just answered, since a call such as `stop` has no bound of its own.
    pub async fn docker(&self) -> Result<bollard::Docker, Failure> {
        let state = self.state();
        let Connection { docker, address, .. } = state.connection.as_ref().ok_or_else(|| {
            let absent =
                || Problem::new("engine_unreachable", "No container engine is running.", "Start it.");
            Failure::from(state.problem.clone().unwrap_or_else(absent))
        })?;
        let answered = bounded(docker.ping()).await;
        answered.map(|_| docker.clone()).map_err(|error| connect::unreachable(address, &error))
    }

    pub fn changes(&self) -> watch::Receiver<Arc<EngineState>> {
        self.state.clone()
    }

    /// Returns once every event that the engine has sent is in the picture.
    pub async fn catch_up(&self) {
        self.wait_for_watcher(false).await;
    }

    /// Also finds a container whose start others have heard of before us, at the cost of a call.
    pub async fn list_again(&self) {
        self.wait_for_watcher(true).await;
    }

    async fn wait_for_watcher(&self, wants_list: bool) {
        let (_done, caught_up) = oneshot::channel();
        if !self.is_slow.load(Relaxed)
            && self.catch_ups.try_send(Waiter { wants_list, _done }).is_ok()
            && timeout(CATCH_UP_TIMEOUT, caught_up).await.is_err()
        {
            self.is_slow.store(true, Relaxed);
        }
    }
}

impl Watcher {
    async fn run(mut self) {
        loop {
            let (mut problem, mut hangs) = (None, false);
            match connect::locate().await {
                Ok(Some(address)) => {
                    if let Err(error) = self.follow(&address).await {
                        problem = Some(connect::unreachable(&address, &format_args!("{error:#}")).into());
                        hangs = is_hang(&error);
                    }
                }
                Ok(None) => {}
                Err(failure) => problem = Some(Problem::from(failure)),
            }
            self.state.send_if_modified(|state| {
                let changed = state.problem != problem || state.connection.is_some();
                if changed {
                    tracing::info!(?problem, "no container engine");
                    // The containers of an engine that hangs go on running.
                    let containers = if hangs { state.containers.clone() } else { BTreeMap::new() };
                    *state = Arc::new(EngineState { connection: None, containers, problem });
                }
                changed
            });
            self.waiting.clear();
            tokio::select! {
                waiter = self.catch_ups.recv() => self.waiting.extend(waiter),
                () = sleep(RETRY_EVERY) => {}
            }
        }
    }

    /// Returns when the engine stops.
    async fn follow(&mut self, address: &str) -> anyhow::Result<()> {
        let connection = bounded(connect::open(address)).await??;
        // Events are replayed from before the list, so that none falls between the two.
        let mut events = connection.docker.events(Some(EventsOptions {
            since: connection.clock.map(|clock| clock.as_second().to_string()),
            filters: Some(HashMap::from([
                filter("type", &["container", "network"]),
                filter(
                    "event",
                    &["start", "pause", "unpause", "die", "died", "rename", "connect", "disconnect"],
                ),
            ])),
            ..EventsOptions::default()
        }));
        let mut state = EngineState { connection: Some(connection.clone()), ..EngineState::default() };
        for id in bounded(api::list_live_containers(&connection.docker)).await?? {
            self.refresh(&connection, &id, &mut state).await?;
        }
        tracing::info!(address, containers = state.containers.len(), "connected to the container engine");
        self.state.send_replace(Arc::new(state.clone()));
        loop {
            self.is_slow.store(false, Relaxed);
            let has_starting_container = state.containers.values().any(|container| is_starting(container));
            tokio::select! {
                biased;
                event = events.next() => {
                    let Some(Ok(event)) = event else { return Ok(()) };
                    let actor = event.actor.unwrap_or_default();
                    // A network's event names the container in an attribute.
                    let member = actor.attributes.and_then(|mut attributes| attributes.remove("container"));
                    let Some(id) = member.or(actor.id) else { continue };
                    match event.action.as_deref() {
                        Some("die" | "died") => drop(state.containers.remove(&id)),
                        Some("connect" | "disconnect") if !state.containers.contains_key(&id) => continue,
                        _ => self.refresh(&connection, &id, &mut state).await?,
                    }
                }
                () = std::future::ready(()), if !self.waiting.is_empty() => {
                    let outdated = state.containers.values().filter(|one| self.namer.is_outdated(&one.tagging));
                    let mut unread: Vec<_> = outdated.map(|one| one.id.clone()).collect();
                    if self.waiting.iter().any(|waiter| waiter.wants_list) {
                        // One failed list is no reason to drop the containers that are being served.
                        let listed = bounded(api::list_live_containers(&connection.docker)).await?.unwrap_or_default();
                        unread.extend(listed.into_iter().filter(|id| !state.containers.contains_key(id)));
                    }
                    for id in &unread {
                        self.refresh(&connection, id, &mut state).await?;
                    }
                    if scan_listeners(&mut state, is_scan_due).await || !unread.is_empty() {
                        self.state.send_replace(Arc::new(state.clone()));
                    }
                    self.waiting.clear();
                    continue;
                }
                waiter = self.catch_ups.recv() => {
                    self.waiting.extend(waiter);
                    // Lets the connection's task pass on an event that has already arrived.
                    tokio::task::yield_now().await;
                    continue;
                }
                () = sleep(STARTUP_SCAN_INTERVAL), if has_starting_container => {
                    if !scan_listeners(&mut state, is_starting).await {
                        continue;
                    }
                }
            }
            self.state.send_replace(Arc::new(state.clone()));
        }
    }

    async fn refresh(
        &self,
        connection: &Connection,
        id: &str,
        state: &mut EngineState,
    ) -> anyhow::Result<()> {
        let described = match bounded(api::inspect_container(&connection.docker, id)).await? {
            Ok(reply) => inspect::describe(reply, connection.shares_our_network, &self.namer),
            Err(DockerResponseServerError { status_code: 404, .. }) => None,
            Err(error) => {
                tracing::warn!(id, %error, "cannot inspect a container");
                return Ok(());
            }
        };
        let earlier = state.containers.remove(id);
        if let Some(mut container) = described {
            if let Some(earlier) = earlier.filter(|earlier| {
                earlier.started == container.started && !self.namer.is_outdated(&earlier.tagging)
            }) {
                container.tagging = earlier.tagging.clone();
                container.listening_ports = earlier.listening_ports.clone();
                container.helper_ports = earlier.helper_ports.clone();
            }
            state.containers.insert(id.to_owned(), Arc::new(container));
        }
        Ok(())
    }
}

fn filter(key: &str, values: &[&str]) -> (String, Vec<String>) {
    (key.to_owned(), values.iter().map(|value| value.to_string()).collect())
}

async fn bounded<T>(call: impl Future<Output = T>) -> io::Result<T> {
    timeout(CALL_TIMEOUT, call).await.map_err(|_| io::Error::new(ErrorKind::TimedOut, "it does not answer"))
}

/// It did not answer in time, or has let its queue of connections fill up.
fn is_hang(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| matches!(cause.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock))
}
