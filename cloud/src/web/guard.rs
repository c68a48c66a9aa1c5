//! What holds for every page. A tunnel may be the same site as the server, so the browser sends our
//! cookie with its app's requests, and only `Origin` tells them from our own.

use axum::extract::{FromRequestParts, Request, State};
use axum::http::header::{CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ORIGIN};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use portzero_proto::fault::Failure;

use super::session::Visitor;
use super::{S, page};
use crate::error::Error;

const POLICY: &str =
    "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";
/// What `session.js` and `drafts.js` need in addition.
const SCRIPT_POLICY: &str = "; script-src 'self'; connect-src 'self'";
const HEADERS: [(&str, &str); 6] = [
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    // Under `no-referrer`, browsers would send our own forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn guard(State(app): S, request: Request, next: Next) -> Response {
    let origin = &app.settings.origin;
    let is_ours = request.headers().get(ORIGIN).is_some_and(|sent| sent == origin);
    // A newer client that asks for an endpoint which we lack should get a failure that it can read.
    if request.uri().path().starts_with("/api/") {
        let fix = "Upgrade the server to your version of portzero.";
        return Error::new(StatusCode::NOT_FOUND, "not_found", "The server has no such endpoint.", fix)
            .into_response();
    }
    let runs_scripts = app.settings.options.is_local || request.uri().path().starts_with("/threads/");
    let (mut parts, body) = request.into_parts();
    let mut response = if parts.method.is_safe() || is_ours {
        next.run(Request::from_parts(parts.clone(), body)).await
    } else {
        let (message, fix) = ("This form was not sent from the server's own page.", format!("Use {origin}."));
        Error::new(StatusCode::FORBIDDEN, "foreign_origin", message, fix).into_response()
    };
    // A handler may have rendered its failure as a page already.
    let is_page =
        response.headers().get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"text/html"));
    if let Some(failure) = response.extensions_mut().remove::<Failure>().filter(|_| !is_page) {
        let (mut head, _) = response.into_parts();
        head.headers.remove(CONTENT_TYPE);
        head.headers.remove(CONTENT_LENGTH);
        // With the navigation and the visitor's invitations: a team's thread is not found until they accept one.
        let page = if head.status.is_client_error()
            && (parts.method.is_safe() || is_ours)
            && let Ok(visitor) = Visitor::from_request_parts(&mut parts, &app).await
        {
            visitor.render_outcome(&failure.message, &failure.fix)
        } else {
            page::failure(&failure)
        };
        response = (head, page).into_response();
    }
    response.headers_mut().extend(
        HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))),
    );
    let policy = format!("{POLICY}{}", if runs_scripts { SCRIPT_POLICY } else { "" });
    response.headers_mut().insert(CONTENT_SECURITY_POLICY, policy.try_into().expect("the policy is ASCII"));
    response
}
