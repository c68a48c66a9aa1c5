//! Everything that is wrong now, gathered from each part of the daemon.

use portzero_proto::fault::Problem;

use super::Call;
use crate::checkout;
use crate::observe::Party;

impl Call<'_> {
    pub(super) fn problems(&self) -> Vec<Problem> {
        let mut problems = self.daemon.store.problems();
        problems.extend(self.addresses.real.problem.iter().chain(&self.table.problems).cloned());
        problems.extend(self.cloud.problems(&self.table));
        for ledger in self.daemon.registry.observations.ledgers() {
            let callers: std::collections::BTreeSet<_> =
                ledger.edges().into_iter().map(|edge| edge.from).collect();
            problems.extend(callers.iter().filter_map(|from| crossed(from, &ledger.party)));
        }
        problems
    }
}

/// One worktree's code was tested against another's.
fn crossed(from: &Party, to: &Party) -> Option<Problem> {
    let (callers, callees) = from.checkout.as_ref().zip(to.checkout.as_ref())?;
    (callers.is_sibling_of(callees) && callers.path().exists() && callees.path().exists()).then(|| Problem {
        domain: from.domain(),
        checkout: checkout::shown(Some(callers)),
        ..Problem::new(
            "cross_checkout",
            format!("{} in {} called {} in {}, another checkout of the same repository.", from.name, callers.root, to.name, callees.root),
            "Point it at its own checkout's service, as with `portzero run --env 'API_URL={url:api.{worktree}}'`, \
             then run `portzero clear --here` there.",
        )
    })
}
