//! The ways in: a password, an invitation, or the local server's one-time link.

use askama::Template;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Form};
use portzero_proto::fault::Failure;
use serde::Deserialize;

use super::S;
use super::page::{self, Page};
use super::session::{self, Visitor};
use crate::error::{Error, Result};
use crate::limits::Address;
use crate::ops::sign_in::PASSWORD_LENGTH;
use crate::ops::tokens::{self, Kind};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    name: String,
    password: String,
    next: String,
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    name: &'a str,
    next: &'a str,
    failure: Option<&'a Failure>,
}

#[derive(Template)]
#[template(path = "local_sign_in.html")]
struct LocalSignIn<'a> {
    session: Option<&'a str>,
}

#[derive(Template)]
#[template(path = "invitation.html")]
struct Invitation {
    name: String,
    shortest: usize,
}

pub async fn form(app: S, Query(Fields { next, .. }): Query<Fields>) -> Page {
    if app.settings.options.is_local {
        return render_local(None);
    }
    page::alone("Sign in", SignIn { name: "", next: &next, failure: None })
}

/// Renders the local server's sign-in page, whose script stores `session` if one is given.
pub fn render_local(session: Option<&str>) -> Page {
    page::alone("Sign in", LocalSignIn { session })
}

pub async fn with_password(
    app: S,
    Extension(from): Extension<Address>,
    Form(Fields { name, password, next }): Form<Fields>,
) -> Response {
    match app.sign_in(&name, password, from).await {
        Ok(secret) => session::begin(&app, &secret, &next),
        Err(Error { status, .. }) if app.settings.options.is_local => {
            (status, render_local(None)).into_response()
        }
        Err(Error { status, failure }) => {
            let again = SignIn { name: &name, next: &next, failure: Some(&failure) };
            (status, page::alone("Sign in", again)).into_response()
        }
    }
}

pub async fn with_link(app: S, Path(secret): Path<String>) -> Result<Response> {
    Ok(session::begin(&app, &app.sign_in_by_link(&secret).await?, "/"))
}

pub async fn sign_out(app: S, Visitor { user, .. }: Visitor) -> Result<Response> {
    app.revoke_token(&user, user.token_id).await.map(|()| session::end(&app))
}

/// Looking does not use it up, because mail and chat programs fetch links to preview them.
pub async fn invitation(app: S, Path(secret): Path<String>) -> Page {
    let name = tokens::holder(&app.db, Kind::Invitation, &secret).await?.name;
    page::alone("Choose a password", Invitation { name, shortest: *PASSWORD_LENGTH.start() })
}

pub async fn accept(
    app: S,
    Path(secret): Path<String>,
    Extension(from): Extension<Address>,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    Ok(session::begin(&app, &app.accept_invitation(&secret, fields.password, from).await?, "/"))
}
