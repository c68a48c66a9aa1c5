//! Bounds what stopped names hold: listeners, lines in the hosts file, and reserved ports.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use portzero_proto::name::Domain;

use super::NameRecord;

/// How many stopped names keep their listener and their real name.
const MAX_LISTENING_STOPPED_NAMES: usize = 256;
/// How many stopped names keep their port number. It leaves half of the port range for new names.
const MAX_STOPPED_NAMES: usize = 5000;

/// Drops the least recently used records past the limit, and returns the names that are dormant: stopped,
/// and last used before `cutoff` or before too many others. A dormant name keeps only its port number.
pub fn select_dormant_names(
    records: &mut BTreeMap<Domain, NameRecord>,
    is_claimed: impl Fn(&Domain) -> bool,
    cutoff: Option<Timestamp>,
) -> HashSet<Domain> {
    let mut stopped: Vec<_> = records
        .iter()
        .filter(|(domain, _)| !is_claimed(domain))
        .map(|(domain, record)| (Reverse(record.last_used), domain.clone()))
        .collect();
    stopped.sort_unstable();
    let mut dormant = HashSet::new();
    for (index, (Reverse(last_used), domain)) in stopped.into_iter().enumerate() {
        if index >= MAX_STOPPED_NAMES && records[&domain].approval.is_none() {
            records.remove(&domain);
        } else if index >= MAX_LISTENING_STOPPED_NAMES || last_used <= cutoff.unwrap_or(Timestamp::UNIX_EPOCH)
        {
            dormant.insert(domain);
        }
    }
    dormant
}

#[cfg(test)]
mod tests {
    use super::*;

    fn make_domain(index: usize) -> Domain {
        Domain::from_stem(&format!("web-{index}")).unwrap()
    }

    fn make_records(count: usize) -> BTreeMap<Domain, NameRecord> {
        let make_record = |index| NameRecord {
            last_used: Timestamp::from_second(index as i64 + 1).unwrap(),
            ..NameRecord::default()
        };
        (0..count).map(|index| (make_domain(index), make_record(index))).collect()
    }

    #[test]
    fn select_dormant_names_over_limits_drops_oldest_and_spares_claimed() {
        let mut records = make_records(MAX_STOPPED_NAMES + 2);
        let dormant = select_dormant_names(&mut records, |domain| *domain == make_domain(0), None);
        assert_eq!([0, 1, 2].map(|index| records.contains_key(&make_domain(index))), [true, false, true]);
        assert_eq!(dormant.len(), MAX_STOPPED_NAMES - MAX_LISTENING_STOPPED_NAMES);
        assert!(dormant.contains(&make_domain(2)) && !dormant.contains(&make_domain(0)));
    }

    #[test]
    fn select_dormant_names_with_cutoff_selects_older_names() {
        let dormant = select_dormant_names(&mut make_records(2), |_| false, Timestamp::from_second(1).ok());
        assert_eq!(dormant, [make_domain(0)].into());
    }
}
