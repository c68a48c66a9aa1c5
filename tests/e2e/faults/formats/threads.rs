//! The threads and fixes that version 0.1.0 stored.

use portzero_tests::{Run, json, wait_until};

use super::first_release::run_on_both_databases;
use crate::cost::shop::Shop;

#[test]
fn old_thread_has_no_history_recognises_its_fix_and_can_be_deleted() {
    run_on_both_databases(|world, mut cloud| {
        cloud.start_again();
        wait_until("the server", || cloud.request("GET", "/health").send().status == 200);
        let shop = Shop::at(world, world.mkdir("shop"), world.home().into());
        let thread = shop.portzero("feedback show PZ-1 --json").json();
        assert_eq!(thread["status_changes"], json!([]));
        assert_eq!(thread["fixes"][0]["summary"], "Respelt");

        shop.portzero("feedback reopen PZ-1").ok();
        shop.sh("git commit --amend --message 'Reworded. Fixes PZ-1'");
        assert_eq!(shop.portzero("review --base HEAD~ --json").json()["rejected"], json!(["PZ-1"]));
        shop.portzero("feedback delete PZ-1 --yes").ok();
        shop.portzero("review --delete 1 --yes").ok();
    });
}
