//! The reply form. A reply that is refused comes back in a new form, and `drafts.js` keeps one that never arrives.

use askama::Template;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use portzero_proto::cloud::feedback::{Reply, StatusRequest, ThreadStatus};
use portzero_proto::fault::Failure;
use serde::Deserialize;

use super::parse_thread_id;
use crate::App;
use crate::error::{Error, Result};
use crate::ops::threads::Actor::Member;
use crate::web::{S, page, session};

#[derive(Deserialize)]
pub struct ReplyForm {
    #[serde(default)]
    body: String,
    status: Option<ThreadStatus>,
    #[serde(default)]
    request_id: String,
}

#[derive(Template)]
#[template(path = "unsent_reply.html")]
struct UnsentReplyPage<'a> {
    thread_id: i64,
    form: &'a ReplyForm,
    failure: &'a Failure,
    needs_sign_in: bool,
}

pub async fn submit_reply(
    app: S,
    headers: HeaderMap,
    Path(reference): Path<String>,
    Form(form): Form<ReplyForm>,
) -> Result<Response> {
    let thread_id = parse_thread_id(&reference)?;
    let Err(Error { status, failure }) = store_reply(&app, &headers, thread_id, &form).await else {
        return Ok(Redirect::to(&format!("/threads/{thread_id}#reply")).into_response());
    };
    let needs_sign_in = status == StatusCode::UNAUTHORIZED;
    let page = page::alone(
        "Not sent",
        UnsentReplyPage { thread_id, form: &form, failure: &failure, needs_sign_in },
    )?;
    Ok((status, Extension(failure), page).into_response())
}

async fn store_reply(app: &App, headers: &HeaderMap, thread_id: i64, form: &ReplyForm) -> Result<()> {
    let user = session::find_user(app, headers).await?.ok_or_else(|| {
        let fix = "Sign in, then send your reply again.";
        Error::new(StatusCode::UNAUTHORIZED, "signed_out", "Your session has ended.", fix)
    })?;
    let body = form.body.replace("\r\n", "\n");
    let request_id = Some(form.request_id.clone());
    match form.status {
        Some(status) => {
            let request = StatusRequest { status, body: Some(body), request_id };
            app.set_status(Member(&user), thread_id, "", &request).await.map(drop)
        }
        None => app.reply(Member(&user), thread_id, "", &Reply { body, request_id }).await.map(drop),
    }
}
