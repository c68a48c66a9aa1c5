//! Explains a tag that was set with `docker exec`. Only a container's own configuration is read for tags.

use portzero_proto::fault::{Failure, Problem};
use portzero_proto::tag::TUNNEL;

use super::{Search, at, named};
use crate::discovery::Claimant;
use crate::discovery::containers::procfs::{get_network_namespace_id, read_tree_commands};
use crate::discovery::containers::{Container, NetworkMode};
use crate::host::{Process, net_table};

const ENGINE_CLIENTS: [&str; 4] = ["docker", "docker-compose", "podman", "podman-compose"];
/// Programs that keep a development container running, and never listen.
const IDLE_PROGRAMS: [&str; 13] = [
    "ash",
    "bash",
    "cat",
    "catatonit",
    "dash",
    "docker-init",
    "dumb-init",
    "podman-init",
    "sh",
    "sleep",
    "tail",
    "tini",
    "zsh",
];

impl Search<'_> {
    pub(super) fn explain_container_exec(&mut self, processes: &[Process]) {
        let engine = self.registry.engine.state();
        let mut clients = Vec::new();
        for process in processes {
            if let Some(tag) = find_exec_tag(process) {
                let tagging = self.read_tag(tag, &process.cwd);
                if tagging.entries.iter().all(|entry| self.table.target(&entry.domain).is_some()) {
                    continue;
                }
                let cause = format!(
                    "`{} exec` (pid {}) was given {TUNNEL}, but a tag set inside a running container is not read.",
                    process.program(),
                    process.id.pid
                );
                self.findings.push(at(process, named(Problem::from(build_failure(cause, "PORT")), &tagging)));
                self.explained.insert(process.id.pid);
                clients.push(process);
            }
        }
        for container in engine.containers.values() {
            let is_untagged = container.tagging.entries.is_empty() && container.tagging.failures.is_empty();
            let is_private = container.network_mode == NetworkMode::Private
                && engine.find_network_members(container).next().is_none();
            let Some(pid) = container.pid.filter(|_| is_untagged && is_private) else { continue };
            // Under a rootless engine the process is the user's, and its environment can be read.
            let namespace_id = get_network_namespace_id(pid);
            let tagged_process = processes.iter().find(|process| {
                process.environment.get(TUNNEL).is_some()
                    && get_network_namespace_id(process.id.pid) == namespace_id
            });
            self.explained.extend(tagged_process.map(|process| process.id.pid));
            let is_explained = clients.iter().any(|client| client.command.contains(&container.name));
            if is_explained || self.has_alias(container) || tagged_process.is_none() && !is_idle(pid) {
                continue;
            }
            if let Some(port) = net_table::open_ports(pid).into_iter().min() {
                let cause = format!(
                    "Container {} has no {TUNNEL}, and a command started with `docker exec` listens on its port \
                     {port}. A tag set inside a running container is not read.",
                    container.name
                );
                let failure = build_failure(cause, &port.to_string());
                self.findings.push(Claimant::Container(container.clone()).problem(failure));
            }
        }
    }

    fn has_alias(&self, container: &Container) -> bool {
        container.published.values().any(|addr| self.table.served_at(addr.port()).is_some())
    }
}

fn build_failure(cause: String, port: &str) -> Failure {
    let fix = format!(
        "Recreate the container with the tag: `docker run -e {TUNNEL}=NAME={port}`, `environment` in a compose \
         file, or `containerEnv` in devcontainer.json. Or publish the port and use `portzero add NAME HOST_PORT`."
    );
    Failure::new("tag_in_container_exec", cause, fix)
}

/// Returns the tag in the arguments or the environment of an engine client that runs `exec`.
fn find_exec_tag(process: &Process) -> Option<&str> {
    let is_exec = ENGINE_CLIENTS.contains(&process.program())
        && process.command.iter().find(|word| ["exec", "run"].contains(&word.as_str()))? == "exec";
    if !is_exec {
        return None;
    }
    let assignment = format!("{TUNNEL}=");
    let argument = process.command.iter().find_map(|word| word.split_once(&assignment)?.1.split(' ').next());
    argument.or(process.environment.get(TUNNEL))
}

/// Whether no process that descends from the container's first one can be the listener.
fn is_idle(pid: u32) -> bool {
    read_tree_commands(pid).iter().all(|command| {
        let mut programs = command.iter().filter_map(|word| word.rsplit('/').next());
        programs.find(|program| *program != "busybox").is_some_and(|program| IDLE_PROGRAMS.contains(&program))
    })
}
