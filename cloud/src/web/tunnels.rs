//! Tunnels, and the buttons that approve, withdraw and deny them.

use askama::Template;
use axum::Form;
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use portzero_proto::view::TunnelStatus;
use serde::Deserialize;

use super::S;
use super::confirmation::Confirmation;
use super::page::Page;
use super::session::{self, Visitor};
use crate::Server;
use crate::error::Result;
use crate::ops::tunnels::Tunnel;

#[derive(Template)]
#[template(path = "tunnels.html")]
pub struct TunnelList<'a> {
    pub app: &'a Server,
    pub visitor: &'a Visitor,
    pub tunnels: Vec<Tunnel>,
}

#[derive(Deserialize)]
pub struct Change {
    action: Action,
    #[serde(default)]
    next: String,
    #[serde(default)]
    confirmed: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Approve,
    MakePublic,
    Withdraw,
    Deny,
    Allow,
}

pub async fn list(app: S, visitor: Visitor) -> Page {
    let tunnels = app.tunnels(&visitor.user).await?;
    visitor.page("Tunnels", TunnelList { app: &app, visitor: &visitor, tunnels })
}

pub async fn change(
    app: S,
    visitor: Visitor,
    Path(id): Path<i64>,
    Form(Change { action, next, confirmed }): Form<Change>,
) -> Result<Response> {
    let user = &visitor.user;
    match action {
        Action::MakePublic if !confirmed => {
            return Ok(confirm_make_public(&app, &visitor, id, &next).await?.into_response());
        }
        Action::Deny if !confirmed => {
            return Ok(confirm_denial(&app, &visitor, id, &next).await?.into_response());
        }
        Action::Approve => drop(app.approve(user, id, false).await?),
        Action::MakePublic => drop(app.approve(user, id, true).await?),
        Action::Withdraw => app.withdraw(user, id).await?,
        Action::Deny => app.set_denied(user, id, true).await?,
        Action::Allow => app.set_denied(user, id, false).await?,
    }
    Ok(session::back_to(&next).into_response())
}

async fn confirm_make_public(app: &Server, visitor: &Visitor, id: i64, next: &str) -> Page {
    let tunnel = app.tunnel(&visitor.user, id).await?;
    tunnel.authorize_approval(&visitor.user)?;
    visitor.ask_confirmation(&Confirmation {
        question: format!("Make {} public?", tunnel.label),
        consequences: vec![
            format!(
                "Anyone can then open {} without the share link, and reach this service on your machine.",
                app.settings.tunnel_url(&tunnel.label)
            ),
            "A dev server may serve its source code. \"Require the link\" makes the tunnel private again."
                .into(),
        ],
        button_label: "Make public",
        fields: vec![("action", "make_public".into()), ("next", next.into())],
        cancel_path: session::sanitize_path(next),
    })
}

async fn confirm_denial(app: &Server, visitor: &Visitor, id: i64, next: &str) -> Page {
    let tunnel = app.tunnel(&visitor.user, id).await?;
    tunnel.authorize_denial(&visitor.user)?;
    visitor.ask_confirmation(&Confirmation {
        question: format!("Deny {}?", tunnel.label),
        consequences: vec![
            "Visitors are disconnected, and nobody can publish this name until an admin allows it again."
                .into(),
            "Its share links end for good. Its threads are kept.".into(),
        ],
        button_label: "Deny",
        fields: vec![("action", "deny".into()), ("next", next.into())],
        cancel_path: session::sanitize_path(next),
    })
}
