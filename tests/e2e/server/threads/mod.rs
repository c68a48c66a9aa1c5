//! Threads, their fixes and review records.

mod deletion;
mod diffs;
mod fixes;
mod pages;
mod retries;
mod routes;

use portzero_tests::Cloud;

use super::person::Person;
use super::shop::Shop;

/// Returns the user `dev`, who is logged in, and their published shop.
fn publish_as_dev<'c>(cloud: &'c Cloud) -> (Person<'c>, Shop<'c>) {
    let dev = Person::join(cloud, "dev", &[]);
    dev.log_in();
    (dev, Shop::publish(cloud, "dev"))
}
