//! Device logins and rate limits, which every replica must see.

use portzero_tests::{Run, world};

use super::cluster::Cluster;
use crate::server::person::{PASSWORD, cookie, with_fields};

#[test]
fn device_login_crosses_replicas_and_gives_one_token() {
    let world = world!(NodePackages, Nginx, Postgres);
    let mut cluster = Cluster::start(&world);
    let [first, second] = cluster.get_ports();
    let url = cluster.get_url();
    let invitation = world.portzero(&["cloud", "user", "add", "other", "--data", "second"]).ok();
    let build_form = |cluster: &Cluster, port, target: &str, fields: &str| {
        with_fields(cluster.build_request(port, "POST", target).header("Origin", &url), fields)
    };
    let accepted =
        build_form(&cluster, first, &invitation[url.len()..], &format!("password={PASSWORD}")).send();
    let begun = build_form(&cluster, first, "/oauth/device_authorization", "client_id=test").send().json();
    cluster.kill_replica(0);

    let approval = format!("user_code={}&approve=true", begun["user_code"].as_str().unwrap());
    let approved =
        build_form(&cluster, second, "/device", &approval).header("Cookie", &cookie(&accepted)).send();
    assert_eq!(approved.status, 200);
    cluster.restart_replica(0);
    let device_code = begun["device_code"].as_str().unwrap();
    let poll = format!("grant_type=urn:ietf:params:oauth:grant-type:device_code&device_code={device_code}");
    let requests =
        [first, second, first, second].map(|port| build_form(&cluster, port, "/oauth/token", &poll));
    let mut statuses = std::thread::scope(|scope| {
        requests
            .each_ref()
            .map(|request| scope.spawn(|| request.send().status))
            .map(|poll| poll.join().unwrap())
    });
    statuses.sort();
    assert_eq!(statuses, [200, 400, 400, 400]);
}

#[test]
fn rate_limit_counts_the_attempts_at_both_replicas() {
    let world = world!(NodePackages, Nginx, Postgres);
    let cluster = Cluster::start(&world);
    let [first, second] = cluster.get_ports();
    let sign_in = |port| {
        let request = cluster.build_request(port, "POST", "/sign-in").header("Origin", &cluster.get_url());
        with_fields(request, "name=dev&password=not-the-password").send().status
    };
    assert!((0..25).any(|_| sign_in(first) == 429));
    // The second replica has seen no attempt, and alone would allow ten.
    assert!((0..5).any(|_| sign_in(second) == 429));
    assert!(!cluster.query_database("SELECT key FROM rate_limits").contains("127.0.0.1"));
}
