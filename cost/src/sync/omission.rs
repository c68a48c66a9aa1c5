//! Work that may belong to a repository, and that its ledger lacks.

use std::collections::BTreeMap;
use std::io;
use std::ops::RangeInclusive;

use portzero_proto::cost::{Confidence, Total};

use crate::checkpoint::LostRequests;
use crate::session::{DAY, Millis, convert_to_date};
use crate::transcripts::Transcript;

/// More are counted in one line.
const MAX_MESSAGES: usize = 5;
/// How long before its last change an unreadable session is taken to have begun.
const MAX_SESSION_DURATION: Millis = 30 * DAY;

#[derive(Debug, Clone, PartialEq)]
pub struct Omission {
    pub message: String,
    /// When the commits that contain the work may have been made.
    period: RangeInclusive<Millis>,
}

impl Omission {
    /// Returns one that may affect any commit.
    pub fn new(message: String) -> Self {
        Self { message, period: Millis::MIN..=Millis::MAX }
    }

    pub(super) fn from_read_error(file: &Transcript, error: &io::Error) -> Self {
        let message =
            format!("Cannot read {}, so its requests are not counted: {error}.", file.path.display());
        Self { message, period: file.changed - MAX_SESSION_DURATION..=file.changed + DAY }
    }

    /// Returns one for each day on which `sessions` began to lose requests.
    pub(super) fn from_lost_requests(sessions: impl Iterator<Item = LostRequests>) -> Vec<Self> {
        let mut days: BTreeMap<i64, LostRequests> = BTreeMap::new();
        for lost in sessions {
            let day = days.entry(lost.first.div_euclid(DAY)).or_insert(LostRequests { count: 0, ..lost });
            *day = LostRequests {
                count: day.count + lost.count,
                first: day.first.min(lost.first),
                last: day.last.max(lost.last),
            };
        }
        let omissions = days.into_iter().rev().map(|(day, LostRequests { count, first, last })| {
            let message = format!(
                "Requests of {} that are not counted: {count}. Their directory no longer exists, and no commit shows \
                whether it was a worktree of this repository.",
                convert_to_date(day)
            );
            Self { message, period: first..=last + DAY }
        });
        omissions.collect()
    }

    /// Whether a commit made in the second `commit_time` may lack this work.
    pub fn may_affect(&self, commit_time: i64) -> bool {
        (self.period.start().div_euclid(1000)..=self.period.end().div_euclid(1000)).contains(&commit_time)
    }

    pub fn ends_before(&self, second: i64) -> bool {
        self.period.end().div_euclid(1000) < second
    }

    /// Adds `omissions` to `missing`, and lowers the confidence of `total` if there are any.
    pub fn apply<'a>(
        mut omissions: impl Iterator<Item = &'a Self>,
        total: &mut Total,
        missing: &mut Vec<String>,
    ) {
        for omission in omissions.by_ref().take(MAX_MESSAGES) {
            missing.push(omission.message.clone());
            total.confidence = total.confidence.min(Some(Confidence::Medium));
        }
        let remaining_count = omissions.count();
        if remaining_count > 0 {
            missing.push(format!(
                "{remaining_count} more transcripts or days have requests that are not counted."
            ));
        }
    }
}
