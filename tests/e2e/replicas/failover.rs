//! A replica that is killed, frozen or cut off from the database.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use portzero_tests::http::Request;
use portzero_tests::{Signal, json, signal, wait_until, world};

use super::cluster::{Cluster, assert_stream_ends};
use crate::server::person::with_json;
use crate::sharing::stage::{LABEL, refusal};

/// Stops the writers when the test fails too.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn killing_either_replica_under_load_loses_no_acknowledged_write() {
    let world = world!(NodePackages, Nginx, Postgres);
    let mut cluster = Cluster::start(&world);
    let (front_port, host, key) = (cluster.nginx.port, cluster.get_tunnel_host(), cluster.key.clone());
    let acknowledged = Mutex::new(BTreeSet::new());
    let next_number = AtomicU32::new(0);
    let is_stopped = AtomicBool::new(false);
    let write_comments = || {
        while !is_stopped.load(Relaxed) {
            let number = next_number.fetch_add(1, Relaxed);
            let text = number.to_string();
            let pin = json!({"request_id": text, "author": "A", "body": text, "route": "/", "selector": "p"});
            let request = Request::new(front_port, "POST", "/.portzero/threads").host(&host);
            let address = std::net::Ipv4Addr::from(number).to_string();
            let request =
                with_json(request.header("X-PZ-Key", &key).header("X-Forwarded-For", &address), &pin);
            // As the widget does, it sends the same request again after a failure.
            wait_until("a comment to be stored", || {
                is_stopped.load(Relaxed) || {
                    request.try_status() == Some(200) && acknowledged.lock().unwrap().insert(text.clone())
                }
            });
        }
    };
    let wait_for_writes = || {
        let expected_count = acknowledged.lock().unwrap().len() + 40;
        wait_until("more writes", || acknowledged.lock().unwrap().len() >= expected_count);
    };
    std::thread::scope(|scope| {
        let _stop = StopOnDrop(&is_stopped);
        for _ in 0..6 {
            scope.spawn(write_comments);
        }
        // The daemon is connected to the killed replica in all rounds but the third.
        for index in [0, 1, 1, 0] {
            wait_for_writes();
            cluster.kill_replica(index);
            cluster.wait_until_served(cluster.get_ports()[1 - index]);
            wait_for_writes();
            cluster.restart_replica(index);
            cluster.wait_until_served(cluster.get_ports()[index]);
        }
    });
    let stored = cluster.query_database("SELECT body FROM comments");
    let distinct: BTreeSet<_> = stored.lines().map(str::to_owned).collect();
    assert_eq!(distinct.len(), stored.lines().count(), "a retry was stored twice");
    assert_eq!(acknowledged.into_inner().unwrap().difference(&distinct).count(), 0);
    assert_eq!(cluster.query_database("SELECT count(*) FROM threads"), distinct.len().to_string());
}

#[test]
fn replica_without_its_database_refuses_and_its_daemon_moves() {
    let world = world!(NodePackages, Nginx, Postgres);
    let cluster = Cluster::start(&world);
    let ports = cluster.get_ports();
    let stream = cluster.open_event_stream(ports[0]);
    let relay_pid = cluster.replicas[0].database_relay.pid();
    signal(relay_pid, Signal::SIGSTOP);
    assert_stream_ends(stream);
    let refused = cluster.build_visit(ports[0], "GET", "/").send();
    assert_eq!((refused.status, refusal(&refused)), (503, Some("unconfirmed")));
    cluster.wait_until_served(ports[1]);
    signal(relay_pid, Signal::SIGCONT);
    cluster.wait_until_served(ports[0]);
}

#[test]
fn withdrawal_holds_at_a_replica_that_could_not_receive_it() {
    let world = world!(NodePackages, Nginx, Postgres);
    let cluster = Cluster::start(&world);
    let ports = cluster.get_ports();
    let replica = &cluster.replicas[0];
    // The replica answers again before it can read the database.
    signal(replica.database_relay.pid(), Signal::SIGSTOP);
    signal(replica.server.pid(), Signal::SIGSTOP);
    assert_eq!(cluster.call_api(ports[1], "DELETE", &format!("/api/tunnels/{LABEL}")).status, 200);
    signal(replica.server.pid(), Signal::SIGCONT);
    assert_eq!(refusal(&cluster.build_visit(ports[0], "GET", "/secret").send()), Some("unconfirmed"));
    signal(replica.database_relay.pid(), Signal::SIGCONT);
    wait_until("the replica to recover", || {
        refusal(&cluster.build_visit(ports[0], "GET", "/secret").send()) == Some("not_published")
    });
    assert!(!cluster.app.output().contains("/secret"));
}

#[test]
fn tunnels_survive_the_loss_of_every_database_connection() {
    let world = world!(NodePackages, Nginx, Postgres);
    let cluster = Cluster::start(&world);
    let ports = cluster.get_ports();
    cluster.query_database(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity \
         WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()",
    );
    ports.into_iter().for_each(|port| cluster.wait_until_served(port));
    assert_eq!(cluster.call_api(ports[1], "DELETE", &format!("/api/tunnels/{LABEL}")).status, 200);
    assert_ne!(cluster.build_visit(ports[0], "GET", "/").send().status, 200);
}

#[test]
fn stopping_replica_relays_while_it_drains_and_then_deregisters() {
    let world = world!(NodePackages, Nginx, Postgres);
    let mut cluster = Cluster::start(&world);
    let [first, second] = cluster.get_ports();
    let stream = cluster.open_event_stream(first);
    signal(cluster.replicas[0].server.pid(), Signal::SIGTERM);
    wait_until("the drain to begin", || !world.is_listening(first));
    assert_eq!(cluster.build_visit(second, "GET", "/release").send().status, 200);
    assert_stream_ends(stream);
    assert!(cluster.replicas[0].server.wait().success());
    assert_eq!(cluster.query_database("SELECT count(*) FROM replicas"), "1");
    cluster.wait_until_served(cluster.nginx.port);
}
