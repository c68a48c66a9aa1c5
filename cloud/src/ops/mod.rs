//! The server's operations, each with its access rule.

pub mod account_counts;
mod account_deletion;
pub mod accounts;
pub mod devices;
mod fix_history;
pub mod fixes;
mod issued_secrets;
mod owners;
pub mod reports;
pub mod repositories;
pub mod repository_keys;
mod review_deletion;
pub mod reviews;
pub mod sign_in;
pub mod team_admin;
mod team_invitations;
mod team_members;
pub mod teams;
pub mod threads;
pub mod tokens;
pub mod tunnels;
pub mod user_admin;
pub mod users;

use serde::Deserialize;

use crate::database::flag;

/// Someone who has proved who they are.
#[derive(Debug, Clone, Deserialize)]
pub struct User {
    pub id: i64,
    pub name: String,
    /// The server's operator.
    #[serde(deserialize_with = "flag")]
    pub is_admin: bool,
    /// The token or session by which they did.
    pub token_id: i64,
}
