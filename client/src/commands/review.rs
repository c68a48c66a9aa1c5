//! `review`. Running it is the consent to upload the branch's commits and diff.

use portzero_proto::cloud::feedback::ReviewSummary;

use super::Outcome;
use super::deletion::confirm_deletion;
use crate::cloud::owner::upload_to_owner;
use crate::cloud::with_account;
use crate::output::{self, Output, Text};

#[derive(clap::Args)]
pub struct Args {
    /// What the branch is compared with. Default: the nearest of the remote's default branch, main and master
    #[arg(long, value_name = "REVISION")]
    base: Option<String>,
    /// Upload to this team, or with your own name to your account. It becomes the checkout's owner
    #[arg(long, value_name = "NAME")]
    team: Option<String>,
    /// Upload nothing, and delete the review with this number or URL
    #[arg(long, value_name = "REVIEW", conflicts_with_all = ["base", "team"])]
    delete: Option<String>,
    /// With --delete, do not ask for confirmation
    #[arg(long, short, requires = "delete")]
    yes: bool,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        if let Some(review) = &self.delete {
            return delete_review(review, self.yes, output);
        }
        let receipt = upload_to_owner(self.team.as_deref(), async |account, owner| {
            account.review(self.base.as_deref(), Some(owner)).await
        })?;
        for reference in &receipt.unknown {
            output::note(format!(
                "A commit says that it fixes {reference}, but this repository has no such thread."
            ));
        }
        for reference in &receipt.resolved {
            output::note(format!("{reference} stays resolved. To propose another fix, reopen it first."));
        }
        for reference in &receipt.rejected {
            output::note(format!("{reference} stays open: it was reopened after this change was proposed."));
        }
        output.report(&receipt, |receipt| {
            let commits =
                if receipt.commits == 1 { "1 commit".into() } else { format!("{} commits", receipt.commits) };
            let advanced: String = receipt
                .advanced
                .iter()
                .map(|reference| format!("\nFix proposed for {}", Text(reference)))
                .collect();
            format!("Uploaded {commits} to {}: {}{advanced}", Text(&receipt.owner), Text(&receipt.url))
        })
    }
}

fn delete_review(review: &str, is_confirmed: bool, output: Output) -> Outcome {
    if !is_confirmed {
        let ReviewSummary { repository, owner, branch, author, .. } =
            with_account(async |account| account.get_review(review).await)?;
        confirm_deletion(&format!("the review of {branch} in {owner}'s {repository}, uploaded by {author}"))?;
    }
    let deleted = with_account(async |account| account.delete_review(review).await)?;
    output.report(&deleted, |deleted| format!("Deleted review {}.", deleted.id))
}
