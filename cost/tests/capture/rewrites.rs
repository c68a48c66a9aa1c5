//! Each case commits "one", "two" and "three" on a branch, rewrites them, and asks whose work HEAD carries.

use crate::ledger::MemoryLedger;
use crate::shop::Shop;

fn carried(script: &str, revision: &str) -> Vec<String> {
    let shop = Shop::new();
    shop.sh("git checkout -qb topic");
    let originals =
        ["one", "two", "three"].map(|name| (shop.sh(&format!("save {name} >&2; git rev-parse HEAD")), name));
    shop.sh("git checkout -q main; save trunk; git checkout -q topic");
    shop.sh(script);
    let ledger = MemoryLedger::new(&shop);
    ledger.sync(&shop.dir);
    let reached = ledger.list_reachable_nodes(&shop.repo(), &shop.id(revision));
    originals.iter().filter(|(id, _)| reached.contains(id)).map(|(_, name)| name.to_string()).collect()
}

fn edited(todo: &str) -> String {
    format!("GIT_SEQUENCE_EDITOR=\"sed -i.old -e '{todo}'\" git rebase -i main")
}

#[test]
fn amend() {
    assert_eq!(
        carried("echo more >> three; git commit -a --amend -m a; git commit --amend -m b", "HEAD"),
        ["three"]
    );
}

#[test]
fn rebase() {
    for script in ["git rebase main", "git checkout main; git rebase main topic", "git pull --rebase . main"]
    {
        assert_eq!(carried(script, "HEAD"), ["three"], "{script}");
        assert_eq!(carried(script, "HEAD~2"), ["one"], "{script}");
    }
}

#[test]
fn rebase_through_a_conflict() {
    let script = "git checkout main; echo clash > two; git add .; git commit -m clash; git checkout topic
        git rebase main || { echo both > two; git add .; git rebase --continue; }";
    assert_eq!(carried(script, "HEAD~"), ["two"]);
}

#[test]
fn squash_fixup_reword_and_drop() {
    assert_eq!(carried(&edited("2s/pick/squash/;3s/pick/fixup/"), "HEAD"), ["one", "two", "three"]);
    assert_eq!(carried(&edited("2s/pick/drop/;3s/pick/fixup/"), "HEAD"), ["one", "three"]);
    assert_eq!(carried(&format!("GIT_EDITOR='echo new >' {}", edited("3s/pick/reword/")), "HEAD"), ["three"]);
}

#[test]
fn cherry_pick() {
    assert_eq!(carried("git checkout main; git cherry-pick topic~", "HEAD"), ["two"]);
}

#[test]
fn reset_and_commit_again() {
    assert_eq!(carried("git reset --soft HEAD~2; git commit -m both", "HEAD"), ["two", "three"]);
    assert_eq!(
        carried("git reset HEAD~2; git add two; git commit -m a; git add .; git commit -m b", "HEAD"),
        ["three"]
    );
    assert_eq!(
        carried("git reset --hard HEAD~; echo else > three; git add .; git commit -m redo", "HEAD"),
        [""; 0]
    );
}

#[test]
fn merge_squash() {
    for commit in ["git commit", "git commit -m mine"] {
        let script = format!("git checkout main; git merge --squash topic; {commit}");
        assert_eq!(carried(&script, "HEAD"), ["one", "two", "three"], "{commit}");
    }
}

#[test]
fn rewrites_elsewhere_are_found_by_patch_id() {
    let at_forge =
        |script| format!("git clone -q -b main . ../forge; (cd ../forge; {script}); git fetch ../forge main");
    let squashed = at_forge("git merge --squash origin/topic; git commit -m 'Topic (#1)'");
    assert_eq!(carried(&squashed, "FETCH_HEAD"), ["one", "two", "three"]);
    assert_eq!(carried(&at_forge("git cherry-pick origin/topic~"), "FETCH_HEAD"), ["two"]);
    assert_eq!(carried(&at_forge("save unrelated"), "FETCH_HEAD"), [""; 0]);
}

#[test]
fn a_squash_or_a_soft_reset_with_further_changes_is_found_by_its_lines() {
    let squash =
        "git checkout main; git merge --squash topic; echo entry >> changelog; git add .; git commit -m all";
    let cases = [
        (squash.into(), 3),
        (format!("save reviewed; {squash}; git branch -D topic"), 3),
        ("git reset --soft main; echo another line >> file; git commit -am all".into(), 3),
        ("git checkout main; echo the first line > file; git add .; git commit -m similar".into(), 1),
    ];
    for (script, expected) in cases {
        let shop = Shop::new();
        let ledger = MemoryLedger::new(&shop);
        shop.sh("git checkout -qb topic");
        let agent = shop.agent("a");
        agent.runs(1, "echo the first line > file; git add .; git commit -m one");
        agent.runs(2, "echo the second line >> file; git commit -am two");
        shop.sh(&script);
        ledger.sync(&shop.dir);
        let tokens = ledger.sum_commit(&shop.repo(), "HEAD").tokens.output;
        // An identical patch is a copy of the first commit, and never of the whole branch.
        assert_eq!(tokens, expected, "{script}");
    }
}

#[test]
fn a_copy_of_a_branchs_largest_commit_is_no_squash() {
    let shop = Shop::new();
    let ledger = MemoryLedger::new(&shop);
    shop.sh("git checkout -qb topic");
    let agent = shop.agent("a");
    agent.runs(1, "seq 100000 100020 > file; git add .; git commit -m large");
    agent.runs(2, "echo a correction >> file; git commit -am small");
    shop.sh("git checkout main; save trunk; git cherry-pick topic~");
    ledger.sync(&shop.dir);
    assert_eq!(ledger.sum_commit(&shop.repo(), "HEAD").tokens.output, 1);
}
