//! The command line's shape. Each command's flags and work stand in its own file under `commands`.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{self, Outcome};
use crate::output::Output;

const ABOUT: &str = "\
Stable names for what you run, and a record of who calls whom.

Set PZ_TUNNEL on a process or container, and it gets a name as soon as it listens:

    portzero start
    PZ_TUNNEL=web npm run dev             # http://web.localhost:7770
    PZ_TUNNEL='api.{worktree}' cargo run  # a name for each worktree
    portzero inspect                      # services, calls and routes";

#[derive(Parser)]
#[command(name = "portzero", version, about = ABOUT)]
pub struct Cli {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Start two small services and show them at work
    Demo(commands::demo::Args),
    /// Start the daemon
    Start(commands::lifecycle::StartArgs),
    /// Stop the daemon. Services keep running
    Stop,
    /// Stop the daemon if it runs, and start it
    Restart,
    /// Say whether the daemon runs
    Status,
    /// Start the daemon at each login
    #[command(subcommand)]
    Autostart(commands::autostart::Args),
    /// Show tunnels, who called whom, and which routes were hit
    Inspect(commands::inspect::Args),
    /// Show recent requests
    Requests(commands::requests::Args),
    /// Forget what was observed
    Clear(commands::requests::ClearArgs),
    /// Print the routes as OpenAPI, or the edges as Mermaid
    Export(commands::export::Args),
    /// Replay the GET and HEAD routes that worked here against a deployment
    Smoke(commands::smoke::Args),
    /// Print a name's URL, also before its service starts
    Url(commands::url::Args),
    /// Print a PZ_URL_* variable for each tunnel
    Env(commands::env::Args),
    /// Wait until a service is ready
    Wait(commands::wait::Args),
    /// Run a command as a tunnel, with PORT set, and keep its output
    Run(commands::run::Args),
    /// Name a port that is already listening
    Add(commands::alias::AddArgs),
    /// Remove an alias, or forget a name that is not in use
    Remove(commands::alias::RemoveArgs),
    /// Print the output of a container, or of a service under `run`
    Logs(commands::logs::Args),
    /// Stop or restart one service
    #[command(subcommand)]
    Service(commands::service::Args),
    /// Open the dashboard, or a tunnel, in the browser
    Open(commands::open::Args),
    /// Find out why a service is missing
    Doctor(commands::doctor::Args),
    /// Make http://NAME.portzero.local work everywhere (Linux; needs sudo, once)
    Setup(commands::setup::Args),
    /// Make browsers and other programs accept our HTTPS certificates
    Trust(commands::trust::Args),
    /// What coding agents' work cost, by commit, pull request and line
    #[command(subcommand)]
    Cost(commands::cost::Args),
    /// Serve MCP on stdio, for coding agents
    Mcp(crate::mcp::Args),
    /// Connect your coding agents, or disconnect them
    #[command(subcommand)]
    Agents(commands::agents::Args),
    /// Teach an agent to extract what production hosting needs
    #[command(subcommand)]
    Skill(commands::skill::Args),
    /// Log in to a server, for shared tunnels, reviewers' comments and agents' cost
    Login(commands::account::LoginArgs),
    /// Log out
    Logout,
    /// Say who is logged in, and where
    Whoami,
    /// Share a service through the server, and print its link
    Publish(commands::publish::Args),
    /// Withdraw a shared service
    Unpublish(commands::publish::UnpublishArgs),
    /// Read and answer reviewers' threads
    #[command(subcommand)]
    Feedback(commands::feedback::Args),
    /// Upload this branch's commits and diff to the server
    Review(commands::review::Args),
    /// Choose the account that this checkout uses, or correct its record after its remote changed
    #[command(subcommand)]
    Repository(commands::repository::Args),
    /// Run or manage the server
    #[command(subcommand)]
    Cloud(commands::cloud::Args),
    /// Print a completion script
    Completions {
        /// The shell that is to read it
        shell: clap_complete::Shell,
    },
    /// List all that Port Zero stored on this machine, and remove it
    Purge(commands::purge::Args),

    #[command(hide = true, name = crate::daemon::launch::DETACHED)]
    Detached,
    #[command(hide = true, name = crate::autostart::MANAGED)]
    Managed,
    #[command(hide = true)]
    ManPages { dir: std::path::PathBuf },
    #[command(hide = true, name = portzero_machine::helper::COMMAND)]
    NamesHelper,
    #[command(hide = true)]
    Supervise(commands::run::supervisor::Args),
    #[command(hide = true)]
    DemoService(commands::demo::service::Args),
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        match self {
            Self::Demo(args) => args.run(output),
            Self::Start(args) => args.run(output),
            Self::Stop => commands::lifecycle::stop(output),
            Self::Restart => commands::lifecycle::restart(output),
            Self::Status => commands::lifecycle::status(output),
            Self::Inspect(args) => args.run(output),
            Self::Url(args) => args.run(output),
            Self::Env(args) => args.run(output),
            Self::Wait(args) => args.run(output),
            Self::Run(args) => args.run(),
            Self::Add(args) => args.run(output),
            Self::Remove(args) => args.run(output),
            Self::Logs(args) => args.run(output),
            Self::Service(args) => args.run(output),
            Self::Open(args) => args.run(output),
            Self::Doctor(args) => args.run(output),
            Self::Setup(args) => args.run(output),
            Self::Trust(args) => args.run(output),
            Self::NamesHelper => {
                crate::daemon::launch::close_inherited_descriptors();
                portzero_machine::helper::run().map(|()| ExitCode::SUCCESS)
            }
            Self::Cost(args) => args.run(output),
            Self::Mcp(args) => args.run(),
            Self::Requests(args) => args.run(output),
            Self::Clear(args) => args.run(output),
            Self::Export(args) => args.run(),
            Self::Smoke(args) => args.run(output),
            Self::Agents(args) => args.run(output),
            Self::Skill(args) => args.run(output),
            Self::Login(args) => args.run(output),
            Self::Logout => commands::account::logout(output),
            Self::Whoami => commands::account::whoami(output),
            Self::Publish(args) => args.run(output),
            Self::Unpublish(args) => args.run(output),
            Self::Feedback(args) => args.run(output),
            Self::Review(args) => args.run(output),
            Self::Repository(args) => args.run(output),
            Self::Cloud(args) => args.run(),
            Self::Autostart(args) => args.run(output),
            Self::Purge(args) => args.run(output),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut public_commands(), "portzero", &mut script);
                crate::output::print(String::from_utf8_lossy(&script).trim_end())
            }
            Self::ManPages { dir } => {
                clap_mangen::generate_to(public_commands(), dir)?;
                Ok(ExitCode::SUCCESS)
            }
            Self::Managed => commands::lifecycle::run_managed(),
            Self::Detached => crate::daemon::launch::run_detached(),
            Self::Supervise(args) => args.run(),
            Self::DemoService(args) => args.run(),
        }
    }
}

/// clap_complete would offer the hidden commands too.
fn public_commands() -> clap::Command {
    let all = Cli::command();
    clap::Command::new("portzero")
        .version(env!("CARGO_PKG_VERSION"))
        .about(ABOUT.lines().next())
        .long_about(ABOUT)
        .args(all.get_arguments())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()))
}

/// What bare `portzero` prints.
pub fn introduce() -> anyhow::Result<ExitCode> {
    crate::output::print(format!("{ABOUT}\n\nTry `portzero demo`. `portzero --help` lists every command."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unexplained(command: &clap::Command) -> Vec<String> {
        let bare = command.get_arguments().filter(|arg| !arg.is_hide_set() && arg.get_help().is_none());
        let own = bare.map(|arg| format!("{} {}", command.get_name(), arg.get_id()));
        own.chain(command.get_subcommands().flat_map(unexplained)).collect()
    }

    #[test]
    fn help_explains_every_argument() {
        assert_eq!(unexplained(&public_commands()), [""; 0]);
    }
}
