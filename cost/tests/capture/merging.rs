//! What is recorded never gets worse.

use std::fs;

use serde_json::json;

use crate::ledger::MemoryLedger;
use crate::shop::{Agent, Shop};

const RECORDED: [&str; 2] = ["manual 4 Inferred", "quiet 3 Measured"];
const REMOVE_WORKTREE: &str = "git merge -q topic; git worktree remove ../topic; git branch -d topic";

/// Makes the commits of `RECORDED` in a new worktree.
fn work_in_worktree(shop: &Shop) -> Agent<'_> {
    shop.sh("git worktree add -q ../topic");
    let agent = shop.agent_in("a", &shop.home.join("topic"));
    agent
        .runs(1, "echo x >> a")
        .runs(2, "git add -A && git commit -qm quiet")
        .prompt()
        .runs(4, "echo x >> b");
    shop.sh_in(&agent.dir, "git add -A; git commit -m manual");
    agent
}

/// Makes the ledger's entries look like those of database version 1.
fn remove_sources(ledger: &MemoryLedger) {
    for session in ledger.sessions.borrow_mut().values_mut() {
        session.entries.iter_mut().for_each(|recorded| recorded.source = None);
    }
    ledger.delete_checkpoints();
}

#[test]
fn a_record_outlives_its_evidence() {
    let changes = [
        REMOVE_WORKTREE,
        "git reflog expire --expire=now --all",
        "git worktree move ../topic ../moved",
        "git worktree remove ../topic; git worktree add -qb other ../topic; cd ../topic; echo y > b; git add b; git commit -m typo",
        "git worktree remove ../topic; git init -q ../topic; cd ../topic; save b",
    ];
    for change in changes {
        for is_version_1 in [false, true] {
            let shop = Shop::new();
            let ledger = MemoryLedger::new(&shop);
            work_in_worktree(&shop);
            assert_eq!(ledger.summarize(&shop.dir), RECORDED);
            shop.sh(change);
            if is_version_1 {
                remove_sources(&ledger)
            } else {
                ledger.delete_checkpoints()
            }
            assert_eq!(ledger.summarize(&shop.dir), RECORDED, "{change}");
            shop.agent("a").runs(8, "save resumed");
            let mut expected = [&RECORDED[..], &["resumed 8 Measured"]].concat();
            expected.sort();
            assert_eq!(ledger.summarize(&shop.dir), expected, "{change}, version 1: {is_version_1}");
        }
    }
}

#[test]
fn a_moved_repository_keeps_recorded_work_and_finds_unrecorded_work() {
    for is_recorded in [false, true] {
        let shop = Shop::new();
        let ledger = MemoryLedger::new(&shop);
        shop.agent("a")
            .runs(3, "echo x >> a; git add -A; git commit -qm quiet")
            .prompt()
            .runs(4, "echo x >> b");
        if is_recorded {
            ledger.sync(&shop.dir);
        }
        let moved = shop.home.join("moved");
        fs::rename(&shop.dir, &moved).unwrap();
        shop.sh_in(&moved, "git add -A; git commit -m manual");
        assert_eq!(ledger.summarize(&moved), RECORDED);
    }
}

#[test]
fn a_second_clone_changes_nothing() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    work_in_worktree(&shop);
    ledger.sync(&shop.dir);
    shop.sh(&format!("{REMOVE_WORKTREE}; git clone -q . ../second"));
    assert_eq!(ledger.summarize(&shop.home.join("second")), RECORDED);
    assert_eq!(ledger.summarize(&shop.dir), RECORDED);
}

#[test]
fn a_worktree_that_no_sync_saw_is_recovered_from_its_commits() {
    let shop = Shop::new();
    work_in_worktree(&shop);
    shop.sh(REMOVE_WORKTREE);
    assert_eq!(shop.summary(), RECORDED);

    let shop = Shop::new();
    shop.sh("git worktree add -q ../topic");
    shop.agent_in("a", &shop.home.join("topic")).runs(1, "echo x >> a");
    shop.sh("cd ../topic; git add -A; git commit -m manual; cd ../shop; git worktree remove ../topic");
    assert_eq!(shop.summary(), ["manual 1 Inferred"]);
}

#[test]
fn a_worktree_that_the_session_adds_and_removes_is_this_repositorys() {
    for path in [".worktrees/topic", "../topic"] {
        let shop = Shop::new();
        let mut agent = shop.agent("a");
        agent.runs(1, &format!("git worktree add -q {path}"));
        agent.dir.push(path);
        agent.runs(2, "echo x >> a").runs(4, "git add -A; git commit -qm one");
        agent.dir = shop.dir.clone();
        agent.runs(8, &format!("git merge -q topic; git worktree remove {path}; git branch -d topic"));
        assert_eq!(shop.summary(), ["one 15 Measured"], "{path}");
    }
}

#[test]
fn work_in_a_deleted_directory_that_nothing_identifies_is_reported_as_missing() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    shop.sh("git worktree add -q ../topic; mkdir -p ../far/away");
    shop.agent_in("a", &shop.home.join("topic")).runs(1, "echo x >> a").says(2);
    shop.agent_in("b", &shop.home.join("far/away")).says(4);
    shop.sh("git worktree remove --force ../topic; rm -r ../far");
    let omissions = ledger.sync(&shop.dir);
    assert!(omissions.len() == 1 && omissions[0].contains("not counted: 2."), "{omissions:?}");
    assert_eq!(ledger.sync(&shop.dir), omissions);
    assert_eq!((ledger.sum_output_tokens(), ledger.fetched_ids.take().len()), (0, 0));
}

#[test]
fn an_amend_in_a_removed_worktree_keeps_the_cost() {
    for cleanup in ["", "git branch -d topic"] {
        let shop = Shop::new();
        let ledger = MemoryLedger::new(&shop);
        work_in_worktree(&shop);
        ledger.sync(&shop.dir);
        shop.sh("cd ../topic; echo fix >> b; git commit -a --amend -m reworded");
        shop.sh(&format!("git merge -q topic; git worktree remove ../topic; {cleanup}"));
        ledger.sync(&shop.dir);
        assert_eq!(ledger.sum_commit(&shop.repo(), "HEAD").tokens.output, 4, "{cleanup}");
    }
}

#[test]
fn a_deleted_subagent_transcript_loses_nothing_and_doubles_nothing() {
    for is_version_1 in [false, true] {
        let shop = Shop::new();
        let ledger = MemoryLedger::new(&shop);
        let (main, subagent) = (shop.agent("a"), shop.agent("a/subagents/agent-1"));
        subagent.runs(1, "echo x >> a");
        main.runs(2, "git add -A; git commit -m one");
        ledger.sync(&shop.dir);
        fs::remove_file(shop.home.join(&subagent.file)).unwrap();
        if is_version_1 {
            remove_sources(&ledger);
        }
        shop.advance_one_day();
        main.prompt().runs(4, "save two");
        assert_eq!(ledger.summarize(&shop.dir), ["one 3 Measured", "two 4 Measured"]);
    }
}

#[test]
fn version_1_entries_are_corrected_where_the_evidence_remains() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    shop.agent("a").runs(1, "echo x >> a").says(2);
    shop.sh("git stash -u; save typo; git stash pop; git add -A; git commit -m feature");
    ledger.sync(&shop.dir);
    remove_sources(&ledger);
    for session in ledger.sessions.borrow_mut().values_mut() {
        session.entries.iter_mut().for_each(|recorded| recorded.entry.commit = Some(shop.id("HEAD~")));
    }
    assert_eq!(ledger.summarize(&shop.dir), ["feature 3 Inferred"]);
}

#[test]
fn a_query_during_a_turn_does_not_fix_where_its_reading_goes() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    let agent = shop.agent("a");
    agent.runs(1, "save one").runs(2, "cat base");
    assert_eq!(ledger.summarize(&shop.dir), ["one 3 Measured"]);
    agent.runs(4, "echo x >> base; git commit -am two");
    assert_eq!(ledger.summarize(&shop.dir), ["one 1 Measured", "two 6 Measured"]);
}

#[test]
fn commits_folded_together_in_a_removed_worktree_keep_their_cost() {
    let rewrites = [
        ("GIT_SEQUENCE_EDITOR=\"sed -i.old -e 2s/pick/fixup/ -e 3s/pick/drop/\" git rebase -i main", 3),
        ("git reset --soft main; echo more >> c; git commit -am all", 7),
    ];
    for (rewrite, expected) in rewrites {
        for cleanup in ["", "git branch -d topic"] {
            let shop = Shop::new();
            let ledger = MemoryLedger::new(&shop);
            shop.sh("git branch another; git branch unrelated; git update-ref refs/remotes/origin/old HEAD");
            shop.sh("git worktree add -q ../topic");
            let agent = shop.agent_in("a", &shop.home.join("topic"));
            for (tokens, file) in [(1, "a"), (2, "b"), (4, "c")] {
                agent.runs(
                    tokens,
                    &format!("echo the text of {file} > {file}; git add -A; git commit -m {file}"),
                );
            }
            ledger.sync(&shop.dir);
            shop.sh_in(&agent.dir, rewrite);
            shop.sh(&format!("git merge -q topic; git worktree remove ../topic; {cleanup}"));
            ledger.sync(&shop.dir);
            assert_eq!(
                ledger.sum_commit(&shop.repo(), "HEAD").tokens.output,
                expected,
                "{rewrite}; {cleanup}"
            );
        }
    }
}

#[test]
fn a_forks_copies_stay_uncounted_after_an_upgrade_without_its_parent() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    let parent = shop.agent("parent");
    parent.runs(1, "save one");
    ledger.sync(&shop.dir);
    fs::rename(shop.home.join(&parent.file), shop.home.join(".claude/projects/shop/fork.jsonl")).unwrap();
    shop.advance_to_now();
    shop.agent("fork").says(2);
    ledger.sync(&shop.dir);
    remove_sources(&ledger);
    for expected in [3, 7] {
        ledger.sync(&shop.dir);
        assert_eq!(ledger.sum_output_tokens(), expected);
        shop.agent("fork").says(4);
        ledger.delete_checkpoints();
    }
}

#[test]
fn usage_that_only_the_agents_total_shows_outlives_a_deleted_transcript() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    let (main, subagent) = (shop.agent("a"), shop.agent("a/subagents/agent-1"));
    subagent.runs(500, "save one");
    main.runs(500, "save two");
    main.row(json!({"type": "cost-state", "modelUsage": {main.model: {"outputTokens": 1100}}}));
    let expected = ["one 500 Measured", "two 600 Measured"];
    assert_eq!(ledger.summarize(&shop.dir), expected);
    fs::remove_file(shop.home.join(&subagent.file)).unwrap();
    assert_eq!(ledger.summarize(&shop.dir), expected);
}
