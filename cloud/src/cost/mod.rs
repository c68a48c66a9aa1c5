//! The ledger of what agents' work cost. Every read passes through `Ledger`, which holds the rule
//! of who sees whose.

pub mod api;
mod charges;
mod comment;
mod consent;
mod github_identity;
mod github_replies;
mod report;
mod reported;
mod revocation;
mod secrets;
mod sessions;
mod settings;
mod standing;
mod upload;
mod webhook;

use axum::http::StatusCode;
use portzero_proto::cost::api::{CONSENT_REQUIRED, Standing};

pub use self::comment::Commenter;
pub use self::consent::AgreementRequest;
pub use self::revocation::{end_consents, end_team_consents};
use crate::Server;
use crate::error::{Error, Result};
use crate::ops::User;

/// A ledger, as far as one reader may see it.
#[derive(Clone, Copy)]
struct Ledger {
    id: i64,
    /// The one person whose work shows, or 0 for everyone.
    only: i64,
}

impl Ledger {
    fn whole(id: i64) -> Self {
        Self { id, only: 0 }
    }

    fn seen_by(user: &User, standing: &Standing) -> Self {
        Self { id: standing.id, only: if standing.sees_all() { 0 } else { user.id } }
    }
}

impl Server {
    async fn enabled_standing(&self, user: &User, id: i64) -> Result<Standing> {
        Some(self.standing(user, id).await?).filter(|standing| standing.enabled).ok_or_else(consent_required)
    }
}

fn consent_required() -> Error {
    let fix = "Run `portzero cost enable`, or use the switch on the repository's page.";
    Error::new(
        StatusCode::FORBIDDEN,
        CONSENT_REQUIRED,
        "Cost is not being recorded for you in this repository.",
        fix,
    )
}
