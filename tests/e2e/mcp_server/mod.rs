//! The full MCP server: its tools, its governance and its two transports.

mod bounds;
mod control;
mod diagnose;
mod governance;
mod outside_checks;
mod protocol;
mod redaction;
mod reference;

use std::path::Path;

use portzero_tests::{Mcp, Process, Run, Value, World};

fn mcp_in(world: &World, dir: &Path) -> Mcp {
    let mut command = world.portzero(&["mcp"]);
    command.current_dir(dir);
    Mcp::start(command)
}

/// The fixture server under `portzero run`, once it is ready.
fn run_in(world: &World, dir: &Path, name: &str) -> Process {
    let mut command = world.portzero(&["run", "--name", name, "--", "python3", "-u"]);
    let process = world.spawn(command.arg(world.fixture("server.py")).current_dir(dir));
    world.portzero(&["wait", name]).current_dir(dir).ok();
    process
}

/// The code of a call that must fail.
#[track_caller]
fn refusal(mcp: &mut Mcp, tool: &str, arguments: Value) -> String {
    let failure = mcp.try_call(tool, arguments).expect_err("a failure");
    assert!(failure["message"].is_string() && failure["fix"].is_string(), "{failure}");
    failure["code"].as_str().unwrap().to_owned()
}
