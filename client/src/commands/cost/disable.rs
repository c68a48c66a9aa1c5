//! `cost disable`.

use std::path::Path;

use portzero_cost::{Checkpoint, Repo};
use portzero_daemon::home::Home;
use portzero_git::Checkout;
use portzero_proto::cost::api::{Revocation, Standing};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;
use serde_json::json;

use crate::commands::Outcome;
use crate::cost::{Server, get_state_directory, is_readable};
use crate::output::{Output, Text, confirms};

#[derive(clap::Args)]
pub struct Args {
    /// Also delete what was recorded
    #[arg(long)]
    delete: bool,
    /// Only for your own work, even if you are an owner or admin
    #[arg(long)]
    own: bool,
    /// In the ledger of this team, or with your own name in yours
    #[arg(long, value_name = "NAME")]
    team: Option<String>,
}

impl Args {
    pub fn run(self, home: &Home, dir: &Path, output: Output) -> Outcome {
        let server = Server::new()?;
        let checkout = Checkout::of(dir);
        let standings = server.list_standings(&checkout)?;
        let standing = match &self.team {
            Some(owner) => Some(server.get_owner_standing(&checkout, owner)?),
            None => select_default_standing(&standings)?.cloned(),
        };
        let Some(standing) = standing else {
            return output.report(&json!({"enabled": false, "deleted": false}), |_| {
                "No ledger of this repository takes your work or has figures of yours. \
                 The server's Repositories page lists all that do."
            });
        };
        let revoke = |delete| {
            let revocation = Revocation { delete, own_only: self.own };
            server.post::<Standing>(&format!("ledgers/{}/revoke", standing.id), &revocation)
        };
        revoke(self.delete)?;
        let whose = if standing.manages && !self.own { "everyone's" } else { "your" };
        let owner = Text(&standing.owner);
        let mut is_deleted = self.delete;
        if !is_deleted && confirms(&format!("Delete {whose} figures in the ledger of {owner} too?"))? {
            revoke(true)?;
            is_deleted = true;
        }
        if is_deleted {
            Checkpoint::delete(&get_state_directory(home), &Repo::discover(dir)?);
        }
        let mut lines = vec![format!("Recording of {whose} work in the ledger of {owner} has stopped.")];
        if is_deleted {
            lines.push("The figures are deleted.".into());
        } else {
            let scope = if self.own { " --own" } else { "" };
            lines
                .push(format!("To delete the figures: portzero cost disable --delete{scope} --team {owner}"));
        }
        let others: Vec<_> =
            standings.iter().filter(|other| other.id != standing.id && !other.periods.is_empty()).collect();
        for other in &others {
            lines.push(format!(
                "The ledger of {0} also has figures of yours: portzero cost disable --delete --own --team {0}",
                Text(&other.owner)
            ));
        }
        let is_enabled = others.iter().any(|other| other.agreement.is_some());
        output.report(&json!({"enabled": is_enabled, "deleted": is_deleted, "owner": standing.owner}), |_| {
            lines.join("\n")
        })
    }
}

/// Returns the ledger that takes the user's work, or else the only one in which they can stop or delete
/// anything. A guess among several could delete a whole team's figures.
fn select_default_standing(standings: &[Standing]) -> Reply<Option<&Standing>> {
    if let Some(agreed) = standings.iter().find(|standing| standing.agreement.is_some()) {
        return Ok(Some(agreed));
    }
    let is_candidate =
        |standing: &&Standing| !standing.periods.is_empty() || standing.manages && is_readable(standing);
    let candidates: Vec<_> = standings.iter().filter(is_candidate).collect();
    if candidates.len() > 1 {
        let owners: Vec<_> = candidates.iter().map(|standing| standing.owner.as_str()).collect();
        let message =
            format!("This repository has ledgers of {}, and none takes your work.", owners.join(" and "));
        return Err(Failure::new(Failure::USAGE, message, "Choose one with --team NAME."));
    }
    Ok(candidates.first().copied())
}
