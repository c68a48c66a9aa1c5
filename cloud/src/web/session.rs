//! The browser's session, and the way back to the page that asked for it.
//!
//! It is a cookie, except on the local server, whose host has other users' ports too. There `session.js`
//! sends it as a header.

use axum::extract::FromRequestParts;
use axum::http::header::{AUTHORIZATION, COOKIE, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use url::form_urlencoded::byte_serialize;

use crate::App;
use crate::error::Error;
use crate::ops::User;
use crate::ops::teams::Membership;
use crate::ops::tokens::Kind;

const SESSION: &str = "session";

/// Someone who is signed in. Anyone else is sent to do that.
pub struct Visitor {
    pub user: User,
    pub path: String,
    /// The pending team invitations, which every page displays.
    pub invitations: Vec<Membership>,
}

impl FromRequestParts<App> for Visitor {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Response> {
        if let Some(user) = find_user(app, &parts.headers).await.map_err(IntoResponse::into_response)? {
            let invitations = app.list_team_invitations(&user).await.map_err(IntoResponse::into_response)?;
            return Ok(Self { user, path: parts.uri.path().to_owned(), invitations });
        }
        let here = parts.uri.path_and_query().filter(|_| parts.method.is_safe());
        let next: String = byte_serialize(here.map_or("/", |here| here.as_str()).as_bytes()).collect();
        Err(Redirect::to(&format!("/sign-in?next={next}")).into_response())
    }
}

/// Returns None if the request has no session, or one that has ended.
pub async fn find_user(app: &App, headers: &HeaderMap) -> Result<Option<User>, Error> {
    let Some(secret) = find_secret(app, headers) else { return Ok(None) };
    match app.authenticate_session(&secret).await {
        Ok(user) => Ok(Some(user)),
        Err(error) if error.status == StatusCode::UNAUTHORIZED => Ok(None),
        Err(error) => Err(error),
    }
}

fn find_secret(app: &App, headers: &HeaderMap) -> Option<String> {
    if app.settings.options.is_local {
        return Some(headers.get(AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")?.to_owned());
    }
    let prefix = format!("{}=", app.settings.cookie_name(SESSION));
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let lines = lines.collect::<Vec<_>>().join(";");
    let secrets: Vec<_> = lines.split(';').filter_map(|pair| pair.trim().strip_prefix(&prefix)).collect();
    // Without HTTPS a tunnel's app can plant a second one, and nothing tells which is ours.
    if let [secret] = secrets[..] { Some(secret.to_owned()) } else { None }
}

pub fn begin(app: &App, secret: &str, next: &str) -> Response {
    if app.settings.options.is_local {
        return super::sign_in::render_local(Some(secret)).into_response();
    }
    let cookie = app.settings.set_cookie(SESSION, secret, Kind::Session.lasts_seconds());
    ([(SET_COOKIE, cookie)], back_to(next)).into_response()
}

pub fn end(app: &App) -> Response {
    ([(SET_COOKIE, app.settings.set_cookie(SESSION, "", 0))], Redirect::to("/sign-in")).into_response()
}

pub fn back_to(next: &str) -> Redirect {
    Redirect::to(sanitize_path(next))
}

/// Returns `next` if it is a path on this server, or `/`. Browsers read a backslash as a slash, and skip tabs
/// and line ends.
pub fn sanitize_path(next: &str) -> &str {
    let is_plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}
