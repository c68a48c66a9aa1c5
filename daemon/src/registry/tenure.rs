//! Which of several claims serves a name. Pure: the same claims and history give the same answer.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::checkouts::CHECKOUT_DELETED;
use crate::checkout::{self, Checkout};
use crate::discovery::{Claim, Claimant};

/// Keys of claimants that have gone are kept too, because an engine's restart hides its containers.
const MAX_SHADOWED: usize = 64;

/// A name's history, as far as it decides who may serve it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tenure {
    /// The claimant that served last, and its checkout.
    pub holder: Option<String>,
    pub checkout: Option<Checkout>,
    /// Claimants that ran while another served. Only those from the same checkout may take over.
    pub shadowed: Vec<String>,
    /// The roots of their checkouts, none of which may take over while the holder may be restarting.
    #[serde(default)]
    pub shadowed_checkouts: Vec<Arc<str>>,
}

impl Tenure {
    /// Returns the index in `claims` of the claim that serves, and the history after that.
    /// `is_restarting` says that the holder stopped only just now.
    pub fn decide(&self, claims: &[Claim], is_restarting: bool) -> (Option<usize>, Self) {
        let usable = || (0..claims.len()).filter(|index| claims[*index].rejection.is_none());
        // A paused container, for one, is rejected and keeps its name. A claim whose checkout is gone does not.
        let incumbent = claims.iter().position(|claim| {
            let is_orphan =
                claim.rejection.as_ref().is_some_and(|rejection| rejection.code == CHECKOUT_DELETED);
            Some(claim.claimant.key()) == self.holder && !is_orphan
        });
        let may_take_over = |index: &usize| {
            let claimant = &claims[*index].claimant;
            let root = claimant.checkout().map(|checkout| &checkout.root);
            let must_wait = is_restarting && root.is_some_and(|root| self.shadowed_checkouts.contains(root));
            checkout::same(claimant.checkout(), self.checkout.as_ref())
                || incumbent.is_none() && !self.was_shadowed(claimant) && !must_wait
        };
        let oldest =
            || usable().filter(may_take_over).min_by_key(|index| claims[*index].claimant.seniority());
        let winner = incumbent.filter(|index| claims[*index].rejection.is_none()).or_else(oldest);
        let Some(holder_index) = winner.or(incumbent) else { return (None, self.clone()) };

        let holder = &claims[holder_index].claimant;
        let mut next =
            Self { holder: Some(holder.key()), checkout: holder.checkout().cloned(), ..self.clone() };
        next.shadowed_checkouts
            .retain(|root| holder.checkout().is_none_or(|checkout| checkout.root != *root));
        for rival in claims.iter().map(|claim| &claim.claimant) {
            if rival.get_tree_key() != holder.get_tree_key() && !next.shadowed.contains(&rival.get_tree_key())
            {
                next.shadowed.push(rival.get_tree_key());
            }
            if let Some(other) =
                rival.checkout().filter(|other| !checkout::same(Some(other), holder.checkout()))
                && !next.shadowed_checkouts.contains(&other.root)
            {
                next.shadowed_checkouts.push(other.root.clone());
            }
        }
        let limit = MAX_SHADOWED.max(claims.len());
        next.shadowed.drain(..next.shadowed.len().saturating_sub(limit));
        next.shadowed_checkouts.drain(..next.shadowed_checkouts.len().saturating_sub(limit));
        (winner, next)
    }

    pub fn was_shadowed(&self, claimant: &Claimant) -> bool {
        self.shadowed.contains(&claimant.key()) || self.shadowed.contains(&claimant.get_tree_key())
    }
}

#[cfg(test)]
mod tests {
    use portzero_proto::fault::Failure;
    use portzero_proto::name::Domain;

    use super::*;
    use crate::discovery::Backend;

    fn claim(second: i64, checkout: Option<&str>) -> Claim {
        Claim {
            domain: Domain::from_stem("db").unwrap(),
            port: None,
            backend: Backend {
                addr: ([127, 0, 0, 1], 1).into(),
                port: 1,
                sockets: vec![],
                passed_over: vec![],
                alternatives: vec![],
            },
            protocol: None,
            rejection: None,
            health_path: None,
            claimant: Claimant::Alias {
                added: jiff::Timestamp::from_second(second).unwrap(),
                checkout: checkout.map(|root| Checkout { root: root.into(), repository: None }),
                needs_listener: false,
                program: "".into(),
            },
        }
    }

    fn winners(rounds: &[&[&Claim]]) -> Vec<Option<usize>> {
        let mut tenure = Tenure::default();
        let decide = |claims: &&[&Claim]| {
            let (winner, next) = tenure.decide(&claims.iter().copied().cloned().collect::<Vec<_>>(), false);
            tenure = next;
            winner
        };
        rounds.iter().map(decide).collect()
    }

    #[test]
    fn the_oldest_serves_and_a_late_listener_does_not_unseat_it() {
        let (early, middle, late) = (claim(1, Some("/a")), claim(2, Some("/a")), claim(3, Some("/a")));
        let rounds = winners(&[&[&late, &middle], &[&early, &middle], &[&late, &early]]);
        assert_eq!(rounds, [Some(1), Some(1), Some(1)]);
    }

    #[test]
    fn another_checkout_waits_until_it_is_restarted() {
        let (first, other, restarted) = (claim(1, Some("/a")), claim(2, Some("/b")), claim(3, Some("/b")));
        assert_eq!(winners(&[&[&first, &other], &[&other], &[&restarted]]), [Some(0), None, Some(0)]);
    }

    #[test]
    fn decide_while_holder_restarts_rejects_shadowed_checkout() {
        let (_, tenure) = Tenure::default().decide(&[claim(1, Some("/a")), claim(2, Some("/b"))], false);
        let winners = ["/a", "/b", "/c"].map(|root| tenure.decide(&[claim(3, Some(root))], true).0);
        assert_eq!(winners, [Some(0), None, Some(0)]);
    }

    #[test]
    fn decide_with_rejected_holder_keeps_name_unless_checkout_is_gone() {
        let holder = claim(1, Some("/a"));
        let other = claim(2, Some("/b"));
        let reject = |code| Claim { rejection: Some(Failure::new(code, "", "")), ..holder.clone() };
        let rounds =
            winners(&[&[&holder], &[&reject("container_paused"), &other], &[&other], &[&other, &holder]]);
        assert_eq!(rounds, [Some(0), None, None, Some(1)]);
        assert_eq!(winners(&[&[&holder], &[&reject(CHECKOUT_DELETED), &other]]), [Some(0), Some(1)]);
    }

    #[test]
    fn two_unknown_checkouts_are_not_taken_for_one() {
        let (first, other) = (claim(1, None), claim(2, None));
        assert_eq!(winners(&[&[&first, &other], &[&other]]), [Some(0), None]);
    }
}
