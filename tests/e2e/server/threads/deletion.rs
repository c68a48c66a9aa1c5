//! Deleting threads and reviews.

use portzero_tests::{Cloud, Mcp, Run, Value, json};

use super::publish_as_dev;
use crate::cost::shop as work;
use crate::server::person::Person;
use crate::server::shop::Shop;

on_both_databases!(
    deletion_needs_confirmation_and_a_role,
    deleted_thread_leaves_its_reported_cost_in_the_ledger,
);

fn deletion_needs_confirmation_and_a_role(cloud: Cloud) {
    let [owner, dev, member] = ["owner", "dev", "member"].map(|name| Person::join(&cloud, name, &[]));
    owner.change("/teams", "name=acme");
    for (name, person) in [("dev", &dev), ("member", &member)] {
        owner.change("/teams/acme", &format!("name={name}&role=member"));
        person.accept("acme");
    }
    dev.log_in();
    let shop = Shop::publish(&cloud, "acme");
    assert_eq!(["One", "Two", "Three"].map(|body| shop.pin(body)), [1, 2, 3]);
    shop.commit("Pay now", "Fixes PZ-1, PZ-2 and PZ-3");
    let upload_review = || shop.portzero(&["review", "--team", "acme", "--json"]).json();
    let receipt = upload_review();
    shop.portzero(&["feedback", "resolve", "PZ-3"]).ok();

    for path in ["/threads/3", "/reviews/1"] {
        assert!(dev.read(path).contains(">Delete<") && !member.read(path).contains(">Delete<"));
        assert_eq!(member.api("DELETE", &format!("/api{path}"), Value::Null).status, 403);
        assert!(owner.submit(&format!("{path}/delete"), "").text().contains("cannot be undone"));
    }
    for arguments in [["feedback", "delete", "PZ-3"], ["review", "--delete", "1"]] {
        let refusal = shop.portzero(&arguments).run();
        assert!(refusal.code == Some(2) && refusal.stderr.contains("--yes"), "{refusal:?}");
    }
    for (answer, expected_status) in [("n", 200), ("y", 404)] {
        let mut terminal = cloud.world.python("installing/answer.py");
        let output = terminal.args([answer, "portzero", "feedback", "delete", "PZ-3"]).run();
        assert!(output.stdout.contains("Delete PZ-3 of acme/shop (\"Three\")"), "{output:?}");
        assert_eq!(dev.open("/threads/3").status, expected_status);
    }
    owner.change("/threads/2/delete", "confirmed=true");
    assert_eq!(shop.as_reviewer("/2/comments", &json!({"author": "Reviewer", "body": "Late"})).status, 404);
    assert_eq!(shop.pin("Four"), 4);

    assert!(dev.read("/threads/1").contains("Pay now"));
    shop.portzero(&["review", "--delete", receipt["url"].as_str().unwrap(), "--yes"]).ok();
    assert_eq!(dev.open("/reviews/1").status, 404);
    assert!(!dev.read("/threads/1").contains("Pay now"));
    assert_eq!(shop.thread(1)["status"], "fix_proposed");
    let receipt = upload_review();
    assert_eq!([&receipt["id"], &receipt["unknown"]], [&json!(2), &json!(["PZ-2", "PZ-3"])]);
    owner.change("/reviews/2/delete", "confirmed=true");
    assert_eq!(dev.open("/reviews/2").status, 404);
}

fn deleted_thread_leaves_its_reported_cost_in_the_ledger(cloud: Cloud) {
    let (dev, shop) = publish_as_dev(&cloud);
    let agent = work::Shop::at(cloud.world, shop.dir.clone(), cloud.world.home().into());
    agent.portzero("cost enable --yes").ok();
    let sha = shop.commit("Pay now", "Spell it right");
    let mut mcp = Mcp::start(shop.portzero(&["mcp"]));
    for id in ["One", "Two"].map(|body| shop.pin(body)) {
        mcp.call(
            "propose_fix",
            json!({"thread_id": id, "fix_commit": sha, "fix_summary": "Fixed", "cost_usd": 0.5}),
        );
    }
    for (thread, expected_threads) in [("PZ-1", 1), ("PZ-2", 0)] {
        shop.portzero(&["feedback", "delete", thread, "--yes"]).ok();
        let report = agent.cost("report");
        assert_eq!([&report["total"]["cost_usd"], &agent.cost("commit")["cost_usd"]], [0.5, 0.5]);
        assert_eq!(report["by_thread"].as_object().unwrap().len(), expected_threads);
    }
    dev.change("/repositories/1/cost", "action=delete");
    agent.portzero("cost enable --yes").ok();
    assert_eq!(agent.cost("report")["by_person"], json!({}));
}
