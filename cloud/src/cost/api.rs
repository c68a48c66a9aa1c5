//! The ledger's endpoints.

use std::collections::BTreeSet;

use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use axum::{Json, Router};
use portzero_proto::cost::api::{Question, ReportQuery, Upload};

use super::comment::{self, Target};
use super::webhook;
use crate::App;
use crate::api::{Bearer, Input};
use crate::error::Result;
use crate::limits::{RateLimit, limit_body};

const MAX_UPLOAD_BYTES: usize = 8 << 20;
/// A delivery holds two texts of up to 65,536 characters, and a form spells one in up to 12 bytes.
const MAX_DELIVERY_BYTES: usize = 2 << 20;

type S = State<App>;

pub fn routes() -> Router<App> {
    let ledger = Router::new()
        .route(
            "/revoke",
            post(async |app: S, Bearer(user), Path(id), Input(revocation)| {
                app.revoke_consent(&user, id, &revocation).await.map(Json)
            }),
        )
        .route(
            "/settings",
            post(async |app: S, Bearer(user), Path(id), Input(change)| {
                app.cost_settings(&user, id, &change).await.map(Json)
            }),
        )
        .route("/sessions", post(upload).layer(from_fn_with_state(MAX_UPLOAD_BYTES, limit_body)))
        .route(
            "/sessions/search",
            post(async |app: S, Bearer(user), Path(id), Input(query)| {
                app.find_sessions(&user, id, &query).await.map(Json)
            }),
        )
        .route(
            "/commits",
            get(async |app: S, Bearer(user), Path(id)| app.build_commit_filter(&user, id).await.map(Json)),
        )
        .route(
            "/charges",
            post(async |app: S, Bearer(user), Path(id), Input(Question { nodes })| {
                app.charges(&user, id, &nodes).await.map(Json)
            }),
        )
        .route(
            "/report",
            get(async |app: S, Bearer(user), Path(id), Query(ReportQuery { since })| {
                app.cost_report(&user, id, since).await.map(Json)
            }),
        )
        .route("/pulls/{number}", post(post_to_pull));
    let deliver = async |app: S, Path(id), headers: HeaderMap, body: Bytes| {
        webhook::receive(&app, id, &headers, &body).await
    };
    Router::new()
        .route("/api/cost/terms", get(async |app: S, Bearer(_)| app.cost_terms().map(Json)))
        .route("/api/cost/consents", get(async |app: S, Bearer(user)| app.standings(&user).await.map(Json)))
        .route(
            "/api/cost/consents",
            post(async |app: S, Bearer(user), Input(consent)| app.consent(&user, &consent).await.map(Json)),
        )
        .nest("/api/cost/ledgers/{id}", ledger)
        .route("/hooks/github/{id}", post(deliver).layer(from_fn_with_state(MAX_DELIVERY_BYTES, limit_body)))
}

async fn upload(
    app: S,
    Bearer(user): Bearer,
    Path(id): Path<i64>,
    Input(upload): Input<Upload>,
) -> Result<Json<()>> {
    app.record_cost(&user, id, &upload).await?;
    let committed = upload
        .sessions
        .iter()
        .flat_map(|session| &session.entries)
        .map(|recorded| &recorded.entry)
        .filter(|entry| entry.commit.is_some());
    for branch in committed.filter_map(|entry| entry.branch.clone()).collect::<BTreeSet<_>>() {
        comment::refresh(&app, id, Target::Branch(branch));
    }
    Ok(Json(()))
}

async fn post_to_pull(
    app: S,
    Bearer(user): Bearer,
    Path((id, number)): Path<(i64, u64)>,
) -> Result<Json<()>> {
    app.enabled_standing(&user, id).await?;
    app.check_rate_limit(RateLimit::Comments, format!("pulls {}", user.id)).await?;
    comment::refresh(&app, id, Target::Pull(number));
    Ok(Json(()))
}
