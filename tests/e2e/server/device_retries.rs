//! `login` while the server or its proxy fails (RFC 8628, section 3.5).

use portzero_tests::{Database, Run, World, world};

use super::person::{Person, between};

/// Logs in to a mock server that gives `responses` in order. Returns the command's exit code and stderr.
fn log_in_with_mock(world: &World, lifetime_seconds: &str, responses: &[&str]) -> (Option<i32>, String) {
    let server = world.listen(world.python("server/device_flow.py").arg(lifetime_seconds).args(responses));
    let result = world.portzero(&["login", "--server", &format!("http://127.0.0.1:{}", server.port)]).run();
    (result.code, result.stderr)
}

#[test]
fn login_survives_a_server_restart() {
    let world = world!();
    let mut cloud = world.cloud(Database::Sqlite);
    let mut login = world.spawn(&mut world.portzero(&["login", "--server", &cloud.url]));
    login.wait_for_output("confirm the code");
    cloud.server.terminate();
    login.wait_for_output("Retrying");
    cloud.start_again();
    let approval = format!("user_code={}&approve=true", between(&login.output(), "user_code=", " "));
    assert_eq!(Person::join(&cloud, "dev", &[]).submit("/device", &approval).status, 200);
    assert!(login.wait().success(), "{}", login.output());
}

#[test]
fn login_continues_after_proxy_errors_and_a_truncated_response() {
    let responses = ["502", "503", "pending", "504", "pending", "truncated", "token", "502", "identity"];
    let (code, stderr) = log_in_with_mock(&world!(), "600", &responses);
    assert_eq!(code, Some(0), "{stderr}");
}

#[test]
fn login_continues_after_a_timeout() {
    let (code, stderr) = log_in_with_mock(&world!(), "600", &["hang", "token", "identity"]);
    assert_eq!(code, Some(0), "{stderr}");
}

#[test]
fn login_stops_at_expiry_or_at_a_permanent_error() {
    let world = world!();
    let (code, stderr) = log_in_with_mock(&world, "3", &["503"; 10]);
    assert!(code == Some(1) && between(&stderr, "has expired", "\n").contains("503"), "{stderr}");
    let (code, stderr) = log_in_with_mock(&world, "600", &["404"]);
    assert!(code == Some(1) && stderr.contains("not an OAuth response"), "{stderr}");
}
