//! A tagged process that listens.

use super::helper_ports::HelperPorts;
use super::lineage::{Lineage, Origin};
use super::naming::{Namer, Tagging};
use super::program::describe_process;
use crate::checkout::Checkout;
use crate::host::Process;

#[derive(Debug, Clone)]
pub struct Holder {
    pub process: Process,
    pub ancestors: Vec<u32>,
    pub origin: Origin,
    pub tagging: Tagging,
    pub helper_ports: HelperPorts,
    /// What an approval for visitors covers.
    pub program: String,
}

impl Holder {
    /// None unless the first process of `lineage` is tagged.
    pub(super) fn from_lineage(lineage: &Lineage, namer: &Namer) -> Option<Self> {
        let process = lineage.0.first()?;
        let origin = lineage.serving_origin()?;
        Some(Self {
            process: process.clone(),
            ancestors: lineage.0[1..].iter().map(|ancestor| ancestor.id.pid).collect(),
            tagging: namer.read(origin.site()),
            helper_ports: HelperPorts::parse(&process.command, &process.environment),
            program: describe_process(&lineage.0, &origin.checkout),
            origin,
        })
    }

    pub(super) fn relocate(&mut self, destination: &Checkout) {
        if let Ok(relative) = self.process.cwd.strip_prefix(self.origin.checkout.path()) {
            self.process.cwd = destination.path().join(relative).components().collect();
        }
        self.origin.checkout = destination.clone();
    }
}
