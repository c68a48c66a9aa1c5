//! What is counted for one route.

use serde::{Deserialize, Serialize};

const MAX_TESTS: usize = 50;
const MAX_TEST_NAME: usize = 200;
const MAX_STATUSES: usize = 24;
/// About an hour. With this, a route has at most 256 latency buckets.
const MAX_MICROS: u64 = 4_000_000_000;
/// Latency buckets per doubling. Eight keep a percentile within 5% of the true value.
const BUCKETS_PER_DOUBLING: u32 = 8;

/// One answered request.
#[derive(Debug, Clone, Copy)]
pub struct Hit<'a> {
    pub status: u16,
    /// Time to the response's head.
    pub micros: u64,
    pub test: Option<&'a str>,
    pub unix_millis: i64,
}

/// This is stored as JSON, so a new field needs a default, and any other change needs a migration.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub count: u64,
    pub statuses: Vec<(u16, u64)>,
    /// Counts by bucket. Sparse, because a full histogram would be kilobytes for each route.
    latencies: Vec<(u16, u64)>,
    /// The minimum and maximum latency. None in rows that were stored without them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    micros_range: Option<(u64, u64)>,
    pub tests: Vec<String>,
    pub last_seen_unix_millis: i64,
}

impl Tally {
    pub fn add(&mut self, hit: Hit<'_>) {
        self.count += 1;
        self.last_seen_unix_millis = hit.unix_millis;
        self.count_status(hit.status, 1);
        self.extend_range((hit.micros, hit.micros));
        count(&mut self.latencies, bucket(hit.micros), 1);
        hit.test.into_iter().for_each(|test| self.name_test(test));
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.last_seen_unix_millis = self.last_seen_unix_millis.max(other.last_seen_unix_millis);
        other.statuses.iter().for_each(|(status, times)| self.count_status(*status, *times));
        if let Some(range) = other.get_micros_range() {
            self.extend_range(range);
        }
        other.latencies.iter().for_each(|(bucket, times)| count(&mut self.latencies, *bucket, *times));
        other.tests.iter().for_each(|test| self.name_test(test));
    }

    /// The time within which `percent` of the requests were answered. It is never outside their range.
    pub fn percentile_millis(&self, percent: u64) -> f64 {
        let mut left = (self.count * percent).div_ceil(100);
        let reached = self.latencies.iter().find(|(_, times)| {
            left = left.saturating_sub(*times);
            left == 0
        });
        let Some(((bucket, _), (min, max))) = reached.zip(self.get_micros_range()) else { return 0.0 };
        (middle(*bucket).round() as u64).max(min).min(max) as f64 / 1000.0
    }

    /// Returns the minimum and maximum latency. Where they were not stored, the midpoints of the outer
    /// buckets stand in for them.
    fn get_micros_range(&self) -> Option<(u64, u64)> {
        let get_midpoint = |(bucket, _): &(u16, u64)| middle(*bucket).round() as u64;
        let estimate =
            || self.latencies.first().map(get_midpoint).zip(self.latencies.last().map(get_midpoint));
        self.micros_range.or_else(estimate)
    }

    /// Must be called before the new samples are added to `latencies`.
    fn extend_range(&mut self, (min, max): (u64, u64)) {
        let (known_min, known_max) = self.get_micros_range().unwrap_or((min, max));
        self.micros_range = Some((known_min.min(min), known_max.max(max)));
    }

    /// Whether the app ever answered as if it had this route.
    pub(crate) fn is_found(&self) -> bool {
        self.statuses.iter().any(|(status, _)| !matches!(status, 404 | 405 | 501))
    }

    /// The memory that its statuses and latencies take.
    pub(crate) fn counter_bytes(&self) -> usize {
        size_of_val(&self.statuses[..]) + size_of_val(&self.latencies[..])
    }

    fn count_status(&mut self, status: u16, times: u64) {
        let has_room =
            self.statuses.len() < MAX_STATUSES || self.statuses.iter().any(|(known, _)| *known == status);
        // HTTP reads an unknown status as the first of its class.
        count(&mut self.statuses, if has_room { status } else { status.min(999) / 100 * 100 }, times);
    }

    fn name_test(&mut self, test: &str) {
        let test = &test[..test.floor_char_boundary(MAX_TEST_NAME)];
        if self.tests.len() < MAX_TESTS && !self.tests.iter().any(|known| known == test) {
            self.tests.reserve_exact(1);
            self.tests.push(test.to_owned());
        }
    }
}

fn count(counts: &mut Vec<(u16, u64)>, key: u16, times: u64) {
    match counts.binary_search_by_key(&key, |(key, _)| *key) {
        Ok(index) => counts[index].1 += times,
        Err(index) => {
            // Most routes have one status and few buckets, and a list would start with room for four.
            counts.reserve_exact(1);
            counts.insert(index, (key, times));
        }
    }
}

fn bucket(micros: u64) -> u16 {
    ((micros.clamp(1, MAX_MICROS) as f32).log2() * BUCKETS_PER_DOUBLING as f32) as u16
}

fn middle(bucket: u16) -> f64 {
    ((f64::from(bucket) + 0.5) / f64::from(BUCKETS_PER_DOUBLING)).exp2()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_tally(samples: &[u64]) -> Tally {
        let mut tally = Tally::default();
        for micros in samples {
            tally.add(Hit { status: 200, micros: *micros, test: None, unix_millis: 0 });
        }
        tally
    }

    #[test]
    fn percentile_of_one_sample_equals_it() {
        for micros in [0, 1, 240_500, 261_000, 2 * MAX_MICROS] {
            let tally = create_tally(&[micros]);
            assert_eq!([50, 95].map(|percent| tally.percentile_millis(percent)), [micros as f64 / 1000.0; 2]);
        }
    }

    #[test]
    fn percentiles_after_merge_stay_within_samples() {
        let mut tally = create_tally(&[261_000]);
        tally.merge(&create_tally(&[481_000]));
        tally.merge(&Tally::default());
        assert_eq!([50, 95].map(|percent| tally.percentile_millis(percent)), [261.0, 481.0]);
    }

    #[test]
    fn tally_stored_without_range_is_not_clamped_to_new_samples() {
        let mut tally = Tally { micros_range: None, ..create_tally(&[240_500; 9]) };
        let stored_median = tally.percentile_millis(50);
        tally.merge(&create_tally(&[1000]));
        assert_eq!(
            [10, 50].map(|percent| tally.percentile_millis(percent).round()),
            [1.0, stored_median.round()]
        );
    }

    #[test]
    fn percentiles_are_within_five_percent_and_survive_a_merge() {
        let mut halves = [Tally::default(), Tally::default()];
        for millis in 1..=1000 {
            halves[millis as usize % 2].add(Hit {
                status: 200,
                micros: millis * 1000,
                test: None,
                unix_millis: 0,
            });
        }
        let [mut all, other] = halves;
        all.merge(&other);
        assert_eq!((all.count, &all.statuses[..]), (1000, &[(200, 1000)][..]));
        for (percent, exact) in [(50, 500.0), (95, 950.0)] {
            assert!((all.percentile_millis(percent) / exact - 1.0).abs() < 0.05);
        }
    }
}
