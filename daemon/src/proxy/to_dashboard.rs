//! Hands requests for `portzero.localhost` to the dashboard, with who is asking.

use http_body_util::{BodyExt, Either};
use hyper::body::Incoming;
use hyper::header::HeaderValue;
use hyper::{Request, Response};
use portzero_proto::name::{DASHBOARD, SUFFIX, bare_host};

use super::body::Download;
use super::forward::Session;
use super::owner::is_direct_owner;
use crate::dashboard::Visitor;

pub const LOOPBACK_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// MCP also answers at plain loopback, because Node and Python do not resolve `*.localhost`.
pub fn is_dashboard(host: &HeaderValue, path: &str) -> bool {
    let host = bare_host(host.to_str().unwrap_or_default());
    [DASHBOARD, &SUFFIX[1..]].contains(&&*host) || path == "/mcp" && LOOPBACK_HOSTS.contains(&&*host)
}

impl Session {
    pub async fn visit_dashboard(
        &self,
        request: Request<Incoming>,
        host: &HeaderValue,
    ) -> Response<Download> {
        let is_owner = is_direct_owner(self.proxy.registry.host.clone(), self.link).await;
        let origin = format!("{}://{}", self.scheme(), host.to_str().unwrap_or_default());
        let visitor = Visitor { is_owner, origin };
        let response = self.proxy.dashboard.clone().serve(request, visitor).await;
        response.map(|body| Either::Right(body.map_err(|never| match never {}).boxed_unsync()))
    }
}
