//! Requests that are in flight during a reset or lock-out. A row lock in PostgreSQL fixes their order.

use portzero_tests::http::{Request, Response};
use portzero_tests::{Cloud, Database, Run, wait_until, world};

use super::person::*;

/// Sends each request once the previous one waits for the account row of dev, then releases that row.
fn send_in_order<const N: usize>(cloud: &Cloud, requests: [Request; N]) -> [Response; N] {
    let port = cloud.postgres.as_ref().unwrap().port;
    let wait_for_backends = |condition: &str, expected_count: usize| {
        let query = format!("SELECT count(*) FROM pg_stat_activity WHERE {condition}");
        wait_until(condition, || cloud.world.psql(port, &query) == expected_count.to_string());
    };
    let lock = "BEGIN; SELECT 1 FROM accounts WHERE name = 'dev' FOR NO KEY UPDATE; SELECT pg_sleep(120)";
    let url = format!("postgres://postgres@127.0.0.1:{port}");
    let _lock_holder = cloud.world.spawn(cloud.world.command("psql").args([&url, "-Xc", lock]));
    wait_for_backends("wait_event = 'PgSleep'", 1);
    std::thread::scope(|scope| {
        let mut waiting_count = 0;
        let threads = requests.map(|request| {
            let thread = scope.spawn(move || request.send());
            waiting_count += 1;
            wait_for_backends("wait_event_type = 'Lock'", waiting_count);
            thread
        });
        cloud.world.psql(
            port,
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
        );
        threads.map(|thread| thread.join().unwrap())
    })
}

#[test]
fn request_in_flight_during_reset_or_lock_out_yields_no_credential() {
    let world = world!(Postgres);
    let cloud = world.cloud(Database::Postgres);
    let (admin, dev) = (Person::join(&cloud, "admin", &["--admin"]), Person::join(&cloud, "dev", &[]));
    let build_admin_request = |action: &str| {
        form(&cloud, &format!("/users/dev/{action}"), "confirmed=true").header("Cookie", &admin.cookie)
    };
    let device = form(&cloud, "/oauth/device_authorization", "").send().json();
    let approval = format!("user_code={}&approve=true", device["user_code"].as_str().unwrap());
    let requests = [
        build_admin_request("reset"),
        form(&cloud, "/sign-in", &format!("name=dev&password={PASSWORD}")),
        form(&cloud, "/tokens", "label=CI").header("Cookie", &dev.cookie),
        form(&cloud, "/device", &approval).header("Cookie", &dev.cookie),
    ];
    assert_eq!(send_in_order(&cloud, requests).map(|response| response.status), [200, 401, 401, 401]);

    for (action, expected_status) in [("reset", 200), ("lock-out", 303)] {
        let link = cloud.build_user_command("reset", "dev").ok();
        let acceptance = form(&cloud, &link[cloud.url.len()..], &format!("password={PASSWORD}"));
        let responses = send_in_order(&cloud, [build_admin_request(action), acceptance]);
        assert_eq!(responses.map(|response| response.status), [expected_status, 401]);
        assert_eq!(sign_in(&cloud, "dev", PASSWORD).status, 401);
    }
}

#[test]
fn two_admins_cannot_lock_each_other_out() {
    let world = world!(Postgres);
    let cloud = world.cloud(Database::Postgres);
    let [dev, lead] = ["dev", "lead"].map(|name| Person::join(&cloud, name, &["--admin"]));
    let requests = [(&dev, "lead"), (&lead, "dev")].map(|(admin, name)| {
        form(&cloud, &format!("/users/{name}/lock-out"), "confirmed=true").header("Cookie", &admin.cookie)
    });
    assert_eq!(send_in_order(&cloud, requests).map(|response| response.status), [303, 401]);
    dev.read("/users");
}
