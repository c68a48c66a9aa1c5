//! `agents setup`, `agents remove` and the way to `agents cost-hook`.

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::PossibleValuesParser;
use portzero_agents::{AGENTS, Machine, Outcome as Done, Part, Request, Server, Step};
use portzero_daemon::home::Home;
use portzero_proto::fault::{Failure, Problem};
use serde::Serialize;
use serde_json::json;

use super::Outcome;
use crate::output::{BOLD, DIM, GREEN, Output, RED, Text, YELLOW};

const GENERIC: &str = "generic";

#[derive(clap::Subcommand)]
pub enum Args {
    /// Give each coding agent our MCP server, a few lines of instructions and the cost hook
    Setup(Choice),
    /// Take out all that `agents setup` added
    Remove(Choice),
    /// What agents run when a session ends. It reads their payload from stdin
    CostHook(crate::cost::hook::Args),
}

#[derive(clap::Args)]
pub struct Choice {
    /// Show each file's diff, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Only these agents, found or not. `generic` prints what to paste into any other
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = hosts())]
    host: Vec<String>,
    /// This project's files, instead of those in your home
    #[arg(long, value_name = "DIR")]
    project_dir: Option<PathBuf>,
}

fn hosts() -> PossibleValuesParser {
    PossibleValuesParser::new(AGENTS.iter().map(|agent| agent.id).chain([GENERIC]))
}

#[derive(Serialize)]
struct Report {
    dry_run: bool,
    steps: Vec<Step>,
    notes: Vec<&'static str>,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let is_setup = matches!(self, Self::Setup(_));
        let choice = match self {
            Self::Setup(choice) | Self::Remove(choice) => choice,
            Self::CostHook(hook) => return Ok(hook.run()),
        };
        let request = Request { hosts: choice.host, project: choice.project_dir, dry_run: choice.dry_run };
        let state = Home::locate()?;
        let machine = machine(&state)?;
        let server = Server::on(&machine);
        if request.hosts.iter().any(|host| host == GENERIC) {
            if !is_setup || request.hosts.len() > 1 {
                let fix = "Run `portzero agents setup --host generic` by itself.";
                return Err(Failure::new(Failure::USAGE, "`generic` only prints what to paste.", fix).into());
            }
            return print_generic(&server, output);
        }
        if !request.dry_run {
            state.create()?;
        }
        let act = if is_setup { portzero_agents::setup } else { portzero_agents::remove };
        let steps = act(&machine, &request)?;

        let changed = steps.iter().any(|step| matches!(step.outcome, Done::Changed { .. }));
        let failed = steps.iter().any(|step| matches!(step.outcome, Done::Failed(_)));
        let notes = [
            (
                steps.is_empty() && is_setup,
                "No coding agent was found. Name one with --host, or use `--host generic`.",
            ),
            (steps.is_empty() && !is_setup, "There was nothing to remove."),
            (request.dry_run && !steps.is_empty(), "Nothing was changed. To go ahead, leave out --dry-run."),
            (
                changed && is_setup && request.project.is_some() && !server.is_portable(),
                "The entries name paths on this machine. Before you commit them, put portzero on PATH, unset PORTZERO_HOME and run this again.",
            ),
            (
                is_setup
                    && steps.iter().any(|step| {
                        step.agent == "codex"
                            && step.part == Part::Hook
                            && matches!(step.outcome, Done::Changed { .. })
                    }),
                "Codex runs a new hook only after you trust it, and asks at its next start.",
            ),
            (
                changed && is_setup && !request.dry_run,
                "Restart any agent that is running. To take it all back: portzero agents remove",
            ),
        ];
        let notes = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
        output.report(&Report { dry_run: request.dry_run, steps, notes }, ToString::to_string)?;
        Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

pub fn machine(state: &Home) -> anyhow::Result<Machine> {
    Ok(Machine {
        home: std::env::home_dir().context("There is no home folder. Set HOME.")?,
        state: state.path().into(),
        program: std::env::current_exe()?,
        variables: std::env::vars_os().collect(),
    })
}

/// Returns a problem if a hook in the user's home needs `agents setup` to be run again.
pub fn find_outdated_hook() -> Option<Problem> {
    portzero_agents::find_outdated_hook(&machine(&Home::locate().ok()?).ok()?)
}

fn print_generic(server: &Server, output: Output) -> Outcome {
    let (config, instructions) = (server.generic(), portzero_agents::INSTRUCTIONS);
    output.report(&json!({"config": config, "instructions": instructions}), |_| {
        format!(
            "Add this to the agent's MCP servers:\n\n{config:#}\n\nAnd this to its instructions:\n\n{}",
            instructions.trim_end()
        )
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut paragraphs = Vec::new();
        for steps in self.steps.chunk_by(|a, b| a.agent == b.agent) {
            let name = AGENTS.iter().find(|agent| agent.id == steps[0].agent).map(|agent| agent.name);
            let mut lines = vec![format!("{BOLD}{}{BOLD:#}", name.unwrap_or(&steps[0].agent))];
            lines.extend(steps.iter().flat_map(|step| self.describe(step)));
            paragraphs.push(lines.join("\n"));
        }
        paragraphs.extend(self.notes.iter().map(ToString::to_string));
        f.write_str(&paragraphs.join("\n\n"))
    }
}

impl Report {
    fn describe(&self, step: &Step) -> Vec<String> {
        let (colour, verb, details) = match &step.outcome {
            Done::Changed { diff, command } => {
                let mut details: Vec<_> =
                    command.iter().map(|command| format!("through `{command}`")).collect();
                details.extend(diff.lines().filter(|_| self.dry_run).map(String::from));
                (GREEN, if self.dry_run { "would change" } else { "changed" }, details)
            }
            Done::Unchanged => (DIM, "up to date", Vec::new()),
            Done::Kept { reason } => (YELLOW, "left alone", vec![reason.clone()]),
            Done::Failed(failure) => {
                (RED, "failed", vec![failure.message.clone(), format!("fix: {}", failure.fix)])
            }
        };
        let part = match step.part {
            Part::Server => "MCP server",
            Part::Instructions => "instructions",
            Part::Hook => "cost hook",
        };
        let file = step.file.clone().unwrap_or_default();
        let mut lines = vec![format!("  {part:14}{colour}{verb:14}{colour:#}{}", Text(file.display()))];
        lines.extend(details.iter().map(|detail| format!("      {}", Text(detail))));
        lines
    }
}
