//! Reads the listeners of tagged containers that declare no port for their app.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};

use super::{Container, EngineState, NetworkMode, procfs};
use crate::discovery::choice;
use crate::discovery::helper_ports::HelperPorts;
use crate::host::{Environment, net_table};

/// For this long after its start, a container with no declared port is rescanned even if it has a listener.
const STARTUP_PERIOD: SignedDuration = SignedDuration::from_mins(2);
pub const STARTUP_SCAN_INTERVAL: Duration = Duration::from_secs(1);

impl Container {
    /// Whether the app's port can only be found among the container's listeners.
    fn needs_listener_scan(&self) -> bool {
        self.pid.is_some()
            && self.network_mode == NetworkMode::Private
            && self.tagging.entries.iter().any(|named| choice::demanded(named, &self.tagging).is_none())
            && self.ports.iter().all(|port| self.is_helper_port(*port))
    }

    fn has_app_listener(&self) -> bool {
        self.listening_ports.iter().any(|port| !self.is_helper_port(*port))
    }

    /// Returns a copy with its new listeners, if it has any. Closed ones stay, so that no other listener
    /// answers while the app restarts.
    fn read_new_listeners(&self) -> Option<Self> {
        let pid = self.pid?;
        let open_ports = net_table::open_ports(pid);
        if open_ports.iter().all(|port| self.listening_ports.contains(port)) {
            return None;
        }
        let mut scanned = self.clone();
        scanned.listening_ports.extend(open_ports);
        // An entrypoint script may have added flags that the engine does not know.
        for command in procfs::read_tree_commands(pid) {
            let helpers = HelperPorts::parse(&command, &Environment::default());
            if !scanned.helper_ports.contains(&helpers) {
                scanned.helper_ports.push(helpers);
            }
        }
        Some(scanned)
    }
}

pub fn is_starting(container: &Container) -> bool {
    container.needs_listener_scan() && Timestamp::now().duration_since(container.started) < STARTUP_PERIOD
}

/// A scan costs about 10 ms, so it ends once the container has started and has a port for its app.
pub fn is_scan_due(container: &Container) -> bool {
    is_starting(container) || container.needs_listener_scan() && !container.has_app_listener()
}

/// Reads the listeners of the containers for which `is_due` holds. Returns whether any has a new one.
pub async fn scan_listeners(state: &mut EngineState, is_due: fn(&Container) -> bool) -> bool {
    let due = state.containers.values().filter(|container| is_due(container)).cloned();
    let scans =
        join_all(due.map(|container| crate::off_thread(move || container.read_new_listeners()))).await;
    let mut has_changed = false;
    for container in scans.into_iter().flatten() {
        state.containers.insert(container.id.clone(), Arc::new(container));
        has_changed = true;
    }
    has_changed
}
