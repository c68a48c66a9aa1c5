//! Explains tags under tmux and screen, whose windows get the server's environment and not the client's.

use std::collections::HashSet;
use std::path::Path;

use jiff::SignedDuration;
use portzero_proto::fault::Problem;
use portzero_proto::tag::TUNNEL;

use super::{Search, at, named};
use crate::checkout::Checkout;
use crate::discovery::lineage::Lineage;
use crate::host::Process;

/// The window that starts a server opens within this time of it.
const FIRST_WINDOW_DELAY: SignedDuration = SignedDuration::from_secs(5);
const RUN_FIX: &str = "Set the tag inside the window: `portzero run --name NAME -- COMMAND`.";

/// Returns the name of the multiplexer of which `process` is a server or a client.
pub(super) fn detect_multiplexer(process: &Process) -> Option<&'static str> {
    match process.program() {
        "tmux" | "tmux:" => Some("tmux"),
        "screen" | "SCREEN" => Some("screen"),
        _ => None,
    }
}

impl Search<'_> {
    /// Reports each listener whose tag is the one that its multiplexer was started with for an earlier window.
    pub(super) fn explain_stale_tags(&mut self, processes: &[Process]) {
        let mut reported_windows = HashSet::new();
        for holder in &self.table.holders {
            let origin = &holder.origin;
            let Some(server) = processes.iter().find(|process| process.id == origin.root) else { continue };
            let Some(multiplexer) = detect_multiplexer(server) else { continue };
            let lineage = Lineage::of(&*self.registry.host, holder.process.id.pid);
            let Some(window) = lineage.0.iter().find(|process| process.parent == server.id.pid) else {
                continue;
            };
            let is_first_window = window.started.duration_since(server.started) < FIRST_WINDOW_DELAY
                && !processes.iter().any(|other| other.parent == server.id.pid && other.id < window.id);
            if is_first_window || origin.run.is_some() || !reported_windows.insert(window.id) {
                continue;
            }
            let cause = format!(
                "{} (pid {}) has {TUNNEL}={:.200} from the {multiplexer} server (pid {}), which passes the tag that \
                 it started with to every later window. A tag set on the `{multiplexer}` command is lost.",
                holder.process.program(),
                holder.process.id.pid,
                origin.environment.get(TUNNEL).unwrap_or_default(),
                server.id.pid
            );
            let unset_command =
                if multiplexer == "tmux" { "tmux set-environment -gu" } else { "screen -X unsetenv" };
            let fix = format!("{RUN_FIX} To keep it out of new windows: `{unset_command} {TUNNEL}`.");
            // It has no domain, because the name that the user misses is the lost one.
            self.findings.push(at(&holder.process, Problem::new("stale_tag", cause, fix)));
        }
    }

    /// Reports each attached client with a tag that no window received.
    pub(super) fn explain_tagged_clients(&mut self, processes: &[Process]) {
        for client in processes {
            let Some(multiplexer) = detect_multiplexer(client) else { continue };
            let Some(tag) = client.environment.get(TUNNEL) else { continue };
            let is_passed_on = processes.iter().any(|window| {
                window.environment.get(TUNNEL) == Some(tag)
                    && processes
                        .iter()
                        .any(|server| server.id.pid == window.parent && detect_multiplexer(server).is_some())
            });
            let tagging = self.read_tag(tag, &client.cwd);
            let is_served = tagging.entries.iter().all(|entry| self.table.target(&entry.domain).is_some());
            let is_server = processes.iter().any(|process| process.parent == client.id.pid);
            if is_passed_on || is_served || is_server {
                continue;
            }
            let cause = format!(
                "The {multiplexer} client (pid {}) has {TUNNEL}, but its windows get the environment of the \
                 {multiplexer} server, which was already running.",
                client.id.pid
            );
            self.explained.insert(client.id.pid);
            self.findings
                .push(at(client, named(Problem::new("tag_lost_in_multiplexer", cause, RUN_FIX), &tagging)));
        }
    }
}

/// Explains an untagged listener in the checkout of `callers_directory` that is a window's own command.
/// A command typed into a window's shell loses no tag.
pub(super) fn explain_untagged_window(
    lineage: &Lineage,
    listener_description: &str,
    callers_directory: Option<&Path>,
) -> Option<Problem> {
    let (server_index, multiplexer) = lineage
        .0
        .iter()
        .enumerate()
        .find_map(|(index, process)| Some((index, detect_multiplexer(process)?)))?;
    let window = &lineage.0[server_index.checked_sub(1)?];
    let is_interactive_shell = window.program().ends_with("sh")
        && window.command.iter().skip(1).all(|argument| argument.starts_with('-') && argument != "-c");
    if is_interactive_shell || Checkout::of(callers_directory?).root != Checkout::of(&lineage.0[0].cwd).root {
        return None;
    }
    let cause = format!(
        "{listener_description} without {TUNNEL}. A {multiplexer} server started it with the server's own \
         environment, so a tag set on the `{multiplexer}` command was lost."
    );
    Some(Problem::new("tag_lost_in_multiplexer", cause, RUN_FIX))
}
