//! The parts of a session that spans repositories sum to its total.

use std::path::PathBuf;

use crate::ledger::MemoryLedger;
use crate::shop::Shop;

fn create_repository(shop: &Shop, path: &str) -> PathBuf {
    shop.sh(&format!("git init -q -b main {path}; cd {path}; save base"));
    shop.dir.join(path).canonicalize().unwrap()
}

#[test]
fn a_session_in_the_parent_directory_is_divided() {
    let shop = Shop::new();
    let api = create_repository(&shop, "../api");
    let (shop_ledger, agent) = (MemoryLedger::new(&shop), shop.agent_in("a", &shop.home));
    agent
        .says(1)
        .prompt()
        .runs(2, "echo x >> api/a")
        .runs(4, "git -C api add -A && git -C api commit -qm api");
    agent
        .runs(8, "ls")
        .edit_files(16, &["shop/a"], "text")
        .runs(32, "cd shop && git add -A && git commit -m shop");
    assert_eq!(shop_ledger.summarize(&shop.dir), ["shop 56 Measured"]);
    assert_eq!(shop_ledger.create_sibling().summarize(&api), ["api 6 Measured", "none 1 Measured"]);
}

#[test]
fn requests_move_with_their_turn_into_another_repository() {
    for path in ["../backend", "library"] {
        let shop = Shop::new();
        let other = create_repository(&shop, path);
        let shop_ledger = MemoryLedger::new(&shop);
        let mut agent = shop.agent("a");
        agent.runs(1, &format!("cd {path}"));
        assert_eq!(shop_ledger.summarize(&shop.dir), ["none 1 Measured"]);
        agent.dir = other.clone();
        agent.runs(2, "echo x >> a").runs(4, "git add -A && git commit -m other");
        assert_eq!(shop_ledger.summarize(&shop.dir), [""; 0]);
        assert_eq!(shop_ledger.create_sibling().summarize(&other), ["other 7 Measured"]);
    }
}

#[test]
fn edits_in_a_sibling_stay_out_of_this_ledger() {
    let shop = Shop::new();
    let sibling = create_repository(&shop, "../sibling");
    let (shop_ledger, agent) = (MemoryLedger::new(&shop), shop.agent("a"));
    agent
        .runs(1, "echo x >> ../sibling/a")
        .runs(2, "git -C ../sibling add -A && git -C ../sibling commit -m b");
    agent.prompt().runs(4, "echo x >> base && git commit -am typo");
    assert_eq!(shop_ledger.summarize(&shop.dir), ["typo 4 Measured"]);
    assert_eq!(shop_ledger.create_sibling().summarize(&sibling), ["b 3 Measured"]);
}

#[test]
fn one_request_that_edits_two_repositories_is_split() {
    let shop = Shop::new();
    let sibling = create_repository(&shop, "../sibling");
    let shop_ledger = MemoryLedger::new(&shop);
    shop.agent("a").says(10).edit_files(7, &["a", "../sibling/b", "../notes"], "text");
    assert_eq!(shop_ledger.summarize(&shop.dir), ["none 14 Measured"]);
    assert_eq!(shop_ledger.create_sibling().summarize(&sibling), ["none 3 Measured"]);
}

#[test]
fn a_new_repository_at_the_same_path_inherits_no_work() {
    let shop = Shop::new();
    shop.agent("a").runs(1, "echo x >> a").runs(2, "git add -A; git commit -m one");
    shop.sh_in(&shop.home, "rm -rf shop; git init -q shop; cd shop; save a");
    let ledger = MemoryLedger::new(&shop);
    ledger.sync(&shop.dir);
    assert_eq!((ledger.sum_output_tokens(), ledger.fetched_ids.take().len()), (0, 0));
}

#[test]
fn a_clone_keeps_the_part_that_another_clone_recorded() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    shop.sh("git clone -q . ../second");
    let agent = shop.agent("a");
    agent.runs(1, "echo x >> a").prompt().runs(2, "ls").runs(4, "echo x >> ../second/a");
    for dir in ["shop", "second", "shop", "second"] {
        agent.prompt();
        ledger.sync(&shop.home.join(dir));
    }
    assert_eq!(ledger.sum_output_tokens(), 7);
}
