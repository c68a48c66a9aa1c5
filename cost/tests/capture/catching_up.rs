//! What a sync reads and sends again.

use std::time::{Duration, SystemTime};

use portzero_proto::cost::{Period, Total};

use crate::ledger::MemoryLedger;
use crate::shop::Shop;

/// Syncs, and returns the ids of the sessions that were read.
fn list_read_sessions(shop: &Shop, ledger: &MemoryLedger) -> Vec<String> {
    ledger.sync(&shop.dir);
    let mut ids = ledger.fetched_ids.take();
    ids.sort();
    ids
}

#[test]
fn only_changed_and_waiting_sessions_are_read_again() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    let (a, b) = (shop.agent("a"), shop.agent("b"));
    a.runs(1, "save one");
    b.says(2);
    assert_eq!(list_read_sessions(&shop, &ledger), ["a", "b"]);
    assert_eq!(list_read_sessions(&shop, &ledger), [""; 0]);
    shop.sh("save two");
    assert_eq!(list_read_sessions(&shop, &ledger), ["b"], "it waited for a commit");
    a.prompt().says(4);
    assert_eq!(list_read_sessions(&shop, &ledger), ["a"]);
    ledger.uploaded_ids.take();
    ledger.delete_checkpoints();
    assert_eq!(list_read_sessions(&shop, &ledger), ["a", "b"]);
    assert_eq!((ledger.uploaded_ids.take().len(), ledger.sum_output_tokens()), (0, 7));
}

#[test]
fn a_fork_with_unmarked_copies_counts_only_its_own_requests() {
    for is_checkpoint_lost in [false, true] {
        let shop = Shop::new();
        let ledger = MemoryLedger::new(&shop);
        let parent = shop.agent("parent");
        parent.runs(1, "save one");
        ledger.sync(&shop.dir);
        if is_checkpoint_lost {
            ledger.delete_checkpoints();
        }
        let original = shop.home.join(&parent.file);
        std::fs::rename(&original, original.with_file_name("fork.jsonl")).unwrap();
        shop.agent("fork").says(2);
        assert_eq!(ledger.summarize(&shop.dir), ["none 2 Measured", "one 1 Measured"]);
    }
}

#[test]
fn work_outside_the_periods_is_left_out() {
    let shop = Shop::new();
    let mut ledger = MemoryLedger::new(&shop);
    let agent = shop.agent("a");
    let times = [1, 2, 4, 8].map(|tokens| (shop.tick(), agent.says(tokens)).0);
    ledger.periods =
        vec![Period { from: times[1], until: Some(times[2]) }, Period { from: times[3], until: None }];
    assert_eq!(ledger.summarize(&shop.dir), ["none 10 Measured"]);
    ledger.periods[0].from = times[0];
    assert_eq!(ledger.summarize(&shop.dir), ["none 11 Measured"]);
}

#[test]
fn new_prices_apply_to_recent_sessions_and_keep_their_commits() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    shop.sh("git worktree add -q ../removed");
    let agents = [shop.agent("old"), shop.agent_in("recent", &shop.home.join("removed"))];
    agents.iter().for_each(|agent| _ = agent.runs(1000, "echo x >> base; git commit -qam one"));
    let old = std::fs::File::open(shop.home.join(&agents[0].file)).unwrap();
    old.set_modified(SystemTime::now() - Duration::from_secs(31 * 86_400)).unwrap();
    ledger.sync(&shop.dir);
    shop.sh("git worktree remove ../removed; git branch -D removed");
    shop.append("prices.toml", "claude-sonnet-4-6 = { input = 1, output = 1 }");
    assert_eq!(ledger.summarize(&shop.dir), ["one 1000 Measured"; 2]);
    assert_eq!(Total::of(&ledger.list_entries()).cost_usd, Some(0.016));
}

#[test]
fn an_interrupted_import_resumes() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    (0..250).for_each(|index| _ = shop.agent(&index.to_string()).says(1));
    ledger.remaining_uploads.set(1);
    ledger.try_sync(&shop.dir).unwrap_err();
    let recorded_count = ledger.sum_output_tokens() as usize;
    assert!(recorded_count > 0);
    ledger.fetched_ids.take();
    ledger.remaining_uploads.set(usize::MAX);
    assert_eq!(list_read_sessions(&shop, &ledger).len(), 250 - recorded_count);
    assert_eq!(ledger.sum_output_tokens(), 250);
}

#[test]
fn an_unreadable_session_is_reported_unless_it_is_another_repositorys() {
    let shop = Shop::new();
    shop.sh("git init -q ../other; cd ../other; save base");
    for agent in [shop.agent("damaged"), shop.agent_in("foreign", &shop.home.join("other"))] {
        shop.append(&agent.file, "{\"type\":\"assistant\",\"message\":{\"usage\":\n");
    }
    let omissions = MemoryLedger::new(&shop).sync(&shop.dir);
    assert!(omissions.len() == 1 && omissions[0].contains("damaged.jsonl"), "{omissions:?}");
}
