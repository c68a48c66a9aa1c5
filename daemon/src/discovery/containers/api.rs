//! Engine calls that tolerate values outside Docker's schema, which Podman sends.

use bollard::Docker;
use bollard::errors::Error;
use bollard::models::ContainerInspectResponse;
use bollard::query_parameters::ListContainersOptions;
use serde_json::{Value, json};

/// Returns the ids of the running and paused containers.
pub async fn list_live_containers(docker: &Docker) -> Result<Vec<String>, Error> {
    let filters = [("status".to_owned(), vec!["running".to_owned(), "paused".to_owned()])];
    let options = ListContainersOptions { filters: Some(filters.into()), ..Default::default() };
    match docker.list_containers(Some(options)).await {
        Ok(listed) => Ok(listed.into_iter().filter_map(|container| container.id).collect()),
        Err(Error::JsonDataError { contents, .. }) => {
            let listed: Vec<Value> = serde_json::from_str(&contents)?;
            Ok(listed.iter().filter_map(|container| Some(container["Id"].as_str()?.to_owned())).collect())
        }
        Err(error) => Err(error),
    }
}

pub async fn inspect_container(docker: &Docker, id: &str) -> Result<ContainerInspectResponse, Error> {
    match docker.inspect_container(id, None).await {
        Err(Error::JsonDataError { contents, .. }) => {
            let reply: Value = serde_json::from_str(&contents)?;
            Ok(serde_json::from_value(normalize_inspection(&reply))?)
        }
        result => result,
    }
}

/// Returns the fields of `reply` that are read, which leaves out every enumeration except the health status.
fn normalize_inspection(reply: &Value) -> Value {
    let state = &reply["State"];
    let check_kind = reply["Config"]["Healthcheck"]["Test"][0].as_str();
    let health_status = match state["Health"]["Status"].as_str() {
        Some(status @ ("healthy" | "unhealthy")) => status,
        // Podman writes `reset` at each start, with or without a check, and keeps it until the first result.
        _ if check_kind.is_some_and(|kind| kind != "NONE") => "starting",
        _ => "none",
    };
    json!({
        "Id": reply["Id"],
        "Name": reply["Name"],
        "Path": reply["Path"],
        "Args": reply["Args"],
        "Config": reply["Config"],
        "NetworkSettings": reply["NetworkSettings"],
        "HostConfig": {"NetworkMode": reply["HostConfig"]["NetworkMode"]},
        "State": {
            "Running": state["Running"],
            "Paused": state["Paused"],
            "Restarting": state["Restarting"],
            "Pid": state["Pid"],
            "StartedAt": state["StartedAt"],
            "Health": {"Status": health_status},
        },
    })
}
