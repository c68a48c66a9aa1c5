//! Who answers to a name, and what the daemon says about it.

use std::path::Path;
use std::process::Command;

use portzero_tests::{Run, Service, Value, World, json, row};

/// The stock server, tagged, in a folder of the test's choice.
pub fn server_in(world: &World, dir: &Path, tag: &str) -> Command {
    let mut command = world.python("server.py");
    command.current_dir(dir).env("PZ_TUNNEL", tag);
    command
}

#[track_caller]
pub fn serve_in(world: &World, dir: &Path, tag: &str) -> Service {
    world.listen(&mut server_in(world, dir, tag))
}

/// The pid of the stock server that a request for `name` reaches.
#[track_caller]
pub fn served_by(world: &World, name: &str) -> u32 {
    world.get(name, "/").json()["pid"].as_u64().unwrap() as u32
}

/// Checks that a request for `name` reaches no backend.
#[track_caller]
pub fn unserved(world: &World, name: &str) {
    let response = world.get(name, "/");
    assert!(matches!(response.status, 502 | 503), "{name} got {}: {}", response.status, response.text());
}

#[track_caller]
pub fn claim_of(world: &World, pid: u32) -> Value {
    row(&world.overview()["services"], json!({"source": {"pid": pid}}))
}

/// The name that a process was given, without its suffix.
#[track_caller]
pub fn name_of(world: &World, pid: u32) -> String {
    claim_of(world, pid)["domain"].as_str().unwrap().strip_suffix(".portzero.local").unwrap().into()
}

/// The cause and the fix of the problem that fits `pattern`.
#[track_caller]
pub fn problem(world: &World, pattern: Value) -> String {
    explanation(&row(&world.overview()["problems"], pattern))
}

/// Without namespaces a test's daemon is pointed at an engine that is not there, which it reports.
#[track_caller]
pub fn assert_nothing_wrong(problems: &Value) {
    let rows = problems.as_array().unwrap();
    assert!(rows.iter().all(|problem| problem["code"] == "engine_unreachable"), "{problems:#}");
}

#[track_caller]
pub fn explanation(problem: &Value) -> String {
    let parts = ["cause", "fix"].map(|part| problem[part].as_str().unwrap_or_default());
    assert!(!parts.contains(&""), "a problem without its cause or fix: {problem}");
    parts.join("\n")
}

/// What a command that must fail with status 1 says.
#[track_caller]
pub fn refusal(command: &mut Command) -> String {
    let output = command.run();
    assert_eq!(output.code, Some(1), "{output:?}");
    output.stderr
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// Returns the proxy's error page for `name` as its owner sees it, in the media type `accept`.
#[track_caller]
pub fn fetch_error_page(world: &World, name: &str, accept: &str) -> String {
    let url = format!("http://{name}.localhost:{}", world.port);
    let page = world.command("curl").args(["-si", "-H", &format!("Accept: {accept}"), &url]).ok();
    assert!(page.starts_with("HTTP/1.1 502"), "{page}");
    page
}
