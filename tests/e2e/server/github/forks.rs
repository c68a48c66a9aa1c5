//! `cost pr` in a clone whose `origin` is a fork, which numbers its own pull requests.

use portzero_tests::{Output, Run, Value, World, json, world};

use super::{GitHub, TOKEN};
use crate::cost::shop::{REQUEST, Shop};

/// Returns a clone of the fork with two commits of one request each, and their ids.
fn create_fork_clone(world: &World) -> (Shop<'_>, [String; 2]) {
    let shop = Shop::recorded(world);
    shop.sh("git remote add origin git@github.example:dev/shop.git; git checkout -b topic");
    let commits = ["one", "two"].map(|file| shop.commits(file, 1));
    (shop, commits)
}

#[track_caller]
fn parse_figure(output: Output) -> Value {
    assert_eq!(output.code, Some(0), "{output:?}");
    serde_json::from_str(&output.stdout).unwrap()
}

#[track_caller]
fn assert_is_ambiguous(output: Output) {
    let names_both =
        ["team/shop", "dev/shop", "gh repo set-default"].iter().all(|text| output.stderr.contains(text));
    assert!(output.code == Some(1) && names_both, "{output:?}");
}

#[test]
fn api_answers_from_the_parent_unless_the_number_is_ambiguous() {
    let world = world!();
    let github = GitHub::start(&world);
    let (shop, [first, second]) = create_fork_clone(&world);
    let (of_parent, of_fork) = (json!({"commits": [first, second]}), json!({"commits": [first]}));
    github.write_state(
        json!({"pulls": {"7": of_parent, "8": of_parent}, "fork_pulls": {"8": of_fork, "9": of_fork}}),
    );
    let query = |number: u32| {
        let mut command = shop.portzero(&format!("cost pr {number} --json"));
        command.env("GITHUB_API_URL", github.url()).env("GITHUB_TOKEN", TOKEN).run()
    };
    assert_eq!(parse_figure(query(7))["cost_usd"], 2.0 * REQUEST);
    assert_is_ambiguous(query(8));
    let in_fork = parse_figure(query(9));
    assert!(
        in_fork["cost_usd"] == REQUEST && in_fork["missing"].to_string().contains("of the fork"),
        "{in_fork}"
    );

    for (resolved, expected) in [("base", REQUEST), ("team/shop", 2.0 * REQUEST)] {
        shop.sh(&format!("git config remote.origin.gh-resolved {resolved}"));
        assert_eq!(parse_figure(query(8))["cost_usd"], expected);
    }
}

#[test]
fn clone_answers_from_upstream_unless_the_number_is_ambiguous() {
    let world = world!();
    let (shop, [first, second]) = create_fork_clone(&world);
    let query = || shop.portzero("cost pr 7 --json").run();
    shop.sh("git remote add upstream git@github.example:team/shop.git; git update-ref refs/remotes/upstream/main main");
    assert!(query().stderr.contains("git fetch upstream pull/7/head"));
    shop.sh(&format!("git update-ref refs/pull/7/head {first}"));
    assert!(parse_figure(query())["missing"].to_string().contains("does not say which remote"));
    shop.sh(&format!("git update-ref refs/remotes/upstream/pull/7 {second}"));
    assert_eq!(parse_figure(query())["cost_usd"], 2.0 * REQUEST);

    shop.sh("git checkout -b fork-main main; git commit --allow-empty -m 'Own change (#7)'");
    shop.sh("git update-ref refs/remotes/origin/main HEAD");
    assert_is_ambiguous(query());
    shop.sh("git config remote.upstream.gh-resolved base");
    assert_eq!(parse_figure(query())["cost_usd"], 2.0 * REQUEST);
}
