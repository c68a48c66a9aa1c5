//! The JSON API, for the command line and MCP. It takes only bearer tokens and never a cookie, so
//! no page can use it on a visitor's behalf.

mod extract;
mod oauth;

use axum::extract::{Path, Query, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use portzero_proto::cloud::account::Link;
use portzero_proto::cloud::feedback::{MAX_REVIEW_BYTES, ReviewSummary};
use portzero_proto::cloud::tunnel::{INSTANCE_HEADER, LINK_PATH};
use serde_json::json;

pub use self::extract::{Bearer, Input};
use crate::App;
use crate::database::sql;
use crate::error::{Error, Result};
use crate::limits::{MAX_BODY_BYTES, limit_body};
use crate::ops::threads::Actor::Member;

/// JSON spells a control character in six bytes.
const MAX_REVIEW_JSON_BYTES: usize = MAX_REVIEW_BYTES * 6 + MAX_BODY_BYTES;

type S = State<App>;

pub fn routes() -> Router<App> {
    let thread = Router::new()
        .route(
            "/",
            get(async |app: S, Bearer(user), Path(id)| app.thread(Member(&user), id).await.map(Json))
                .delete(async |app: S, Bearer(user), Path(id)| app.delete_thread(&user, id).await.map(Json)),
        )
        .route(
            "/comments",
            post(async |app: S, Bearer(user), Path(id), Input(reply)| {
                app.reply(Member(&user), id, "", &reply).await.map(Json)
            }),
        )
        .route(
            "/status",
            post(async |app: S, Bearer(user), Path(id), Input(request)| {
                app.set_status(Member(&user), id, "", &request).await.map(Json)
            }),
        )
        .route(
            "/fixes",
            post(async |app: S, Bearer(user), Path(id), Input(proposal)| {
                app.propose_fix(&user, id, &proposal).await.map(Json)
            }),
        );
    let upload =
        post(async |app: S, Bearer(user), Input(review)| app.upload_review(&user, &review).await.map(Json))
            .layer(from_fn_with_state(MAX_REVIEW_JSON_BYTES, limit_body));
    Router::new()
        .route(
            "/health",
            get(async |app: S| {
                sql("SELECT 1").run(&app.db).await?;
                app.links.check_lease().map(|()| Json(json!({ "status": "ok" })))
            }),
        )
        .route("/api/me", get(async |app: S, Bearer(user)| app.identity(&user).await.map(Json)))
        .route(
            "/api/token",
            delete(async |app: S, Bearer(user)| app.revoke_token(&user, user.token_id).await.map(Json)),
        )
        .route(
            "/api/sign-in-link",
            post(async |app: S, Bearer(user)| app.sign_in_link(&user).await.map(|url| Json(Link { url }))),
        )
        .route(LINK_PATH, get(link))
        .route(
            "/api/tunnels",
            post(async |app: S, Bearer(user), Input(approval)| app.publish(&user, &approval).await.map(Json)),
        )
        .route(
            "/api/tunnels/{label}",
            delete(async |app: S, Bearer(user), Path(label): Path<String>| {
                app.unpublish(&user, &label).await.map(Json)
            }),
        )
        .route(
            "/api/threads",
            get(async |app: S, Bearer(user), Query(query)| {
                app.threads(Member(&user), &query).await.map(Json)
            }),
        )
        .nest("/api/threads/{id}", thread)
        .route("/api/owners", get(async |app: S, Bearer(user)| app.list_owners(&user).await.map(Json)))
        .route(
            "/api/repositories/find",
            post(async |app: S, Bearer(user), Input(repository)| {
                app.find_records(&user, &repository).await.map(Json)
            }),
        )
        .route(
            "/api/repositories/link",
            post(async |app: S, Bearer(user), Input(repository)| {
                app.link_records(&user, &repository).await.map(Json)
            }),
        )
        .route(
            "/api/repositories/unlink",
            post(async |app: S, Bearer(user), Input(repository)| {
                app.unlink_records(&user, &repository).await.map(Json)
            }),
        )
        .route("/api/reviews", upload)
        .route(
            "/api/reviews/{id}",
            get(async |app: S, Bearer(user), Path(id)| {
                app.find_review(&user, id).await.map(ReviewSummary::from).map(Json)
            })
            .delete(async |app: S, Bearer(user), Path(id)| app.delete_review(&user, id).await.map(Json)),
        )
        .route(
            "/api/reports",
            post(async |app: S, Bearer(user), Input(report)| app.file_report(&user, &report).await.map(Json)),
        )
        .merge(oauth::routes())
        .merge(crate::cost::api::routes())
        .layer(from_fn_with_state(MAX_BODY_BYTES, limit_body))
}

async fn link(State(app): S, Bearer(user): Bearer, mut request: Request) -> Result<impl IntoResponse> {
    let headers = request.headers();
    let key = headers
        .get(header::SEC_WEBSOCKET_KEY)
        .filter(|_| headers.contains_key(header::UPGRADE))
        .ok_or_else(|| {
            Error::invalid(
                "The link did not arrive as a WebSocket.",
                "Have the reverse proxy pass the Upgrade and Connection headers on.",
            )
        })?;
    let accept = portzero_link::derive_accept_key(key.as_bytes());
    let instance =
        headers.get(INSTANCE_HEADER).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
    let upgrade = hyper::upgrade::on(&mut request);
    tokio::spawn(async move {
        let name = user.name.clone();
        if let Err(error) = app.run_link(user, instance, upgrade).await {
            tracing::info!(user = name, "a link ended: {error:#}");
        }
    });
    let switching = [(header::CONNECTION, "upgrade"), (header::UPGRADE, "websocket")];
    Ok((StatusCode::SWITCHING_PROTOCOLS, switching, [(header::SEC_WEBSOCKET_ACCEPT, accept)]))
}
