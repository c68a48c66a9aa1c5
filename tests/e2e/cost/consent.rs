use portzero_tests::{Mcp, Run, Value, json, world};

use super::shop::{REQUEST, Shop, contents};

fn tool_note(shop: &Shop) -> String {
    let mut mcp = Mcp::start(shop.portzero("mcp"));
    let calls = [
        ("cost_of_commit", json!({"sha": "HEAD"})),
        ("cost_of_pr", json!({"number": 1})),
        ("cost_of_lines", json!({"file": "one", "start": 1, "end": 1})),
    ];
    let results = calls.map(|(tool, arguments)| mcp.call(tool, arguments));
    assert!(results.iter().all(|result| result["error"] == "consent_required"), "{results:?}");
    results[0]["note"].as_str().unwrap().into()
}

#[test]
fn nothing_is_kept_until_a_person_accepts_the_terms() {
    let world = world!();
    let shop = Shop::new(&world);
    shop.commits("one", 1);
    assert!(tool_note(&shop).contains("login --local"));
    shop.portzero("login --local").ok();
    shop.hook();
    assert!(tool_note(&shop).contains("portzero cost enable"));

    let unasked = shop.portzero("cost enable").run();
    assert!(unasked.stdout.contains("Never sent") && unasked.stderr.contains("--yes"), "{unasked:?}");
    assert_eq!((unasked.code, &shop.cost("status")["enabled"]), (Some(1), &json!(false)));
    assert!(!world.state().join("cost").exists() && !contents(&world.state()).contains("session-1"));

    let terms = shop.portzero("cost enable --yes").ok();
    let agreement = shop.cost("status")["ledger"]["agreement"].take();
    assert!(
        terms.contains(agreement["terms_version"].as_str().unwrap()) && agreement["by"].is_string(),
        "{agreement}"
    );
    let other = Shop::at(&world, world.repo("other"), world.home().into());
    assert_eq!(other.cost("status")["enabled"], false);
}

#[test]
fn earlier_work_is_imported_only_on_request() {
    let world = world!();
    let shop = Shop::new(&world);
    // First, so that the request does not share a clock tick with the repository's first commit.
    shop.portzero("login --local").ok();
    shop.commits("before", 1);
    shop.portzero("cost enable --yes").ok();
    shop.commits("after", 1);
    assert_eq!(
        [&shop.cost("commit HEAD~")["cost_usd"], &shop.cost("commit")["cost_usd"]],
        [&Value::Null, &json!(REQUEST)]
    );
    shop.portzero("cost enable --yes --since 2020-01-01").ok();
    assert_eq!(shop.cost("commit HEAD~")["cost_usd"], REQUEST);
}

#[test]
fn revoking_stops_capture_and_offers_deletion() {
    let world = world!();
    let shop = Shop::recorded(&world);
    let total_after_enabling = || {
        shop.portzero("cost enable --yes").ok();
        shop.cost("report")["total"]["cost_usd"].take()
    };
    shop.commits("kept", 1);
    assert_eq!(total_after_enabling(), REQUEST);
    assert!(shop.portzero("cost disable").ok().contains("cost disable --delete"));
    shop.commits("unrecorded", 1);
    shop.hook();
    assert!(shop.portzero("cost commit").run().stderr.contains("`portzero cost report`"));
    let report = shop.cost("report");
    assert!(
        report["total"]["cost_usd"] == REQUEST && report["missing"].to_string().contains("Recording is off"),
        "{report}"
    );
    assert_eq!(total_after_enabling(), REQUEST);
    shop.portzero("cost disable --delete").ok();
    assert_eq!(shop.portzero("cost commit").run().code, Some(1));
    assert_eq!(total_after_enabling(), Value::Null);
}
