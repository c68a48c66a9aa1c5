//! Sends a GET of the daemon's own straight to a backend, so that it is not recorded.

use hyper::body::Incoming;
use hyper::header::{ACCEPT, CONNECTION, HOST, USER_AGENT};
use hyper::{Request, Response, StatusCode};
use tokio::net::TcpStream;

use super::body::{self, Upload};
use super::{dial, endpoint, upstream};
use crate::host::Host;
use crate::registry::Target;

pub struct Probe<'a> {
    pub path: &'a str,
    pub authority: &'a str,
    pub user_agent: &'a str,
}

/// Connects to the listener of `target` that gets HTTP requests.
pub async fn connect(host: &dyn Host, target: &Target) -> std::io::Result<TcpStream> {
    dial::connect(host, target.profile.get_http_alternative().map_or(target, |alternative| alternative)).await
}

impl Probe<'_> {
    /// Returns the response's status. If `stream` turns out not to be the service's HTTP endpoint, the
    /// request is sent again to the one that is.
    pub async fn fetch_status(
        &self,
        host: &dyn Host,
        target: &Target,
        stream: TcpStream,
    ) -> anyhow::Result<StatusCode> {
        let was_endpoint_known = target.profile.http_endpoint.get().is_some();
        let result = match self.send(target, stream).await {
            Ok(response) if response.status() == StatusCode::BAD_REQUEST => {
                if !endpoint::mentions_tls(&body::peek(response).await.0) {
                    return Ok(StatusCode::BAD_REQUEST);
                }
                Ok(StatusCode::BAD_REQUEST)
            }
            Ok(response) => return Ok(response.status()),
            Err(error) => Err(error),
        };
        if was_endpoint_known || !endpoint::detect(host, target).await? {
            return result;
        }
        Ok(self.send(target, connect(host, target).await?).await?.status())
    }

    async fn send(&self, target: &Target, stream: TcpStream) -> anyhow::Result<Response<Incoming>> {
        let request = Request::get(self.path)
            .header(HOST, self.authority)
            .header(USER_AGENT, self.user_agent)
            .header(ACCEPT, "*/*")
            .header(CONNECTION, "close")
            .body(Upload::default())?;
        let mut sender = if target.profile.is_tls() {
            upstream::start_https(stream, false).await?
        } else {
            upstream::start_http1(stream).await?
        };
        Ok(sender.send_request(request).await?)
    }
}
