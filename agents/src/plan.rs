//! Which agents there are, and which of each one's files gets our lines.

use std::path::{Path, PathBuf};

use portzero_proto::fault::Failure;

use crate::edit::{Config, block};
use crate::table::{AGENTS, Agent, Files};
use crate::{Machine, Part, Request, disk};

pub struct Target {
    pub agent: &'static Agent,
    pub project: Option<PathBuf>,
    pub part: Part,
    /// As the agent names it, which tells the format.
    pub path: PathBuf,
    /// With links resolved.
    pub file: PathBuf,
    /// Why the file must not be created.
    pub objection: Option<String>,
}

pub struct Plan<'a> {
    machine: &'a Machine,
    request: &'a Request,
    pub project: Option<PathBuf>,
}

impl<'a> Plan<'a> {
    pub fn new(machine: &'a Machine, request: &'a Request) -> Result<Self, Failure> {
        let folder = |path: &PathBuf| {
            path.canonicalize().ok().filter(|path| path.is_dir()).ok_or_else(|| {
                let message = format!("{} is not a folder.", path.display());
                Failure::new(Failure::USAGE, message, "Give --project-dir the project's top folder.")
            })
        };
        Ok(Self { machine, request, project: request.project.as_ref().map(folder).transpose()? })
    }

    /// Never runs an agent: some make their folders on any command.
    pub fn is_wanted(&self, agent: &Agent) -> bool {
        if !self.request.hosts.is_empty() {
            return self.request.names(agent.id);
        }
        let paths = agent.user.config.iter().flat_map(|files| self.paths(*files, &self.folder(agent)));
        paths.chain([self.folder(agent)]).any(|path| path.exists())
            || agent.programs.iter().any(|program| self.machine.which(program).is_some())
    }

    /// Chosen before anything is written, so that a dry run and the real one agree.
    pub fn targets<'b>(&self, agents: impl IntoIterator<Item = &'b &'static Agent>) -> Vec<Target> {
        let mut targets: Vec<Target> = Vec::new();
        for &agent in agents {
            for part in [Part::Server, Part::Instructions, Part::Hook] {
                let Some((paths, usual)) = self.choices(agent, part) else { continue };
                let planned =
                    |path: &&PathBuf| targets.iter().any(|t| t.path == **path && t.objection.is_none());
                let path = match part {
                    Part::Server => paths.iter().find(|path| has_server(agent, path)),
                    Part::Instructions | Part::Hook => None,
                };
                // A config below the usual one gets no new entry: opencode 2 ignores `config.json`.
                let candidates = match paths.iter().position(|path| *path == usual) {
                    Some(index) if part == Part::Server => &paths[..=index],
                    _ => &paths[..],
                };
                let existing = candidates.iter().find(|path| is_read(path));
                let path = path.or(existing).or(candidates.iter().find(planned));
                let path = path.unwrap_or(&usual).clone();
                let (file, objection) = (disk::resolve(&path), self.would_hide(&path));
                targets.push(Target { agent, project: self.project.clone(), part, path, file, objection });
            }
        }
        targets
    }

    /// Covers agents that are not installed too: teammates share a project's files.
    fn would_hide(&self, new: &Path) -> Option<String> {
        AGENTS.iter().find_map(|agent| {
            let (paths, _) = self.choices(agent, Part::Instructions)?;
            let read = paths.iter().position(|path| is_read(path))?;
            let text = disk::read(&paths[read]).ok().and_then(|text| block::remove(&text).ok());
            let hides = paths[..read].iter().any(|path| path == new);
            (hides && text.is_none_or(|text| !text.trim().is_empty()))
                .then(|| format!("creating it would hide {} from {}", paths[read].display(), agent.name))
        })
    }

    fn folder(&self, agent: &Agent) -> PathBuf {
        self.machine.expand(agent.folder, &self.machine.home)
    }

    /// The files in the agent's order of preference, and the one to create.
    fn choices(&self, agent: &Agent, part: Part) -> Option<(Vec<PathBuf>, PathBuf)> {
        let (scope, base) = match &self.project {
            Some(project) => (&agent.project, project.clone()),
            None => (&agent.user, self.folder(agent)),
        };
        let files = match part {
            Part::Server => scope.config?,
            Part::Instructions => scope.instructions?,
            Part::Hook => {
                let hook = agent.hook.filter(|_| self.project.is_none())?;
                Files { above: &[], usual: hook.file, below: &[] }
            }
        };
        let paths = self.paths(files, &base);
        let usual = paths[files.above.len()].clone();
        Some((paths, usual))
    }

    fn paths(&self, files: Files, base: &Path) -> Vec<PathBuf> {
        let names = [files.above, &[files.usual], files.below].concat();
        names.iter().map(|name| self.machine.expand(name, base)).collect()
    }
}

/// Codex passes over an empty override, so filling one would hide the file below it.
fn is_read(path: &Path) -> bool {
    let is_blank = || disk::read(path).is_ok_and(|text| text.trim().is_empty());
    path.exists() && !(path.ends_with("AGENTS.override.md") && is_blank())
}

fn has_server(agent: &Agent, path: &Path) -> bool {
    disk::read(path)
        .is_ok_and(|text| Config::parse(path, &text, agent.keys).is_ok_and(|c| c.ours().is_some()))
}
