//! Health checks. They go straight to the backend, so none is recorded.

use std::time::Duration;

use futures_util::future::join_all;
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;
use portzero_proto::view::{Health, HealthState};
use tokio::time::timeout;

use super::Call;
use super::container_health::passes_container_check;
use crate::discovery::Claimant;
use crate::proxy::dial;
use crate::proxy::probe::{self, Probe};
use crate::registry::{Registry, Target};

pub(super) const USUAL_PATIENCE: Duration = Duration::from_secs(3);

impl Call<'_> {
    pub(super) async fn health(&self) -> Vec<Health> {
        let of = async |target: &Target| {
            let (state, cause) = match check(&self.daemon.registry, target, false, USUAL_PATIENCE).await {
                Ok(state) => (state, None),
                Err(failure) => (HealthState::Unhealthy, Some(failure.message)),
            };
            Health { domain: target.claim.domain.clone(), state, cause }
        };
        join_all(self.table.targets().map(|target| of(target)).collect::<Vec<_>>()).await
    }
}

pub(super) async fn check(
    registry: &Registry,
    target: &Target,
    try_root: bool,
    patience: Duration,
) -> Reply<HealthState> {
    let checked = timeout(patience, probe(registry, target, try_root)).await;
    checked.unwrap_or_else(|_| Err(unhealthy(target, "Its health check did not finish.")))
}

/// Sends nothing unless the owner declared a health path or asked for `/` to be tried.
async fn probe(registry: &Registry, target: &Target, try_root: bool) -> Reply<HealthState> {
    let claim = &target.claim;
    let has_own_check = passes_container_check(registry, target).await?;
    let path = claim.health_path.as_deref().or((try_root && !has_own_check).then_some("/"));
    if path.is_none() && matches!(claim.claimant, Claimant::Process(_)) {
        return Ok(HealthState::Unchecked);
    }
    let stream =
        probe::connect(&*registry.host, target).await.map_err(|error| dial::unreachable(target, &error))?;
    let Some(path) = path else {
        return Ok(if has_own_check { HealthState::Healthy } else { HealthState::Unchecked });
    };
    // The one Host that every dev server's host check lets through.
    let authority = format!("localhost:{}", target.get_http_backend().port);
    let request = Probe { path, authority: &authority, user_agent: "portzero-health" };
    match request.fetch_status(&*registry.host, target, stream).await {
        Ok(status) if status.is_success() || status.is_redirection() => Ok(HealthState::Healthy),
        // An API need not have anything at `/`.
        Ok(status) if status.is_client_error() && claim.health_path.is_none() => Ok(HealthState::Healthy),
        Ok(status) => Err(unhealthy(target, &format!("GET {path} answered {status}."))),
        Err(error) => Err(error
            .downcast::<Failure>()
            .unwrap_or_else(|error| unhealthy(target, &format!("GET {path} failed: {error}.")))),
    }
}

pub(super) fn unhealthy(target: &Target, cause: &str) -> Failure {
    let fix = format!(
        "Look at its output (`portzero logs {}`), and check PZ_HEALTH_PATH.",
        target.claim.domain.stem()
    );
    Failure::new("unhealthy", cause, fix)
}
