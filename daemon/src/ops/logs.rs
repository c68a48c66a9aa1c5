//! A service's output, from `portzero run` or the container engine. It outlasts a crash.

mod container;

use std::path::Path;

use portzero_proto::fault::Failure;
use portzero_proto::ipc::{self, Reply};
use portzero_proto::name::Domain;
use portzero_proto::view::Logs;

use super::Call;
use super::locate::log_name;
use crate::discovery::Claimant;
use crate::logfile;

const MAX_LINES: usize = 100_000;
const MAX_LINE: usize = 4000;

enum Kept {
    File(String),
    Container(String),
}

impl Call<'_> {
    pub(super) async fn logs(&self, asked: &ipc::Logs) -> Reply<Logs> {
        let (domain, cursor) = (self.domain(&asked.name)?, asked.cursor.as_deref());
        let most = asked.lines.min(MAX_LINES);
        let read = match self.where_kept(&domain)? {
            Kept::File(name) => {
                let path =
                    self.daemon.home.service_logs().join(Path::new(&name).file_name().unwrap_or_default());
                logfile::read_after(&path, cursor).map_err(anyhow::Error::from)
            }
            Kept::Container(id) => {
                container::read_container_logs(
                    &self.daemon.registry.engine.docker().await?,
                    &id,
                    most,
                    cursor,
                )
                .await
            }
        };
        let (bytes, cursor) = read.map_err(|error| {
            Failure::new(
                "no_logs",
                format!("The output of {domain} cannot be read: {error}."),
                "Start the service again.",
            )
        })?;
        let text = String::from_utf8_lossy(&bytes);
        let mut lines: Vec<_> = text.lines().rev().take(most).map(as_displayed).collect();
        lines.reverse();
        Ok(Logs { domain, omitted: text.lines().count() - lines.len(), lines, cursor })
    }

    fn where_kept(&self, domain: &Domain) -> Reply<Kept> {
        let existing = |checkout| {
            Some(log_name(domain, checkout))
                .filter(|name| self.daemon.home.service_logs().join(name).exists())
                .map(Kept::File)
        };
        let claimant = self.claim(domain).map(|claim| &claim.claimant);
        // The caller's own service may have crashed and left the name to another checkout.
        if claimant.is_none_or(|claimant| !self.is_own(claimant.checkout()))
            && let Some(own) = existing(self.checkout.as_ref())
        {
            return Ok(own);
        }
        let not_kept = |claimant: &Claimant| {
            Failure::new(
                "no_logs",
                format!("The output of {domain}, {}, is not kept.", claimant.source()),
                format!("Start it with `portzero run --name {} -- COMMAND`.", domain.stem()),
            )
        };
        match claimant {
            Some(Claimant::Container(container)) => Ok(Kept::Container(container.id.clone())),
            Some(claimant @ Claimant::Process(holder)) => holder
                .origin
                .run
                .as_ref()
                .map(|run| Kept::File(run.log.clone()))
                .ok_or_else(|| not_kept(claimant)),
            Some(alias) => Err(not_kept(alias)),
            None => (self.daemon.registry.record(domain))
                .and_then(|record| {
                    let container = record.tenure.holder.as_deref().and_then(Claimant::container_id_in);
                    let last = self.table.names.get(domain)?.checkout.as_ref();
                    container.map(|id| Kept::Container(id.to_owned())).or_else(|| existing(last))
                })
                .ok_or_else(|| self.unserved(&self.table, domain)),
        }
    }
}

/// What a terminal would have left on the line, without colours or other escapes.
fn as_displayed(line: &str) -> String {
    let last_drawn = line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default();
    let mut text = anstream::adapter::strip_str(last_drawn).to_string();
    if text.len() > MAX_LINE {
        text.replace_range(text.floor_char_boundary(MAX_LINE).., "…");
    }
    text
}
