//! When a commit counts as a proposed fix, and what the commands say when it does not.

use portzero_tests::{Cloud, Database, Run, Value, json, world};

use super::publish_as_dev;
use crate::server::shop::Shop;

on_both_databases!(rewritten_commit_is_not_proposed_again, resolved_thread_gets_no_proposal);

/// Returns the threads that an upload advanced, left open and left resolved.
fn upload_review(shop: &Shop) -> Value {
    let receipt = shop.portzero(&["review", "--json"]).json();
    json!([receipt["advanced"], receipt["rejected"], receipt["resolved"]])
}

fn reopen_thread(shop: &Shop) {
    shop.portzero(&["feedback", "reopen", "PZ-1"]).ok();
}

/// Commits `list.txt`, whose lines are the characters of `lines`.
fn commit_list(shop: &Shop, lines: &str, options: &[&str]) {
    std::fs::write(
        shop.dir.join("list.txt"),
        lines.chars().flat_map(|line| [line, '\n']).collect::<String>(),
    )
    .unwrap();
    shop.git(&["add", "list.txt"]);
    shop.git(&[&["commit"], options].concat());
}

fn rewritten_commit_is_not_proposed_again(cloud: Cloud) {
    let (dev, shop) = publish_as_dev(&cloud);
    shop.pin("A typo");
    let assert_rejected = || {
        let refusal = shop.portzero(&["feedback", "fix", "PZ-1", "-m", "Again"]).run();
        assert!(
            refusal.code == Some(1) && refusal.stderr.contains("already proposed for PZ-1"),
            "{refusal:?}"
        );
        assert_eq!(upload_review(&shop), json!([[], ["PZ-1"], []]));
        assert_eq!(shop.thread(1)["fixes"].as_array().unwrap().len(), 1);
    };
    shop.git(&["switch", "main"]);
    commit_list(&shop, "abcxdefgh", &["-m", "Add a list"]);
    shop.git(&["switch", "--force-create", "checkout"]);
    commit_list(&shop, "abcydefgh", &["-m", "Replace x"]);
    shop.portzero(&["feedback", "fix", "PZ-1", "-m", "Replaced"]).ok();
    reopen_thread(&shop);

    shop.git(&["commit", "--amend", "-m", "Reworded. Fixes PZ-1"]);
    assert_rejected();
    let output = shop.portzero(&["review"]).run();
    assert!(
        output.stderr.contains("PZ-1 stays open") && !output.stdout.contains("Fix proposed"),
        "{output:?}"
    );

    // The rebase changes the line numbers and the context of the hunk.
    shop.git(&["switch", "main"]);
    commit_list(&shop, "12aBcxdefgh", &["-m", "Edit nearby lines"]);
    shop.git(&["rebase", "main", "checkout"]);
    assert_rejected();
    let rebased = shop.git(&["rev-parse", "HEAD"]);

    shop.git(&["switch", "--create", "copy", "main"]);
    shop.git(&["cherry-pick", "-x", "checkout"]);
    assert_rejected();
    assert_eq!(shop.thread(1)["fixes"][0]["commit"], *rebased);
    assert!(dev.read("/threads/1").contains("<td>+y</td>"));

    commit_list(&shop, "12aBczdefgh", &["--amend", "--no-edit"]);
    assert_eq!(upload_review(&shop), json!([["PZ-1"], [], []]));
    assert_eq!(upload_review(&shop), json!([[], [], []]));
    for revision in ["checkout", "HEAD@{1}"] {
        let refusal = shop.portzero(&["feedback", "fix", "PZ-1", "-m", "Again", "--commit", revision]).run();
        assert!(refusal.stderr.contains("already proposed"), "{refusal:?}");
    }
}

#[test]
fn same_edit_on_another_line_is_a_new_fix() {
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    let (_, shop) = publish_as_dev(&cloud);
    shop.pin("A typo");
    commit_list(&shop, "axb-axb-axb-cxd", &["-m", "Add a list"]);
    for (lines, options) in [
        ("axb-axb-axb-cyd", &["-m", "Fixes PZ-1"][..]),
        ("ayb-axb-axb-cxd", &["--amend", "--no-edit"]),
        ("ayb-ayb-axb-cxd", &["-m", "Fixes PZ-1"]),
    ] {
        commit_list(&shop, lines, options);
        assert_eq!(upload_review(&shop), json!([["PZ-1"], [], []]), "{lines}");
        reopen_thread(&shop);
    }
    commit_list(&shop, "ayb-ayb-ayb-cxd", &["-m", "Replace the third"]);
    shop.portzero(&["feedback", "fix", "PZ-1", "-m", "The third"]).ok();
}

fn resolved_thread_gets_no_proposal(cloud: Cloud) {
    let (_, shop) = publish_as_dev(&cloud);
    shop.pin("A typo");
    shop.portzero(&["feedback", "resolve", "PZ-1"]).ok();
    shop.commit("Pay now", "Fixes PZ-1");
    let output = shop.portzero(&["review"]).run();
    assert!(
        output.stderr.contains("PZ-1 stays resolved") && !output.stdout.contains("Fix proposed"),
        "{output:?}"
    );
    assert_eq!(upload_review(&shop), json!([[], [], ["PZ-1"]]));
    assert_eq!(shop.thread(1)["fixes"], json!([]));

    reopen_thread(&shop);
    assert_eq!(upload_review(&shop), json!([["PZ-1"], [], []]));
    assert_eq!(shop.thread(1)["fixes"].as_array().unwrap().len(), 1);
    shop.portzero(&["feedback", "resolve", "PZ-1"]).ok();
    assert!(
        shop.portzero(&["feedback", "fix", "PZ-1", "-m", "Again"]).run().stderr.contains("PZ-1 is resolved")
    );
}

#[test]
fn commit_that_is_missing_or_cannot_be_checked_is_refused() {
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    let (_, shop) = publish_as_dev(&cloud);
    shop.pin("A typo");
    let sha = shop.commit("Pay now", "Spell it right");
    let mut mcp = world.mcp();
    for (commit, directory, expected_code) in [
        ("a".repeat(40), shop.dir.as_path(), "unknown_commit"),
        (shop.git(&["rev-parse", "HEAD^{tree}"]), shop.dir.as_path(), "unknown_commit"),
        (sha, world.home(), "dir_required"),
    ] {
        let mut command = shop.portzero(&["feedback", "fix", "PZ-1", "-m", "Done", "--commit", &commit]);
        let output = command.current_dir(directory).run();
        assert!(output.code != Some(0) && output.stderr.contains(&commit), "{output:?}");
        let arguments =
            json!({"thread_id": 1, "fix_commit": commit, "fix_summary": "Done", "dir": directory});
        assert_eq!(mcp.try_call("propose_fix", arguments).unwrap_err()["code"], expected_code);
    }
    assert_eq!(shop.thread(1)["status"], "open");
}
