//! Chooses the requests that `smoke` sends.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use portzero_proto::view::Route;
use portzero_routes::parameters;
use serde::Serialize;

use crate::commands::export::is_many_paths;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Default, Serialize)]
pub struct Check {
    pub method: String,
    pub path: String,
    /// Empty for a health path that was never observed to succeed, which may answer any 2xx.
    pub expected: BTreeSet<u16>,
    pub status: Option<u16>,
    pub error: Option<String>,
    pub same: bool,
    pub is_health_path: bool,
    #[serde(skip)]
    pub observed_statuses: BTreeSet<u16>,
}

#[derive(Serialize)]
pub struct Skipped {
    pub method: String,
    pub path: String,
    pub reason: String,
}

impl Check {
    pub fn accepts_status(&self, status: u16) -> bool {
        self.expected.contains(&status) || self.expected.is_empty() && (200..300).contains(&status)
    }
}

/// Returns the checks, with the health path first, and the routes that cannot be replayed.
/// `values` holds the value of each route parameter.
pub fn plan_checks(
    routes: Vec<Route>,
    health_path: Option<&str>,
    values: &BTreeMap<&str, &str>,
) -> (Vec<Check>, Vec<Skipped>) {
    let mut checks = Vec::new();
    let mut skipped = Vec::new();
    for route in routes {
        match plan_check(&route, values) {
            Ok(check) => checks.push(check),
            Err(reason) => skipped.push(Skipped { method: route.method, path: route.path, reason }),
        }
    }
    // The daemon's health checks are not recorded, so the path is usually not among the routes.
    if let Some(health_path) = health_path {
        let is_health_route =
            |method: &str, path: &str| method == "GET" && Some(path) == health_path.split('?').next();
        skipped.retain(|route| !is_health_route(&route.method, &route.path));
        let index = checks.iter().position(|check| is_health_route(&check.method, &check.path));
        let observed = index.map(|index| checks.remove(index)).unwrap_or_default();
        checks.insert(
            0,
            Check { method: "GET".into(), path: health_path.into(), is_health_path: true, ..observed },
        );
    }
    (checks, skipped)
}

/// The check for a route, or why there is none.
fn plan_check(route: &Route, values: &BTreeMap<&str, &str>) -> Result<Check, String> {
    let observed_statuses: BTreeSet<u16> =
        route.statuses.keys().filter_map(|status| status.parse().ok()).collect();
    // A replay has no validator and no range, so it gets the whole resource.
    let expected: BTreeSet<u16> = observed_statuses
        .iter()
        .copied()
        .map(|s| if s == 304 || s == 206 { 200 } else { s })
        .filter(|s| (200..400).contains(s))
        .collect();
    if is_many_paths(&route.path) {
        return Err("it stands for many paths".into());
    } else if route.method != "GET" && route.method != "HEAD" {
        return Err("only GET and HEAD are replayed".into());
    } else if expected.is_empty() {
        return Err(if route.statuses.contains_key("101") {
            "it is a WebSocket"
        } else {
            "it never succeeded here"
        }
        .into());
    }
    let path = parameters(&route.path).try_fold(route.path.clone(), |path, name| {
        let value = values.get(name).ok_or_else(|| format!("it needs --param {name}=VALUE"))?;
        Ok::<_, String>(
            path.replace(&format!("{{{name}}}"), &utf8_percent_encode(value, RESERVED).to_string()),
        )
    })?;
    Ok(Check { method: route.method.clone(), path, expected, observed_statuses, ..Check::default() })
}
