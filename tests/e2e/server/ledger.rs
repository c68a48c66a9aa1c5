//! The cost ledger in a team: who turns it on, who sees what, and what agents report with a fix.

use portzero_tests::{Cloud, Mcp, Run, Value, json};

use super::person::{Person, between};
use super::shop::Shop;
use crate::cost::shop::{self as work, REQUEST, contents};

on_both_databases!(
    private_figures_stay_out_of_other_members_totals,
    the_page_has_the_operators_terms_the_switch_and_the_charts,
    reported_cost_counts_unless_the_work_was_measured,
    sessions_are_paged_private_and_replaced_only_at_their_revision,
    a_long_branch_is_filtered_without_losing_a_commit,
);

/// A clone of the team's repository in a home of its own.
pub fn desk<'a>(cloud: &'a Cloud, name: &str, person: &Person, remote: &str) -> work::Shop<'a> {
    let world = cloud.world;
    let desk = work::Shop::at(world, world.repo(&format!("{name}/shop")), world.mkdir(name));
    desk.sh(&format!("git remote add origin {remote}"));
    desk.portzero(&format!("login --server {} --token {}", cloud.url, person.token)).ok();
    // It would hold the shared port against the next login, and cost does not need it.
    desk.portzero("stop").ok();
    desk
}

fn private_figures_stay_out_of_other_members_totals(cloud: Cloud) {
    let [lead, dev] = ["lead", "dev"].map(|name| Person::join(&cloud, name, &[]));
    lead.change("/teams", "name=acme");
    lead.change("/teams/acme", "name=dev&role=member");
    dev.accept("acme");
    let leads = desk(&cloud, "lead", &lead, "git@git.example:acme/shop.git");
    let devs = desk(&cloud, "dev", &dev, "https://git.example/acme/shop");
    assert!(devs.portzero("cost enable --yes --team acme").run().stderr.contains("owners and admins"));
    leads.portzero("cost enable --yes --team acme").ok();
    devs.commits("before-agreeing", 1);
    assert!(devs.cost("report")["missing"].to_string().contains("cost enable --team acme"));
    devs.portzero("cost enable --yes --team acme").ok();
    let sha = leads.commits("leads", 1);
    devs.commits("devs", 1);
    devs.sh("git fetch ../../lead/shop main");

    let people = |desk: &work::Shop| {
        desk.cost("report")["by_person"].as_object().unwrap().keys().cloned().collect::<Vec<_>>()
    };
    assert_eq!(
        (people(&leads), people(&devs), people(&leads)),
        (vec!["lead".into()], vec!["dev".into()], vec!["dev".into(), "lead".into()])
    );
    assert_eq!(devs.cost("report")["total"]["cost_usd"], REQUEST);
    assert_eq!(devs.cost(&format!("commit {sha}"))["cost_usd"], Value::Null);
    assert!(
        !dev.read("/repositories/1").contains("$0.0300") && lead.read("/repositories/1").contains("$0.0300")
    );

    assert_eq!(devs.portzero("cost settings --visibility team").run().code, Some(1));
    leads.portzero("cost settings --visibility team").ok();
    assert_eq!(devs.cost(&format!("commit {sha}"))["cost_usd"], REQUEST);
    devs.portzero("cost disable --delete").ok();
    assert_eq!(people(&leads), ["lead"], "a member revokes and deletes only their own");
}

fn the_page_has_the_operators_terms_the_switch_and_the_charts(cloud: Cloud) {
    let dev = Person::join(&cloud, "dev", &[]);
    dev.log_in();
    let shop = Shop::publish(&cloud, "dev");
    let agent = work::Shop::at(cloud.world, shop.dir.clone(), cloud.world.home().into());
    let version =
        || between(&dev.read("/repositories/1"), r#"name="terms_version" value=""#, "\"").to_owned();
    let outdated = version();
    cloud.world.write(cloud.data.join("cost-terms.txt"), "Kept for <90> days.");
    assert!(dev.read("/repositories/1").contains("Kept for &#60;90&#62; days."));
    assert_eq!(
        dev.submit("/repositories/1/cost", &format!("action=enable&terms_version={outdated}")).status,
        409
    );
    dev.change("/repositories/1/cost", &format!("action=enable&terms_version={}", version()));

    agent.commits("one", 1);
    assert_eq!(agent.cost("commit")["cost_usd"], REQUEST);
    dev.change("/repositories/1/cost", "action=settings&visibility=team&github_token=");
    let page = dev.read("/repositories/1");
    for shown in
        ["dev agreed to terms", "By day", "<rect", "claude-sonnet-4-6", "$0.0150", r#""team" selected"#]
    {
        assert!(page.contains(shown), "{shown} is not in {page}");
    }
    dev.change("/repositories/1/cost", "action=disable");
    assert_eq!(agent.cost("status")["enabled"], false);
    dev.change("/repositories/1/cost", "action=delete");
    assert!(!dev.read("/repositories/1").contains("$0.0150"));
}

fn reported_cost_counts_unless_the_work_was_measured(cloud: Cloud) {
    let dev = Person::join(&cloud, "dev", &[]);
    dev.log_in();
    let shop = Shop::publish(&cloud, "dev");
    let agent = work::Shop::at(cloud.world, shop.dir.clone(), cloud.world.home().into());
    let mut mcp = Mcp::start(shop.portzero(&["mcp"]));
    let mut propose = |threads: &[i64], sha: &str, session: &str| {
        for thread in threads {
            let fix = json!({"thread_id": thread, "fix_commit": sha, "fix_summary": "Fixed", "cost_usd": 0.5, "session_id": session});
            mcp.call("propose_fix", fix);
        }
    };
    let threads = ["One", "Two", "Three", "Four"].map(|body| shop.pin(body));
    let unagreed =
        json!({"commit": shop.commit("Pay", "Early"), "summary": "Fixed", "reported": {"model": "unagreed"}});
    assert_eq!(dev.api("POST", &format!("/api/threads/{}/fixes", threads[0]), unagreed).status, 200);
    assert!(!contents(&cloud.data).contains("unagreed"));

    agent.portzero("cost enable --yes").ok();
    propose(&threads[1..3], &shop.commit("Pay now", "By another agent"), "elsewhere");
    assert_eq!(
        [&agent.cost("commit")["provenance"], &agent.cost("report")["total"]["cost_usd"]],
        [&json!("reported"), &json!(0.5)]
    );
    propose(&threads[3..], &agent.commits("four", 1), "unknown");
    propose(&threads[3..], &shop.commit("Pay here", "By the same session"), "session-1");
    let report = agent.cost("report");
    assert_eq!(report["total"]["cost_usd"], 0.5 + REQUEST);
    let by_thread = threads.map(|id| report["by_thread"][format!("PZ-{id}")]["cost_usd"].as_f64());
    assert_eq!(by_thread, [None, Some(0.5), Some(0.5), Some(REQUEST)]);
    assert!(dev.read(&format!("/threads/{}", threads[3])).contains("$0.0150"));
}

fn sessions_are_paged_private_and_replaced_only_at_their_revision(cloud: Cloud) {
    let [lead, dev] = ["lead", "dev"].map(|name| Person::join(&cloud, name, &[]));
    lead.change("/teams", "name=acme");
    lead.change("/teams/acme", "name=dev&role=member");
    dev.accept("acme");
    let [_, devs] = [("lead", &lead), ("dev", &dev)].map(|(name, person)| {
        let checkout = desk(&cloud, name, person, "git@git.example:acme/shop.git");
        checkout.portzero("cost enable --yes --team acme").ok();
        checkout
    });
    devs.commits("one", 1);
    devs.cost("report");
    let search = |person: &Person| {
        person.api("POST", "/api/cost/ledgers/1/sessions/search", json!({"after": 0})).json()
    };
    assert_eq!(search(&lead)["sessions"], json!([]), "an owner gets totals, and nobody's requests");

    let mut record = search(&dev)["sessions"][0].take();
    record["entries"] = vec![record["entries"][0].take(); 2500].into();
    let upload =
        || dev.api("POST", "/api/cost/ledgers/1/sessions", json!({"sessions": [record], "links": []})).status;
    assert_eq!([upload(), upload()], [200, 409]);
    assert_eq!(devs.cost("report")["total"]["requests"], 2500);
    assert!(search(&dev)["next"].is_i64());
    // The client needs the last page's revision to replace the record.
    devs.commits("two", 1);
    assert_eq!(devs.cost("commit")["cost_usd"], REQUEST);
}

fn a_long_branch_is_filtered_without_losing_a_commit(cloud: Cloud) {
    let checkout = desk(&cloud, "dev", &Person::join(&cloud, "dev", &[]), "git@git.example:dev/shop.git");
    checkout.sh(
        r"seq 2100 | sed 's/.*/commit refs\/heads\/old\ncommitter Dev <dev@example.com> & +0000\ndata 0/' |
        git fast-import --quiet; git reset --hard old",
    );
    checkout.portzero("cost enable --yes").ok();
    checkout.commits("one", 1);
    checkout.commits("two", 1);
    checkout.sh("git commit --amend -m amended");
    let cost = checkout.cost("branch main");
    assert_eq!((&cost["cost_usd"], &cost["confidence"]), (&json!(2.0 * REQUEST), &json!("high")));
    assert_eq!(cost["missing"], json!(["No agent's work is recorded for 2100 of the 2102 commits."]));
}
