//! `setup` and `remove` on real files in a temporary home.

mod choosing;
mod hooks;
mod layouts;
mod ownership;
mod quoted_markers;
mod refusals;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use portzero_agents::{Machine, Outcome, Request, Step};
use tempfile::TempDir;

const CURSOR: &str = ".cursor/mcp.json";
const ZED: &str = ".config/zed/settings.json";
const CODEX: &str = ".codex/config.toml";
const CONTINUE: &str = ".continue/config.yaml";
const RULES: &str = ".codex/AGENTS.md";

struct Home {
    machine: Machine,
    _root: TempDir,
}

impl Home {
    fn with(files: &[(&str, &str)]) -> Self {
        let root = TempDir::new().unwrap();
        let [home, state] = ["home", "state"].map(|name| root.path().canonicalize().unwrap().join(name));
        [&home, &state].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let machine = Machine { home, state, program: "/opt/portzero".into(), variables: BTreeMap::new() };
        let home = Self { machine, _root: root };
        files.iter().for_each(|(file, text)| home.write(file, text));
        home
    }

    fn path(&self, file: &str) -> PathBuf {
        self.machine.home.join(file)
    }

    fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    fn setup(&self, request: &Request) -> Vec<Step> {
        portzero_agents::setup(&self.machine, request).unwrap()
    }

    fn remove(&self, request: &Request) -> Vec<Step> {
        portzero_agents::remove(&self.machine, request).unwrap()
    }

    /// Every file with its bytes and every folder, the state's too.
    fn snapshot(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        fn walk(path: &Path) -> Vec<(PathBuf, Option<Vec<u8>>)> {
            let inside = path.read_dir().into_iter().flatten().flat_map(|entry| walk(&entry.unwrap().path()));
            inside.chain([(path.into(), fs::read(path).ok())]).collect()
        }
        walk(self.machine.home.parent().unwrap()).into_iter().collect()
    }

    fn outcome<'a>(&self, steps: &'a [Step], file: &str) -> &'a Outcome {
        let step = steps.iter().find(|step| step.file == Some(self.path(file)));
        &step.unwrap_or_else(|| panic!("no {file} in {steps:#?}")).outcome
    }
}

fn found() -> Request {
    Request::default()
}

fn hosts(ids: &[&str]) -> Request {
    Request { hosts: ids.iter().map(|id| id.to_string()).collect(), ..found() }
}
