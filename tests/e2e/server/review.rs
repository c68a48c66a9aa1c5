//! `portzero review`, and the threads that its commits fix.

use portzero_tests::{Cloud, Run, json};

use super::person::Person;
use super::shop::Shop;

on_both_databases!(
    a_commit_that_fixes_a_thread_advances_it_and_shows_its_lines,
    another_team_cannot_supply_the_lines_of_a_fix,
);

fn a_commit_that_fixes_a_thread_advances_it_and_shows_its_lines(cloud: Cloud) {
    let dev = Person::join(&cloud, "dev", &[]);
    dev.log_in();
    let shop = Shop::publish(&cloud, "dev");
    let [fixed, mentioned, proposed] = ["A typo", "Too small", "No price"].map(|body| shop.pin(body));
    assert!(shop.portzero(&["review"]).run().stderr.contains("no commits of its own"));

    let sha = shop.commit("Pay now", "Spell it right\n\nSee PZ-2. This fixes pz-1 and PZ-99.");
    cloud.world.write("shop/préfère.txt", b"not UTF-8: \xff\n");
    shop.git(&["add", "."]);
    let other = shop.commit("Pay 5 now", "Show the price");
    let short = json!({"commit": &other[..7], "summary": "Added", "reported": {}});
    dev.api("POST", &format!("/api/threads/{proposed}/fixes"), short).json();
    shop.git(&["config", "diff.noprefix", "true"]);
    shop.git(&["config", "color.ui", "always"]);
    cloud.world.write("shop/cart.html", "uncommitted");

    let receipt = shop.portzero(&["review", "--json"]).json();
    assert_eq!(
        [&receipt["commits"], &receipt["advanced"], &receipt["unknown"]],
        [&json!(2), &json!(["PZ-1"]), &json!(["PZ-99"])]
    );
    assert_eq!([fixed, mentioned].map(|id| shop.thread(id)["status"].take()), ["fix_proposed", "open"]);
    let page = dev.read(&format!("/threads/{fixed}"));
    assert!(page.contains(&sha) && page.contains("Pay now") && !page.contains("Pay 5 now"));
    assert!(dev.read(&format!("/threads/{proposed}")).contains("Pay 5 now"));
    let record = dev.read(receipt["url"].as_str().unwrap().strip_prefix(&cloud.url).unwrap());
    assert!(record.contains("href=\"/threads/1\"") && !record.contains("/threads/99"), "{record}");
    assert!(record.contains("in dev's <a"), "the page does not name the owner");
    for part in ["Show the price", ">cart.html<", ">préfère.txt<", "Pya now", "Pay 5 now"] {
        assert!(record.contains(part), "no {part} in {record}");
    }
    assert!(!record.contains("uncommitted"));

    // The same change under a new id is not a new fix, so the reviewer's reopening stands.
    dev.change(&format!("/threads/{fixed}"), "body=Still+wrong&status=open");
    shop.git(&["restore", "."]);
    shop.git(&["switch", "main"]);
    shop.git(&["commit", "--allow-empty", "--message=Move on"]);
    shop.git(&["rebase", "main", "checkout"]);
    let again = shop.portzero(&["review", "--json"]).json();
    assert_eq!([&again["id"], &again["advanced"]], [&receipt["id"], &json!([])]);
    let thread = shop.thread(fixed);
    assert_eq!(
        [&thread["status"], &thread["fixes"][0]["commit"]],
        ["open", &shop.git(&["rev-parse", "HEAD~"])]
    );
    assert_eq!(thread["comments"][1]["body"], "Still wrong");
}

fn another_team_cannot_supply_the_lines_of_a_fix(cloud: Cloud) {
    let [dev, outsider] = ["dev", "outsider"].map(|name| Person::join(&cloud, name, &[]));
    dev.log_in();
    let shop = Shop::publish(&cloud, "dev");
    let id = shop.pin("A typo");
    let sha = shop.commit("Pay now", "Fixes PZ-1");
    outsider.change("/teams", "name=rivals");
    outsider.change("/teams/rivals", "name=dev&role=member");
    dev.accept("rivals");
    let commit =
        json!({"sha": sha, "message": "Fixes PZ-1", "patch": "diff --git a/z b/z\n@@ -1 +1 @@\n+forged"});
    let repository = json!({"key": "git.example/acme/shop", "name": "shop"});
    let review = json!({"repository": repository, "team": "rivals", "branch": "checkout", "commits": [commit], "diff": ""});
    assert_eq!(outsider.api("POST", "/api/reviews", review).json()["unknown"], json!(["PZ-1"]));

    shop.portzero(&["review", "--team", "dev"]).ok();
    let page = dev.read(&format!("/threads/{id}"));
    assert!(page.contains("Pay now") && !page.contains("forged"));
    assert!(!outsider.read("/reviews/1").contains("Pay now"), "the branch went to the team that claimed it");
}
