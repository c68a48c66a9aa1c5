//! `cost settings`.

use std::path::Path;

use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use portzero_git::Checkout;
use portzero_proto::cost::api::{Settings, SettingsChange, Visibility};

use crate::commands::Outcome;
use crate::cost::Server;
use crate::output::{Output, Text};

#[derive(clap::Args)]
pub struct Args {
    /// With `private`, members see only their own figures
    #[arg(long, value_parser = PossibleValuesParser::new(["private", "team"]).map(visibility))]
    visibility: Option<Visibility>,
    /// Keep a comment with the total on each pull request
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    post_to_pr: Option<bool>,
    /// Read the token that the server posts with from stdin
    #[arg(long)]
    github_token_stdin: bool,
}

fn visibility(word: String) -> Visibility {
    if word == "team" { Visibility::Team } else { Visibility::Private }
}

impl Args {
    pub fn run(self, dir: &Path, output: Output) -> Outcome {
        let server = Server::new()?;
        let standing = server.get_standing(&Checkout::of(dir))?;
        let github_token =
            self.github_token_stdin.then(|| std::io::read_to_string(std::io::stdin())).transpose()?;
        let change =
            SettingsChange { visibility: self.visibility, post_to_pr: self.post_to_pr, github_token };
        let settings: Settings = server.post(&format!("ledgers/{}/settings", standing.id), &change)?;
        output.report(&settings, |settings| {
            let rows = [
                ("Visibility", &*settings.visibility.to_string()),
                ("Post to PR", if settings.post_to_pr { "on" } else { "off" }),
                ("GitHub token", if settings.has_github_token { "set" } else { "not set" }),
                ("Webhook URL", &settings.webhook_url),
                ("Webhook secret", &settings.webhook_secret),
            ];
            let rows =
                rows.into_iter().chain(settings.github_fault.as_deref().map(|fault| ("Last failure", fault)));
            rows.map(|(label, value)| format!("{label:16}{}", Text(value))).collect::<Vec<_>>().join("\n")
        })
    }
}
