//! Stops or restarts one service.

use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use portzero_proto::fault::Failure;
use portzero_proto::ipc::{Action, Control, Reply};
use portzero_proto::tag::TUNNEL;
use portzero_proto::view::Done;
use tokio::time::{sleep, timeout};

use super::Call;
use crate::discovery::holder::Holder;
use crate::discovery::lineage::Lineage;
use crate::discovery::{Claim, Claimant};
use crate::host::ProcessId;

/// As long as Docker gives a container.
const TERMINATE_WITHIN: Duration = Duration::from_secs(10);
const RETURN_WITHIN: Duration = Duration::from_secs(45);
const LOOK_EVERY: Duration = Duration::from_millis(10);

impl Call<'_> {
    pub(super) async fn control(&self, Control { name, action, own_checkout_only }: &Control) -> Reply<Done> {
        let domain = self.domain(name)?;
        let only_shadowed = || self.table.names.get(&domain)?.shadowed.first();
        let claim =
            self.claim(&domain).or_else(only_shadowed).ok_or_else(|| self.unserved(&self.table, &domain))?;
        let source = claim.claimant.source();
        match &claim.claimant {
            Claimant::Alias { .. } => {
                let cause = format!("{domain} is an alias, so its program is not ours to stop.");
                let fix = format!(
                    "Stop the program yourself, or drop the name with `portzero remove {}`.",
                    domain.stem()
                );
                return Err(Failure::new("is_alias", cause, fix));
            }
            other if *own_checkout_only && !self.is_own(other.checkout()) => {
                let cause = format!("{domain} is {source}, which does not belong to your checkout.");
                return Err(Failure::new(
                    "other_checkout",
                    cause,
                    "Leave it to its owner. If it is yours, pass its folder as `dir`.",
                ));
            }
            Claimant::Process(holder) => self.control_process(claim, holder, *action).await?,
            Claimant::Container(container) => {
                let docker = self.daemon.registry.engine.docker().await?;
                let done = match action {
                    Action::Stop => docker.stop_container(&container.id, None).await.map(drop),
                    Action::Restart => docker.restart_container(&container.id, None).await,
                };
                done.map_err(|error| {
                    Failure::new(
                        "engine_error",
                        format!("The engine refused: {error}."),
                        "Check `docker ps`.",
                    )
                })?;
            }
        }
        let message = match action {
            Action::Stop => format!("Stopped {domain}, {source}."),
            Action::Restart => {
                format!("Restarted {domain}, now {}.", self.successor(claim).await?.claimant.source())
            }
        };
        Ok(Done { message })
    }

    async fn control_process(&self, claim: &Claim, holder: &Holder, action: Action) -> Reply<()> {
        let id = holder.process.id;
        // A run may hold several services, each with a tag of its own, and stopping one spares the rest.
        let run = holder.origin.run.as_ref();
        match (run.filter(|run| action == Action::Restart || run.supervisor == holder.origin.root), action) {
            (Some(run), _) => {
                std::fs::write(self.daemon.home.order_for(run.supervisor.pid, action), "").map_err(
                    |error| {
                        Failure::new(
                            "home_unusable",
                            format!("Cannot write to the state folder: {error}."),
                            "Free some disk space.",
                        )
                    },
                )?;
                self.signal(run.supervisor, Signal::SIGTERM);
                self.see_out(id).await
            }
            (None, Action::Stop) => {
                let host = self.daemon.registry.host.clone();
                let (earlier, mut next) = (crate::off_thread(move || host.pids()).await, Some(id));
                while let Some(id) = next {
                    self.signal(id, Signal::SIGTERM);
                    self.see_out(id).await?;
                    next = self.worker_left(claim, holder, earlier.clone()).await;
                }
                Ok(())
            }
            (None, Action::Restart) => Err(Failure::new(
                "not_restartable",
                format!("{} was not started by `portzero run`, so its command is not known.", claim.domain),
                format!(
                    "Stop it, and start it with `portzero run --name {} -- COMMAND`.",
                    claim.domain.stem()
                ),
            )),
        }
    }

    /// Workers may outlive their parent and go on serving. One that is not among `earlier` is a new service.
    async fn worker_left(&self, claim: &Claim, holder: &Holder, earlier: Vec<u32>) -> Option<ProcessId> {
        let (host, sockets) = (self.daemon.registry.host.clone(), claim.backend.sockets.clone());
        let tag = holder.origin.environment.get(TUNNEL).map(str::to_owned);
        crate::off_thread(move || {
            host.holders(&sockets).into_values().flatten().find_map(|pid| {
                let lineage = Lineage::of(&*host, pid);
                let (origin, process) = (lineage.serving_origin()?, lineage.0.first()?);
                (origin.environment.get(TUNNEL) == tag.as_deref() && earlier.contains(&pid))
                    .then_some(process.id)
            })
        })
        .await
    }

    /// Waits for a process that was asked to exit, and kills it if it does not.
    async fn see_out(&self, id: ProcessId) -> Reply<()> {
        for last_resort in [Some(Signal::SIGKILL), None] {
            match timeout(TERMINATE_WITHIN, until(|| !self.is_running(id))).await {
                Ok(()) => break,
                Err(_) if last_resort.is_none() => {
                    return Err(Failure::new(
                        "still_running",
                        format!("Pid {} does not exit.", id.pid),
                        "See what it waits for with `ps`.",
                    ));
                }
                Err(_) => last_resort.into_iter().for_each(|signal| self.signal(id, signal)),
            }
        }
        // Its details vanish a moment before its threads and ports do. A zombie may stay, hence the bound.
        let _ = timeout(LOOK_EVERY * 20, until(|| !crate::host::is_alive(id.pid))).await;
        Ok(())
    }

    /// The start time is checked first, so a pid that was reused is left alone.
    fn signal(&self, id: ProcessId, signal: Signal) {
        if self.is_running(id) {
            let _ = kill(Pid::from_raw(id.pid as i32), signal);
        }
    }

    fn is_running(&self, id: ProcessId) -> bool {
        self.daemon.registry.host.is_running(id)
    }

    async fn successor(&self, old: &Claim) -> Reply<Claim> {
        let is_successor = |claim: &&Claim| {
            claim.claimant.checkout() == old.claimant.checkout() && claim.claimant.key() != old.claimant.key()
        };
        let supervisor =
            if let Claimant::Process(holder) = &old.claimant { holder.origin.run.as_ref() } else { None };
        let appearance = async {
            while supervisor.is_none_or(|run| self.is_running(run.supervisor)) {
                let table = self.daemon.registry.fresh().await;
                if let Some(claim) =
                    table.names.get(&old.domain).and_then(|name| name.claims().find(is_successor))
                {
                    return Some(claim.clone());
                }
                sleep(LOOK_EVERY).await;
            }
            None
        };
        timeout(RETURN_WITHIN, appearance).await.ok().flatten().ok_or_else(|| {
            let fix = format!("See why with `portzero logs {}`.", old.domain.stem());
            Failure::new(
                "not_back",
                format!("{} was stopped and started, but does not listen.", old.domain),
                fix,
            )
        })
    }
}

async fn until(is_done: impl Fn() -> bool) {
    while !is_done() {
        sleep(LOOK_EVERY).await;
    }
}
