//! Sends a visitor's request down the link as HTTP/2. hyper drops the hop-by-hop headers on the way.

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{CONNECTION, HOST, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, UPGRADE};
use axum::http::{HeaderValue, Method, StatusCode, Uri, Version};
use axum::response::Response;
use hyper::upgrade::OnUpgrade;
use portzero_proto::cloud::tunnel::CONNECTION_ID_HEADER;

use super::connection::ConnectionId;
use super::{Host, cookies};
use crate::App;
use crate::error::{Error, Result};
use crate::limits::Address;
use crate::links::Route;

pub async fn to_daemon(
    app: &App,
    route: &Route,
    host: &Host,
    request: Request,
    address: Address,
) -> Result<Response> {
    let (mut head, mut body) = request.into_parts();
    let unusable = || Error::invalid("This request cannot be passed on.", "Send an ordinary HTTP request.");
    let target =
        head.uri.path_and_query().cloned().filter(|_| head.method != Method::CONNECT).ok_or_else(unusable)?;
    let uri = Uri::builder()
        .scheme(app.settings.scheme())
        .authority(host.authority.as_str())
        .path_and_query(target);
    head.uri = uri.build().map_err(|_| unusable())?;
    let version = std::mem::replace(&mut head.version, Version::HTTP_2);
    head.headers.remove(HOST);
    let connection_id = head.extensions.get::<ConnectionId>();
    match connection_id.and_then(|id| id.get_if_direct(&head.headers, &app.settings)) {
        Some(id) => head.headers.insert(CONNECTION_ID_HEADER, id.into()),
        None => head.headers.remove(CONNECTION_ID_HEADER),
    };
    head.headers.remove("forwarded");
    for (name, value) in [
        ("x-forwarded-for", &*address.0.to_string()),
        ("x-forwarded-host", &host.authority),
        ("x-forwarded-proto", app.settings.scheme()),
    ] {
        head.headers.insert(name, HeaderValue::from_str(value).map_err(|_| unusable())?);
    }
    let is_websocket = head
        .headers
        .get(UPGRADE)
        .is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"));
    let upgrade = head
        .extensions
        .remove::<OnUpgrade>()
        .filter(|_| is_websocket)
        .zip(head.headers.remove(SEC_WEBSOCKET_KEY));
    if upgrade.is_some() {
        (head.method, body) = (Method::CONNECT, Body::empty());
        head.extensions.insert(hyper::ext::Protocol::from_static("websocket"));
    }

    let (upgrade, websocket_key) = upgrade.unzip();
    let mut response = route.forward(Request::from_parts(head, body), upgrade).await?;
    *response.version_mut() = version;
    cookies::confine(response.headers_mut());
    if let Some(key) = websocket_key.filter(|_| response.status() == StatusCode::OK) {
        *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
        let headers = response.headers_mut();
        headers.insert(CONNECTION, HeaderValue::from_static("upgrade"));
        headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
        headers.insert(
            SEC_WEBSOCKET_ACCEPT,
            portzero_link::derive_accept_key(key.as_bytes()).try_into().map_err(Error::internal)?,
        );
    }
    Ok(response)
}
