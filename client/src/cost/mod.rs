//! Cost as the command line, MCP and the hook all use it. These functions block.

pub mod figures;
pub mod hook;
mod ledger;
mod pull_base;
mod pulls;
mod server;
mod standings;
mod sync;

use std::path::Path;

use portzero_cost::{Glance, Prices, Stores};
use portzero_daemon::home::Home;
use portzero_proto::cost::{Agent, Total};
use portzero_proto::ipc::Reply;

pub use self::ledger::{Ledger, get_state_directory};
pub use self::server::Server;
pub use self::standings::{ensure_cost_identity, explain_missing_agreement, is_readable, select_standings};

pub const NOT_LOGGED_IN: &str = "not_logged_in";

fn stores() -> Stores {
    Stores::locate(&std::env::home_dir().unwrap_or_default(), |name| std::env::var_os(name))
}

fn prices(home: &Home) -> Reply<Prices> {
    Prices::load(&home.path().join("prices.toml"))
}

/// The last session in the checkout around `dir`. This needs no consent, because it keeps nothing.
pub fn latest_session(home: &Home, dir: &Path) -> Reply<Option<(Agent, Total)>> {
    let directories = [portzero_git::Checkout::of(dir).path().into(), dir.into()];
    Ok(Glance { stores: &stores(), prices: &prices(home)?, directories: &directories }.latest())
}

pub fn passing_line(session: &str, total: &Total) -> String {
    let tokens = total.tokens.total();
    match total.cost_usd {
        Some(_) => format!("{session} cost {total} at list price ({tokens} tokens)."),
        None => format!("{session} used {tokens} tokens of a model whose price is unknown."),
    }
}
