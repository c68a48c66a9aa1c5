//! A visitor at one replica, and a daemon at the other.

use std::io::{BufReader, Write};

use portzero_tests::http::{Response, connect};
use portzero_tests::{Run, json, wait_until, world};

use super::cluster::{Cluster, assert_stream_ends};
use crate::server::person::with_json;
use crate::sharing::stage::{LABEL, NAME, assert_websocket_echoes, publish, refusal, reply};

#[test]
fn either_replica_carries_requests_websockets_and_comments() {
    let world = world!(NodePackages, Nginx, Postgres);
    let cluster = Cluster::start(&world);
    for port in cluster.get_ports() {
        let upload = cluster.build_visit(port, "POST", "/orders?a=1").header("X-Forwarded-For", "192.0.2.9");
        let seen = upload.body(vec![b'x'; 5 << 20]).send().json();
        assert_eq!((&seen["target"], &seen["received"]), (&json!("/orders?a=1"), &json!(5 << 20)));
        assert_eq!(seen["headers"]["x-forwarded-for"], "192.0.2.9");
        assert!(!seen["headers"].to_string().contains("x-pz-replica"), "{seen}");
        assert_eq!(cluster.build_visit(port, "GET", "/bytes/9000000").send().body.len(), 9_000_000);
        assert_websocket_echoes(&world, port, &cluster.get_tunnel_host(), &cluster.key);

        let pin = json!({"request_id": port.to_string(), "author": "A", "body": "B", "route": "/", "selector": "p"});
        let thread = with_json(cluster.build_visit(port, "POST", "/.portzero/threads"), &pin).send().json();
        let stored = cluster.call_api(port, "GET", &format!("/api/threads/{}", thread["id"])).json();
        assert_eq!(stored["branch"], "main");
    }
}

#[test]
fn visitors_and_apps_cannot_set_the_replicas_headers() {
    let world = world!(NodePackages, Nginx, Postgres);
    let cluster = Cluster::start(&world);
    let port = cluster.get_ports()[1];
    let visit = cluster.build_visit(port, "GET", "/").header("X-PZ-Replica-Label", "other--dev");
    assert_eq!(
        visit.header("X-PZ-Replica", "1").header("X-PZ-Replica-Offer", "0").send().json()["target"],
        "/"
    );
    let forged = reply(json!({"headers": {"x-pz-replica-failure": "1"}, "body": "from the app"}));
    assert_eq!(cluster.build_visit(port, "GET", &forged).send().text(), "from the app");
}

#[test]
fn withdrawal_at_one_replica_holds_at_both_on_return() {
    let world = world!(NodePackages, Nginx, Postgres);
    let mut cluster = Cluster::start(&world);
    let ports = cluster.get_ports();
    for round in 0..10 {
        let streams = ports.map(|port| cluster.open_event_stream(port));
        let withdrawn = cluster.call_api(ports[round % 2], "DELETE", &format!("/api/tunnels/{LABEL}"));
        assert_eq!(withdrawn.status, 200);
        for port in ports {
            assert_eq!(refusal(&cluster.build_visit(port, "GET", "/").send()), Some("not_published"));
        }
        streams.into_iter().for_each(assert_stream_ends);
        cluster.key = publish(&world, &[NAME]);
    }

    let streams = ports.map(|port| cluster.open_event_stream(port));
    assert_eq!(cluster.call_api(ports[1], "DELETE", "/api/token").status, 200);
    for port in ports {
        assert_eq!(refusal(&cluster.build_visit(port, "GET", "/").send()), Some("offline"));
    }
    streams.into_iter().for_each(assert_stream_ends);
}

#[test]
fn second_machine_gets_a_name_only_when_the_first_releases_it() {
    let world = world!(NodePackages, Nginx, Postgres);
    let cluster = Cluster::start(&world);
    let ports = cluster.get_ports();
    let home = world.home().join("other-machine");
    let proxy_port = world.free_port().to_string();
    let build_command = |args: &[&str]| {
        let mut command = world.portzero(args);
        command.env("PORTZERO_HOME", &home).env("PORTZERO_PORT", &proxy_port);
        command
    };
    // It connects to the second replica directly, and finds the same app.
    build_command(&[
        "login",
        "--server",
        &format!("http://127.0.0.1:{}", ports[1]),
        "--token",
        &cluster.token,
    ])
    .ok();
    build_command(&["start"]).ok();
    wait_until("the conflict", || build_command(&["inspect", "--json"]).ok().contains("name_held"));
    assert_eq!(cluster.query_database("SELECT count(DISTINCT replica_id) FROM offers"), "2");

    world.portzero(&["stop"]).ok();
    ports.into_iter().for_each(|port| cluster.wait_until_served(port));
    wait_until("the conflict to end", || !build_command(&["inspect", "--json"]).ok().contains("name_held"));
    build_command(&["stop"]).ok();
}

#[test]
fn comment_whose_body_arrives_after_a_withdrawal_is_refused() {
    let world = world!(NodePackages, Nginx, Postgres);
    let cluster = Cluster::start(&world);
    let ports = cluster.get_ports();
    let pin = json!({"request_id": "1", "author": "A", "body": "B", "route": "/", "selector": "p"});
    let request =
        cluster.build_visit(ports[0], "POST", "/.portzero/threads").header("Expect", "100-continue");
    let bytes = with_json(request, &pin).bytes();
    let mut connection = BufReader::new(connect(ports[0]));
    connection.get_mut().write_all(&bytes[..bytes.len() - pin.to_string().len()]).unwrap();
    assert_eq!(Response::read_head(&mut connection).status, 100);

    assert_eq!(cluster.call_api(ports[1], "DELETE", &format!("/api/tunnels/{LABEL}")).status, 200);
    let _ = connection.get_mut().write_all(pin.to_string().as_bytes());
    assert_eq!(Response::read_head(&mut connection).status, 502);
    assert_eq!(cluster.query_database("SELECT count(*) FROM threads"), "0");
}
