//! `add` and `remove`.

use portzero_proto::ipc;

use super::Outcome;
use crate::daemon::Daemon;
use crate::output::Output;

#[derive(clap::Args)]
pub struct AddArgs {
    /// The name to give it
    name: String,
    /// The port on this machine
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
}

impl AddArgs {
    /// The name to give it
    pub fn run(self, output: Output) -> Outcome {
        let location = Daemon::here()?.ask_or_start(ipc::Add { name: self.name, port: self.port })?;
        output.report(&location, |added| {
            format!("{} is port {}: {}", added.domain, self.port, super::url::format_addresses(added))
        })
    }
}

#[derive(clap::Args)]
pub struct RemoveArgs {
    /// The alias or name
    name: String,
}

impl RemoveArgs {
    /// The alias or name
    pub fn run(self, output: Output) -> Outcome {
        output.report(&Daemon::here()?.ask(ipc::Remove { name: self.name })?, |done| done.message.clone())
    }
}
