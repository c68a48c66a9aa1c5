//! Forgets what belongs to checkouts that vanished, and names never served, after 30 days of use.
//!
//! Days are counted as the daemon sees them pass. A clock that jumps by years adds one.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use crate::checkout::Checkout;
use crate::home::{Home, is_service_log};
use crate::registry::Registry;

const KEPT_FOR_DAYS: usize = 30;
const DORMANT_AFTER_DAYS: usize = 7;
const SECONDS_IN_A_DAY: i64 = 24 * 60 * 60;
const CHECK_EVERY: Duration = Duration::from_hours(1);

pub async fn keep_expiring(registry: &Registry, home: &Home) {
    loop {
        let days = count_today(&home.days_of_use());
        if let Some(cutoff) = get_cutoff(&days, DORMANT_AFTER_DAYS) {
            registry.edit(|names| names.dormancy_cutoff = Some(cutoff));
        }
        if let Some(cutoff) = get_cutoff(&days, KEPT_FOR_DAYS) {
            expire(registry, &home.service_logs(), cutoff);
        }
        tokio::time::sleep(CHECK_EVERY).await;
    }
}

/// Returns the days of use in the order seen. Losing the file only delays expiry.
fn count_today(file: &Path) -> Vec<Timestamp> {
    let stored = fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut days: Vec<Timestamp> = stored.unwrap_or_default();
    let today = Timestamp::from_second(Timestamp::now().as_second() / SECONDS_IN_A_DAY * SECONDS_IN_A_DAY)
        .unwrap_or_default();
    if !days.contains(&today) {
        days.push(today);
        days.drain(..days.len().saturating_sub(KEPT_FOR_DAYS + 1));
        let _ = fs::write(file, serde_json::json!(days).to_string());
    }
    days
}

/// Returns when the last `day_count` days of use began, once there have been that many.
fn get_cutoff(days: &[Timestamp], day_count: usize) -> Option<Timestamp> {
    // The order seen is not the calendar's once the clock has been set back.
    days[days.len().checked_sub(day_count + 1)?..].iter().copied().min()
}

fn expire(registry: &Registry, service_logs: &Path, cutoff: Timestamp) {
    let is_gone = |checkout: Option<&Checkout>| checkout.is_none_or(|checkout| !checkout.path().exists());
    let table = registry.table();
    registry.edit(|names| {
        names.records.retain(|domain, record| {
            table.names.get(domain).is_some_and(|name| name.claims().next().is_some())
                || record.approval.is_some() && domain.cloud_label().is_some()
                || record.last_used > cutoff
                || !is_gone(record.tenure.checkout.as_ref())
        });
    });
    let stale: HashSet<_> = (registry.observations.ledgers().iter())
        .filter(|ledger| {
            ledger.last_seen().is_some_and(|seen| seen < cutoff) && is_gone(ledger.party.checkout.as_ref())
        })
        .filter(|ledger| table.targets().all(|target| target.ledger.party != ledger.party))
        .map(|ledger| ledger.party.clone())
        .collect();
    registry.observations.forget(|party| stale.contains(party));

    let runs = table.holders.iter().filter_map(|holder| holder.origin.run.as_ref());
    let in_use: HashSet<_> = runs.map(|run| service_logs.join(&run.log)).collect();
    for log in fs::read_dir(service_logs).into_iter().flatten().flatten() {
        let is_old = log.metadata().is_ok_and(|log| log.mtime() < cutoff.as_second());
        if is_old && is_service_log(&log.file_name().to_string_lossy()) && !in_use.contains(&log.path()) {
            let _ = fs::remove_file(log.path());
        }
    }
}
