//! Waits until a service is ready.

use std::io;
use std::time::Duration;

use portzero_proto::fault::Failure;
use portzero_proto::ipc::{Reply, Wait};
use portzero_proto::view::{HealthState, Location};
use tokio::time::{Instant, sleep, sleep_until};

use super::{Call, health};
use crate::discovery::Claimant;
use crate::discovery::helper_ports::FIRST_EPHEMERAL_PORT;
use crate::proxy::dial;
use crate::registry::Target;
use crate::registry::checkouts::CHECKOUT_DELETED;

const LOOK_EVERY: Duration = Duration::from_millis(10);
/// Slower, because each check is a request that shows in the app's log.
const CHECK_EVERY: Duration = Duration::from_millis(150);
/// Even with no time to wait, one check gets to finish.
const LEAST_FOR_A_CHECK: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_hours(24);
/// Vite and port finders listen for a moment to see whether a port is free. A busy machine
/// stretches that moment to tens of milliseconds.
const LONGEST_TRIAL: Duration = Duration::from_millis(100);
/// How long a process that was given a `PORT` may listen only on a kernel-chosen port before that counts
/// as its app's. Build tools open such ports for themselves while the app starts.
const HELPER_STABILITY_WINDOW: Duration = Duration::from_secs(3);

impl Call<'_> {
    pub(super) async fn wait(&self, asked: &Wait) -> Reply<Location> {
        let registry = &self.daemon.registry;
        let patience = Duration::from_millis(asked.timeout_ms).min(LONGEST_WAIT);
        let deadline = Instant::now() + patience;
        let mut table = self.table.clone();
        loop {
            // A short name may come to mean a service that is still starting.
            let domain = self.resolve_name(&table, &asked.name)?;
            if let Some(conflict) = self.conflict(&table, &domain) {
                return Err(conflict.into());
            }
            // A successor may be starting beside a deleted checkout's service. No other rejection ends by itself.
            let claims =
                table.names.get(&domain).filter(|name| name.target.is_none()).map(|name| &name.shadowed);
            let mut rejections = claims.into_iter().flatten().filter_map(|claim| claim.rejection.as_ref());
            if let Some(rejection) = rejections.find(|rejection| rejection.code != CHECKOUT_DELETED) {
                return Err(rejection.clone());
            }
            let (obstacle, pause) = match table.target(&domain) {
                None => (self.unserved(&table, &domain), LOOK_EVERY),
                Some(target) => {
                    let left = (deadline - Instant::now()).max(LEAST_FOR_A_CHECK);
                    match self.check_ready(target, asked.healthy, left).await {
                        Ok(()) => return self.location(&table, &domain).await,
                        Err(obstacle) => (obstacle, CHECK_EVERY),
                    }
                }
            };
            if Instant::now() >= deadline {
                let message =
                    format!("{domain} was not ready within {} s. {obstacle}", patience.as_secs_f64());
                return Err(Failure::new("timeout", message, obstacle.fix));
            }
            sleep(pause).await;
            table = registry.fresh().await;
        }
    }

    async fn check_ready(&self, target: &Target, try_root: bool, patience: Duration) -> Reply<()> {
        if may_be_helper(target) && target.found.elapsed() < HELPER_STABILITY_WINDOW {
            return Err(Failure::new(
                "app_not_listening",
                format!(
                    "It listens only on port {}, which the kernel chose and which is not its PORT.",
                    target.claim.backend.port
                ),
                format!("Wait longer: such a port is taken for the app's after {HELPER_STABILITY_WINDOW:?}."),
            ));
        }
        let try_root = try_root && target.claim.protocol.is_none();
        let state = health::check(&self.daemon.registry, target, try_root, patience).await?;
        if state == HealthState::Healthy || !self.was_a_trial(target).await {
            return Ok(());
        }
        Err(dial::unreachable(target, &io::Error::other("its listener closed as soon as it had opened")))
    }

    /// Looks again at a process's new listener, because a connection would show in the app.
    async fn was_a_trial(&self, target: &Target) -> bool {
        let (sockets, proven) = (&target.claim.backend.sockets, target.found + LONGEST_TRIAL);
        if sockets.is_empty() || proven <= self.began {
            return false;
        }
        sleep_until(proven).await;
        let table = self.daemon.registry.fresh().await;
        !table.listeners.iter().any(|listener| sockets.contains(&listener.socket))
    }
}

fn may_be_helper(Target { claim, .. }: &Target) -> bool {
    let Claimant::Process(holder) = &claim.claimant else { return false };
    let port = claim.backend.port;
    let tagging = &holder.tagging;
    let is_chosen =
        tagging.port_choice.is_some() || tagging.entries.iter().any(|entry| entry.backend_port == Some(port));
    port >= FIRST_EPHEMERAL_PORT
        && !is_chosen
        && claim.health_path.is_none()
        && tagging.port_hint.is_some_and(|hint| hint != port && hint != 0)
}
