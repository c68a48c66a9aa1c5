//! The container engine's own view of a container's health.

use bollard::models::HealthStatusEnum;
use portzero_proto::ipc::Reply;

use super::health::unhealthy;
use crate::discovery::Claimant;
use crate::discovery::containers::inspect_container;
use crate::registry::{Registry, Target};

/// False if it has no such check.
pub(super) async fn passes_container_check(registry: &Registry, target: &Target) -> Reply<bool> {
    let Claimant::Container(container) = &target.claim.claimant else { return Ok(false) };
    let inspected = inspect_container(&registry.engine.docker().await?, &container.id).await;
    let inspected =
        inspected.map_err(|error| unhealthy(target, &format!("The engine answered: {error}.")))?;
    let state = inspected.state.unwrap_or_default();
    // The `pause` event, which rejects the claim, may not have arrived yet.
    if state.paused == Some(true) {
        return Err(container.explain_pause());
    }
    match state.health.and_then(|health| health.status) {
        Some(HealthStatusEnum::HEALTHY) => Ok(true),
        Some(status @ (HealthStatusEnum::STARTING | HealthStatusEnum::UNHEALTHY)) => {
            Err(unhealthy(target, &format!("Its container health check says: {status}.")))
        }
        _ => Ok(false),
    }
}
