//! Two replicas that are asked at once for the same pull request's comment.

use portzero_tests::http::Request;
use portzero_tests::{Database, Run, Signal, signal, wait_until, world};

use super::{GitHub, TOKEN, topic};

#[test]
fn two_replicas_post_one_comment() {
    let world = world!(Postgres);
    let github = GitHub::start(&world);
    let cloud = world.cloud_with(Database::Postgres, &["--github-api", &github.url()]);
    let second_port = world.free_port();
    let mut serve =
        world.portzero(&["cloud", "serve", "--url", &cloud.url, "--tunnel-domain", "cloud.localhost"]);
    serve.args(["--listen", &format!("127.0.0.1:{second_port}"), "--github-api", &github.url(), "--data"]);
    let _second = world.listen_on(second_port, serve.arg(&cloud.data));
    let token = cloud.login("dev");
    let shop = topic(&world);
    github.has(&[&shop.commits("one", 1)], None);
    shop.portzero("cost commit HEAD").ok();
    shop.sh(&format!("echo {TOKEN} | portzero cost settings --github-token-stdin --post-to-pr on"));

    // Both jobs start before GitHub answers either.
    signal(github.server.pid(), Signal::SIGSTOP);
    for port in [cloud.port, second_port] {
        let request = Request::new(port, "POST", "/api/cost/ledgers/1/pulls/7");
        assert_eq!(request.header("Authorization", &format!("Bearer {token}")).send().status, 200);
    }
    signal(github.server.pid(), Signal::SIGCONT);
    let database_port = cloud.postgres.as_ref().unwrap().port;
    wait_until("both jobs to end", || {
        github.log().iter().filter(|request| request["path"] == "/user").count() == 2
            && world.psql(database_port, "SELECT commenting_replica_id FROM cost_ledgers") == "0"
    });
    assert_eq!(github.writes().len(), 1);
}
