//! What the publisher should know before passing a share link on.

use std::collections::BTreeSet;

use portzero_proto::name::Domain;
use portzero_proto::view::{TunnelStatus, Via};

use crate::cloud::credentials::Login;
use crate::cloud::http;
use crate::ops::Call;

impl Call<'_> {
    /// Returns notes on who can reach `domain` through its share link, and what will fail for them.
    pub(super) fn build_notes(&self, domain: &Domain, login: &Login, is_public: bool) -> Vec<String> {
        let state = self.daemon.cloud.state();
        let mut notes = vec![match self.daemon.registry.target(domain) {
            Some(target) => {
                let claimant = &target.claim.claimant;
                format!(
                    "Published {domain}, which is {}. The link works only for {}.",
                    claimant.source(),
                    claimant.describe_program()
                )
            }
            None => format!("Approved {domain} for this repository. Nothing serves it yet."),
        }];
        if http::base_url(&login.server).is_ok_and(|url| http::is_loopback(&url)) {
            notes.push("This link works only on this machine. To share with others, use `portzero login --server URL`.".into());
        }
        let ledgers = self.daemon.registry.observations.ledgers();
        let called = ledgers.iter().filter(|ledger| {
            ledger.edges().iter().any(|edge| edge.via == Via::Browser && *edge.from.name == *domain.as_str())
        });
        for called in called.filter_map(|ledger| ledger.party.domain()).collect::<BTreeSet<_>>() {
            let is_published = state.shares.iter().any(|(label, share)| {
                share.domain == called && state.status(label) == TunnelStatus::Published
            });
            if !is_published {
                notes.push(format!("Its page calls {called}, which is not published, so that will fail for reviewers. Proxy it through the dev server, or publish it too."));
            }
        }
        let who = if is_public {
            "Anyone can visit, even without the link's key"
        } else {
            "Anyone with the link can visit and comment"
        };
        notes.push(format!("{who}. A dev server may serve its source files to them."));
        notes
    }
}
