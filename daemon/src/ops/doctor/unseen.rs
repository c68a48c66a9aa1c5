//! Looks through the owner's processes for those that were probably meant to be tunnels.

mod container_exec;
mod env_file;
mod multiplexer;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use portzero_proto::fault::Problem;
use portzero_proto::tag::TUNNEL;

use crate::checkout::Checkout;
use crate::discovery::lineage::Lineage;
use crate::discovery::naming::{Site, Tagging};
use crate::host::{Environment, Process};
use crate::registry::{Registry, Table};

struct Search<'a> {
    registry: &'a Registry,
    table: &'a Table,
    findings: Vec<Problem>,
    /// Tagged trees that are accounted for, by their root's pid.
    explained: HashSet<u32>,
    env_files: HashSet<PathBuf>,
}

pub fn explain(registry: &Registry, table: &Table, callers_dir: Option<&Path>) -> Vec<Problem> {
    let explained = table.holders.iter().map(|holder| holder.origin.root.pid).collect();
    let mut search = Search { registry, table, findings: Vec::new(), explained, env_files: HashSet::new() };
    search
        .explained
        .extend(registry.engine.state().containers.values().filter_map(|container| container.pid));
    for (pid, ports) in search.untagged_listeners() {
        search.explain_listener(&Lineage::of(&*registry.host, pid), &ports, callers_dir);
    }
    let host = &*registry.host;
    let known: HashMap<_, _> =
        table.holders.iter().map(|holder| (holder.process.id.pid, &holder.process)).collect();
    let read_process = |pid| known.get(&pid).copied().cloned().or_else(|| host.process(pid));
    let processes: Vec<_> = host.pids().into_iter().rev().filter_map(read_process).collect();
    search.explain_stale_tags(&processes);
    search.explain_tagged_clients(&processes);
    search.explain_container_exec(&processes);
    search.explain_silent_trees(&processes);
    if let Some(finding) = callers_dir.and_then(|dir| search.only_in_env_file(dir)) {
        search.findings.push(finding);
    }
    search.findings
}

impl Search<'_> {
    fn untagged_listeners(&self) -> BTreeMap<u32, BTreeSet<u16>> {
        let named: HashSet<_> = self.table.targets().map(|target| target.claim.backend.addr.port()).collect();
        let own: HashSet<_> =
            self.table.names.values().filter_map(|name| name.own_port.as_ref().ok()).collect();
        let unnamed = |port| !named.contains(&port) && !own.contains(&port);
        let listeners: Vec<_> =
            self.table.listeners.iter().filter(|l| l.is_ours && unnamed(l.addr.port())).collect();
        let holders =
            self.registry.host.holders(&listeners.iter().map(|listener| listener.socket).collect::<Vec<_>>());
        let mut ports: BTreeMap<u32, BTreeSet<u16>> = BTreeMap::new();
        for listener in listeners {
            let pids = holders.get(&listener.socket).map_or(&[][..], |pids| pids);
            let is_known = |pid: &u32| {
                *pid == std::process::id() || self.table.holders.iter().any(|h| h.process.id.pid == *pid)
            };
            if let Some(pid) = pids.last().filter(|_| !pids.iter().any(is_known)) {
                ports.entry(*pid).or_default().insert(listener.addr.port());
            }
        }
        ports
    }

    fn explain_listener(&mut self, lineage: &Lineage, ports: &BTreeSet<u16>, callers_dir: Option<&Path>) {
        // The server of `login --local` is the daemon's child, and has an empty environment.
        if lineage.0.first().is_some_and(|process| process.parent == std::process::id()) {
            return;
        }
        let (Some(process), Some(port)) = (lineage.0.first(), ports.first()) else { return };
        let who = format!("{} (pid {}) listens on port {port}", process.program(), process.id.pid);
        // A multiplexer's own tag is not meant for the windows from which it was removed.
        let origin = lineage.origin().filter(|origin| {
            !lineage
                .0
                .iter()
                .any(|above| above.id == origin.root && multiplexer::detect_multiplexer(above).is_some())
        });
        let finding = if let Some(origin) = origin {
            // Under a tree that serves, an untagged helper is nothing that anybody misses. Nor is the socket
            // that a tagged process manager holds for an untagged app.
            if origin.root == process.id
                || self.table.holders.iter().any(|holder| holder.origin.root == origin.root)
            {
                return;
            }
            self.explained.insert(origin.root.pid);
            let cause = format!(
                "{who} without {TUNNEL}, although pid {}, which started it, has it: a task runner stripped it.",
                origin.root.pid
            );
            let fix = "Let it through (Turborepo: \"globalPassThroughEnv\": [\"PZ_*\"]), or put `portzero run --` in the package's own script.";
            named(Problem::new("tag_stripped", cause, fix), &self.registry.namer.read(origin.site()))
        } else if process.environment.is_erased {
            Problem::new(
                "environment_erased",
                format!(
                    "{who} and has erased its environment, so a {TUNNEL} that it was given cannot be read."
                ),
                format!(
                    "Start it with `portzero run --name NAME -- COMMAND`, or name it now: `portzero add NAME {port}`."
                ),
            )
        } else if let Some(finding) = self.only_in_env_file(&process.cwd) {
            Problem { cause: format!("{who}. {}", finding.cause), ..finding }
        } else if let Some(finding) = multiplexer::explain_untagged_window(lineage, &who, callers_dir) {
            finding
        } else {
            return;
        };
        self.findings.push(at(process, finding));
    }

    fn explain_silent_trees(&mut self, processes: &[Process]) {
        let host = &*self.registry.host;
        for process in processes.iter().filter(|process| process.environment.get(TUNNEL).is_some()) {
            if self.explained.contains(&process.id.pid) {
                continue;
            }
            let lineage = Lineage::of(host, process.id.pid);
            let is_explained = lineage.0.iter().any(|above| self.explained.contains(&above.id.pid));
            let Some(origin) = lineage.origin().filter(|_| !is_explained) else { continue };
            self.explained.insert(origin.root.pid);
            let tagging = self.registry.namer.read(origin.site());
            self.findings.extend(tagging.failures.iter().map(|failure| at(process, failure.clone().into())));
            let is_missed = tagging.entries.iter().any(|entry| self.table.target(&entry.domain).is_none());
            if is_missed && process.id.pid != std::process::id() {
                let cause = format!(
                    "{} (pid {}) carries {TUNNEL}, but has no TCP listener yet.",
                    process.program(),
                    process.id.pid
                );
                let fix = "Wait for it with `portzero wait NAME`, or look at its output for why it has not started.";
                self.findings.push(at(process, named(Problem::new("not_listening", cause, fix), &tagging)));
            }
        }
        // Its only listener may be a debugger's.
        for holder in &self.table.holders {
            let is_unaccounted = |domain| {
                self.table.names.get(domain).is_none_or(|name| name.claims().next().is_none())
                    && self.table.problems_of(domain).next().is_none()
            };
            if holder.tagging.entries.iter().any(|entry| is_unaccounted(&entry.domain)) {
                let cause = format!(
                    "{} (pid {}) has no TCP listener yet, other than a debugger's.",
                    holder.process.program(),
                    holder.process.id.pid
                );
                let problem = Problem::new(
                    "not_listening",
                    cause,
                    "Let it run on, or name the port: PZ_TUNNEL=NAME=PORT.",
                );
                self.findings.push(at(&holder.process, named(problem, &holder.tagging)));
            }
        }
    }

    /// Reads the value `tag` as that of a process in `directory`.
    fn read_tag(&self, tag: &str, directory: &Path) -> Tagging {
        let checkout = Checkout::of(directory);
        let environment =
            Environment { variables: [(TUNNEL.to_owned(), tag.to_owned())].into(), is_erased: false };
        self.registry.namer.read(Site {
            checkout: Some(&checkout),
            compose_service: None,
            environment: &environment,
        })
    }
}

fn named(problem: Problem, tagging: &Tagging) -> Problem {
    Problem { domain: tagging.entries.first().map(|entry| entry.domain.clone()), ..problem }
}

fn at(process: &Process, problem: Problem) -> Problem {
    Problem {
        source: Some(process.source()),
        checkout: Some(Checkout::of(&process.cwd).root.to_string()),
        ..problem
    }
}
