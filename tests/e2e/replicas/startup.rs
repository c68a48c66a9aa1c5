//! Configurations that would not act as one server are refused.

use portzero_tests::{Database, Run, world};

use super::cluster::{Cluster, build_serve_command};

#[test]
fn replica_with_another_secret_is_refused_until_it_gets_the_file() {
    let world = world!(NodePackages, Nginx, Postgres);
    let cluster = Cluster::start(&world);
    let port = world.free_port();
    let mut serve = build_serve_command(&world, "third", &cluster.get_url(), port, cluster.postgres.port);
    let refused = serve.run();
    assert_eq!(refused.code, Some(1));
    assert!(refused.stderr.contains("Copy server.json"), "{}", refused.stderr);

    world.command("cp").args(["first/server.json", "third/"]).ok();
    let address = format!("127.0.0.1:{}", world.free_port());
    let _third = world.listen_on(port, serve.args(["--replica-listen", &address]));
    cluster.wait_until_served(port);
    assert!(cluster.query_database("SELECT address FROM replicas").contains(&address));
    for scheme in ["http", "https"] {
        let mut curl = world.command("curl");
        assert_ne!(
            curl.args(["-k", "--http2-prior-knowledge", &format!("{scheme}://{address}/")]).run().code,
            Some(0)
        );
    }
}

#[test]
fn second_server_on_one_sqlite_database_is_refused() {
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    cloud.server.wait_for_output("Serving");
    let mut serve =
        world.portzero(&["cloud", "serve", "--url", &cloud.url, "--tunnel-domain", "cloud.localhost"]);
    let refused = serve.args(["--listen", "127.0.0.1:0", "--data"]).arg(&cloud.data).run();
    assert_eq!(refused.code, Some(1));
    assert!(refused.stderr.contains("the same PostgreSQL --database-url"), "{}", refused.stderr);
}

#[test]
fn replica_with_another_url_is_refused_until_the_others_are_gone() {
    let world = world!(NodePackages, Nginx, Postgres);
    let mut cluster = Cluster::start(&world);
    let port = world.free_port();
    let mut serve =
        build_serve_command(&world, "first", "http://other.localhost", port, cluster.postgres.port);
    let refused = serve.run();
    assert!(refused.code == Some(1) && refused.stderr.contains("the same --url"), "{refused:?}");
    cluster.kill_replica(0);
    cluster.kill_replica(1);
    world.listen_on(port, &mut serve).wait_for_output("Serving");
}
