//! Running the server: health, stopping, restarting, TLS and a reverse proxy's addresses.

use std::io::{BufReader, Write};

use portzero_tests::http::{Response, connect};
use portzero_tests::{Cloud, Database, Run, Signal, World, json, signal, wait_until, world};

use super::certificate::certify;
use super::person::*;
use super::shop::Shop;

on_both_databases!(a_request_in_flight_outlives_sigterm, a_restart_keeps_sessions_links_and_threads);

fn a_request_in_flight_outlives_sigterm(mut cloud: Cloud) {
    let token = cloud.add_user("dev", &["--token"]);
    assert_eq!(cloud.request("GET", "/health").send().json(), json!({"status": "ok"}));
    let report = json!({"kind": "bug", "title": "Late", "body": "Sent while the server stops."});
    let request = bearing(&cloud, &token, "POST", "/api/reports").header("Expect", "100-continue");
    let bytes = with_json(request, &report).bytes();
    let (head, body) = bytes.split_at(bytes.len() - report.to_string().len());
    let mut connection = BufReader::new(connect(cloud.port));
    connection.get_mut().write_all(head).unwrap();
    assert_eq!(Response::read(&mut connection).status, 100);

    signal(cloud.server.pid(), Signal::SIGTERM);
    wait_until("the port to close", || !cloud.world.is_listening(cloud.port));
    connection.get_mut().write_all(body).unwrap();
    assert_eq!(Response::read(&mut connection).json(), json!({"id": 1}));
    assert!(cloud.server.wait().success());
}

fn a_restart_keeps_sessions_links_and_threads(mut cloud: Cloud) {
    let dev = Person::join(&cloud, "dev", &[]);
    dev.log_in();
    let shop = Shop::publish(&cloud, "dev");
    let id = shop.pin("Before the restart");
    let (session, Shop { key, service: _service, .. }) = (dev.cookie, shop);
    assert!(cloud.server.terminate().success());
    cloud.start_again();

    let page = cloud.request("GET", &format!("/threads/{id}")).header("Cookie", &session).send();
    assert!(page.text().contains("Before the restart"));
    let visit = cloud.visit("GET", "web--dev", "/").header("X-PZ-Key", &key);
    wait_until("the daemon to come back", || visit.send().status == 200);
}

#[test]
fn health_fails_without_the_database() {
    let world = world!(Postgres);
    let mut cloud = world.cloud(Database::Postgres);
    assert_eq!(cloud.request("GET", "/health").send().status, 200);
    let postgres = cloud.postgres.as_mut().unwrap();
    signal(postgres.pid(), Signal::SIGINT);
    postgres.wait();
    let health = cloud.request("GET", "/health").send();
    assert_eq!(health.status, 500);
    assert!(!health.text().contains("postgres"));
}

fn serves_tls(world: &World, database: Database) {
    let renew = || certify(world.command("openssl"), "cert.pem", "key.pem", "DNS:cloud.localhost");
    renew();
    let cloud = world.cloud_with(database, &["--tls-cert", "cert.pem", "--tls-key", "key.pem"]);
    let curl = |args: &[&str]| world.command("curl").args(["-si", "--cacert", "cert.pem"]).args(args).run();
    let (origin, password) = (format!("Origin: {}", cloud.url), format!("password={PASSWORD}"));
    let accepted = curl(&["-H", &origin, "-d", &password, &cloud.add_user("dev", &[])]).stdout;
    let cookie = between(&accepted, "set-cookie: ", "\r");
    assert!(
        accepted.starts_with("HTTP/2 303") && cookie.starts_with("__Host-") && cookie.ends_with("Secure")
    );

    let token = cloud.create_token("dev");
    let mut login = world.portzero(&["login", "--server", &cloud.url, "--token", &token]);
    assert!(login.run().stderr.contains("certificate"));
    login.env("SSL_CERT_FILE", world.home().join("cert.pem")).ok();

    renew();
    let health = format!("{}/health", cloud.url);
    assert_ne!(curl(&[&health]).code, Some(0));
    signal(cloud.server.pid(), Signal::SIGHUP);
    wait_until("the renewed certificate", || curl(&[&health]).code == Some(0));
}

#[test]
fn tls_comes_from_files_that_sighup_reads_again_on_sqlite() {
    serves_tls(&world!(), Database::Sqlite);
}

#[test]
fn tls_comes_from_files_that_sighup_reads_again_on_postgres() {
    serves_tls(&world!(Postgres), Database::Postgres);
}

#[test]
fn behind_a_proxy_the_address_that_it_added_is_limited() {
    let world = world!();
    let cloud = world.cloud_with(Database::Sqlite, &["--behind-proxy"]);
    let guess =
        |chain: &str| form(&cloud, "/invitation/guess", "").header("X-Forwarded-For", chain).send().status;
    assert!((0..200).any(|claimed| guess(&format!("198.51.100.{claimed}, 192.0.2.1")) == 429));
    assert_eq!(guess("192.0.2.2"), 401);
}

#[test]
fn flags_that_cannot_work_are_refused_by_name() {
    let world = world!();
    certify(world.command("openssl"), "cert.pem", "key.pem", "DNS:cloud.localhost");
    let cases = [
        ("--url http://a.localhost/path --tunnel-domain a.localhost", "--url has the path"),
        ("--url http://a.localhost --tunnel-domain 127.0.0.1", "--tunnel-domain"),
        (
            "--url http://a.localhost --tunnel-domain a.localhost --tls-cert cert.pem --tls-key key.pem",
            "https://",
        ),
        (
            "--url https://a.localhost --tunnel-domain a.localhost --tls-cert cert.pem --tls-key lost.pem",
            "lost.pem",
        ),
    ];
    for (flags, message) in cases {
        let mut serve = world.portzero(&["cloud", "serve", "--data", "data", "--listen", "127.0.0.1:0"]);
        let refused = serve.args(flags.split(' ')).run();
        assert!(refused.code != Some(0) && refused.stderr.contains(message), "{refused:?}");
    }
}
