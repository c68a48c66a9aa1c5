//! Changing a member's role, and removing a member.

use super::User;
use super::accounts::{Account, get_user_account};
use super::teams::{Member, Membership, Role, get_role, is_last_owner, list_members};
use crate::Server;
use crate::cost::end_team_consents;
use crate::database::{Tx, sql};
use crate::error::{Error, Result};
use crate::links::LinkChange;

/// An open transaction that has locked a team, the acting user and the user whom they act on.
pub(super) struct TeamChange {
    pub tx: Tx,
    pub team_id: i64,
    pub target_id: i64,
    pub actor_role: Role,
    pub members: Vec<Member>,
}

impl Server {
    pub(super) async fn begin_team_change(
        &self,
        user: &User,
        team: &str,
        target: &str,
    ) -> Result<TeamChange> {
        let team_id = self.get_team(user, team).await?.id;
        let target_id = get_user_account(&self.db, target).await?.id;
        let mut tx = self.begin_as_user(user, &[team_id, target_id]).await?;
        let members = list_members(&mut *tx, team_id).await?;
        Ok(TeamChange { tx, team_id, target_id, actor_role: get_role(&members, user)?, members })
    }

    /// Gives the member `name` the role `role`. Fails if their current role is not `expected_role`.
    pub async fn change_role(
        &self,
        user: &User,
        team: &str,
        name: &str,
        role: Role,
        expected_role: Option<Role>,
    ) -> Result<()> {
        let TeamChange { mut tx, team_id, target_id, actor_role, members } =
            self.begin_team_change(user, team, name).await?;
        actor_role.require_governs(role)?;
        let member = get_member(&members, target_id)?;
        actor_role.require_governs(member.role)?;
        if member.role != role && expected_role.is_some_and(|expected| expected != member.role) {
            let message = format!("The role of {} has changed to {}.", member.name, member.role);
            return Err(Error::conflict("role_changed", message, "Reload the team's page."));
        }
        if role != Role::Owner {
            require_other_owner(&members, target_id)?;
        }
        update_role(&mut tx, team_id, target_id, role).await?;
        self.commit_link_changes(tx, &[LinkChange::User(target_id)]).await
    }

    /// Returns the team and the member if `user` may remove that member now.
    pub async fn check_removal(&self, user: &User, team: &str, name: &str) -> Result<(Membership, Account)> {
        let team = self.get_team(user, team).await?;
        let account = get_user_account(&self.db, name).await?;
        authorize_removal(&list_members(&self.db, team.id).await?, user, account.id)?;
        Ok((team, account))
    }

    /// Removes the member `name`, who may be `user`. Ends their approvals, cost consent and sent invitations
    /// in the team.
    pub async fn remove_member(&self, user: &User, team: &str, name: &str) -> Result<()> {
        let TeamChange { mut tx, team_id, target_id, members, .. } =
            self.begin_team_change(user, team, name).await?;
        authorize_removal(&members, user, target_id)?;
        for statement in [
            "DELETE FROM memberships WHERE account_id = $1 AND user_id = $2",
            "DELETE FROM team_invitations WHERE account_id = $1 AND $2 IN (inviter_id, user_id)",
            "UPDATE tunnels SET nonce = '', is_public = 0 \
             WHERE user_id = $2 AND repository_id IN (SELECT id FROM repositories WHERE account_id = $1)",
        ] {
            sql(statement).bind(team_id).bind(target_id).run(&mut *tx).await?;
        }
        end_team_consents(&mut tx, team_id, target_id).await?;
        self.commit_link_changes(tx, &[LinkChange::User(target_id)]).await
    }
}

/// Sets a member's role, and cancels the invitations that they sent and could not send with `role`.
pub(super) async fn update_role(tx: &mut Tx, team_id: i64, user_id: i64, role: Role) -> Result<()> {
    let update = sql("UPDATE memberships SET role = $3 WHERE account_id = $1 AND user_id = $2");
    update.bind(team_id).bind(user_id).bind(role.to_string()).run(&mut **tx).await?;
    for invited_role in Role::ALL.into_iter().filter(|other| !role.governs(*other)) {
        let delete =
            sql("DELETE FROM team_invitations WHERE account_id = $1 AND inviter_id = $2 AND role = $3");
        delete.bind(team_id).bind(user_id).bind(invited_role.to_string()).run(&mut **tx).await?;
    }
    Ok(())
}

fn authorize_removal(members: &[Member], user: &User, target_id: i64) -> Result<()> {
    let member = get_member(members, target_id)?;
    if target_id != user.id {
        get_role(members, user)?.require_governs(member.role)?;
    }
    require_other_owner(members, target_id)
}

fn get_member(members: &[Member], user_id: i64) -> Result<&Member> {
    members.iter().find(|member| member.id == user_id).ok_or_else(|| {
        Error::conflict("not_a_member", "That user is not a member of the team.", "Reload the team's page.")
    })
}

fn require_other_owner(members: &[Member], user_id: i64) -> Result<()> {
    if is_last_owner(members, user_id) {
        return Err(Error::conflict(
            "last_owner",
            "That would leave the team with no owner who can sign in.",
            "Make someone else an owner first, or delete the team.",
        ));
    }
    Ok(())
}
