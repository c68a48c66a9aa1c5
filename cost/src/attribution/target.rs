//! The result of attribution: equal shares of a request, each with its commit or with none.

use std::sync::Arc;

use git2::Oid;
use portzero_proto::cost::{Confidence, Evidence, Provenance};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub commit: Option<Oid>,
    pub branch: Option<Arc<str>>,
    pub evidence: Evidence,
    pub provenance: Provenance,
    pub confidence: Confidence,
    pub clone_id: u64,
}

impl Target {
    /// Only a target of `High` confidence is `Measured`.
    pub fn new(
        commit: Option<Oid>,
        branch: Option<Arc<str>>,
        evidence: Evidence,
        confidence: Confidence,
        clone_id: u64,
    ) -> Self {
        let provenance =
            if confidence == Confidence::High { Provenance::Measured } else { Provenance::Inferred };
        Self { commit, branch, evidence, provenance, confidence, clone_id }
    }

    /// Whether no later reading may change it.
    pub fn is_final(&self) -> bool {
        self.commit.is_some() && self.evidence >= Evidence::Edit
    }

    /// Whether it has no support in the session's edits and commits.
    pub fn is_weak(&self) -> bool {
        self.evidence <= Evidence::Time
    }

    /// Returns this target as an inferred one, with at most `confidence`. One with no commit is unchanged.
    pub fn downgrade(self, confidence: Confidence) -> Self {
        match self.commit {
            Some(_) => {
                Self { provenance: Provenance::Inferred, confidence: self.confidence.min(confidence), ..self }
            }
            None => self,
        }
    }
}

/// Share `index` of `count`. A request's other shares may be in other repositories.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Share {
    pub index: usize,
    pub count: usize,
    pub target: Target,
}

impl Share {
    /// Splits a whole request evenly among `targets`.
    pub fn split_among(mut targets: Vec<Target>) -> Vec<Self> {
        if targets.iter().all(|target| *target == targets[0]) {
            targets.truncate(1);
        }
        let count = targets.len();
        targets.into_iter().enumerate().map(|(index, target)| Self { index, count, target }).collect()
    }

    /// Returns this share of `whole`. The shares of a value sum to it exactly.
    pub fn divide(&self, whole: u64) -> u64 {
        whole / self.count as u64 + u64::from((self.index as u64) < whole % self.count as u64)
    }
}
