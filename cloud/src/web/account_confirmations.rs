//! The confirmation pages of actions on users and teams, which state what each ends and what it keeps.

use super::confirmation::Confirmation;
use super::page::{Page, format_count};
use super::session::Visitor;
use crate::Server;
use crate::error::Result;
use crate::ops::account_counts::UserCounts;
use crate::ops::accounts::Account;
use crate::ops::teams::Membership;

pub async fn confirm_reset(app: &Server, visitor: &Visitor, account: &Account) -> Page {
    let tokens =
        format_count(app.count_user_records(account.id).await?.token_count, "API token", "API tokens");
    let next_step = if account.id == visitor.user.id {
        "This is your own account. You are signed out, and choose a new password on the next page."
    } else {
        "You get a link that sets a new password. Whoever opens it has this account."
    };
    visitor.ask_confirmation(&Confirmation {
        question: format!("Reset the password of {}?", account.name),
        consequences: vec![
            "The password, browser sessions, earlier invitation links and unfinished terminal logins end now.".into(),
            format!(
                "Kept: {tokens}, and all share links. If someone else has used the account, lock it out instead."
            ),
            next_step.into(),
        ],
        button_label: "Reset password",
        fields: vec![("request_id", portzero_link::random_secret())],
        cancel_path: "/users",
    })
}

pub fn confirm_unlock(visitor: &Visitor, account: &Account) -> Page {
    visitor.ask_confirmation(&Confirmation {
        question: format!("Unlock {}?", account.name),
        consequences: vec![
            "You get a link that sets a new password. Whoever opens it has this account, with its teams, roles, \
             threads and cost figures. For a different person, invite a new user instead."
                .into(),
            "Earlier tokens and share links stay invalid.".into(),
        ],
        button_label: "Unlock",
        fields: vec![("request_id", portzero_link::random_secret())],
        cancel_path: "/users",
    })
}

pub async fn confirm_lock_out(app: &Server, visitor: &Visitor, account: &Account) -> Page {
    let counts = app.count_user_records(account.id).await?;
    let mut consequences = describe_lost_access(app, account, &counts).await?;
    consequences.push("Kept: their memberships and all that they wrote. You can unlock them later.".into());
    visitor.ask_confirmation(&Confirmation {
        question: format!("Lock out {}?", account.name),
        consequences,
        button_label: "Lock out",
        fields: Vec::new(),
        cancel_path: "/users",
    })
}

pub async fn confirm_user_deletion(app: &Server, visitor: &Visitor, account: &Account) -> Page {
    let counts = app.count_user_records(account.id).await?;
    let mut consequences = vec![
        format!("Deleted: their memberships, and their own {}.", describe_contents(app, account).await?),
        format!(
            "Kept, under the name \"{}\": their bug reports and, in teams, {}, {}, {} and {}. \
             Teams keep the threads on their tunnels.",
            account.format_deleted_name(),
            format_count(counts.comment_count, "comment", "comments"),
            format_count(counts.fix_count, "fix", "fixes"),
            format_count(counts.review_count, "review", "reviews"),
            format_count(counts.cost_entry_count, "cost entry", "cost entries"),
        ),
    ];
    consequences.extend(describe_lost_access(app, account, &counts).await?);
    confirm_deletion(visitor, account, consequences, "/users")
}

pub async fn confirm_team_deletion(app: &Server, visitor: &Visitor, team: &Account) -> Page {
    let consequences = vec![
        format!("Deleted: its memberships and invitations, and its {}.", describe_contents(app, team).await?),
        "Its share links stop working. Kept: its members' accounts and their own repositories.".into(),
    ];
    confirm_deletion(visitor, team, consequences, "/teams")
}

pub async fn confirm_removal(app: &Server, visitor: &Visitor, team: &Membership, member: &Account) -> Page {
    let approval_count = app.count_team_approvals(team.id, member.id).await?;
    let links = format_count(approval_count, "share link", "share links");
    let (question, button_label, whose) = if member.id == visitor.user.id {
        (format!("Leave {}?", team.name), "Leave", "your")
    } else {
        (format!("Remove {} from {}?", member.name, team.name), "Remove", "their")
    };
    visitor.ask_confirmation(&Confirmation {
        question,
        consequences: vec![
            format!(
                "This ends {whose} access to the team's threads and reviews, {whose} consent to recording cost \
                 there, and {whose} pending invitations to others."
            ),
            format!("Withdrawn for good, even after a rejoin: {links} of {whose} tunnels in this team."),
            format!("Kept: {whose} comments, fixes, reviews and cost entries, and other members' share links."),
        ],
        button_label,
        fields: vec![("name", member.name.clone())],
        cancel_path: &format!("/teams/{}", team.name),
    })
}

fn confirm_deletion(
    visitor: &Visitor,
    account: &Account,
    mut consequences: Vec<String>,
    cancel_path: &str,
) -> Page {
    let kind = if account.is_team { "team" } else { "user" };
    consequences.push(format!(
        "This cannot be undone. The name {} becomes free, and only a server admin's denials still apply to it.",
        account.name
    ));
    visitor.ask_confirmation(&Confirmation {
        question: format!("Delete the {kind} {}?", account.name),
        consequences,
        button_label: &format!("Delete {kind}"),
        fields: vec![("account_id", account.id.to_string())],
        cancel_path,
    })
}

async fn describe_lost_access(app: &Server, account: &Account, counts: &UserCounts) -> Result<Vec<String>> {
    let mut sentences = vec![format!(
        "Ended for good: their password, sessions, {}, {}, consent to recording cost, and the invitations \
         that they sent.",
        format_count(counts.token_count, "API token", "API tokens"),
        format_count(counts.approval_count, "share link", "share links"),
    )];
    let teams = app.list_solely_owned_teams(account.id).await?;
    if !teams.is_empty() {
        sentences
            .push(format!("Left without an owner: {}. Appoint one on the Teams page.", teams.join(", ")));
    }
    Ok(sentences)
}

async fn describe_contents(app: &Server, account: &Account) -> Result<String> {
    let counts = app.count_contents(account.id).await?;
    Ok(format!(
        "{}, with {}, {}, {} and {}",
        format_count(counts.repository_count, "repository", "repositories"),
        format_count(counts.tunnel_count, "tunnel", "tunnels"),
        format_count(counts.thread_count, "thread", "threads"),
        format_count(counts.review_count, "review", "reviews"),
        format_count(counts.cost_entry_count, "cost entry", "cost entries"),
    ))
}
