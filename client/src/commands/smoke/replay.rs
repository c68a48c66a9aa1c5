//! Sends the checks to the deployment, and compares the statuses.

use std::net::SocketAddr;

use futures_util::{StreamExt, stream};
use reqwest::{Client, Method, Url};

use super::credentials::{explain_challenge, is_challenge, probe_backend};
use super::plan::{Check, Skipped};
use crate::output::{self, DIM, GREEN, Output, RED, Text};

const AT_ONCE: usize = 4;

pub struct Replay {
    pub client: Client,
    pub base: Url,
    /// Whether `client` sends credentials. If so, a 401 or 403 is a difference.
    pub has_credentials: bool,
    /// The local service's address, if it is running.
    pub backend: Option<SocketAddr>,
}

impl Replay {
    /// Returns the completed checks, and adds those that need credentials to `skipped`.
    pub async fn run_checks(
        &self,
        planned: Vec<Check>,
        skipped: &mut Vec<Skipped>,
        output: Output,
    ) -> anyhow::Result<Vec<Check>> {
        let total = planned.len();
        let mut checks = Vec::new();
        let mut results =
            stream::iter(planned).map(|check| self.run_check(check)).buffered(AT_ONCE).enumerate();
        while let Some((index, result)) = results.next().await {
            if !output.json {
                output::print(format!("[{}/{total}] {}", index + 1, format_result(&result)))?;
            }
            match result {
                Ok(check) => checks.push(check),
                Err(route) => skipped.push(route),
            }
        }
        Ok(checks)
    }

    async fn run_check(&self, check: Check) -> Result<Check, Skipped> {
        let method = if check.method == "HEAD" { Method::HEAD } else { Method::GET };
        let mut url = self.base.clone();
        // Only a health path can have a query.
        let mut parts = check.path.splitn(2, '?');
        url.set_path(&format!(
            "{}{}",
            self.base.path().trim_end_matches('/'),
            parts.next().unwrap_or_default()
        ));
        url.set_query(parts.next());
        let response = match self.client.request(method.clone(), url).send().await {
            Ok(response) => response,
            Err(error) => {
                return Ok(Check {
                    error: Some(anyhow::Error::from(error).root_cause().to_string()),
                    ..check
                });
            }
        };
        let status = response.status().as_u16();
        let mut same = check.accepts_status(status);
        if check.is_health_path && !same && response.status().is_redirection() {
            // The daemon counts a redirect as healthy, so the local service may answer with one too.
            let local_response = probe_backend(Method::GET, &check.path, self.backend).await;
            same = local_response.is_some_and(|local| local.status() == response.status());
        }
        if !same
            && !self.has_credentials
            && !check.is_health_path
            && is_challenge(&response)
            && let Some(reason) =
                explain_challenge(method, &check.path, &check.observed_statuses, self.backend).await
        {
            return Err(Skipped { method: check.method, path: check.path, reason: reason.into() });
        }
        Ok(Check { status: Some(status), same, ..check })
    }
}

fn format_result(result: &Result<Check, Skipped>) -> String {
    let check = match result {
        Ok(check) => check,
        Err(route) => return format!("{DIM}refused{DIM:#} {} {}", route.method, Text(&route.path)),
    };
    let actual = check.error.clone().or(check.status.map(|status| status.to_string())).unwrap_or_default();
    let summary = format!("{} {}: {}", check.method, Text(&check.path), Text(actual));
    if check.same {
        return format!("{GREEN}same{GREEN:#} {summary}");
    }
    let statuses: Vec<_> = check.expected.iter().map(u16::to_string).collect();
    let expected = if statuses.is_empty() { "2xx".into() } else { statuses.join(" or ") };
    format!("{RED}DIFFERENT{RED:#} {summary}, expected {expected}")
}
