//! Nobody is put in a team without saying yes, because a team's threads reach its members' agents.

use serde::Deserialize;

use super::User;
use super::accounts::lock_account;
use super::team_members::TeamChange;
use super::teams::{Member, Membership, Role};
use crate::Server;
use crate::database::{Tx, sql};
use crate::error::{Error, Result};
use crate::links::LinkChange;

#[derive(Deserialize)]
struct Invitation {
    role: Role,
}

impl Server {
    /// Invites the user `name`. Never changes the role of a member or of a pending invitation.
    pub async fn invite_to_team(&self, user: &User, team: &str, name: &str, role: Role) -> Result<()> {
        let TeamChange { mut tx, team_id, target_id, actor_role, members } =
            self.begin_team_change(user, team, name).await?;
        actor_role.require_governs(role)?;
        if let Some(member) = members.iter().find(|member| member.id == target_id) {
            let message = format!("{} is already in the team, as {}.", member.name, member.role);
            let fix = "To change their role, use the buttons in their row.";
            return Err(Error::conflict("already_a_member", message, fix));
        }
        let invitee = lock_account(&mut tx, target_id).await?;
        invitee.require_active()?;
        match find_invited_role(&mut tx, team_id, target_id).await? {
            None => save_invitation(&mut tx, team_id, target_id, role, user).await?,
            Some(invited_role) if invited_role == role => {}
            Some(invited_role) => {
                let message = format!("{} is already invited, as {invited_role}.", invitee.name);
                return Err(Error::conflict("already_invited", message, "Cancel that invitation first."));
            }
        }
        Ok(tx.commit().await?)
    }

    pub async fn cancel_team_invitation(&self, user: &User, team: &str, name: &str) -> Result<()> {
        let TeamChange { mut tx, team_id, target_id, actor_role, .. } =
            self.begin_team_change(user, team, name).await?;
        actor_role.require_governs(Role::Member)?;
        let Some(role) = find_invited_role(&mut tx, team_id, target_id).await? else {
            let message = "That invitation has already been answered or cancelled.";
            return Err(Error::conflict("not_invited", message, "Reload the team's page."));
        };
        actor_role.require_governs(role)?;
        let delete = sql("DELETE FROM team_invitations WHERE account_id = $1 AND user_id = $2");
        delete.bind(team_id).bind(target_id).run(&mut *tx).await?;
        Ok(tx.commit().await?)
    }

    /// Returns the teams that have invited `user`.
    pub async fn list_team_invitations(&self, user: &User) -> Result<Vec<Membership>> {
        let teams = sql(
            "SELECT a.id, a.name, i.role FROM team_invitations i JOIN accounts a ON a.id = i.account_id \
             WHERE i.user_id = $1 ORDER BY a.name",
        );
        teams.bind(user.id).all(&self.db).await
    }

    pub async fn list_invitees(&self, team: &Membership) -> Result<Vec<Member>> {
        let users = sql(
            "SELECT a.id, a.name, a.status, i.role FROM team_invitations i JOIN accounts a ON a.id = i.user_id \
             WHERE i.account_id = $1 ORDER BY a.name",
        );
        users.bind(team.id).all(&self.db).await
    }

    pub async fn answer_invitation(&self, user: &User, team: &str, is_accepted: bool) -> Result<()> {
        let build_error = || Error::not_found("such invitation");
        let invitations = self.list_team_invitations(user).await?;
        let team_id =
            invitations.iter().find(|invitation| invitation.name == team).ok_or_else(build_error)?.id;
        let mut tx = self.begin_as_user(user, &[team_id]).await?;
        let delete =
            sql("DELETE FROM team_invitations WHERE account_id = $1 AND user_id = $2 RETURNING role");
        let Invitation { role } =
            delete.bind(team_id).bind(user.id).maybe(&mut *tx).await?.ok_or_else(build_error)?;
        if is_accepted {
            let insert = sql("INSERT INTO memberships VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
            insert.bind(team_id).bind(user.id).bind(role.to_string()).run(&mut *tx).await?;
        }
        self.commit_link_changes(tx, &[LinkChange::User(user.id)]).await
    }
}

/// Stores an invitation, in place of any pending one.
pub(super) async fn save_invitation(
    tx: &mut Tx,
    team_id: i64,
    user_id: i64,
    role: Role,
    inviter: &User,
) -> Result<()> {
    let upsert = sql(
        "INSERT INTO team_invitations (account_id, user_id, role, inviter_id) VALUES ($1, $2, $3, $4) \
         ON CONFLICT (user_id, account_id) DO UPDATE SET role = excluded.role, inviter_id = excluded.inviter_id",
    );
    upsert.bind(team_id).bind(user_id).bind(role.to_string()).bind(inviter.id).run(&mut **tx).await.map(drop)
}

async fn find_invited_role(tx: &mut Tx, team_id: i64, user_id: i64) -> Result<Option<Role>> {
    let select = sql("SELECT role FROM team_invitations WHERE account_id = $1 AND user_id = $2");
    let invitation: Option<Invitation> = select.bind(team_id).bind(user_id).maybe(&mut **tx).await?;
    Ok(invitation.map(|invitation| invitation.role))
}
