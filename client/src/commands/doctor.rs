//! `doctor`: the daemon's findings, and those that only the caller's side can make.

use std::fmt;
use std::process::ExitCode;

use portzero_proto::fault::Problem;
use portzero_proto::ipc;
use portzero_proto::view::Diagnosis;

use super::Outcome;
use crate::daemon::{Daemon, is_down};
use crate::output::{self, GREEN, Output, Text};

#[derive(clap::Args)]
pub struct Args {
    /// The service that you miss, or the host that does not work
    name: Option<String>,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let diagnosis = with_own_findings(Daemon::here()?.ask(ipc::Doctor { name: self.name }));
        let text = fmt::from_fn(|f| {
            diagnosis.passed.iter().try_for_each(|line| writeln!(f, "  {GREEN}✓{GREEN:#} {}", Text(line)))?;
            diagnosis.findings.iter().try_for_each(|finding| output::write_problem(f, finding))?;
            match diagnosis.findings.len() {
                0 => write!(f, "Nothing is wrong."),
                1 => write!(f, "1 thing to fix."),
                count => write!(f, "{count} things to fix."),
            }
        });
        output.report(&diagnosis, |_| text)?;
        Ok(ExitCode::from(match diagnosis.findings.first() {
            Some(finding) if is_down(&finding.clone().into()) => 3,
            Some(_) => 1,
            None => 0,
        }))
    }
}

pub fn with_own_findings(asked: ipc::Reply<Diagnosis>) -> Diagnosis {
    let mut diagnosis =
        asked.unwrap_or_else(|failure| Diagnosis { findings: vec![failure.into()], ..Diagnosis::default() });
    match proxy_variables(|key| std::env::var(key).ok()) {
        Some(finding) => diagnosis.findings.push(finding),
        None => diagnosis.passed.push("No proxy variable diverts local requests.".into()),
    }
    diagnosis.findings.extend(super::agents::find_outdated_hook());
    diagnosis
}

fn proxy_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Problem> {
    const LOCAL: [&str; 3] = ["127.0.0.1", "localhost", "portzero.local"];
    let is_set = |key: &&str| variable(key).is_some_and(|value| !value.trim().is_empty());
    let proxy = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY", "https_proxy", "HTTPS_PROXY"]
        .into_iter()
        .find(is_set)?;
    let exempt = ["no_proxy", "NO_PROXY"].into_iter().find(is_set).and_then(&variable).unwrap_or_default();
    let is_exempt = |host: &&str| {
        exempt.split([',', ' ']).any(|entry| entry == "*" || entry.trim_start_matches(['*', '.']) == *host)
    };
    (!LOCAL.iter().all(is_exempt)).then(|| {
        Problem::new(
            "proxy_variables",
            format!("{proxy} is set, so curl and other clients send requests for tunnels to that proxy."),
            "Add 127.0.0.1,localhost,.localhost,.portzero.local to NO_PROXY and no_proxy.",
        )
    })
}
