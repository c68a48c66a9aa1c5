//! Makes an agent run `portzero agents cost-hook` when a session ends.

use std::path::Path;

use portzero_proto::fault::{Failure, Problem};
use portzero_proto::text::shell_word;
use serde_json::json;

use crate::edit::{Added, hooks};
use crate::server::HOME_VARIABLE;
use crate::{AGENTS, INSTRUCTIONS, Machine, Server, disk};

pub const PI: Form = Form::Script(include_str!("pi.js"));
pub const OPENCODE: Form = Form::Script(include_str!("opencode.js"));
const SCRIPT_MARK: &str = "// Written by `portzero agents setup`";

#[derive(Clone, Copy)]
pub struct Hook {
    pub file: &'static str,
    pub form: Form,
}

#[derive(Clone, Copy)]
pub enum Form {
    /// An entry among the user's own hooks. `timeout` is in the agent's unit.
    Entry { timeout: u32 },
    /// A file of ours, for an agent that has plugins instead.
    Script(&'static str),
}

impl Form {
    /// The file's text with the hook, and how to take it out. None when the user has a hook of their own for us.
    pub fn put(
        self,
        file: &Path,
        text: &str,
        server: &Server,
        earlier: Option<&Added>,
    ) -> Result<Option<(String, Option<Added>)>, Failure> {
        match self {
            Self::Script(script) => {
                let settings = server.with_environment(json!({"command": server.command}), "env");
                let instructions = format!("const instructions = {};", json!(INSTRUCTIONS));
                let script = script.replacen("const instructions = \"\";", &instructions, 1).replacen(
                    "const portzero = {};",
                    &format!("const portzero = {settings};"),
                    1,
                );
                Ok((text.is_empty() || text.starts_with(SCRIPT_MARK)).then_some((script, None)))
            }
            Self::Entry { timeout } => {
                let entry =
                    json!({"hooks": [{"type": "command", "command": command(server), "timeout": timeout}]});
                let added = hooks::put(text, entry, earlier).map_err(|flaw| flaw.of(file))?;
                Ok(added.map(|(text, added)| (text, Some(added))))
            }
        }
    }

    pub fn remove(self, file: &Path, text: &str, added: Option<&Added>) -> Result<String, Failure> {
        match (self, added) {
            (Self::Script(_), _) if text.starts_with(SCRIPT_MARK) => Ok(String::new()),
            (Self::Entry { .. }, Some(added)) => hooks::remove(text, added).map_err(|flaw| flaw.of(file)),
            _ => Ok(text.into()),
        }
    }
}

/// Returns a problem if `setup` wrote opencode's plugin without the default export that opencode 2 requires.
pub fn find_outdated_hook(machine: &Machine) -> Option<Problem> {
    let agent = AGENTS.iter().find(|agent| agent.id == "opencode")?;
    let path = machine.expand(agent.folder, &machine.home).join(agent.hook?.file);
    let script = disk::read(&path).ok()?;
    if !script.starts_with(SCRIPT_MARK) || script.contains("export default") {
        return None;
    }
    Some(Problem::new(
        "outdated_hook",
        format!("opencode 2 cannot load {}, which an earlier portzero wrote.", path.display()),
        "Run `portzero agents setup --host opencode`.",
    ))
}

/// The same for every agent, because Grok also runs Claude Code's hooks unless they equal its own.
fn command(server: &Server) -> String {
    let state = server.state.as_deref().map(|state| format!("env {HOME_VARIABLE}={} ", shell_word(state)));
    format!("{}{} {}", state.unwrap_or_default(), shell_word(&server.command), hooks::ARGUMENTS)
}
