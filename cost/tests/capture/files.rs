//! Work goes to the commit that contains it.

use portzero_proto::cost::Confidence;

use crate::ledger::MemoryLedger;
use crate::shop::Shop;

#[test]
fn stashed_work_skips_the_commits_made_meanwhile() {
    for file in ["feature", "base"] {
        for is_queried_meanwhile in [false, true] {
            let shop = Shop::new();
            let ledger = MemoryLedger::new(&shop);
            shop.sh("seq 20 > base; git commit -qam lines");
            shop.agent("a").says(1).edit_files(2, &[file], "the agent's own line").says(4);
            shop.sh("git stash -u; sed -i.old 1s/1/corrected/ base; rm base.old; git commit -am typo");
            if is_queried_meanwhile {
                assert_eq!(ledger.summarize(&shop.dir), ["none 7 Measured"], "{file}");
            }
            shop.sh("git stash pop; git add -A; git commit -m feature");
            assert_eq!(ledger.summarize(&shop.dir), ["feature 7 Inferred"], "{file}");
            assert_eq!(ledger.sum_commit(&shop.repo(), "HEAD").confidence, Some(Confidence::Medium));
        }
    }
}

#[test]
fn an_edit_with_no_text_to_compare_has_low_confidence_after_a_stash() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    shop.agent("a").runs(1, "echo x >> base");
    shop.sh("git stash; echo y >> base; git commit -am typo");
    ledger.sync(&shop.dir);
    assert_eq!(ledger.sum_commit(&shop.repo(), "HEAD").confidence, Some(Confidence::Low));
}

#[test]
fn split_commits_take_their_own_files() {
    let shop = Shop::new();
    let agent = shop.agent("a");
    agent.runs(1, "ls").edit_files(2, &["feature"], "one").runs(4, "cat base").runs(8, "echo x >> base");
    agent.runs(16, "git commit -m docs base");
    assert_eq!(shop.summary(), ["docs 28 Measured", "none 3 Measured"]);
    agent.runs(32, "git add -A && git commit -qm feature").says(64);
    assert_eq!(shop.summary(), ["docs 28 Measured", "feature 99 Measured"]);
}

#[test]
fn a_request_that_edits_files_of_several_commits_is_split_by_file() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    shop.agent("a").says(30).edit_files(3, &["a", "b", "c"], "text");
    shop.sh("git add a; git commit -m one");
    assert_eq!(ledger.summarize(&shop.dir), ["none 22 Measured", "one 11 Inferred"]);
    shop.sh("git add -A; git commit -m two");
    assert_eq!(ledger.summarize(&shop.dir), ["one 11 Inferred", "two 22 Inferred"]);
}

#[test]
fn two_agents_in_one_worktree_keep_to_their_own_files() {
    let shop = Shop::new();
    let (first, second) = (shop.agent("a"), shop.agent("b"));
    first.runs(1, "ls").runs(2, "echo x >> large");
    second.runs(4, "echo x >> small").runs(8, "git add small && git commit -m small");
    first.runs(16, "git add large && git commit -m large");
    assert_eq!(shop.summary(), ["large 19 Measured", "small 12 Measured"]);
}

#[test]
fn edits_follow_a_renamed_directory() {
    for rename in ["git add -A && git mv web frontend", "mv web frontend", "mkdir apps && mv web apps"] {
        let shop = Shop::new();
        let mut agent = shop.agent("a");
        agent.runs(1, "mkdir web && cd web");
        agent.dir.push("web");
        agent.runs(2, "echo x >> a");
        agent.dir.pop();
        agent.prompt().runs(4, rename);
        shop.sh("git add -A; git commit -m renamed");
        assert_eq!(shop.summary(), ["renamed 7 Inferred"], "{rename}");
    }
    let shop = Shop::new();
    shop.agent("a").edit_files(1, &["web/a"], "text");
    shop.sh("mv web frontend; git add -A; git commit -m renamed");
    assert_eq!(shop.summary(), ["renamed 1 Inferred"]);
}

#[test]
fn discarded_work_goes_to_no_commit_of_someone_else() {
    let shop = Shop::new();
    shop.agent("a").says(1).edit_files(2, &["draft"], "text").says(4);
    shop.sh("rm draft; save unrelated");
    assert_eq!(shop.summary(), ["none 7 Measured"]);
}

#[test]
fn temporary_and_ignored_files_follow_the_turn() {
    let shop = Shop::new();
    shop.sh("echo .env > .git/info/exclude");
    let agent = shop.agent("a");
    agent.edit_files(1, &["probe.py"], "text").runs(2, "rm probe.py").edit_files(4, &["../plan.md"], "text");
    agent.runs(8, "echo x >> base; git commit -am one").edit_files(16, &[".env"], "text");
    assert_eq!(shop.summary(), ["one 31 Measured"]);
}

#[test]
fn a_turn_without_edits_is_inferred_from_time() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    let agent = shop.agent("a");
    agent.says(1).prompt().runs(2, "echo x >> base; git commit -am planned").prompt().says(4);
    shop.sh("save manual");
    assert_eq!(ledger.summarize(&shop.dir), ["manual 4 Inferred", "planned 3 Inferred"]);
    let confidences =
        ["HEAD~", "HEAD"].map(|revision| ledger.sum_commit(&shop.repo(), revision).confidence.unwrap());
    assert_eq!(confidences, [Confidence::Medium, Confidence::Low]);
}

#[test]
fn work_that_is_carried_to_an_existing_branch_goes_with_it() {
    let shop = Shop::new();
    shop.sh("git checkout -qb topic; git checkout -q main");
    shop.agent("a")
        .runs(1, "echo x >> a")
        .runs(2, "git checkout -q topic")
        .runs(4, "git add -A; git commit -m one");
    shop.sh("git checkout -q main; save typo");
    assert_eq!(shop.summary(), ["one 7 Measured"]);
}

#[test]
fn parallel_subagents_in_separate_worktrees_stay_apart() {
    let shop = Shop::new();
    shop.sh("git worktree add -q ../topic");
    let (main, subagent) = (shop.agent("a"), shop.agent_in("a/subagents/agent-1", &shop.home.join("topic")));
    main.runs(1, "ls");
    subagent.runs(2, "echo x >> base; git commit -am there");
    main.runs(4, "echo y >> base; git commit -am here");
    assert_eq!(shop.summary(), ["here 5 Measured", "there 2 Measured"]);
}

#[test]
fn a_commit_of_part_of_a_file_takes_only_the_edits_in_it() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    let agent = shop.agent("a");
    agent.edit_files(1, &["base"], "the first change").runs(2, "git add base");
    agent.edit_files(4, &["base"], "the second change").runs(8, "git commit -m one");
    assert_eq!(ledger.summarize(&shop.dir), ["none 6 Measured", "one 9 Measured"]);
    agent.runs(16, "git commit -am two");
    let expected = ["one 9 Measured", "two 22 Measured"];
    assert_eq!([ledger.summarize(&shop.dir), shop.summary()], [expected; 2]);
}

#[test]
fn an_edit_that_was_reverted_stays_out_of_a_later_commit_of_its_file() {
    let shop = Shop::new();
    shop.agent("a").edit_files(1, &["base"], "a rejected change").says(2);
    shop.sh("git checkout base; save base");
    assert_eq!(shop.summary(), ["none 3 Measured"]);
}

#[test]
fn a_stash_that_is_applied_in_another_worktree_takes_its_cost_along() {
    let shop = Shop::new();
    shop.agent("a").edit_files(1, &["base"], "the feature").says(2);
    shop.sh("git stash; git worktree add -q ../topic; cd ../topic; git stash pop; git commit -am feature");
    shop.sh("save base");
    assert_eq!(shop.summary(), ["feature 3 Inferred"]);
}

#[test]
fn an_overwritten_edit_goes_with_the_edits_that_remain() {
    let shop = Shop::new();
    shop.agent("a").edit_files(1, &["base"], "the feature").edit_files(2, &["base"], "debug output").says(4);
    shop.sh("sed -i.old /debug/d base; git commit -am feature");
    assert_eq!(shop.summary(), ["feature 7 Inferred"]);
}

#[test]
fn an_unknown_program_goes_to_the_commit_that_no_known_edit_explains() {
    let shop = Shop::new();
    let agent = shop.agent("a");
    agent.runs(1, "awk 'BEGIN { print 1 > \"generated\" }'").edit_files(2, &["notes"], "text");
    agent.runs(4, "git add notes; git commit -m notes").runs(8, "git add -A; git commit -m code");
    assert_eq!(shop.summary(), ["code 9 Inferred", "notes 6 Measured"]);
}
