//! The two endpoints of the device flow (RFC 8628), and their discovery document (RFC 8414).

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Json, Router};
use portzero_proto::cloud::account::{DEVICE_GRANT, TokenReply};
use serde::Deserialize;
use serde_json::json;

use crate::App;
use crate::error::Result;
use crate::limits::Address;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    /// Ours: it labels the token, and is shown to the user who approves.
    device_name: String,
    grant_type: String,
    device_code: String,
}

pub fn routes() -> Router<App> {
    Router::new()
        .route("/.well-known/oauth-authorization-server", get(metadata))
        .route("/oauth/device_authorization", post(begin))
        .route("/oauth/token", post(token))
}

async fn metadata(app: State<App>) -> impl IntoResponse {
    let origin = &app.settings.origin;
    Json(json!({
        "issuer": origin,
        "device_authorization_endpoint": format!("{origin}/oauth/device_authorization"),
        "token_endpoint": format!("{origin}/oauth/token"),
        "grant_types_supported": [DEVICE_GRANT],
        "response_types_supported": [],
        "token_endpoint_auth_methods_supported": ["none"],
    }))
}

async fn begin(
    app: State<App>,
    Extension(address): Extension<Address>,
    Form(fields): Form<Fields>,
) -> Result<Response> {
    Ok(([(CACHE_CONTROL, "no-store")], Json(app.begin_device_flow(&fields.device_name, address).await?))
        .into_response())
}

async fn token(app: State<App>, Form(fields): Form<Fields>) -> Result<Response> {
    let polled = if fields.grant_type == DEVICE_GRANT {
        app.poll_device_flow(&fields.device_code).await?
    } else {
        Err("unsupported_grant_type")
    };
    let (status, reply) = match polled {
        Ok(access_token) => {
            (StatusCode::OK, TokenReply::Granted { access_token, token_type: "Bearer".into() })
        }
        Err(error) => (StatusCode::BAD_REQUEST, TokenReply::Refused { error: error.into() }),
    };
    Ok((status, [(CACHE_CONTROL, "no-store")], Json(reply)).into_response())
}
