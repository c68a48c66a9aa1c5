//! What agents' work cost, from the hook to the server and back.

mod consent;
mod figures;
mod hook;
mod identity;
mod opencode;
mod privacy;
mod real_agents;
pub mod shop;
mod spanning;
