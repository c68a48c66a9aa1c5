//! Why something failed, or is missing.

use portzero_proto::ipc::{self, Filter};
use schemars::JsonSchema;
use serde::Deserialize;

use super::MaybeService;
use super::observe::MAX_ROWS;
use crate::commands::doctor;
use crate::mcp::policy::Toolset::Diagnose;
use crate::mcp::tool::Effect::Reads;
use crate::mcp::tool::Tool;

const LONGEST_WAIT_SECONDS: f64 = 600.0;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WhichRequests {
    /// Only requests to this service.
    #[serde(alias = "name")]
    domain: Option<String>,
    /// A code or a class, or several: "404", "5xx", "4xx,5xx".
    status: Option<Status>,
    method: Option<String>,
    /// A part of the path.
    path: Option<String>,
    /// A part of the test's name.
    test: Option<String>,
    /// Only services of your own checkout.
    here: Option<bool>,
    /// 30 unless given.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Status {
    Pattern(String),
    Code(u16),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WhichLines {
    /// The service, such as "api" or "api.{worktree}".
    #[serde(alias = "name")]
    domain: String,
    /// How many of the last lines. 100 unless given.
    #[serde(alias = "limit")]
    lines: Option<usize>,
    /// From an earlier result, to get only what came after it.
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Awaited {
    /// The service, such as "api" or "api.{worktree}".
    #[serde(alias = "name")]
    domain: String,
    /// Also try GET / when the service declares no health check.
    healthy: Option<bool>,
    /// 30 unless given, and at most 600.
    #[serde(alias = "timeout")]
    timeout_seconds: Option<f64>,
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            Diagnose,
            "recent_requests",
            Reads,
            "Use this when a request or a test failed: the last requests, your checkout's first and newest first, with \
             caller, status, duration, test, and whether the app or the proxy made the error.",
            |call, WhichRequests { domain, status, method, path, test, here, limit }| async move {
                let (here, limit) = (here == Some(true), Some(limit.unwrap_or(30).min(MAX_ROWS)));
                let filter = Filter { domain, method, path, test, here, limit, own_first: true, ..Filter::default() };
                let status = status.map(|status| match status {
                    Status::Pattern(pattern) => pattern,
                    Status::Code(code) => code.to_string(),
                });
                call.daemon.ask_async(ipc::Requests { filter, status, after: None }).await
            },
        )
        .quoting_others(),
        Tool::new(
            Diagnose,
            "service_logs",
            Reads,
            "Use this to see why a service answered 5xx or crashed: the last output of a container, or of a service \
             started with `portzero run`. Credentials read [redacted].",
            |call, WhichLines { domain, lines, cursor }| async move {
                call.daemon.ask_async(ipc::Logs { name: domain, lines: lines.unwrap_or(100).min(MAX_ROWS * 4), cursor }).await
            },
        )
        .quoting_others(),
        Tool::new(
            Diagnose,
            "wait_for_tunnel",
            Reads,
            "Use this after you start a service, instead of sleeping: it returns the URLs once the service is ready. \
             It fails if the name is served by another checkout than yours.",
            |call, Awaited { domain, healthy, timeout_seconds }| async move {
                let timeout_ms = (timeout_seconds.unwrap_or(30.0).min(LONGEST_WAIT_SECONDS) * 1000.0) as u64;
                call.daemon.ask_async(ipc::Wait { name: domain, healthy: healthy == Some(true), timeout_ms }).await
            },
        ),
        Tool::new(
            Diagnose,
            "doctor",
            Reads,
            "Use this when a service is running but not listed, or its name does not work: it finds the cause and gives the fix.",
            |call, MaybeService { domain }| async move { Ok(doctor::with_own_findings(call.daemon.ask_async(ipc::Doctor { name: domain }).await)) },
        ),
    ]
}
