//! The server's own pages. They take only a browser session, run no script other than `drafts.js` and
//! the local server's `session.js`, and leave every access rule to `ops`.

mod account_confirmations;
mod admin;
mod confirmation;
mod cost;
mod device;
mod diff;
mod guard;
mod page;
mod repositories;
mod reviews;
mod session;
mod sign_in;
mod team_members;
mod teams;
mod threads;
mod tokens;
mod tunnels;
mod users;

use axum::Router;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::response::Redirect;
use axum::routing::{get, post};

use crate::App;
use crate::error::Error;
use crate::limits::{MAX_BODY_BYTES, limit_body};

const STYLE: &str =
    concat!(include_str!("../../../look/base.css"), include_str!("pages.css"), include_str!("cost.css"));
const SESSION_SCRIPT: &str = include_str!("session.js");
const DRAFTS_SCRIPT: &str = include_str!("drafts.js");

type S = State<App>;

pub fn routes(app: &App) -> Router<App> {
    Router::new()
        .route("/", get(async || Redirect::to("/tunnels")))
        .route("/style.css", get(async || ([(CONTENT_TYPE, "text/css; charset=utf-8")], STYLE)))
        .route(
            "/session.js",
            get(async || ([(CONTENT_TYPE, "text/javascript; charset=utf-8")], SESSION_SCRIPT)),
        )
        .route(
            "/drafts.js",
            get(async || ([(CONTENT_TYPE, "text/javascript; charset=utf-8")], DRAFTS_SCRIPT)),
        )
        .route("/sign-in", get(sign_in::form).post(sign_in::with_password))
        .route("/sign-in/{secret}", get(sign_in::with_link))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/invitation/{secret}", get(sign_in::invitation).post(sign_in::accept))
        .route("/device", get(device::ask).post(device::decide))
        .route("/tunnels", get(tunnels::list))
        .route("/tunnels/{id}", post(tunnels::change))
        .route("/threads", get(threads::list))
        .route("/threads/{id}", get(threads::show).post(threads::submit_reply))
        .route("/threads/{id}/delete", post(threads::delete))
        .route("/reviews", get(reviews::list))
        .route("/reviews/{id}", get(reviews::show))
        .route("/reviews/{id}/delete", post(reviews::delete))
        .route("/repositories", get(repositories::list))
        .route("/repositories/{id}", get(repositories::show))
        .route("/repositories/{id}/cost", post(cost::change))
        .route("/teams", get(teams::list).post(teams::create))
        .route("/teams/{name}", get(team_members::show).post(team_members::invite))
        .route("/teams/{name}/cancel-invitation", post(team_members::cancel_invitation))
        .route("/teams/{name}/role", post(team_members::change_role))
        .route("/teams/{name}/remove", post(team_members::remove))
        .route("/teams/{name}/owner", post(teams::appoint_owner))
        .route("/teams/{name}/delete", post(teams::delete))
        .route("/teams/{name}/invitation", post(teams::answer_invitation))
        .route("/tokens", get(tokens::list).post(tokens::create))
        .route("/tokens/{id}/revoke", post(tokens::revoke))
        .route("/users", get(users::list).post(users::invite))
        .route("/users/{name}/reset", post(users::reset_password))
        .route("/users/{name}/lock-out", post(users::lock_out))
        .route("/users/{name}/unlock", post(users::unlock))
        .route("/users/{name}/delete", post(users::delete))
        .route("/reports", get(admin::reports))
        .fallback(async || Error::not_found("such page"))
        .layer(from_fn_with_state(MAX_BODY_BYTES, limit_body))
        .layer(from_fn_with_state(app.clone(), guard::guard))
}
