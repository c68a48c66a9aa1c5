//! Credentials in a service's text do not reach a model.

use portzero_tests::{Run, json, wait_until, world};

const SCRIPT: &str = "echo DATABASE_URL=postgres://app:hunter2@db/prod
printf '%s\\n' '-----BEGIN PRIVATE KEY-----' aHVudGVyMg== '-----END PRIVATE KEY-----'
echo commit fb0f201 tokens: 512
exec python3 -u \"$0\"";

#[test]
fn service_logs_with_credentials_are_redacted_on_both_transports_and_raw_on_the_terminal() {
    let world = world!();
    let mut command = world.portzero(&["run", "--name", "api", "--", "sh", "-c", SCRIPT]);
    let _api = world.spawn(command.arg(world.fixture("server.py")));
    world.portzero(&["wait", "api"]).ok();
    wait_until("the log", || world.portzero(&["logs", "api"]).ok().contains("tokens: 512"));
    assert!(world.portzero(&["logs", "api"]).ok().contains("app:hunter2@db"));

    let logs = world.mcp().call("service_logs", json!({"domain": "api"}));
    let lines = logs["lines"].to_string();
    let expected = r#""DATABASE_URL=postgres://app:[redacted]@db/prod","-----BEGIN PRIVATE KEY-----","[redacted]","-----END PRIVATE KEY-----","commit fb0f201 tokens: 512""#;
    assert!(lines.contains(expected), "{lines}");

    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    let params = json!({"name": "service_logs", "arguments": {"domain": "api"}, "_meta": meta});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let mut curl = world.command("curl");
    for header in [
        "Content-Type: application/json",
        "Accept: application/json, text/event-stream",
        "MCP-Protocol-Version: 2026-07-28",
        "Mcp-Method: tools/call",
        "Mcp-Name: service_logs",
    ] {
        curl.args(["--header", header]);
    }
    let reply =
        curl.args(["--silent", "--data", &body.to_string(), &format!("127.0.0.1:{}/mcp", world.port)]).ok();
    assert!(reply.contains(expected) && !reply.contains("hunter2"), "{reply}");
}

#[test]
fn request_with_secrets_in_path_and_test_name_is_redacted_in_every_list() {
    let world = world!();
    world.start();
    let _api = world.serve("api");
    for path in ["/cards/4111111111111111", "/login/https://bob:hunter2@10.0.0.1/x"] {
        world.request("GET", "api", path).header("X-PZ-Test", "login password=swordfish").send();
    }
    let requests = world.portzero(&["requests", "api"]).ok();
    assert!(requests.contains("/cards/{id}") && !requests.contains("hunter2"), "{requests}");

    let mut mcp = world.mcp();
    let mut results = vec![mcp.request("resources/read", json!({"uri": "portzero://overview"}))];
    results.extend(["overview", "exercised_routes", "recent_requests"].map(|tool| mcp.call(tool, json!({}))));
    for result in results.iter().map(ToString::to_string) {
        assert!(result.contains("login password=[redacted]"), "{result}");
        assert!(
            !["4111111111111111", "hunter2", "swordfish"].iter().any(|secret| result.contains(secret)),
            "{result}"
        );
    }
}
