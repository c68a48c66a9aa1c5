//! Teams, and what each role may do in one.

use serde::Deserialize;
use sqlx::{Any, Executor};

use super::User;
use super::accounts::{self, AccountStatus};
use crate::Server;
use crate::database::sql;
use crate::error::{Error, Result};
use crate::links::LinkChange;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Member,
    Admin,
    Owner,
}

/// An account with the user's role in it.
#[derive(Deserialize)]
pub struct Membership {
    pub id: i64,
    pub name: String,
    pub role: Role,
}

/// A member of a team, or a user who is invited to it.
#[derive(Deserialize)]
pub struct Member {
    pub id: i64,
    pub name: String,
    pub role: Role,
    pub status: AccountStatus,
}

impl Member {
    pub fn is_locked_out(&self) -> bool {
        self.status == AccountStatus::LockedOut
    }

    pub fn is_active_owner(&self) -> bool {
        self.role == Role::Owner && self.status == AccountStatus::Active
    }
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Member, Self::Admin, Self::Owner];

    /// Whether it may give `other`, and take it away.
    pub fn governs(self, other: Self) -> bool {
        self >= other.max(Self::Admin)
    }

    pub fn require_governs(self, other: Self) -> Result<()> {
        match other {
            _ if self.governs(other) => Ok(()),
            Self::Owner => Err(Error::forbidden("a team's owners")),
            _ => Err(Error::forbidden("a team's owners and admins")),
        }
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Server {
    pub async fn teams(&self, user: &User) -> Result<Vec<Membership>> {
        let teams =
            sql("SELECT a.id, a.name, m.role FROM memberships m JOIN accounts a ON a.id = m.account_id \
                         WHERE m.user_id = $1 AND a.is_team = 1 ORDER BY a.name");
        teams.bind(user.id).all(&self.db).await
    }

    /// The user's standing in a team, or in their own account.
    pub async fn membership(&self, user: &User, account: &str) -> Result<Membership> {
        let found =
            sql("SELECT a.id, a.name, m.role FROM memberships m JOIN accounts a ON a.id = m.account_id \
                         WHERE m.user_id = $1 AND a.name = $2");
        let name = accounts::valid_name(account)?;
        found
            .bind(user.id)
            .bind(name.as_str())
            .maybe(&self.db)
            .await?
            .ok_or_else(|| Error::not_found(format!("team {name}")))
    }

    pub async fn create_team(&self, user: &User, name: &str) -> Result<()> {
        let mut tx = self.begin_as_user(user, &[]).await?;
        accounts::create(&mut tx, name, Some(user.id)).await?;
        self.commit_link_changes(tx, &[LinkChange::User(user.id)]).await
    }

    /// Returns the team `name` with the role of `user` in it. A user's own account is not a team.
    pub async fn get_team(&self, user: &User, name: &str) -> Result<Membership> {
        let team = self.membership(user, name).await?;
        if team.id == user.id { Err(Error::not_found(format!("team {}", team.name))) } else { Ok(team) }
    }
}

pub async fn list_members(db: impl Executor<'_, Database = Any>, team_id: i64) -> Result<Vec<Member>> {
    let members =
        sql("SELECT a.id, a.name, a.status, m.role FROM memberships m JOIN accounts a ON a.id = m.user_id \
         WHERE m.account_id = $1 ORDER BY a.name");
    members.bind(team_id).all(db).await
}

/// Returns the role of `user` among `members`, which may have changed since the request was authorized.
pub fn get_role(members: &[Member], user: &User) -> Result<Role> {
    let member = members.iter().find(|member| member.id == user.id);
    member.map(|member| member.role).ok_or_else(|| Error::not_found("such team"))
}

/// Whether `user_id` is the only owner among `members` who is not locked out.
pub fn is_last_owner(members: &[Member], user_id: i64) -> bool {
    members.iter().filter(|member| member.is_active_owner()).map(|member| member.id).eq([user_id])
}
