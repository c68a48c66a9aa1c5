//! What a server admin does to teams: listing them, and appointing an owner where none can sign in.

use std::collections::HashMap;

use serde::Deserialize;

use super::User;
use super::accounts::{get_team_account, lock_account};
use super::team_invitations::save_invitation;
use super::team_members::update_role;
use super::teams::{Member, Role, list_members};
use crate::Server;
use crate::database::sql;
use crate::error::{Error, Result};
use crate::links::LinkChange;

pub struct TeamSummary {
    pub name: String,
    pub members: Vec<Member>,
    /// The users who are invited as owners.
    pub invited_owners: Vec<String>,
}

#[derive(Deserialize)]
struct TeamRow {
    id: i64,
    name: String,
}

#[derive(Deserialize)]
struct MemberRow {
    team_id: i64,
    #[serde(deserialize_with = "crate::database::flag")]
    is_invited: bool,
    #[serde(flatten)]
    member: Member,
}

impl TeamSummary {
    pub fn has_active_owner(&self) -> bool {
        self.members.iter().any(Member::is_active_owner)
    }
}

impl Server {
    pub async fn list_all_teams(&self, admin: &User) -> Result<Vec<TeamSummary>> {
        admin.require_admin()?;
        let teams: Vec<TeamRow> =
            sql("SELECT id, name FROM accounts WHERE is_team = 1 ORDER BY name").all(&self.db).await?;
        let select = sql(
            "SELECT m.account_id AS team_id, m.is_invited, m.role, a.id, a.name, a.status FROM accounts a JOIN ( \
             SELECT account_id, user_id, role, CAST(0 AS BIGINT) AS is_invited FROM memberships UNION ALL \
             SELECT account_id, user_id, role, CAST(1 AS BIGINT) FROM team_invitations WHERE role = 'owner' \
             ) AS m ON m.user_id = a.id WHERE m.account_id <> m.user_id ORDER BY a.name",
        );
        let mut rows_by_team: HashMap<i64, Vec<MemberRow>> = HashMap::new();
        for row in select.all::<MemberRow>(&self.db).await? {
            rows_by_team.entry(row.team_id).or_default().push(row);
        }
        let mut summaries = Vec::new();
        for TeamRow { id, name } in teams {
            let mut summary = TeamSummary { name, members: Vec::new(), invited_owners: Vec::new() };
            for row in rows_by_team.remove(&id).unwrap_or_default() {
                if row.is_invited {
                    summary.invited_owners.push(row.member.name);
                } else {
                    summary.members.push(row.member);
                }
            }
            summaries.push(summary);
        }
        Ok(summaries)
    }

    /// Makes the user `name` an owner of a team that has no active one. A user who is not a member is invited.
    pub async fn appoint_owner(&self, admin: &User, team: &str, name: &str) -> Result<()> {
        let user_id = self.get_user(admin, name).await?.id;
        let team = get_team_account(&self.db, team).await?;
        let mut tx = self.begin_as_user(admin, &[team.id, user_id]).await?;
        let members = list_members(&mut *tx, team.id).await?;
        if let Some(owner) = members.iter().find(|member| member.is_active_owner()) {
            let message = format!("{} has an owner who can sign in: {}.", team.name, owner.name);
            return Err(Error::conflict("has_owner", message, "Ask that owner to change the team's roles."));
        }
        lock_account(&mut tx, user_id).await?.require_active()?;
        if members.iter().any(|member| member.id == user_id) {
            update_role(&mut tx, team.id, user_id, Role::Owner).await?;
        } else {
            save_invitation(&mut tx, team.id, user_id, Role::Owner, admin).await?;
        }
        self.commit_link_changes(tx, &[LinkChange::User(user_id)]).await
    }
}
