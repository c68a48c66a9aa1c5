//! `repository`. Its `link` and `unlink` correct whether a new remote was taken for a rename.

use anyhow::Context;
use portzero_git::{Checkout, parse_remote_key};
use portzero_proto::cloud::Repository;
use portzero_proto::cloud::repository::RecordSummary;
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;

use super::Outcome;
use crate::cloud::with_account;
use crate::output::{Output, Text};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Show or set the account that gets this checkout's tunnels, threads, reviews and cost
    Owner {
        /// One of your teams, or your own user name
        name: Option<String>,
    },
    /// Keep the ledger, threads and share links that this repository has under another name
    Link {
        /// Its earlier URL, or the key on its page. Default: the remote that this checkout had before
        #[arg(value_name = "URL|KEY")]
        previous: Option<String>,
    },
    /// Make this repository a project of its own, apart from the one that it was taken for a rename of
    Unlink,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        match self {
            Self::Owner { name } => super::owner::run_command(name.as_deref(), output),
            Self::Link { previous } => link_repository(&require_repository()?, previous, output),
            Self::Unlink => unlink_repository(&require_repository()?, output),
        }
    }
}

/// Returns the current directory's checkout, which must be in a repository.
fn require_repository() -> anyhow::Result<Checkout> {
    let checkout = Checkout::of(&std::env::current_dir().context("The current directory is gone")?);
    if checkout.repository.is_none() {
        let message = format!("{} is in no repository.", checkout.root);
        return Err(Failure::new("not_a_repository", message, "Run this in a checkout.").into());
    }
    Ok(checkout)
}

fn link_repository(checkout: &Checkout, previous: Option<String>, output: Output) -> Outcome {
    let repository = checkout.ensure_identity();
    let previous_key = select_previous_key(checkout, &repository, previous)?;
    let request = Repository { previous_keys: vec![previous_key.clone()], ..repository };
    let records = send_request("link", &request)?;
    if records.is_empty() {
        let message = format!("There is no repository {previous_key:.200} that you can see.");
        return Err(
            Failure::new("not_found", message, "The server's Repositories page lists the keys.").into()
        );
    }
    checkout.link_identity(&previous_key).context("Cannot write to the git directory")?;
    output.report(&records, |records| {
        let lines = records.iter().map(|record| {
            let scope = if record.manages {
                "for every clone"
            } else {
                "for this checkout only, until an owner or admin links it too"
            };
            format!("Linked to the record of {} {scope}: {}", Text(&record.owner), Text(&record.url))
        });
        lines.collect::<Vec<_>>().join("\n")
    })
}

fn unlink_repository(checkout: &Checkout, output: Output) -> Outcome {
    let records = send_request("unlink", &checkout.ensure_identity())?;
    checkout.unlink_identity().context("Cannot write to the git directory")?;
    output.report(&records, |records| {
        let lines = records.iter().map(|RecordSummary { owner, key, url, manages, .. }| {
            let (owner, key, url) = (Text(owner), Text(key), Text(url));
            if *manages {
                format!("The record of {owner} is now only that of {key}: {url}\n")
            } else {
                format!(
                    "The record of {owner} keeps this name until an owner or admin unlinks it too: {url}\n"
                )
            }
        });
        lines.collect::<String>()
            + "This checkout has forgotten its earlier names and its owner. Restart its published services."
    })
}

fn select_previous_key(checkout: &Checkout, repository: &Repository, input: Option<String>) -> Reply<String> {
    if let Some(input) = input {
        return Ok(parse_remote_key(&input).unwrap_or_else(|| input.trim().to_lowercase()));
    }
    checkout.get_detached_key().or_else(|| repository.previous_keys.last().cloned()).ok_or_else(|| {
        let fix = "Give its earlier URL, or the key on its page on the server.";
        Failure::new(Failure::USAGE, "This checkout knows of no earlier name of its repository.", fix)
    })
}

fn send_request(operation: &str, repository: &Repository) -> anyhow::Result<Vec<RecordSummary>> {
    with_account(async |account| {
        account.api.post(&format!("/api/repositories/{operation}"), repository).await
    })
}
