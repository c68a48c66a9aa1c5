//! The Users page, and the confirmations of its actions.

use askama::Template;
use axum::Form;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::S;
use super::account_confirmations as confirmations;
use super::page::Page;
use super::session::Visitor;
use crate::error::Result;
use crate::ops::accounts::{AccountStatus, valid_name};
use crate::ops::user_admin::UserSummary;

#[derive(Template)]
#[template(path = "users.html")]
struct UserList {
    own_id: i64,
    is_local: bool,
    users: Vec<UserSummary>,
    request_id: String,
    invitation: Option<Invitation>,
}

struct Invitation {
    name: String,
    /// None if the form was submitted again after the link stopped working.
    link: Option<String>,
}

#[derive(Deserialize)]
pub struct UserForm {
    #[serde(default)]
    name: String,
    #[serde(default = "portzero_link::random_secret")]
    request_id: String,
    #[serde(default)]
    confirmed: bool,
    account_id: Option<i64>,
}

pub async fn list(app: S, visitor: Visitor) -> Page {
    render_users(&app, &visitor, None).await
}

pub async fn invite(app: S, visitor: Visitor, Form(form): Form<UserForm>) -> Page {
    let link = app.invite_user(&visitor.user, &form.name, &form.request_id).await?;
    render_invitation(&app, &visitor, &form.name, link).await
}

pub async fn reset_password(
    app: S,
    visitor: Visitor,
    Path(name): Path<String>,
    Form(form): Form<UserForm>,
) -> Result<Response> {
    let account = app.get_user(&visitor.user, &name).await?;
    if !form.confirmed {
        account.require_active()?;
        return Ok(confirmations::confirm_reset(&app, &visitor, &account).await?.into_response());
    }
    match app.reset_password(&visitor.user, &name, &form.request_id).await? {
        // The admin's own session has just ended.
        Some(link) if account.id == visitor.user.id => Ok(Redirect::to(&link).into_response()),
        link => Ok(render_invitation(&app, &visitor, &name, link).await?.into_response()),
    }
}

pub async fn unlock(app: S, visitor: Visitor, Path(name): Path<String>, Form(form): Form<UserForm>) -> Page {
    if !form.confirmed {
        return confirmations::confirm_unlock(&visitor, &app.get_user(&visitor.user, &name).await?);
    }
    let link = app.unlock_user(&visitor.user, &name, &form.request_id).await?;
    render_invitation(&app, &visitor, &name, link).await
}

pub async fn lock_out(
    app: S,
    visitor: Visitor,
    Path(name): Path<String>,
    Form(form): Form<UserForm>,
) -> Result<Response> {
    if !form.confirmed {
        let account = app.get_other_user(&visitor.user, &name).await?;
        return Ok(confirmations::confirm_lock_out(&app, &visitor, &account).await?.into_response());
    }
    app.lock_out_user(&visitor.user, &name).await?;
    Ok(Redirect::to("/users").into_response())
}

pub async fn delete(
    app: S,
    visitor: Visitor,
    Path(name): Path<String>,
    Form(form): Form<UserForm>,
) -> Result<Response> {
    if !form.confirmed {
        let account = app.get_other_user(&visitor.user, &name).await?;
        return Ok(confirmations::confirm_user_deletion(&app, &visitor, &account).await?.into_response());
    }
    app.delete_user(&visitor.user, &name, form.account_id).await?;
    Ok(Redirect::to("/users").into_response())
}

async fn render_invitation(app: &S, visitor: &Visitor, name: &str, link: Option<String>) -> Page {
    render_users(app, visitor, Some(Invitation { name: valid_name(name)?, link })).await
}

async fn render_users(app: &S, visitor: &Visitor, invitation: Option<Invitation>) -> Page {
    let list = UserList {
        own_id: visitor.user.id,
        is_local: app.settings.options.is_local,
        users: app.list_users(&visitor.user).await?,
        request_id: portzero_link::random_secret(),
        invitation,
    };
    visitor.page("Users", list)
}
