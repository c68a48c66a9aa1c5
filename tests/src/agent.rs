//! Real coding agents, pointed at a scripted model. All of it needs [`Need::Agents`](crate::Need).

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::{Run, Service, Value, World, json};

/// Fixed, because the test has the network to itself and the agents' settings name it.
const MODEL_PORT: u16 = 8700;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    Claude,
    Codex,
    Opencode,
    Opencode2,
    Pi,
    Grok,
    Gemini,
}

impl Agent {
    /// Its program, and its name for `--host`.
    pub fn id(self) -> String {
        match self {
            Self::Opencode2 => Self::Opencode.id(),
            _ => format!("{self:?}").to_lowercase(),
        }
    }

    /// The file that points it at the model.
    fn settings(self) -> (&'static str, String) {
        let url = format!("http://127.0.0.1:{MODEL_PORT}");
        let provider = format!("base_url = \"{url}/v1\"\nenv_key = \"MODEL_KEY\"\n");
        match self {
            Self::Claude => (".claude/settings.json", json!({"env": {"ANTHROPIC_BASE_URL": url}}).to_string()),
            Self::Codex => (
                ".codex/config.toml",
                format!(
                    "model_provider = \"script\"\n\n[model_providers.script]\nname = \"script\"\nwire_api = \"responses\"\n{provider}"
                ),
            ),
            Self::Opencode | Self::Opencode2 => (
                ".config/opencode/opencode.json",
                json!({"provider": {"anthropic": {"options": {"baseURL": format!("{url}/v1")}}}}).to_string(),
            ),
            Self::Pi => (".pi/agent/models.json", json!({"providers": {"anthropic": {"baseUrl": url}}}).to_string()),
            Self::Grok => (
                ".grok/config.toml",
                format!("[model.\"grok-4.5\"]\nmodel = \"grok-4.5\"\napi_backend = \"chat_completions\"\n{provider}"),
            ),
            Self::Gemini => (
                ".gemini/settings.json",
                json!({"security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}}})
                    .to_string(),
            ),
        }
    }

    /// The arguments before the prompt, for one turn that asks no questions.
    fn one_turn(self) -> &'static str {
        match self {
            Self::Claude => "--allowedTools Bash,mcp__portzero --model claude-sonnet-4-6 -p",
            Self::Codex => "exec -s danger-full-access --dangerously-bypass-hook-trust -m gpt-5.5",
            Self::Opencode | Self::Opencode2 => "run -m anthropic/claude-sonnet-4-6",
            Self::Pi => "-p --model anthropic/claude-sonnet-4-6",
            Self::Grok => "--always-approve -m grok-4.5 -p",
            Self::Gemini => "--yolo -m gemini-2.5-pro -p",
        }
    }
}

/// `fixtures/model/server.py`, which describes the script.
pub struct Model {
    _server: Service,
    log: PathBuf,
}

impl Model {
    /// `{step, usage, request}` for each request so far.
    pub fn served(&self) -> Vec<Value> {
        let log = fs::read_to_string(&self.log).unwrap();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The whole request that a step answered.
    #[track_caller]
    pub fn request(&self, step: usize) -> String {
        let served = self.served().into_iter().find(|served| served["step"] == step);
        served.unwrap_or_else(|| panic!("the agent never reached step {step}"))["request"].to_string()
    }
}

impl World {
    /// Puts the agent on the PATH, and writes its settings. One version of opencode replaces the other, and
    /// keeps its settings.
    pub fn install_agent(&self, agent: Agent) {
        let directory = if agent == Agent::Opencode2 { "opencode2/bin" } else { "agents/node_modules/.bin" };
        let link = self.root.join("bin").join(agent.id());
        if !link.exists() {
            let (path, settings) = agent.settings();
            self.write(path, settings);
        }
        self.sudo("ln").arg("-sf").arg(self.tools().join(directory).join(agent.id())).arg(link).ok();
    }

    pub fn agent(&self, agent: Agent, args: &[&str]) -> Command {
        let mut command = self.command(agent.id());
        command
            .args(args)
            .envs(["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "MODEL_KEY"].map(|key| (key, "made-up")));
        command.env("GOOGLE_GEMINI_BASE_URL", format!("http://127.0.0.1:{MODEL_PORT}"));
        // Otherwise they wait for downloads that cannot come.
        let offline =
            ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "OPENCODE_DISABLE_MODELS_FETCH", "PI_OFFLINE"];
        command.envs(offline.map(|switch| (switch, "1"))).env("npm_config_offline", "true");
        command
    }

    /// One turn of the agent. Run it in a repository.
    pub fn prompt(&self, agent: Agent, prompt: &str) -> Command {
        let args: Vec<_> = agent.one_turn().split(' ').chain([prompt]).collect();
        self.agent(agent, &args)
    }

    /// One at a time: drop a model before starting the next.
    pub fn model(&self, script: Value) -> Model {
        let (script, log) =
            (self.write("model/script.json", script.to_string()), self.write("model/log", ""));
        let server = self.listen_on(
            MODEL_PORT,
            self.python("model/server.py").arg(script).arg(&log).env("PORT", MODEL_PORT.to_string()),
        );
        Model { _server: server, log }
    }
}
