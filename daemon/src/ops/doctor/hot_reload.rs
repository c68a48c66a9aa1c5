//! Names the setting that a dev server needs when its hot reload bypasses the proxy.

use std::sync::atomic::Ordering::Relaxed;

use portzero_proto::fault::{Failure, Problem};

use crate::discovery::Claimant;
use crate::registry::Target;

const WEBPACK_FIX: &str =
    "Set devServer.client.webSocketURL to \"auto://0.0.0.0:0/ws\" in the webpack configuration.";
const STORYBOOK_FIX: &str = "In .storybook/main.js, add `viteFinal(config) { delete (config.server.ws ?? \
                             config.server.hmr).port; return config; }`.";

/// Reports a dev server known to put its own port in its pages, if one was loaded over HTTPS or a share
/// link and opened no WebSocket there.
pub(super) fn check_hot_reload(target: &Target) -> Option<Problem> {
    let Claimant::Process(holder) = &target.claim.claimant else { return None };
    let traffic = &target.profile.indirect_traffic;
    if target.profile.is_tls() || traffic.has_hot_reload_socket.load(Relaxed) {
        return None;
    }
    // The script follows the interpreter. Its package's directory may be all that names it.
    let words = holder.process.command.iter().take(2);
    let mut programs = words.filter_map(|word| match word.rsplit_once("node_modules/") {
        Some((_, path)) => path.trim_start_matches(".bin/").split('/').next(),
        None => word.rsplit('/').next(),
    });
    let (framework, fix) = programs.find_map(|program| match program {
        "webpack" | "webpack-cli" | "webpack-dev-server" if traffic.has_page.load(Relaxed) => {
            Some(("webpack-dev-server", WEBPACK_FIX))
        }
        "storybook" if traffic.has_vite_client.load(Relaxed) => Some(("Storybook", STORYBOOK_FIX)),
        _ => None,
    })?;
    let domain = &target.claim.domain;
    let message = format!(
        "{domain} served a page over HTTPS or a share link, and no hot reload WebSocket followed. By default \
         {framework} has the page connect to port {} directly, which fails there.",
        target.get_http_backend().port
    );
    Some(target.claim.claimant.problem(Failure::new("hot_reload_bypasses_proxy", message, fix)).about(domain))
}
