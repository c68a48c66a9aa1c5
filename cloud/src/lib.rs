//! The self-hosted server: accounts, the edge that carries public tunnels, and reviewers' feedback.
//!
//! `ops` holds each operation once, with its access rule. `api` and `web` only present them.

mod api;
mod cost;
mod database;
mod edge;
mod error;
mod limits;
mod links;
mod operator;
mod ops;
mod replicas;
mod serve;
mod settings;
mod startup;
mod web;

use std::sync::Arc;

pub use self::operator::{UserCommand, UserOutput, run_user_command};
pub use self::serve::serve;
pub use self::settings::Options;

/// What every handler can reach.
struct Server {
    settings: settings::Settings,
    db: sqlx::AnyPool,
    replica: replicas::Replica,
    links: links::Links,
    commenter: cost::Commenter,
}

type App = Arc<Server>;
