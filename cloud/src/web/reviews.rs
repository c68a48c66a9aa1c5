//! Review records.

use askama::Template;
use axum::Form;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;

use super::S;
use super::confirmation::Confirmation;
use super::diff::{Budget, Diff, Selection};
use super::page::Page;
use super::session::Visitor;
use crate::error::Result;
use crate::ops::reviews::ReviewRecord;

#[derive(Template)]
#[template(path = "reviews.html")]
pub struct ReviewList {
    pub reviews: Vec<ReviewRecord>,
}

#[derive(Template)]
#[template(path = "review.html")]
struct ReviewPage<'a> {
    review: &'a ReviewRecord,
    diff: Diff<'a>,
    thread_ids: Vec<i64>,
    may_delete: bool,
}

#[derive(Deserialize)]
pub struct DeletionForm {
    #[serde(default)]
    pub confirmed: bool,
}

pub async fn list(app: S, visitor: Visitor) -> Page {
    visitor.page("Reviews", ReviewList { reviews: app.list_reviews(&visitor.user, None).await? })
}

pub async fn show(app: S, visitor: Visitor, Path(id): Path<i64>, Query(selection): Query<Selection>) -> Page {
    let review = app.review(&visitor.user, id).await?;
    let path = format!("/reviews/{id}");
    let url_prefix = format!("{path}?");
    if !selection.is_empty() {
        return selection.render_page(&visitor, &review.branch, &path, &review.diff, url_prefix);
    }
    let diff = Diff::list_files(&review.diff, url_prefix, 0, &mut Budget::default());
    let thread_ids = app.list_named_thread_ids(&visitor.user, &review).await?;
    visitor.page(
        &review.branch,
        ReviewPage { review: &review, diff, thread_ids, may_delete: review.may_delete(&visitor.user) },
    )
}

pub async fn delete(
    app: S,
    visitor: Visitor,
    Path(id): Path<i64>,
    Form(form): Form<DeletionForm>,
) -> Result<Response> {
    if form.confirmed {
        app.delete_review(&visitor.user, id).await?;
        return Ok(Redirect::to("/reviews").into_response());
    }
    let review = app.find_review(&visitor.user, id).await?;
    review.authorize_deletion(&visitor.user)?;
    let confirmation = Confirmation {
        question: format!(
            "Delete the review of {} in {}'s {}?",
            review.branch, review.owner, review.repository
        ),
        consequences: vec![
            "Its commit messages and diff are deleted from the server. This cannot be undone.".into(),
            "The fixes that it proposed stay in their threads, without their changed lines.".into(),
        ],
        button_label: "Delete the review",
        fields: Vec::new(),
        cancel_path: &format!("/reviews/{id}"),
    };
    Ok(visitor.ask_confirmation(&confirmation)?.into_response())
}
