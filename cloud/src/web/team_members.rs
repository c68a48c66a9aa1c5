//! A team's page, and its actions on members and invitations.

use askama::Template;
use axum::Form;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::S;
use super::account_confirmations::confirm_removal;
use super::page::Page;
use super::session::Visitor;
use super::teams::{NameForm, redirect_to_team};
use crate::error::Result;
use crate::ops::teams::{Member, Membership, Role, is_last_owner, list_members};

#[derive(Template)]
#[template(path = "team.html")]
struct TeamPage<'a> {
    user_id: i64,
    team: &'a Membership,
    members: Vec<Member>,
    invitees: Vec<Member>,
    /// The roles that this user may grant and revoke.
    roles: Vec<Role>,
}

impl TeamPage<'_> {
    fn is_last_owner(&self, member: &Member) -> bool {
        is_last_owner(&self.members, member.id)
    }

    fn has_active_owner(&self) -> bool {
        self.members.iter().any(Member::is_active_owner)
    }
}

#[derive(Deserialize)]
pub struct RoleForm {
    name: String,
    role: Role,
    /// The role that the page displayed.
    expected_role: Option<Role>,
}

#[derive(Deserialize)]
pub struct RemovalForm {
    name: String,
    #[serde(default)]
    confirmed: bool,
}

pub async fn show(app: S, visitor: Visitor, Path(name): Path<String>) -> Page {
    let team = app.get_team(&visitor.user, &name).await?;
    let page = TeamPage {
        user_id: visitor.user.id,
        team: &team,
        members: list_members(&app.db, team.id).await?,
        invitees: app.list_invitees(&team).await?,
        roles: Role::ALL.into_iter().filter(|role| team.role.governs(*role)).collect(),
    };
    visitor.page(&team.name, page)
}

pub async fn invite(
    app: S,
    visitor: Visitor,
    Path(team): Path<String>,
    Form(form): Form<RoleForm>,
) -> Result<Redirect> {
    app.invite_to_team(&visitor.user, &team, &form.name, form.role).await?;
    redirect_to_team(&team)
}

pub async fn cancel_invitation(
    app: S,
    visitor: Visitor,
    Path(team): Path<String>,
    Form(form): Form<NameForm>,
) -> Result<Redirect> {
    app.cancel_team_invitation(&visitor.user, &team, &form.name).await?;
    redirect_to_team(&team)
}

pub async fn change_role(
    app: S,
    visitor: Visitor,
    Path(team): Path<String>,
    Form(form): Form<RoleForm>,
) -> Result<Redirect> {
    app.change_role(&visitor.user, &team, &form.name, form.role, form.expected_role).await?;
    redirect_to_team(&team)
}

pub async fn remove(
    app: S,
    visitor: Visitor,
    Path(team): Path<String>,
    Form(form): Form<RemovalForm>,
) -> Result<Response> {
    let (team, member) = app.check_removal(&visitor.user, &team, &form.name).await?;
    if !form.confirmed {
        return Ok(confirm_removal(&app, &visitor, &team, &member).await?.into_response());
    }
    app.remove_member(&visitor.user, &team.name, &member.name).await?;
    let redirect =
        if member.id == visitor.user.id { Redirect::to("/teams") } else { redirect_to_team(&team.name)? };
    Ok(redirect.into_response())
}
