//! What the widget calls. The edge lets only holders of the share link get here.

use axum::Json;
use axum::extract::{DefaultBodyLimit, FromRequest, Request};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use portzero_proto::cloud::feedback::{
    Comment, Fix, StatusChange, Thread, ThreadQuery, ThreadStatus, thread_id,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::PREFIX;
use super::script::{NAME, SCRIPT};
use crate::App;
use crate::edge::headers::text;
use crate::error::{Error, Result};
use crate::limits::{Address, MAX_BODY_BYTES, RateLimit, body_too_long};
use crate::links::Route;
use crate::ops::threads::{Actor, Pin};

/// A thread without the repository, the branch and the server's own pages.
#[derive(Serialize)]
struct Shown {
    id: i64,
    #[serde(rename = "ref")]
    reference: String,
    status: ThreadStatus,
    route: String,
    selector: String,
    text: String,
    comments: Vec<Comment>,
    fixes: Vec<Fix>,
    status_changes: Vec<StatusChange>,
}

/// A request with the name that the reviewer typed.
#[derive(Deserialize)]
struct Authored<T> {
    author: Option<String>,
    #[serde(flatten)]
    input: T,
}

impl From<Thread> for Shown {
    fn from(thread: Thread) -> Self {
        let Thread { id, reference, status, route, selector, text, comments, fixes, status_changes, .. } =
            thread;
        Self { id, reference, status, route, selector, text, comments, fixes, status_changes }
    }
}

pub async fn serve(app: &App, route: &Route, request: Request, address: Address) -> Response {
    let mut response = dispatch_request(app, route, request, address).await.into_response();
    let headers = response.headers_mut();
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

async fn dispatch_request(app: &App, route: &Route, request: Request, address: Address) -> Result<Response> {
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let path: Vec<_> = uri.path().trim_start_matches(PREFIX).split('/').collect();
    let reviewer = Actor::Reviewer(&route.tunnel);
    let id = |typed| thread_id(typed).ok_or_else(|| Error::not_found("such thread"));
    let write = Write { app, route, address };
    let thread = match (method.as_str(), &path[..]) {
        ("GET", [NAME]) => {
            let headers = [
                (CONTENT_TYPE, "text/javascript; charset=utf-8"),
                (CACHE_CONTROL, "private, max-age=31536000, immutable"),
            ];
            return Ok((headers, SCRIPT.text.as_str()).into_response());
        }
        ("GET", ["threads"]) => {
            let found = app.threads(reviewer, &ThreadQuery::default()).await?;
            let threads: Vec<Shown> = found.threads.into_iter().map(Into::into).collect();
            return Ok(
                Json(serde_json::json!({"threads": threads, "omitted": found.omitted})).into_response()
            );
        }
        ("POST", ["threads"]) => {
            let pin: Pin = write.read(request).await?;
            app.pin(&route.tunnel, &pin, route.fetch_served().await).await?
        }
        ("POST", ["threads", typed, "comments"]) => {
            let Authored { author, input } = write.read(request).await?;
            app.reply(reviewer, id(typed)?, &author.unwrap_or_default(), &input).await?
        }
        ("POST", ["threads", typed, "status"]) => {
            let Authored { author, input } = write.read(request).await?;
            app.set_status(reviewer, id(typed)?, &author.unwrap_or_default(), &input).await?
        }
        _ => return Err(Error::not_found("such address")),
    };
    Ok(Json(Shown::from(thread)).into_response())
}

struct Write<'a> {
    app: &'a App,
    route: &'a Route,
    address: Address,
}

impl Write<'_> {
    /// Other people's tunnels are the same site as this one, so the cookie alone proves nothing.
    /// Every browser names the origin of a POST: a caller that names none is a script with the key.
    async fn read<T: DeserializeOwned>(self, mut request: Request) -> Result<T> {
        let Self { app, route, address } = self;
        let origin = text(request.headers(), ORIGIN);
        let is_own = origin.is_empty() || origin == app.settings.tunnel_url(&route.tunnel.label);
        if !is_own || text(request.headers(), "sec-fetch-site").ends_with("-site") {
            let (message, fix) = ("This came from another site's page.", "Comment on the tunnel's own page.");
            return Err(Error::new(StatusCode::FORBIDDEN, "cross_origin", message, fix));
        }
        app.check_rate_limit(RateLimit::Comments, format!("{address} on {}", route.tunnel.id)).await?;
        DefaultBodyLimit::max(MAX_BODY_BYTES).apply(&mut request);
        let Json(input) = Json::from_request(request, &()).await.map_err(|rejection| {
            if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE {
                return body_too_long(MAX_BODY_BYTES);
            }
            let message = format!("{:.300}.", rejection.body_text());
            Error::new(rejection.status(), "invalid_input", message, "Reload the page, and try again.")
        })?;
        Ok(input)
    }
}
