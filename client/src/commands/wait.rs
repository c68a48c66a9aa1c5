//! `wait`: for scripts that start a service and then use it.

use std::time::Duration;

use portzero_proto::ipc;

use super::Outcome;
use crate::daemon::Daemon;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// The service's name. Placeholders are filled from this folder
    name: String,
    /// Try GET / when the service has no health path or container health check
    #[arg(long)]
    healthy: bool,
    /// Fail after this long
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let wait =
            ipc::Wait { name: self.name, healthy: self.healthy, timeout_ms: self.timeout.as_millis() as u64 };
        let location = Daemon::here()?.ask_or_start(wait)?;
        output.report(&location, |location| match location.protocol {
            Some(_) => format!("{} is ready at {}", location.domain, location.url),
            None => format!(
                "{} is ready at {} (from other servers: {})",
                location.domain, location.browser_url, location.url
            ),
        })
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().trim_end_matches('s').parse().ok();
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a number of seconds, such as 30")
}
