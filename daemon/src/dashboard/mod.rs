//! `portzero.localhost`: the dashboard's page, its data, and MCP over HTTP. All are owner-only.

mod access;
mod api;
mod assets;
mod map;

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderValue, LOCATION};
use hyper::{Method, Request, StatusCode};
use portzero_proto::ipc::Reply;
use portzero_proto::name::LOCAL_SERVER_PATH;

pub use self::access::Access;
use crate::Daemon;
use crate::cloud::Api;
use crate::cloud::credentials::not_logged_in;

pub type Response = hyper::Response<BoxBody<Bytes, Infallible>>;
/// Serves `/mcp`. The binary provides it, since only the binary knows the MCP library.
pub type McpEndpoint = Box<dyn Fn(Request<Incoming>) -> BoxFuture<'static, Response> + Send + Sync>;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

pub struct Dashboard {
    pub daemon: Arc<Daemon>,
    pub mcp: McpEndpoint,
    /// Operations run there, so that a large report never holds up the proxy's thread.
    pub runtime: tokio::runtime::Handle,
}

/// What the proxy knows of who asks.
pub struct Visitor {
    /// The connecting process is the owner's, and is neither a forwarder nor in a container.
    pub is_owner: bool,
    pub origin: String,
}

impl Dashboard {
    pub async fn serve(self: Arc<Self>, request: Request<Incoming>, visitor: Visitor) -> Response {
        let responded =
            self.runtime.clone().spawn(async move { self.respond(request, &visitor).await }).await;
        let mut response = responded
            .unwrap_or_else(|_| plain(StatusCode::INTERNAL_SERVER_ERROR, "This failed. See daemon.log."));
        for (name, value) in HEADERS {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }

    async fn respond(&self, request: Request<Incoming>, visitor: &Visitor) -> Response {
        let (access, path) = (&self.daemon.access, request.uri().path());
        let query = request.uri().query().unwrap_or_default();
        if access::is_from_foreign_page(request.headers(), &visitor.origin, path == "/") {
            return plain(StatusCode::FORBIDDEN, "Pages from other origins may not use the dashboard.");
        }
        let headers = request.headers();
        if path == "/api/session" && request.method() == Method::POST {
            return match access.redeem_ticket(headers) {
                Some(token) => response(StatusCode::OK, "text/plain; charset=utf-8", token),
                None => plain(
                    StatusCode::FORBIDDEN,
                    "This link has been used, or has expired. Run `portzero open`.",
                ),
            };
        }
        // A session only reads: it admits neither to MCP nor to the local server.
        let is_admitted = visitor.is_owner
            || access.holds_secret(headers)
            || path.starts_with("/api/") && access.has_session(headers);
        if !is_admitted {
            return respond_to_unidentified(&request);
        }
        if path == "/mcp" {
            return (self.mcp)(request).await;
        }
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            return plain(StatusCode::METHOD_NOT_ALLOWED, "The dashboard only reads.");
        }
        if path == LOCAL_SERVER_PATH {
            return match self.sign_in_link().await {
                Ok(link) => redirect(&link),
                Err(failure) => plain(StatusCode::BAD_GATEWAY, &format!("{failure}\n{}", failure.fix)),
            };
        }
        let found = match path.strip_prefix("/api/") {
            Some(operation) => api::answer(&self.daemon, operation, query).await,
            None => assets::find(path),
        };
        found.unwrap_or_else(|| plain(StatusCode::NOT_FOUND, "There is no such page."))
    }

    async fn sign_in_link(&self) -> Reply<String> {
        let login = self.daemon.cloud.follow_login().await?.ok_or_else(not_logged_in)?;
        Api::new(&login.server, &login.token)?.sign_in_link().await
    }
}

/// A browser sends its session only from the page's script, so the page's files, which hold no data, are
/// served to anyone. The page itself keeps the status 403.
fn respond_to_unidentified(request: &Request<Incoming>) -> Response {
    let path = request.uri().path();
    let accept = request.headers().get(ACCEPT).and_then(|value| value.to_str().ok());
    match assets::find(path) {
        Some(asset) if path != "/" => asset,
        Some(mut page) if accept.is_some_and(|accept| accept.contains("text/html")) => {
            *page.status_mut() = StatusCode::FORBIDDEN;
            page
        }
        _ => plain(
            StatusCode::FORBIDDEN,
            "The dashboard is for its owner only. If that is you, use the link that `portzero open` prints.",
        ),
    }
}

fn redirect(location: &str) -> Response {
    let mut response = plain(StatusCode::SEE_OTHER, "");
    response.headers_mut().extend(location.try_into().map(|location| (LOCATION, location)));
    response
}

fn plain(status: StatusCode, text: &str) -> Response {
    response(status, "text/plain; charset=utf-8", format!("{text}\n"))
}

fn response(status: StatusCode, kind: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()).boxed());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}
