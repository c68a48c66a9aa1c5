//! `smoke`: replays the reads that worked here against a deployment.

mod credentials;
mod plan;
mod replay;

use std::process::ExitCode;

use portzero_proto::fault::Failure;
use portzero_proto::ipc::{self, Filter};
use portzero_proto::view::State;
use portzero_routes::is_secret_key;
use reqwest::header::{HeaderName, HeaderValue};

use self::plan::plan_checks;
use self::replay::Replay;
use super::Outcome;
use crate::daemon::Daemon;
use crate::http;
use crate::output::{DIM, Output, Text};

#[derive(clap::Args)]
pub struct Args {
    /// The service's name. Placeholders are filled from this folder
    name: String,
    /// The deployment's base URL
    #[arg(long, value_name = "URL")]
    against: String,
    /// A value for a route's parameter, as in id=7
    #[arg(long, value_name = "NAME=VALUE", value_parser = super::run::assignment)]
    param: Vec<(String, String)>,
    /// A header for every request, as in 'Authorization: Bearer ...'
    #[arg(short = 'H', long, value_parser = header)]
    header: Vec<(HeaderName, HeaderValue)>,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let base = http::base_url(&self.against)?;
        let daemon = Daemon::here()?;
        let filter = Filter { domain: Some(self.name.clone()), ..Filter::default() };
        let routes = daemon.ask(ipc::Routes(filter.clone()))?.routes;
        let services = daemon.ask(ipc::Overview(filter))?.services;
        let service = services.into_iter().find(|service| service.state == State::Serving);
        let health_path = service.as_ref().and_then(|service| service.health_path.as_deref());
        if routes.is_empty() && health_path.is_none() {
            return Err(super::export::nothing_observed(&self.name).into());
        }
        let values =
            self.param.iter().map(|(name, value)| (name.trim_matches(['{', '}']), value.as_str())).collect();
        let (planned, mut skipped) = plan_checks(routes, health_path, &values);
        let replay = Replay {
            has_credentials: self.header.iter().any(|(name, _)| is_secret_key(name.as_str())),
            client: http::client_for(&base).default_headers(self.header.into_iter().collect()).build()?,
            base,
            backend: service.map(|service| service.real_addr),
        };
        let checks = http::block_on(replay.run_checks(planned, &mut skipped, output))?;

        let different = checks.iter().filter(|check| !check.same).count();
        output.report(
            &serde_json::json!({ "checks": checks, "skipped": skipped, "different": different }),
            |_| {
                let lines = skipped.iter().map(|s| {
                    format!(
                        "{DIM}skipped {} {}: {}{DIM:#}\n",
                        Text(&s.method),
                        Text(&s.path),
                        Text(&s.reason)
                    )
                });
                format!(
                    "{}{} same, {different} different, {} skipped",
                    lines.collect::<String>(),
                    checks.len() - different,
                    skipped.len()
                )
            },
        )?;
        if checks.is_empty() {
            let fix = "Fill parameters with --param, pass credentials with -H, or first send the service a GET that succeeds.";
            return Err(Failure::new(
                "nothing_replayed",
                "Every route was skipped, so nothing was checked.",
                fix,
            )
            .into());
        }
        Ok(if different == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn header(text: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    let parsed = text
        .split_once(':')
        .and_then(|(name, value)| name.trim().parse().ok().zip(value.trim().parse().ok()));
    parsed.ok_or("write it as 'Name: value'")
}
