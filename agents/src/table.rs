//! Each agent's particulars. Supporting another agent is one more entry.
//!
//! A path starts at the agent's folder or the project, unless it starts with `~` or `$VARIABLE`.
//! `a|b` means `b` when the variable in `a` is not set. A config's format follows from its extension.

use serde_json::{Value, json};

use crate::Server;
use crate::hook::{self, Form, Hook};
use crate::registrar::{self, Registrar};

pub struct Agent {
    /// The value for `--host`.
    pub id: &'static str,
    pub name: &'static str,
    /// It counts as installed when this folder exists, or one of `programs` is on PATH.
    pub(crate) folder: &'static str,
    pub(crate) programs: &'static [&'static str],
    /// The keys that lead to its servers.
    pub(crate) keys: &'static [&'static str],
    pub(crate) entry: fn(&Server) -> Value,
    pub(crate) registrar: Option<Registrar>,
    /// Only ever the user's: a teammate may not have portzero.
    pub(crate) hook: Option<Hook>,
    pub(crate) user: Scope,
    pub(crate) project: Scope,
}

pub(crate) struct Scope {
    pub config: Option<Files>,
    pub instructions: Option<Files>,
}

/// Files that can do one job. We edit the first that exists, and only ever create `usual`.
#[derive(Clone, Copy)]
pub(crate) struct Files {
    pub above: &'static [&'static str],
    pub usual: &'static str,
    pub below: &'static [&'static str],
}

const fn ranked(above: &'static [&str], usual: &'static str, below: &'static [&str]) -> Option<Files> {
    Some(Files { above, usual, below })
}

const fn file(usual: &'static str) -> Option<Files> {
    ranked(&[], usual, &[])
}

const fn config_only(path: &'static str) -> Scope {
    Scope { config: file(path), instructions: None }
}

const fn hook(file: &'static str, form: Form) -> Option<Hook> {
    Some(Hook { file, form })
}

/// In seconds, and the most that Codex allows.
const HOOK: Form = Form::Entry { timeout: 3 };
const NOTHING: Scope = Scope { config: None, instructions: None };
const MACOS: bool = cfg!(target_os = "macos");
const CODEX_INSTRUCTIONS: Option<Files> = ranked(&["AGENTS.override.md"], "AGENTS.md", &[]);
const PI_INSTRUCTIONS: Option<Files> = ranked(&["AGENTS.override.md"], "AGENTS.md", &["CLAUDE.md"]);

const COMMON: Agent = Agent {
    id: "",
    name: "",
    folder: "",
    programs: &[],
    keys: &["mcpServers"],
    entry: Server::entry,
    registrar: None,
    hook: None,
    user: NOTHING,
    project: NOTHING,
};

pub static AGENTS: &[Agent] = &[
    Agent {
        id: "claude",
        name: "Claude Code",
        folder: "$CLAUDE_CONFIG_DIR|~/.claude",
        programs: &["claude"],
        hook: hook("settings.json", HOOK),
        registrar: Some(registrar::CLAUDE),
        user: Scope {
            config: file("$CLAUDE_CONFIG_DIR/.claude.json|~/.claude.json"),
            instructions: file("CLAUDE.md"),
        },
        project: Scope {
            config: file(".mcp.json"),
            instructions: ranked(&[], "CLAUDE.md", &[".claude/CLAUDE.md", "AGENTS.md"]),
        },
        ..COMMON
    },
    Agent {
        id: "codex",
        name: "Codex",
        folder: "$CODEX_HOME|~/.codex",
        programs: &["codex"],
        hook: hook("hooks.json", HOOK),
        keys: &["mcp_servers"],
        user: Scope { config: file("config.toml"), instructions: CODEX_INSTRUCTIONS },
        project: Scope { config: file(".codex/config.toml"), instructions: CODEX_INSTRUCTIONS },
        ..COMMON
    },
    Agent {
        id: "opencode",
        name: "opencode",
        folder: "$XDG_CONFIG_HOME/opencode|~/.config/opencode",
        programs: &["opencode"],
        hook: hook("plugins/portzero.js", hook::OPENCODE),
        keys: &["mcp"],
        entry: |server| {
            let entry = json!({"type": "local", "command": [server.command, "mcp"]});
            server.with_environment(entry, "environment")
        },
        user: Scope {
            config: ranked(&["opencode.jsonc"], "opencode.json", &["config.json"]),
            instructions: ranked(&[], "AGENTS.md", &["~/.claude/CLAUDE.md"]),
        },
        project: Scope {
            config: ranked(&["opencode.jsonc"], "opencode.json", &[]),
            instructions: ranked(&[], "AGENTS.md", &["CLAUDE.md"]),
        },
        ..COMMON
    },
    Agent {
        id: "pi",
        name: "pi",
        // Too many programs are called `pi` for the name to mean anything.
        folder: "$PI_CODING_AGENT_DIR|~/.pi/agent",
        hook: hook("extensions/portzero.js", hook::PI),
        // Otherwise only scripts that the model writes can reach the tools.
        entry: |server| server.entry_with(json!({"exposure": "direct"})),
        user: Scope { config: file("mcp.json"), instructions: PI_INSTRUCTIONS },
        project: Scope { config: file(".pi/mcp.json"), instructions: PI_INSTRUCTIONS },
        ..COMMON
    },
    Agent {
        id: "grok",
        name: "Grok Build",
        folder: "$GROK_HOME|~/.grok",
        programs: &["grok"],
        hook: hook("hooks/portzero.json", HOOK),
        keys: &["mcp_servers"],
        entry: |server| server.entry_with(json!({"enabled": true})),
        user: Scope { config: file("config.toml"), instructions: file("AGENTS.md") },
        project: Scope {
            config: file(".grok/config.toml"),
            instructions: ranked(&[], "AGENTS.md", &["CLAUDE.md"]),
        },
        ..COMMON
    },
    Agent {
        id: "gemini",
        name: "Gemini CLI",
        folder: "$GEMINI_CLI_HOME/.gemini|~/.gemini",
        programs: &["gemini"],
        hook: hook("settings.json", Form::Entry { timeout: 3000 }),
        user: Scope { config: file("settings.json"), instructions: file("GEMINI.md") },
        project: Scope { config: file(".gemini/settings.json"), instructions: file("GEMINI.md") },
        ..COMMON
    },
    Agent {
        id: "cursor",
        name: "Cursor",
        folder: "~/.cursor",
        programs: &["cursor", "cursor-agent"],
        user: config_only("mcp.json"),
        project: config_only(".cursor/mcp.json"),
        ..COMMON
    },
    Agent {
        id: "windsurf",
        name: "Windsurf",
        folder: "~/.codeium/windsurf",
        programs: &["windsurf"],
        user: config_only("mcp_config.json"),
        ..COMMON
    },
    Agent {
        id: "devin",
        // Devin Desktop is Windsurf's successor, and shares these files with Devin CLI.
        name: "Devin",
        folder: "~/.config/devin",
        programs: &["devin"],
        user: config_only("mcp_config.json"),
        project: config_only(".devin/mcp_config.json"),
        ..COMMON
    },
    Agent {
        id: "zed",
        name: "Zed",
        // `zed` on PATH may be the event daemon of ZFS.
        folder: if MACOS { "~/.config/zed" } else { "$XDG_CONFIG_HOME/zed|~/.config/zed" },
        keys: &["context_servers"],
        user: config_only("settings.json"),
        project: config_only(".zed/settings.json"),
        ..COMMON
    },
    Agent {
        id: "continue",
        name: "Continue",
        folder: "$CONTINUE_GLOBAL_DIR|~/.continue",
        // A config.yaml with only our server in it would replace the user's models.
        user: Scope { config: ranked(&["config.yaml"], "mcpServers/portzero.json", &[]), instructions: None },
        project: config_only(".continue/mcpServers/portzero.json"),
        ..COMMON
    },
    Agent {
        id: "omp",
        name: "omp",
        folder: "~/.omp/agent",
        user: config_only("mcp.json"),
        project: config_only(".omp/mcp.json"),
        ..COMMON
    },
    Agent {
        id: "vscode",
        name: "VS Code",
        folder: if MACOS {
            "~/Library/Application Support/Code/User"
        } else {
            "$XDG_CONFIG_HOME/Code/User|~/.config/Code/User"
        },
        keys: &["servers"],
        entry: |server| server.entry_with(json!({"type": "stdio"})),
        user: config_only("mcp.json"),
        project: config_only(".vscode/mcp.json"),
        ..COMMON
    },
];
