//! A thread's page, with the commits that fix it, and its deletion.

use askama::Template;
use axum::Form;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect, Response};
use portzero_proto::cloud::feedback::{Event, Thread, ThreadStatus};
use portzero_proto::cost::Total;
use serde::Deserialize;
use url::Url;

use super::parse_thread_id;
use crate::Server;
use crate::error::{Error, Result};
use crate::ops::User;
use crate::ops::threads::Actor::Member;
use crate::ops::threads::remove_redacted_parameters;
use crate::web::S;
use crate::web::confirmation::Confirmation;
use crate::web::diff::{Budget, Diff, Selection};
use crate::web::page::Page;
use crate::web::reviews::DeletionForm;
use crate::web::session::Visitor;

#[derive(Template)]
#[template(path = "thread.html")]
struct ThreadPage<'a> {
    user: &'a User,
    cost: Option<Total>,
    thread: &'a Thread,
    /// A fix has its changes, once a review has uploaded them.
    events: Vec<(Event<'a>, Option<Diff<'a>>)>,
    /// The page that was commented on, while it is published.
    page_url: Option<Url>,
    may_delete: bool,
}

#[derive(Deserialize)]
pub struct Parameters {
    /// The fix whose diff is shown alone.
    commit: Option<String>,
}

pub async fn show(
    app: S,
    visitor: Visitor,
    Path(reference): Path<String>,
    Query(parameters): Query<Parameters>,
    Query(selection): Query<Selection>,
) -> Page {
    let user = &visitor.user;
    let id = parse_thread_id(&reference)?;
    let thread = app.thread(Member(user), id).await?;
    let commits = app.fixing_commits(user, &thread).await?;
    let path = format!("/threads/{id}");
    let build_url_prefix = |sha: &str| format!("{path}?commit={sha}&");
    if let Some(sha) = &parameters.commit {
        let commit = commits.iter().find(|commit| commit.sha == *sha);
        let commit = commit.ok_or_else(|| Error::not_found("such commit"))?;
        let title = format!("{}, fix {sha:.8}", thread.reference);
        return selection.render_page(&visitor, &title, &path, &commit.patch, build_url_prefix(sha));
    }
    let mut budget = Budget::default();
    let mut build_diff = |event| {
        let Event::Fix(fix) = event else { return None };
        let commit = commits.iter().find(|commit| commit.sha.starts_with(&fix.commit))?;
        Some(Diff::list_files(&commit.patch, build_url_prefix(&commit.sha), 0, &mut budget))
    };
    // The newest fix gets its share of the budget first.
    let mut events: Vec<_> =
        thread.list_events().into_iter().rev().map(|event| (event, build_diff(event))).collect();
    events.reverse();
    let page = ThreadPage {
        user,
        thread: &thread,
        events,
        page_url: build_page_url(&app, user, &thread).await?,
        cost: app.thread_cost(user, id).await?,
        may_delete: app.may_delete_thread(user, id).await?,
    };
    visitor.page(&thread.reference, page)
}

pub async fn delete(
    app: S,
    visitor: Visitor,
    Path(reference): Path<String>,
    Form(form): Form<DeletionForm>,
) -> Result<Response> {
    let id = parse_thread_id(&reference)?;
    if form.confirmed {
        app.delete_thread(&visitor.user, id).await?;
        return Ok(Redirect::to("/threads").into_response());
    }
    app.authorize_thread_deletion(&visitor.user, id).await?;
    let confirmation = Confirmation {
        question: format!("Delete {}?", portzero_proto::cloud::feedback::reference(id)),
        consequences: vec![
            "Its comments, fixes and history are deleted for everyone, and its pin disappears. This cannot be undone.".into(),
            "The cost of its fixes stays in the repository's totals.".into(),
        ],
        button_label: "Delete the thread",
        fields: Vec::new(),
        cancel_path: &format!("/threads/{id}"),
    };
    Ok(visitor.ask_confirmation(&confirmation)?.into_response())
}

/// The share link, moved to the thread's route. A reviewer wrote that, so it may not move the key to another host.
async fn build_page_url(app: &Server, user: &User, thread: &Thread) -> Result<Option<Url>> {
    let tunnels = app.tunnels(user).await?;
    let route = remove_redacted_parameters(&thread.route);
    let mut same = tunnels.iter().filter(|tunnel| thread.domain.split('.').next() == Some(&tunnel.label));
    Ok(same.find_map(|tunnel| {
        let link = Url::parse(&app.share_link(tunnel)?).ok()?;
        let mut url = link.join(&route).ok().filter(|url| url.origin() == link.origin())?;
        url.query_pairs_mut().extend_pairs(link.query_pairs());
        Some(url).filter(|url| url.scheme() == link.scheme())
    }))
}
