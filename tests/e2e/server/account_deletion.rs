//! Deleting users and teams, and reusing their names.

use portzero_tests::{Cloud, Database, Run, Value, json, world};

use super::person::*;
use super::shop::Shop;
use super::team_ledger::TeamLedger;
use crate::cost::shop::REQUEST;

on_both_databases!(
    deleted_users_work_stays_in_the_team_and_a_namesake_inherits_nothing,
    deleted_users_cost_stays_in_the_team_and_goes_with_the_team,
    deleted_team_leaves_only_a_server_admins_denial,
);

/// Gives the shop a thread with a reply and a fix, and a review.
fn create_feedback(shop: &Shop) -> i64 {
    let id = shop.pin("A typo");
    shop.portzero(&["feedback", "reply", &format!("PZ-{id}"), "On it"]).ok();
    shop.commit("Pay now", &format!("Fixes PZ-{id}"));
    shop.portzero(&["review"]).ok();
    id
}

fn publish_label(person: &Person, label: &str) -> u16 {
    let offer = json!({"label": label, "repository": {"key": "git.example/acme/docs", "name": "docs"}});
    person.api("POST", "/api/tunnels", json!({"offer": offer, "is_public": false})).status
}

fn deleted_users_work_stays_in_the_team_and_a_namesake_inherits_nothing(cloud: Cloud) {
    let (dev, lead) = (Person::join(&cloud, "dev", &[]), Person::join(&cloud, "lead", &["--admin"]));
    for team in ["acme", "other"] {
        lead.change("/teams", &format!("name={team}"));
        lead.change(&format!("/teams/{team}"), "name=dev&role=member");
    }
    dev.accept("acme");
    dev.log_in();
    let shop = Shop::publish(&cloud, "acme");
    let id = create_feedback(&shop);
    shop.as_reviewer(
        &format!("/{id}/comments"),
        &json!({"request_id": "2", "author": "dev", "body": "Thanks"}),
    )
    .json();
    assert_eq!(["docs--dev", "docs--acme"].map(|label| publish_label(&dev, label)), [200; 2]);
    dev.api("POST", "/api/reports", json!({"kind": "bug", "title": "A bug", "body": "It broke."})).json();

    let confirmation = lead.submit("/users/dev/delete", "").text();
    for counts in ["1 repository, with 1 tunnel, 0 threads", "1 comment, 1 fix, 1 review", "3 share links"] {
        assert!(confirmation.contains(counts), "{counts} is not in {confirmation}");
    }
    assert_eq!(lead.submit("/users/lead/delete", "confirmed=true").status, 409);
    lead.change("/users/dev/delete", "confirmed=true&account_id=1");
    assert_eq!([dev.api("GET", "/api/me", Value::Null).status, shop.visit().status], [401, 502]);
    assert!(!lead.read("/users").contains("<b>dev") && !lead.read("/tunnels").contains("docs--"));

    let namesake = Person::join(&cloud, "dev", &[]);
    assert_eq!(lead.submit("/users/dev/delete", "confirmed=true&account_id=1").status, 409);
    assert_eq!(namesake.api("GET", "/api/me", Value::Null).json()["teams"], json!([]));
    let page = namesake.read("/tunnels");
    assert!(page.contains("No tunnels yet") && !page.contains("invites you"), "{page}");

    let thread = lead.api("GET", &format!("/api/threads/{id}"), Value::Null).json();
    let authors =
        [&thread["comments"][1], &thread["fixes"][0], &thread["comments"][2]].map(|row| &row["author"]);
    assert_eq!(authors, ["dev (deleted #1)", "dev (deleted #1)", "dev"]);
    for path in ["/reviews/1", "/reports", "/tunnels"] {
        assert!(lead.read(path).contains("dev (deleted #1)"), "{path}");
    }
    lead.change("/users/dev/delete", "confirmed=true");
}

fn deleted_users_cost_stays_in_the_team_and_goes_with_the_team(cloud: Cloud) {
    let team = TeamLedger::new(&cloud);
    team.dev_clone.portzero("cost enable --yes --team dev --switch").ok();
    team.dev_clone.commits("personal", 1);
    assert_eq!(team.dev_clone.cost("report")["total"]["cost_usd"], REQUEST);
    let confirmation = team.lead.submit("/users/dev/delete", "").text();
    let account_id = between(&confirmation, "name=\"account_id\" value=\"", "\"");
    team.lead.change("/users/dev/delete", "confirmed=true");
    assert_eq!(team.get_total(&format!("dev (deleted #{account_id})")), REQUEST);
    assert_eq!(team.get_total("dev"), Value::Null);
    let namesake = Person::join(&cloud, "dev", &[]);
    assert_eq!(namesake.api("GET", "/api/cost/consents", Value::Null).json(), json!([]));

    team.lead.change("/teams/acme/delete", "confirmed=true");
    team.lead.change("/teams", "name=acme");
    assert_eq!(team.lead.api("GET", "/api/cost/consents", Value::Null).json(), json!([]));
}

fn deleted_team_leaves_only_a_server_admins_denial(cloud: Cloud) {
    let (dev, admin) = (Person::join(&cloud, "dev", &[]), Person::join(&cloud, "admin", &["--admin"]));
    dev.change("/teams", "name=acme");
    dev.change("/teams/acme", "name=admin&role=member");
    dev.log_in();
    let shop = Shop::publish(&cloud, "acme");
    let id = create_feedback(&shop);
    for (label, denier) in [("docs--acme", &dev), ("login--acme", &admin)] {
        assert_eq!(publish_label(&dev, label), 200);
        let page = dev.read("/tunnels");
        let tunnel_id = between(page.split_once(label).unwrap().1, "action=\"/tunnels/", "\"");
        denier.change(&format!("/tunnels/{tunnel_id}"), "action=deny&confirmed=true");
    }
    let confirmation = dev.submit("/teams/acme/delete", "").text();
    assert!(confirmation.contains("2 repositories, with 3 tunnels, 1 thread, 1 review"), "{confirmation}");
    assert_eq!(shop.visit().status, 200);
    assert_eq!(
        [&dev, &admin].map(|user| user.submit("/teams/dev/delete", "confirmed=true").status),
        [404; 2]
    );

    dev.change("/teams/acme/delete", "confirmed=true");
    assert_eq!(shop.visit().status, 502);
    dev.change("/teams", "name=acme");
    assert_ne!(shop.visit().status, 200);
    assert_eq!([dev.open(&format!("/threads/{id}")).status, dev.open("/reviews/1").status], [404; 2]);
    assert!(!admin.read("/teams").contains("invites you"));
    assert_eq!(["docs--acme", "login--acme"].map(|label| publish_label(&dev, label)), [200, 409]);
}

#[test]
fn deletion_handles_every_table_that_refers_to_an_account() {
    const SOURCE: &str = include_str!("../../../cloud/src/ops/account_deletion.rs");
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    cloud.add_user("dev", &[]);
    let list_tables = |join: &str| {
        let query = format!("SELECT DISTINCT t.name FROM sqlite_master t, {join} AND t.type = 'table'");
        let tables =
            world.python("faults/stored.py").arg("sql").arg(cloud.data.join("cloud.db")).arg(query).ok();
        assert!(!tables.is_empty(), "{join} matches no table");
        tables
    };
    let parents =
        "'accounts', 'repositories', 'tunnels', 'threads', 'comments', 'fixes', 'reviews', 'cost_ledgers'";
    let children = format!(
        "pragma_foreign_key_list(t.name) k WHERE k.on_delete <> 'CASCADE' AND k.\"table\" IN ({parents})"
    );
    let user_tables = "pragma_table_info(t.name) c WHERE c.name = 'user_id' AND t.name <> 'offers'";
    for table in list_tables(&children).lines().chain(list_tables(user_tables).lines()) {
        assert!(SOURCE.contains(table), "account_deletion.rs does not handle the table {table}");
    }
    let author_tables = between(SOURCE, "const AUTHOR_TABLES", "];");
    for table in list_tables("pragma_table_info(t.name) c WHERE c.name = 'author'").lines() {
        assert!(author_tables.contains(table), "AUTHOR_TABLES lacks the table {table}");
    }
}
