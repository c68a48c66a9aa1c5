//! `repository owner`, which shows or sets the account that the checkout uses.

use portzero_daemon::cloud::owner::{Choice, Selection};
use portzero_proto::cloud::owner::{Owner, OwnerSource};
use portzero_proto::ipc::Reply;
use serde::Serialize;

use super::Outcome;
use crate::cloud::{Account, with_account};
use crate::output::{self, Output, Text};

#[derive(Serialize)]
struct OwnerReport {
    /// Null if the user must choose one of `candidates`.
    owner: Option<String>,
    source: Option<OwnerSource>,
    candidates: Vec<String>,
    notes: Vec<String>,
    #[serde(skip)]
    summary: String,
}

pub fn run_command(name: Option<&str>, output: Output) -> Outcome {
    let report = with_account(async |account| build_report(&account, name).await)?;
    let outcome = output.report(&report, |report| Text(report.summary.clone()));
    report.notes.iter().for_each(output::note);
    outcome
}

/// Stores `name` as the owner, if it is given.
async fn build_report(account: &Account, name: Option<&str>) -> Reply<OwnerReport> {
    let resolver = account.load_owner_resolver().await?;
    match resolver.select_owner(name)? {
        Selection::Chosen(choice) => {
            if name.is_some() {
                resolver.remember_choice(&choice).await?;
            }
            Ok(OwnerReport {
                summary: describe_choice(&choice),
                notes: resolver.describe_mismatches(&choice.owner),
                owner: Some(choice.owner.name),
                source: Some(choice.source),
                candidates: Vec::new(),
            })
        }
        Selection::Ambiguous(candidates) => Ok(OwnerReport {
            summary: describe_candidates(&candidates),
            notes: Vec::new(),
            owner: None,
            source: None,
            candidates: candidates.into_iter().map(|candidate| candidate.name).collect(),
        }),
    }
}

fn describe_candidates(candidates: &[Owner]) -> String {
    let names: Vec<_> = candidates.iter().map(Owner::to_string).collect();
    format!(
        "This checkout has no owner yet. Choose {} with `portzero repository owner NAME`.",
        names.join(" or ")
    )
}

fn describe_choice(Choice { owner, source }: &Choice) -> String {
    match source {
        OwnerSource::Requested => format!("This checkout's owner is now {owner}."),
        OwnerSource::Remembered => format!("This checkout's owner is {owner}."),
        OwnerSource::EarlierUse => {
            format!("This checkout's owner is {owner}, which you have used for it before.")
        }
        OwnerSource::Default => {
            format!("This checkout's owner is {owner}, because no team of yours has this repository.")
        }
    }
}
