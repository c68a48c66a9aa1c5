//! A repository with a clock of its own, and a Claude Code transcript to write beside it.

use std::cell::Cell;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::Timestamp;
use portzero_cost::Repo;
use portzero_proto::cost::{Entry, Period};
use serde_json::{Value, json};

use crate::ledger::MemoryLedger;

pub const ALWAYS: &[Period] = &[Period { from: Timestamp::UNIX_EPOCH, until: None }];
/// 2026-09-01, when the built-in prices held. It must be in the past, like the times of the files.
const START: i64 = 1_788_220_800;

pub struct Shop {
    _folder: tempfile::TempDir,
    pub home: PathBuf,
    pub dir: PathBuf,
    second: Cell<i64>,
}

impl Shop {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let shop = Self { dir: home.join("shop"), home, _folder: folder, second: START.into() };
        shop.sh_in(
            &shop.home,
            "git init -q -b main shop && cd shop && echo 0 > base && git add . && git commit -qm base",
        );
        shop
    }

    /// Each call is two seconds later than the last.
    pub fn tick(&self) -> Timestamp {
        self.second.set(self.second.get() + 2);
        Timestamp::from_second(self.second.get()).unwrap()
    }

    pub fn advance_one_day(&self) {
        self.second.set(self.second.get() + 86_400);
    }

    /// Later rows are newer than every existing file.
    pub fn advance_to_now(&self) {
        self.second.set(Timestamp::now().as_second());
    }

    pub fn sh(&self, script: &str) -> String {
        self.sh_in(&self.dir, script)
    }

    /// The script has `save NAME`, which writes that file and commits it.
    pub fn sh_in(&self, dir: &Path, script: &str) -> String {
        let date = format!("{} +0000", self.tick().as_second());
        let mut sh = Command::new("sh");
        sh.args([
            "-ec",
            &format!("save() {{ echo \"$1\" >> \"$1\"; git add .; git commit -m \"$1\"; }}\n{script}"),
        ]);
        sh.current_dir(dir).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        sh.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_EDITOR", "true")]);
        for role in ["AUTHOR", "COMMITTER"] {
            let identity = [("NAME", "Dev"), ("EMAIL", "dev@example.com"), ("DATE", &date)];
            sh.envs(identity.map(|(key, value)| (format!("GIT_{role}_{key}"), value)));
        }
        let output = sh.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    pub fn id(&self, revision: &str) -> String {
        self.repo().resolve(revision).unwrap()
    }

    pub fn repo(&self) -> Repo {
        Repo::discover(&self.dir).unwrap()
    }

    pub fn append(&self, file: &str, text: impl AsRef<[u8]>) {
        let path = self.home.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::File::options().create(true).append(true).open(path).unwrap().write_all(text.as_ref()).unwrap();
    }

    pub fn agent(&self, name: &str) -> Agent<'_> {
        self.agent_in(name, &self.dir)
    }

    pub fn agent_in(&self, name: &str, dir: &Path) -> Agent<'_> {
        let file = format!(".claude/projects/shop/{name}.jsonl");
        let agent = Agent { shop: self, file, dir: dir.into(), model: "claude-sonnet-4-6" };
        agent.prompt();
        agent
    }

    /// Returns the entries of a first sync, to an empty ledger.
    pub fn entries(&self) -> Vec<Entry> {
        let ledger = MemoryLedger::new(self);
        assert_eq!(ledger.sync(&self.dir), [""; 0]);
        ledger.list_entries()
    }

    /// Each commit's subject with its output tokens and provenance, as in "one 30 Measured".
    pub fn summary(&self) -> Vec<String> {
        let ledger = MemoryLedger::new(self);
        ledger.summarize(&self.dir)
    }
}

pub struct Agent<'a> {
    shop: &'a Shop,
    pub file: String,
    pub dir: PathBuf,
    pub model: &'static str,
}

impl Agent<'_> {
    pub fn row(&self, mut row: Value) {
        (row["timestamp"], row["cwd"]) = (json!(self.shop.tick()), json!(self.dir));
        self.shop.append(&self.file, format!("{row}\n"));
    }

    pub fn prompt(&self) -> &Self {
        self.row(json!({"type": "user", "message": {"role": "user", "content": "Go on"}}));
        self
    }

    pub fn reply(&self, id: &str, usage: Value, content: Value) {
        let message = json!({"id": id, "model": self.model, "content": content, "usage": usage});
        self.row(json!({"type": "assistant", "message": message}));
    }

    pub fn says(&self, tokens: u64) -> &Self {
        self.reply(&self.shop.tick().to_string(), json!({"output_tokens": tokens}), json!([]));
        self
    }

    /// Makes one request that appends `line` to each of `files` with the `Edit` tool.
    pub fn edit_files(&self, tokens: u64, files: &[&str], line: &str) -> &Self {
        let id = self.shop.tick().to_string();
        let calls = files.iter().map(|file| {
            let path = self.dir.join(file);
            self.shop.append(path.to_str().unwrap(), format!("{line}\n"));
            let input = json!({"file_path": path, "old_string": "", "new_string": format!("{line}\n")});
            json!({"type": "tool_use", "id": format!("{id}{file}"), "name": "Edit", "input": input})
        });
        self.reply(&id, json!({"output_tokens": tokens}), calls.collect());
        self
    }

    pub fn runs(&self, tokens: u64, script: &str) -> &Self {
        let id = self.shop.tick().to_string();
        let call = json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": script}});
        self.reply(&id, json!({"output_tokens": tokens}), json!([call]));
        let result =
            json!({"type": "tool_result", "tool_use_id": id, "content": self.shop.sh_in(&self.dir, script)});
        self.row(json!({"type": "user", "message": {"role": "user", "content": [result]}}));
        self
    }
}
