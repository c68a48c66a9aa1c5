//! What version 0.1.0 stored, and later versions must interpret: keys of paths, and removed members' consent.

use std::fs;

use portzero_tests::{Cloud, Database, Need, Run, Value, World, json};

use super::{fixture_of, sql, unpack};
use crate::cost::shop::{REQUEST, Shop};
use crate::server::person::bearing;

/// Calls `test` on each database with the first release's data, before the server has opened it.
pub fn run_on_both_databases(test: fn(&World, Cloud)) {
    for (database, needs) in
        [(Database::Sqlite, &[Need::Root][..]), (Database::Postgres, &[Need::Root, Need::Postgres])]
    {
        // A world is its thread's.
        let run = || {
            let Some(world) = World::with(needs) else { return };
            test(&world, unpack(&world, &fixture_of(&world, "daemon1-server1", database), database));
        };
        std::thread::scope(|scope| drop(scope.spawn(run)));
    }
}

pub fn execute(cloud: &Cloud, statement: &str) {
    match &cloud.postgres {
        Some(postgres) => cloud.world.psql(postgres.port, statement),
        None => sql(cloud.world, &cloud.data.join("cloud.db"), statement),
    };
}

/// Removes the shop's remote, and gives its record the key that 0.1.0 derived from the host name and path.
fn store_under_path_key(cloud: &Cloud) {
    let script = "git remote remove origin; printf '%s %s' \"$(uname -n)\" \"$(realpath .git)\" | sha256sum";
    let hash = cloud.world.command("sh").args(["-ec", script]).current_dir(cloud.world.mkdir("shop")).ok();
    execute(cloud, &format!("UPDATE repositories SET key = 'local/{hash:.16}'"));
}

#[test]
fn record_under_a_path_key_is_found_and_then_follows_a_move() {
    run_on_both_databases(|world, mut cloud| {
        store_under_path_key(&cloud);
        cloud.start_again();
        let shop = Shop::at(world, world.mkdir("shop"), world.home().into());
        assert_eq!(shop.cost("commit")["cost_usd"], REQUEST);
        shop.sh("cd ..; mv shop moved");
        let moved = Shop::at(world, world.mkdir("moved"), world.home().into());
        assert_eq!(moved.cost("commit")["cost_usd"], REQUEST);
        assert!(moved.portzero("feedback list --status fix_proposed").ok().contains("PZ-1"));
    });
}

#[test]
fn record_under_a_path_key_does_not_pass_to_a_new_repository_at_that_path() {
    run_on_both_databases(|world, mut cloud| {
        store_under_path_key(&cloud);
        cloud.start_again();
        assert_eq!(cloud.request("GET", "/health").send().status, 200);
        fs::remove_dir_all(world.home().join("shop")).unwrap();
        assert_eq!(Shop::new(world).cost("status")["ledger"], Value::Null);
    });
}

#[test]
fn consent_of_a_removed_or_locked_out_user_ends_before_their_later_work() {
    run_on_both_databases(|_, mut cloud| {
        for statement in [
            "UPDATE repositories SET account_id = (SELECT id FROM accounts WHERE name = 'acme')",
            "INSERT INTO accounts (name, is_team) VALUES ('locked', 0)",
            "INSERT INTO memberships SELECT r.account_id, a.id, 'member' FROM repositories r, accounts a WHERE a.name = 'locked'",
            "INSERT INTO cost_consents (ledger_id, user_id, terms_version, agreed_at, covers_from) \
             SELECT 1, id, 'v', '2020-01-01T12:00:00Z', '2020-01-01T12:00:00Z' FROM accounts WHERE name IN ('guest', 'locked')",
            "UPDATE cost_entries SET day = '2020-03-04', user_id = (SELECT id FROM accounts WHERE name = 'guest')",
        ] {
            execute(&cloud, statement);
        }
        cloud.start_again();
        assert_eq!(cloud.request("GET", "/health").send().status, 200);
        cloud.build_user_command("unlock", "locked").ok();
        for (user, expected_end) in
            [("guest", Some("2020-03-04T00:00:00Z")), ("locked", Some("2020-01-01T12:00:00Z")), ("dev", None)]
        {
            let token = cloud.create_token(user);
            let standing = bearing(&cloud, &token, "GET", "/api/cost/consents").send().json()[0].take();
            assert_eq!(standing["key"], "git.example/acme/shop");
            assert_eq!(standing["periods"][0]["until"].as_str(), expected_end, "{user}");
            assert_eq!(standing["agreement"].is_null(), expected_end.is_some(), "{user}");
        }
    });
}

#[test]
fn entry_survives_a_transcript_whose_worktree_is_gone_and_the_session_can_resume() {
    run_on_both_databases(|world, mut cloud| {
        cloud.start_again();
        let shop = Shop::at(world, world.mkdir("shop"), world.home().into());
        let recorded = shop.sh("git rev-parse HEAD");
        let message =
            json!({"id": "first", "model": shop.model, "content": [], "usage": {"output_tokens": 1000}});
        let cwd = world.home().join("removed");
        let row =
            json!({"type": "assistant", "message": message, "cwd": cwd, "timestamp": "2027-01-04T19:12:33Z"});
        world.write(shop.transcript().with_extension("").join("subagents/agent-1.jsonl"), format!("{row}\n"));
        for total in [REQUEST, 2.0 * REQUEST] {
            let cost = shop.cost(&format!("commit {recorded}"));
            assert_eq!((&cost["cost_usd"], &cost["missing"]), (&json!(REQUEST), &json!([])));
            assert_eq!(shop.cost("report")["total"]["cost_usd"], total);
            shop.commits("resumed", 1);
        }
    });
}
