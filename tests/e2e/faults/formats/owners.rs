//! The owner of a checkout that version 0.1.0 used, which stored none.

use portzero_tests::{Cloud, Run, Value};

use super::first_release::{execute, run_on_both_databases};

const MOVE_RECORD_TO_TEAM: &str =
    "UPDATE repositories SET account_id = (SELECT id FROM accounts WHERE name = 'acme')";
const COPY_RECORD_TO_TEAM: &str = "INSERT INTO repositories (account_id, key, name) \
    SELECT a.id, r.key, r.name FROM accounts a, repositories r WHERE a.name = 'acme'";

/// Starts the server on the old data, and returns the name of the shop's owner.
fn upgrade_and_get_owner(cloud: &mut Cloud) -> Value {
    cloud.start_again();
    assert_eq!(cloud.request("GET", "/health").send().status, 200);
    let mut command = cloud.world.portzero(&["repository", "owner", "--json"]);
    command.current_dir(cloud.world.mkdir("shop")).json()["owner"].take()
}

#[test]
fn earlier_use_of_one_team_selects_it() {
    run_on_both_databases(|_, mut cloud| {
        execute(&cloud, MOVE_RECORD_TO_TEAM);
        assert_eq!(upgrade_and_get_owner(&mut cloud), "acme");
    });
}

#[test]
fn private_use_of_a_teams_repository_is_ambiguous_and_keeps_its_link() {
    run_on_both_databases(|world, mut cloud| {
        execute(&cloud, COPY_RECORD_TO_TEAM);
        assert_eq!(upgrade_and_get_owner(&mut cloud), Value::Null);
        let _web =
            world.listen(world.python("server.py").env("PZ_TUNNEL", "web").current_dir(world.mkdir("shop")));
        world.portzero(&["start"]).ok();
        world.portzero(&["wait", "web"]).ok();
        assert!(world.portzero(&["publish", "web"]).ok().starts_with("http://web--dev."));
    });
}
