//! `url`: one address, alone on stdout.

use std::io::IsTerminal;

use portzero_proto::ipc;
use portzero_proto::view::Location;

use super::Outcome;
use crate::daemon::Daemon;
use crate::output::{self, Output};

#[derive(clap::Args)]
pub struct Args {
    /// The name, with or without its suffix. Placeholders are filled from this folder
    name: String,
    /// Print 127.0.0.1:PORT, for any TCP client
    #[arg(long, conflicts_with = "browser")]
    addr: bool,
    /// Print the named URL, for browsers and curl
    #[arg(long)]
    browser: bool,
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let location = Daemon::here()?.ask_or_start(ipc::Locate { name: self.name })?;
        warn_of_surprises(&location);
        if !self.addr && !self.browser && location.protocol.is_none() && std::io::stdout().is_terminal() {
            output::note(format!(
                "This URL is for servers and scripts. In a browser, use {}",
                location.browser_url
            ));
        }
        output.report(&location, |location| match (self.addr, self.browser) {
            (true, _) => location.addr.to_string(),
            (_, true) => location.browser_url.clone(),
            _ => location.url.clone(),
        })
    }
}

/// Returns the browser's URL and then the TCP address, which for a database may be the same.
pub fn format_addresses(location: &Location) -> String {
    if location.browser_url == location.addr.to_string() {
        return location.browser_url.clone();
    }
    format!("{} or {}", location.browser_url, location.addr)
}

pub fn warn_of_surprises(location: &Location) {
    match &location.conflict {
        Some(conflict) => output::note(format!("{} {}", conflict.cause, conflict.fix)),
        None if !location.serving => {
            output::note(format!(
                "Nothing serves {} yet. This address works once it starts.",
                location.domain
            ));
        }
        None => {}
    }
}
