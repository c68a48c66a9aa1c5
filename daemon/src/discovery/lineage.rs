//! Which tag applies to a process, judged from it and its ancestors.

use std::path::Path;

use portzero_proto::tag;

use super::naming::Site;
use crate::checkout::Checkout;
use crate::host::{Environment, Host, Process, ProcessId};

const MAX_DEPTH: usize = 64;

/// A process, then its ancestors for as long as they are the owner's.
pub struct Lineage(pub Vec<Process>);

/// Where a tag came from.
#[derive(Debug, Clone)]
pub struct Origin {
    /// The topmost process with this tag. Everything below it is one process tree.
    pub root: ProcessId,
    pub environment: Environment,
    pub checkout: Checkout,
    pub run: Option<Run>,
}

/// The `portzero run` that a process is under.
#[derive(Debug, Clone)]
pub struct Run {
    pub supervisor: ProcessId,
    pub log: String,
}

impl Lineage {
    pub fn of(host: &dyn Host, pid: u32) -> Self {
        Self(
            std::iter::successors(host.process(pid), |child| host.process(child.parent))
                .take(MAX_DEPTH)
                .collect(),
        )
    }

    /// The tag under which the process may serve. One that was taken out of its environment stays
    /// out, except under `portzero run`, where the user asked for the whole tree.
    pub fn serving_origin(&self) -> Option<Origin> {
        let nearest = self.nearest_tagged()?;
        let was_erased = self.0[..nearest].iter().all(|process| process.environment.is_erased);
        self.origin().filter(|origin| was_erased || origin.run.is_some())
    }

    /// The nearest tag, however it was lost on the way down: a service's children are the service.
    pub fn origin(&self) -> Option<Origin> {
        let line = &self.0[self.nearest_tagged()?..];
        let nearest = &line[0];
        let topmost_with = |key| {
            let value = nearest.environment.get(key)?;
            let setting = line.iter().filter(|process| process.environment.get(key).is_some());
            setting.take_while(|process| process.environment.get(key) == Some(value)).last()
        };
        let root = topmost_with(tag::TUNNEL)?;
        let supervisor = topmost_with(tag::RUN);
        let run = supervisor.zip(nearest.environment.get(tag::RUN));
        let run = run.map(|(supervisor, log)| Run { supervisor: supervisor.id, log: log.to_owned() });
        let anchor = supervisor.filter(|supervisor| supervisor.id == root.id).unwrap_or(nearest);
        Some(Origin {
            root: root.id,
            environment: nearest.environment.clone(),
            checkout: checkout_of(anchor),
            run,
        })
    }

    fn nearest_tagged(&self) -> Option<usize> {
        self.0.iter().position(|process| process.environment.get(tag::TUNNEL).is_some())
    }
}

impl Origin {
    pub fn site(&self) -> Site<'_> {
        Site { checkout: Some(&self.checkout), compose_service: None, environment: &self.environment }
    }
}

/// A server that has left its repository, as daemons do, still belongs to where it was started.
fn checkout_of(process: &Process) -> Checkout {
    let current = Checkout::of(&process.cwd);
    if current.repository.is_some() || process.is_cwd_deleted || current.path().join(".git").exists() {
        return current;
    }
    let started_in = process.environment.variables.get("PWD").map(|dir| Checkout::of(Path::new(dir)));
    started_in.filter(|checkout| checkout.repository.is_some()).unwrap_or(current)
}
