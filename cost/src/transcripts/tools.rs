//! Interprets tool calls and their results, whichever agent made them.

use std::path::Path;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::Value;

use crate::edit_text::EditText;
use crate::session::{Call, CallIndex, CommitReference, Effect, Millis, Session, hash_id};
use crate::shell;

/// A tool with a path argument changes that file if its name contains one of these.
const EDITING_VERBS: [&str; 6] = ["edit", "write", "replace", "patch", "create", "delete"];

pub struct ToolCall {
    id: u64,
    call: Call,
}

/// The arguments that matter, under the names that the agents give them.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    #[serde(alias = "cmd")]
    command: Value,
    #[serde(alias = "dir_path", alias = "directory", alias = "cwd", alias = "working_directory")]
    workdir: Value,
    #[serde(alias = "filePath", alias = "notebook_path", alias = "target_file", alias = "path")]
    file_path: Value,
    #[serde(alias = "patchText", alias = "input")]
    patch: Value,
}

impl ToolCall {
    /// Interprets a call of the tool `name`. `text` is its arguments, as a JSON object.
    pub fn parse(id: &str, name: &str, text: &str) -> Self {
        let arguments: Arguments = serde_json::from_str(text).unwrap_or_default();
        let name = name.to_ascii_lowercase();
        if EDITING_VERBS.iter().any(|verb| name.contains(verb)) {
            let mut effects =
                shell::analyze_patch(arguments.patch.as_str().unwrap_or_default(), Path::new(""));
            effects.extend(arguments.file_path.as_str().map(|path| Effect::Edit(path.into())));
            return Self::new(id, false, effects, || {
                EditText::from_arguments(&serde_json::from_str(text).unwrap_or_default())
            });
        }
        let directory = Path::new(arguments.workdir.as_str().unwrap_or_default());
        let effects = match &arguments.command {
            Value::String(script) => shell::analyze_script(script, directory),
            Value::Array(words) => shell::analyze_argv(words.iter().filter_map(Value::as_str), directory),
            _ => return Self::new(id, false, Vec::new(), EditText::default),
        };
        Self::new(id, true, effects, || EditText::from_source(text))
    }

    /// A patch in the format of `apply_patch`.
    pub fn from_patch(id: &str, patch: &str) -> Self {
        Self::new(id, false, shell::analyze_patch(patch, Path::new("")), || EditText::from_strings([patch]))
    }

    /// A call whose `effects` are known. `build_text` is called only if it edits a file.
    pub fn new(
        id: &str,
        is_shell: bool,
        effects: Vec<Effect>,
        build_text: impl FnOnce() -> EditText,
    ) -> Self {
        let has_edit = effects.iter().any(|effect| matches!(effect, Effect::Edit(_)));
        let text = if has_edit { build_text() } else { EditText::default() };
        Self { id: hash_id(id), call: Call { is_shell, effects, text, ..Call::default() } }
    }

    /// Adds the call to `session`. The returned index belongs in the `calls` of the request that made it.
    pub fn begin(self, session: &mut Session, at: Millis) -> CallIndex {
        session.begin_call(self.id, Call { began: at, ..self.call })
    }

    /// Adds the effects to the open call with the same id, whose script made this call.
    pub fn merge(self, session: &mut Session) {
        if let Some(call) = session.get_open_call(self.id) {
            call.is_shell |= self.call.is_shell;
            call.effects.extend(self.call.effects);
            call.text.extend(self.call.text);
        }
    }
}

pub struct ToolResult {
    id: u64,
    at: Millis,
    announced: Vec<CommitReference>,
}

impl ToolResult {
    /// `output` may be text, or the JSON that holds it.
    pub fn new(id: &str, at: Millis, output: &[u8]) -> Self {
        Self { id: hash_id(id), at, announced: find_announced_commits(output) }
    }

    pub fn end(self, session: &mut Session) {
        session.end_call(self.id, self.at, self.announced);
    }
}

/// Finds `[main 8223c2e] `, `[main (root-commit) 8223c2e] ` and `[detached HEAD 8223c2e] `.
fn find_announced_commits(output: &[u8]) -> Vec<CommitReference> {
    static CLOSE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("] "));
    let parse_reference = |close: usize| {
        let before = &output[close.saturating_sub(300)..close];
        let digits = before.iter().rev().take_while(|byte| byte.is_ascii_hexdigit()).count();
        let (label, prefix) = before.split_at((7..=64).contains(&digits).then(|| before.len() - digits)?);
        let label = label.strip_suffix(b" ")?;
        let label = str::from_utf8(&label[memchr::memrchr(b'[', label)? + 1..]).ok()?;
        let branch = label.split(" (").next().filter(|branch| !branch.contains(' '));
        Some(CommitReference {
            branch: branch.map(Into::into),
            prefix: String::from_utf8_lossy(prefix).into(),
        })
    };
    let mut references: Vec<_> = CLOSE.find_iter(output).filter_map(parse_reference).collect();
    references.dedup();
    references
}
