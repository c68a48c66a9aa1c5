//! The whole picture: edges of every kind, recent requests, exports and smoke tests.

mod browser;
mod clearing;
mod compose;
mod exports;
mod percentiles;
mod processes;
mod protocols;
mod requests;
mod routes;
mod smoke;

use portzero_tests::World;

/// Every edge as `from -> to via protocol[:port]`, sorted, with names cut to their stems.
fn edges(world: &World) -> Vec<String> {
    let overview = world.overview();
    let lines = overview["observed_edges"].as_array().unwrap().iter().map(|edge| {
        let [from, to, via, protocol] =
            ["from", "to", "via", "protocol"].map(|key| edge[key].as_str().unwrap());
        let port = edge.get("port").map(|port| format!(":{port}")).unwrap_or_default();
        format!("{from} -> {to} {via} {protocol}{port}").replace(".portzero.local", "")
    });
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    lines
}
