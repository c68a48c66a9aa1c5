//! Consent in a team: what ends it, what stays visible afterwards, and switching between ledgers.

use portzero_tests::{Cloud, Run, Value, json};

use super::person::between;
use super::team_ledger::TeamLedger;
use crate::cost::shop::REQUEST;

on_both_databases!(
    removal_leaving_and_lock_out_end_consent,
    former_member_sees_and_deletes_only_their_own_figures,
    switching_ledgers_is_explicit_and_stated,
    personal_record_of_a_fork_competes_with_the_teams_ledger,
    owner_deletes_their_own_figures_alone,
);

fn removal_leaving_and_lock_out_end_consent(cloud: Cloud) {
    let team = TeamLedger::new(&cloud);
    let assert_gap_is_not_uploaded = |expected_requests: f64| {
        assert_eq!(team.dev_clone.cost("status")["enabled"], false);
        team.dev_clone.portzero("cost enable --yes --team acme").ok();
        team.dev_clone.commits("after", 1);
        team.dev_clone.cost("report");
        assert!((team.get_total("dev").as_f64().unwrap() - expected_requests * REQUEST).abs() < 1e-9);
    };
    for (remover, expected_requests) in [(&team.lead, 2.0), (&team.dev, 3.0)] {
        remover.change("/teams/acme/remove", "name=dev&confirmed=true");
        team.dev_clone.commits("meanwhile", 1);
        team.add_dev();
        assert_gap_is_not_uploaded(expected_requests);
    }
    team.lead.change("/teams/acme/role", "name=dev&role=admin");
    assert_eq!(team.dev_clone.cost("status")["enabled"], true, "a change of role ended consent");

    team.lead.change("/users/dev/lock-out", "confirmed=true");
    team.dev_clone.commits("meanwhile", 1);
    cloud.build_user_command("unlock", "dev").ok();
    let token = cloud.create_token("dev");
    team.dev_clone.portzero(&format!("login --server {} --token {token}", cloud.url)).ok();
    assert_gap_is_not_uploaded(4.0);
}

fn former_member_sees_and_deletes_only_their_own_figures(cloud: Cloud) {
    let team = TeamLedger::new(&cloud);
    team.lead_clone.portzero("cost settings --visibility team").ok();
    team.lead.change("/teams/acme/remove", "name=dev&confirmed=true");
    team.lead_clone.sh("git remote set-url origin git@git.example:acme/codename.git");
    assert_eq!(team.lead_clone.cost("status")["ledger"]["key"], "git.example/acme/codename");

    let report = team.dev_clone.cost("report");
    assert_eq!(report["total"]["cost_usd"], REQUEST);
    assert!(report["missing"].to_string().contains("no longer in acme"), "{report}");
    assert_eq!(team.dev_clone.cost("commit")["cost_usd"], REQUEST);
    let lead_commit = json!({"nodes": [team.lead_clone.sh("git rev-parse HEAD")]});
    assert_eq!(team.dev.api("POST", "/api/cost/ledgers/1/charges", lead_commit).json()["charges"], json!({}));
    for (operation, body) in
        [("sessions", json!({"sessions": [], "links": []})), ("settings", json!({})), ("pulls/1", json!({}))]
    {
        assert_eq!(team.dev.api("POST", &format!("/api/cost/ledgers/1/{operation}"), body).status, 403);
    }
    assert!(team.dev.read("/repositories").contains(r#"href="/repositories/1""#));
    let page = team.dev.read("/repositories/1");
    assert!(page.contains("$0.0150") && page.contains("Delete your figures"), "{page}");
    let visible = page + &team.dev.api("GET", "/api/cost/consents", Value::Null).text();
    for hidden in ["lead", "codename", "$0.0300", "Threads</h2>"] {
        assert!(!visible.contains(hidden), "{hidden} is in {visible}");
    }

    assert!(team.dev_clone.portzero("cost disable").ok().contains("--delete --team acme"));
    assert_eq!(team.get_total("dev"), REQUEST);
    team.dev_clone.portzero("cost disable --delete").ok();
    assert_eq!([team.get_total("dev"), team.get_total("lead")], [Value::Null, json!(REQUEST)]);
    assert!(!team.dev.read("/repositories").contains(r#"href="/repositories/1""#));

    team.add_dev();
    team.dev_clone.portzero("cost enable --yes --team acme --since 2020-01-01").ok();
    team.dev.change("/teams/acme/remove", "name=dev&confirmed=true");
    assert_eq!(team.get_total("dev"), REQUEST);
    team.dev.change("/repositories/1/cost", "action=delete");
    assert_eq!([team.get_total("dev"), team.get_total("lead")], [Value::Null, json!(REQUEST)]);
}

fn switching_ledgers_is_explicit_and_stated(cloud: Cloud) {
    let team = TeamLedger::new(&cloud);
    let get_owner = || team.dev_clone.cost("status")["ledger"]["owner"].take();
    let refusal = team.dev_clone.portzero("cost enable --yes --team dev").run();
    assert!(refusal.code == Some(1) && refusal.stderr.contains("ledger of acme"), "{refusal:?}");
    let page = team.dev.read("/repositories/2");
    assert!(
        page.contains("Agree, and stop recording for acme") && page.contains(r#"name="switch""#),
        "{page}"
    );
    let form =
        format!("action=enable&terms_version={}", between(&page, r#"name="terms_version" value=""#, "\""));
    assert_eq!(team.dev.submit("/repositories/2/cost", &form).status, 409);
    assert_eq!(get_owner(), "acme");

    team.dev.change("/repositories/2/cost", &format!("{form}&switch=true"));
    team.dev_clone.commits("personal", 2);
    assert_eq!(get_owner(), "dev");
    assert_eq!(team.get_total("dev"), REQUEST);
    assert!(team.dev_clone.portzero("cost status").ok().contains("cost report --team acme"));

    let switched = team.dev_clone.portzero("cost enable --yes --team acme --switch").run();
    assert!(switched.stderr.contains("no longer recorded in the ledger of dev"), "{switched:?}");
    assert_eq!(get_owner(), "acme");
    assert_eq!(team.dev_clone.cost("report --team dev")["total"]["cost_usd"], REQUEST);
    team.dev_clone.portzero("cost disable --delete --team dev").ok();
    assert_eq!(team.dev_clone.cost("report --team dev")["total"]["cost_usd"], Value::Null);
    assert_eq!((get_owner(), team.get_total("dev")), (json!("acme"), json!(REQUEST)));
}

fn personal_record_of_a_fork_competes_with_the_teams_ledger(cloud: Cloud) {
    let team = TeamLedger::new(&cloud);
    team.dev_clone
        .sh("git remote rename origin upstream; git remote add origin git@git.example:dev/shop.git");
    team.dev_clone.sh("git switch -c topic; git commit --allow-empty -m Topic");
    team.dev_clone.portzero("review --team dev").ok();
    let page = team.dev.read("/repositories/2");
    assert!(page.contains("git.example/dev/shop") && page.contains("stop recording for acme"), "{page}");
}

fn owner_deletes_their_own_figures_alone(cloud: Cloud) {
    let team = TeamLedger::new(&cloud);
    team.lead_clone.portzero("cost enable --yes --team lead --switch").ok();
    team.lead_clone.portzero("cost disable").ok();
    let guess = team.lead_clone.portzero("cost disable --delete").run();
    assert!(guess.stderr.contains("Choose one with --team"), "{guess:?}");

    team.lead_clone.portzero("repository owner acme").ok();
    team.lead_clone.portzero("cost disable --delete --own --team acme").ok();
    assert_eq!([team.get_total("dev"), team.get_total("lead")], [json!(REQUEST), Value::Null]);
    team.lead_clone.portzero("cost enable --yes --team acme --since 2020-01-01").ok();
    assert_eq!(team.get_total("lead"), REQUEST);
    team.lead.change("/repositories/1/cost", "action=delete_own");
    assert_eq!([team.get_total("dev"), team.get_total("lead")], [json!(REQUEST), Value::Null]);
    assert_eq!(team.dev_clone.cost("status")["enabled"], true);
}
