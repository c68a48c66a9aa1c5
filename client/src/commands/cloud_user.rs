//! `cloud user`: the operator's commands for the server's users.

use portzero_cloud::UserCommand;
use portzero_proto::fault::Failure;

use super::Outcome;
use super::cloud::Storage;
use crate::{http, output};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Create a user, and print their invitation link. Fails if the name exists
    Add {
        #[command(flatten)]
        target: Target,
        /// Let them manage users, deny tunnels and read reports
        #[arg(long)]
        admin: bool,
        /// Print an API token instead, also for a user who exists
        #[arg(long)]
        token: bool,
    },
    /// End a user's password, sessions and earlier links, and print a new link. API tokens keep working
    Reset(Target),
    /// Let a locked-out user back in, and print their invitation link
    Unlock(Target),
    /// Make an existing user a server admin
    Promote(Target),
}

#[derive(clap::Args)]
pub struct Target {
    /// The name that they sign in with
    name: String,
    #[command(flatten)]
    storage: Storage,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (Target { name, storage }, command) = match self {
            Self::Add { target, admin, token: false } => (target, UserCommand::Add { is_admin: admin }),
            Self::Add { target, admin, token: true } => {
                (target, UserCommand::CreateToken { is_admin: admin, label: "made by the operator" })
            }
            Self::Reset(target) => (target, UserCommand::Reset),
            Self::Unlock(target) => (target, UserCommand::Unlock),
            Self::Promote(target) => (target, UserCommand::Promote),
        };
        let Storage { data, database_url } = storage;
        let is_token = matches!(command, UserCommand::CreateToken { .. });
        if !data.exists() {
            if !is_token {
                let message = format!("The data directory {} does not exist.", data.display());
                let fix = "Give the --data of `portzero cloud serve`, after it has run once.";
                return Err(Failure::new("data_directory_missing", message, fix).into());
            }
            output::note(format!(
                "{} is new, so the token works only for a server that is started there.",
                data.display()
            ));
        }
        let run = portzero_cloud::run_user_command(&data, database_url.as_deref(), &name, command);
        let result = http::block_on(run)?;
        if is_token && result.is_existing_user {
            output::note(format!("The user {name} already exists, and this token acts as them."));
        }
        output::print_plain(result.text)
    }
}
