//! `kill -9` at random moments under load, 100 times each for the daemon and the server.

use std::collections::BTreeSet;
use std::thread::{scope, sleep};
use std::time::Duration;

use portzero_tests::http::Request;
use portzero_tests::{Database, Run, Signal, Value, World, find_row, json, signal, wait_for, world};

use super::backend::Backend;
use super::random::Random;
use crate::server::person::{bearing, with_json};
use crate::server::shop::Shop;

/// A second is counted in paced requests, which a loaded machine slows down along with the daemon.
const PACE: Duration = Duration::from_millis(20);
const REQUESTS_IN_A_SECOND: u64 = 50;

/// Repeats `step` until the kill makes it fail. Returns how often it succeeded.
fn until_killed(pid: u32, after_millis: u64, mut step: impl FnMut() -> Option<()>) -> u64 {
    scope(|scope| {
        scope.spawn(|| {
            sleep(Duration::from_millis(after_millis));
            signal(pid, Signal::SIGKILL);
        });
        std::iter::from_fn(&mut step).count() as u64
    })
}

#[test]
fn the_daemon_loses_at_most_a_second() {
    let world = world!();
    let backend = Backend::answering(200);
    scope(|scope| {
        for seed in 0..10 {
            let (world, backend) = (&world, &backend);
            scope.spawn(move || kill_ten_times(world, backend, seed));
        }
    });
}

fn kill_ten_times(world: &World, backend: &Backend, seed: u64) {
    let (mut random, port, name) = (Random(seed), world.free_port(), format!("web{seed}"));
    let portzero = |args: &[&str]| {
        let mut command = world.portzero(args);
        command.env("PORTZERO_HOME", world.home().join(&name)).env("PORTZERO_PORT", port.to_string());
        command
    };
    let get = |path: &str| {
        let status = Request::new(port, "GET", path).host(&format!("{name}.localhost")).try_status();
        status.map(|status| assert_eq!(status, 200))
    };
    portzero(&["add", &name, &backend.port]).ok();
    portzero(&["stop"]).ok();
    let (mut kept, mut answered) = (0, 0);
    for kill in 0..=10 {
        // This one may still be starting, and recovering from the last kill.
        let starting = (kill % 3 == 0).then(|| world.spawn(&mut portzero(&["start", "--foreground"])));
        starting.into_iter().for_each(|_killed| sleep(Duration::from_millis(random.below(100))));

        let mut daemon = world.spawn(&mut portzero(&["start", "--foreground"]));
        daemon.wait_for_output("The daemon is running");
        let overview = portzero(&["inspect", "--json"]).json();
        assert_eq!(overview["problems"], json!([]), "seed {seed}, kill {kill}");
        let route = find_row(&overview["exercised_routes"], &json!({"path": "/orders"}));
        let count = route.map_or(0, |route| route["count"].as_u64().unwrap());
        // The request that the kill cut short may have been counted.
        let allowed = kept + answered - answered.min(REQUESTS_IN_A_SECOND)..=kept + answered + 1;
        assert!(allowed.contains(&count), "seed {seed}, kill {kill}: {count} is not in {allowed:?}");
        kept = count;
        if kill < 10 {
            answered = until_killed(daemon.pid(), random.below(2000), || {
                sleep(PACE);
                get(&format!("/{}/{}", random.word(), random.word())).and_then(|()| get("/orders"))
            });
            assert_eq!(daemon.wait().code(), None, "it ended by itself");
        }
    }
}

#[test]
fn the_server_loses_nothing_that_it_acknowledged() {
    let world = world!();
    let mut cloud = world.cloud(Database::Sqlite);
    let token = cloud.login("dev");
    let shop = Shop::publish(&cloud, "dev");
    // A thread holds only so many comments.
    let threads: Vec<_> = (0..10).map(|number| shop.pin(&format!("Thread {number}"))).collect();
    shop.portzero(&["cost", "enable", "--yes"]).ok();
    drop(shop);

    let (mut random, mut sent) = (Random(1), 0);
    let (mut comments, mut sessions) = (BTreeSet::new(), BTreeSet::new());
    for thread in threads.iter().cycle().take(100) {
        let post = |target: &str, body| {
            let status = with_json(bearing(&cloud, &token, "POST", target), &body).try_status();
            status.map(|status| assert_eq!(status, 200, "{target}"))
        };
        let mut write = || {
            sent += 1;
            let name = format!("number-{sent}");
            post(&format!("/api/threads/{thread}/comments"), json!({"body": name}))?;
            comments.insert(name.clone());
            post("/api/cost/ledgers/1/sessions", upload(&name))?;
            sessions.insert(name);
            Some(())
        };
        // However slow the machine, each kill then has something to lose.
        write().expect("an answer before the kill");
        until_killed(cloud.server.pid(), random.below(60), write);
        assert_eq!(cloud.server.wait().code(), None, "it ended by itself");
        cloud.start_again();
        assert_eq!(wait_for("the server", || cloud.request("GET", "/health").try_status()), 200);
        // The limit on comments outlives a restart.
        super::formats::sql(&world, &cloud.data.join("cloud.db"), "DELETE FROM rate_limits");
    }

    let read = |target: &str| bearing(&cloud, &token, "GET", target).send().json();
    for thread in threads {
        for comment in read(&format!("/api/threads/{thread}"))["comments"].as_array().unwrap() {
            comments.remove(comment["body"].as_str().unwrap());
        }
    }
    assert_eq!(comments, BTreeSet::new(), "these were lost");
    let report = read("/api/cost/ledgers/1/report");
    for (branch, total) in report["by_branch"].as_object().unwrap() {
        assert_eq!(total["requests"], 2, "{branch} is there in part");
        sessions.remove(branch);
    }
    assert_eq!(sessions, BTreeSet::new(), "these were lost");
}

/// A session of two entries, on a branch of the same name.
fn upload(name: &str) -> Value {
    let tokens = json!({"input": 1, "cache_read": 0, "cache_write_5m": 0, "cache_write_1h": 0, "output": 1, "reasoning": 0});
    let entries = ["2026-01-01", "2026-01-02"].map(|day| {
        json!({"commit": "abc1234", "branch": name, "day": day, "model": "any", "requests": 1, "tokens": tokens,
            "nanos": 1000, "provenance": "measured", "confidence": "high"})
    });
    json!({"sessions": [{"agent": "claude", "id": name, "entries": entries}], "links": []})
}
