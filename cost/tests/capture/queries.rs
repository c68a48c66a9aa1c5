//! Which commits a range of lines, a branch or a pull request stands for.

use portzero_cost::{Blame, start_blame};

use crate::shop::Shop;

fn subjects(shop: &Shop, commits: Vec<String>) -> Vec<String> {
    let mut subjects: Vec<_> = commits.iter().map(|id| shop.repo().subject(id).unwrap()).collect();
    subjects.sort();
    subjects
}

fn with_topic(script: &str) -> Shop {
    let shop = Shop::new();
    shop.sh("git checkout -qb topic; save one; save two; git checkout -q main; save trunk");
    shop.sh(script);
    shop
}

#[test]
fn a_pull_request_is_found_by_its_ref_merge_or_squash() {
    let cases: [(_, &[_]); 4] = [
        ("git update-ref refs/pull/7/head topic", &["one", "two"]),
        ("git update-ref refs/remotes/origin/pr/7 topic; git merge topic -m In", &["In", "one", "two"]),
        (
            "git merge topic -m 'Merge pull request #7 from x'",
            &["Merge pull request #7 from x", "one", "two"],
        ),
        ("git merge --squash topic; git commit -m 'Topic (#7)'; save later", &["Topic (#7)"]),
    ];
    for (script, expected) in cases {
        let shop = with_topic(script);
        assert_eq!(subjects(&shop, shop.repo().pull_commits(7).unwrap()), expected);
        assert!(shop.repo().pull_commits(77).unwrap_err().fix.contains("git fetch"));
    }
}

#[test]
fn a_branch_is_what_the_main_one_lacks() {
    let shop = with_topic("true");
    let list_subjects = |tip, base| {
        let commits = shop.repo().start_branch_listing(tip, base).unwrap().finish().unwrap();
        subjects(&shop, commits.into_iter().map(|(id, _)| id).collect())
    };
    assert_eq!(list_subjects("topic", None), ["one", "two"]);
    assert_eq!(list_subjects("HEAD", None), ["base", "trunk"]);
    assert_eq!(list_subjects("topic", Some("topic~")), ["two"]);
}

#[test]
fn blame_counts_each_commits_lines_and_the_uncommitted() {
    let shop = Shop::new();
    shop.sh("git rev-parse HEAD >> base; save base; echo draft >> base");
    let blame = |start, end| start_blame(&shop.dir, "base".as_ref(), start, end)?.finish();
    assert_eq!(
        blame(1, 4),
        Ok(Blame { lines: [(shop.id("HEAD~"), 1), (shop.id("HEAD"), 2)].into(), uncommitted: 1 })
    );
    assert!(blame(9, 10).unwrap_err().message.contains("has only 4 lines"));
    assert!(blame(0, 1).unwrap_err().fix.contains("count from 1"));
}
