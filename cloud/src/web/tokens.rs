//! A user's API tokens.

use askama::Template;
use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use serde::Deserialize;

use super::S;
use super::page::Page;
use super::session::Visitor;
use crate::error::Result;
use crate::ops::tokens::Token;

#[derive(Template)]
#[template(path = "tokens.html")]
struct TokenList<'a> {
    origin: &'a str,
    tokens: Vec<Token>,
    request_id: String,
    outcome: Option<Creation>,
}

struct Creation {
    /// None if the form was submitted again after its token was revoked.
    secret: Option<String>,
}

#[derive(Deserialize)]
pub struct Fields {
    label: String,
    #[serde(default = "portzero_link::random_secret")]
    request_id: String,
}

pub async fn list(app: S, visitor: Visitor) -> Page {
    show(app, visitor, None).await
}

pub async fn create(app: S, visitor: Visitor, Form(Fields { label, request_id }): Form<Fields>) -> Page {
    let secret = app.create_token(&visitor.user, &label, &request_id).await?;
    show(app, visitor, Some(Creation { secret })).await
}

pub async fn revoke(app: S, Visitor { user, .. }: Visitor, Path(id): Path<i64>) -> Result<Redirect> {
    app.revoke_token(&user, id).await.map(|()| Redirect::to("/tokens"))
}

async fn show(app: S, visitor: Visitor, outcome: Option<Creation>) -> Page {
    let tokens = app.api_tokens(&visitor.user).await?;
    let request_id = portzero_link::random_secret();
    visitor.page("Tokens", TokenList { origin: &app.settings.origin, tokens, request_id, outcome })
}
