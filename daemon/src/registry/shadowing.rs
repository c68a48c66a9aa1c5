//! Says why a claim does not serve its name.

use portzero_proto::fault::{Failure, Problem};

use super::RESTART_GRACE;
use super::tenure::Tenure;
use crate::checkout;
use crate::discovery::{Claim, Claimant};

/// `holder` is the claimant that serves in place of `claim`, if any does.
pub fn explain(claim: &Claim, holder: Option<&Claimant>, tenure: &Tenure) -> Problem {
    let domain = &claim.domain;
    let source = claim.claimant.source();
    let stem = domain.stem();
    let rename = format!("give each checkout its own name, as in {stem}.{{worktree}}");
    let failure = match (&claim.rejection, holder) {
        (Some(rejection), _) => rejection.clone(),
        (_, Some(holder)) if checkout::same(holder.checkout(), claim.claimant.checkout()) => Failure::new(
            "shadowed",
            format!("{source} is shadowed: {} claimed {domain} first.", holder.source()),
            "Stop one of the two. If the first stops, the second takes over.",
        ),
        (_, Some(holder)) => Failure::new(
            "shadowed",
            format!(
                "{source} is shadowed: {}, from another checkout, claimed {domain} first.",
                holder.source()
            ),
            format!("Stop the first and restart the second, or {rename}."),
        ),
        (_, None) if tenure.was_shadowed(&claim.claimant) => Failure::new(
            "shadowed",
            format!(
                "{source} stays shadowed, because clients of {domain} expect the other checkout that served it."
            ),
            format!(
                "To take the name over, restart the whole command or run `portzero remove {stem}`. Or {rename}."
            ),
        ),
        (_, None) => Failure::new(
            "takeover_pending",
            format!(
                "{source} gets {domain} if the checkout that served it does not restart within {RESTART_GRACE:?}."
            ),
            format!("Wait for it with `portzero wait {stem}`, or {rename}."),
        ),
    };
    claim.claimant.problem(failure).about(domain)
}
