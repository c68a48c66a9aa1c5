//! `publish` and `unpublish`.

use portzero_proto::cloud::owner::{ALREADY_PUBLISHED, PublishOutcome};
use portzero_proto::ipc;

use super::Outcome;
use crate::cloud::owner::prompt_for_owner;
use crate::daemon::Daemon;
use crate::output::{self, Output, Text, confirms};

#[derive(clap::Args)]
pub struct Args {
    /// A cloud name, or the local name of a running service
    name: String,
    /// Let in visitors who do not have the share link
    #[arg(long)]
    public: bool,
    /// Share it under this team, or with your own name under your account. It becomes the checkout's owner
    #[arg(long, value_name = "NAME")]
    team: Option<String>,
    /// End the share link that the service has under another account
    #[arg(long)]
    replace: bool,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let daemon = Daemon::here()?;
        let command = self.format_team_command();
        let mut request =
            ipc::Publish { name: self.name, is_public: self.public, team: self.team, replace: self.replace };
        let published = loop {
            match daemon.ask(request.clone()) {
                Ok(PublishOutcome::Published(published)) => break published,
                Ok(PublishOutcome::AmbiguousOwner(candidates)) => {
                    request.team = Some(prompt_for_owner(&candidates, &command)?.name);
                }
                Err(failure)
                    if failure.code == ALREADY_PUBLISHED
                        && confirms(&format!("{} Continue?", Text(&failure.message)))? =>
                {
                    request.replace = true;
                }
                Err(failure) => return Err(failure.into()),
            }
        };
        published.tunnel.notes.iter().for_each(output::note);
        output.report(&published, |published| Text(published.tunnel.share_link.clone()))
    }

    /// Returns this command line, ending in `--team` without its value.
    fn format_team_command(&self) -> String {
        let public = if self.public { " --public" } else { "" };
        let replace = if self.replace { " --replace" } else { "" };
        format!("portzero publish {}{public}{replace} --team", self.name)
    }
}

#[derive(clap::Args)]
pub struct UnpublishArgs {
    /// The name that was published
    name: String,
}

impl UnpublishArgs {
    /// The name that was published
    pub fn run(self, output: Output) -> Outcome {
        output.report(&Daemon::here()?.ask(ipc::Unpublish { name: self.name })?, |done| done.message.clone())
    }
}
