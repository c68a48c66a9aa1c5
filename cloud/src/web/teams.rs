//! The list of teams, and creating, joining and deleting one.

use askama::Template;
use axum::Form;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::S;
use super::account_confirmations::confirm_team_deletion;
use super::page::{Page, format_count};
use super::session::Visitor;
use crate::error::Result;
use crate::ops::accounts::valid_name;
use crate::ops::team_admin::TeamSummary;
use crate::ops::teams::{Membership, Role};

#[derive(Template)]
#[template(path = "teams.html")]
struct TeamList {
    teams: Vec<Membership>,
    /// Empty unless the visitor is a server admin.
    all_teams: Vec<TeamSummary>,
}

impl TeamList {
    fn format_member_count(team: &TeamSummary) -> String {
        format_count(team.members.len() as i64, "member", "members")
    }
}

#[derive(Deserialize)]
pub struct NameForm {
    pub name: String,
}

#[derive(Deserialize)]
pub struct AnswerForm {
    accept: bool,
}

#[derive(Deserialize)]
pub struct DeletionForm {
    #[serde(default)]
    confirmed: bool,
    account_id: Option<i64>,
}

pub async fn list(app: S, visitor: Visitor) -> Page {
    let user = &visitor.user;
    let all_teams = if user.is_admin { app.list_all_teams(user).await? } else { Vec::new() };
    visitor.page("Teams", TeamList { teams: app.teams(user).await?, all_teams })
}

pub async fn create(app: S, visitor: Visitor, Form(form): Form<NameForm>) -> Result<Redirect> {
    app.create_team(&visitor.user, &form.name).await?;
    redirect_to_team(&form.name)
}

pub async fn answer_invitation(
    app: S,
    visitor: Visitor,
    Path(team): Path<String>,
    Form(form): Form<AnswerForm>,
) -> Result<Redirect> {
    app.answer_invitation(&visitor.user, &team, form.accept).await?;
    Ok(Redirect::to("/teams"))
}

pub async fn appoint_owner(
    app: S,
    visitor: Visitor,
    Path(team): Path<String>,
    Form(form): Form<NameForm>,
) -> Result<Redirect> {
    app.appoint_owner(&visitor.user, &team, &form.name).await?;
    Ok(Redirect::to("/teams"))
}

pub async fn delete(
    app: S,
    visitor: Visitor,
    Path(name): Path<String>,
    Form(form): Form<DeletionForm>,
) -> Result<Response> {
    if !form.confirmed {
        let team = app.get_deletable_team(&visitor.user, &name).await?;
        return Ok(confirm_team_deletion(&app, &visitor, &team).await?.into_response());
    }
    app.delete_team(&visitor.user, &name, form.account_id).await?;
    Ok(Redirect::to("/teams").into_response())
}

pub fn redirect_to_team(name: &str) -> Result<Redirect> {
    Ok(Redirect::to(&format!("/teams/{}", valid_name(name)?)))
}
