//! Latency percentiles lie within the samples.

use portzero_tests::{json, world};

#[test]
fn percentiles_of_one_request_equal_its_duration() {
    let world = world!();
    world.start();
    let _api = world.serve("api");
    world.get("api", "/once");
    let request = world.mcp().call("recent_requests", json!({}))["requests"][0].take();
    let route = &world.overview()["exercised_routes"][0];
    assert_eq!([&route["p50_ms"], &route["p95_ms"]], [&request["duration_ms"]; 2], "{request}");
}
