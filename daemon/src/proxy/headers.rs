//! The few changes that an intermediary makes to a message's head (RFC 9110 7.6, RFC 9113 8.2).

use std::hash::{BuildHasher, RandomState};

use hyper::header::{
    CONNECTION, CONTENT_LENGTH, COOKIE, Entry, HOST, HeaderMap, HeaderName, HeaderValue,
    SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, TE, TRANSFER_ENCODING, UPGRADE,
};
use hyper::http::{request, response};
use hyper::{Method, StatusCode, Uri, Version};

/// The protocol that the client asks to switch to. An upgrade to h2c would hide all later requests,
/// so it is declined, as any hop may.
pub fn upgrade(head: &request::Parts) -> Option<HeaderValue> {
    if head.version == Version::HTTP_2 {
        return HeaderValue::from_str(head.extensions.get::<hyper::ext::Protocol>()?.as_str()).ok();
    }
    let protocol = head.headers.get(UPGRADE).filter(|protocol| *protocol != "h2c")?;
    lists(&head.headers, CONNECTION, "upgrade").then(|| protocol.clone())
}

pub fn lists(headers: &HeaderMap, name: HeaderName, token: &str) -> bool {
    tokens(headers, name).any(|listed| listed.eq_ignore_ascii_case(token))
}

pub fn tokens(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    headers.get_all(name).into_iter().flat_map(tokens_of)
}

fn tokens_of(value: &HeaderValue) -> impl Iterator<Item = &str> {
    value.to_str().into_iter().flat_map(|text| text.split(',')).map(str::trim)
}

pub fn is_hop_by_hop(name: &str) -> bool {
    matches!(name, "connection" | "keep-alive" | "proxy-connection" | "te" | "upgrade")
}

fn strip_hop_by_hop(headers: &mut HeaderMap) {
    let mut doomed = Vec::new();
    for (name, value) in &*headers {
        match name.as_str() {
            "connection" if value == "keep-alive" || value == "close" => {}
            "connection" => {
                let named = tokens_of(value).filter_map(|token| token.parse().ok());
                doomed.extend(named.filter(|name| ![HOST, CONTENT_LENGTH, TRANSFER_ENCODING].contains(name)));
            }
            other if is_hop_by_hop(other) => doomed.push(name.clone()),
            _ => {}
        }
    }
    headers.remove(CONNECTION);
    for name in doomed {
        headers.remove(name);
    }
}

pub fn prepare_request(head: &mut request::Parts, upgrade: Option<&HeaderValue>) {
    let takes_trailers = lists(&head.headers, TE, "trailers");
    strip_hop_by_hop(&mut head.headers);
    if takes_trailers {
        head.headers.insert(TE, HeaderValue::from_static("trailers"));
    }
    if let Some(protocol) = upgrade {
        head.headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        head.headers.insert(UPGRADE, protocol.clone());
    }
}

/// Moves the authority from the target into `Host`.
pub fn to_origin_form(head: &mut request::Parts) {
    if let Some(Ok(host)) = head.uri.authority().map(|authority| HeaderValue::from_str(authority.as_str())) {
        head.headers.insert(HOST, host);
        head.uri = head.uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();
    }
}

/// Rewrites an HTTP/2 request for a backend that speaks HTTP/1.
pub fn to_http1(head: &mut request::Parts, has_body: bool) {
    head.version = Version::HTTP_11;
    to_origin_form(head);
    if let Entry::Occupied(mut cookies) = head.headers.entry(COOKIE) {
        cookies.insert(joined(cookies.iter(), "; "));
    }
    if has_body && !head.headers.contains_key(CONTENT_LENGTH) {
        head.headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
    }
    if head.method == Method::CONNECT {
        // RFC 8441 drops the key that RFC 6455 demands: 16 random bytes in base64, of which hex digits are part.
        let random = || RandomState::new().hash_one(());
        let key = format!("{:.21}A==", format!("{:016x}{:016x}", random(), random()));
        head.headers.extend(HeaderValue::try_from(key).map(|key| (SEC_WEBSOCKET_KEY, key)));
        head.method = Method::GET;
    }
}

pub fn prepare_response(head: &mut response::Parts, client: Version) {
    let is_switching = head.status == StatusCode::SWITCHING_PROTOCOLS;
    let switched = is_switching.then(|| head.headers.get(UPGRADE).cloned()).flatten();
    strip_hop_by_hop(&mut head.headers);
    if let Some(coding) = head.headers.get(TRANSFER_ENCODING) {
        // hyper has taken the chunks apart, and frames the body again to suit the client.
        if coding.as_bytes().eq_ignore_ascii_case(b"chunked") {
            head.headers.remove(TRANSFER_ENCODING);
        }
        head.headers.remove(CONTENT_LENGTH);
    }
    head.version = client;
    match switched {
        Some(_) if client == Version::HTTP_2 => {
            head.status = StatusCode::OK;
            head.headers.remove(SEC_WEBSOCKET_ACCEPT);
        }
        Some(protocol) => {
            head.headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
            head.headers.insert(UPGRADE, protocol);
        }
        None => {}
    }
}

pub fn interim_head(status: StatusCode, headers: &HeaderMap) -> Vec<u8> {
    let mut head =
        format!("HTTP/1.1 {} {}\r\n", status.as_str(), status.canonical_reason().unwrap_or("")).into_bytes();
    for (name, value) in headers {
        head.extend([name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"].concat());
    }
    head.extend(b"\r\n");
    head
}

pub fn joined<'a>(values: impl Iterator<Item = &'a HeaderValue>, separator: &str) -> HeaderValue {
    let bytes = values.map(HeaderValue::as_bytes).collect::<Vec<_>>().join(separator.as_bytes());
    HeaderValue::try_from(bytes).expect("valid values with a printable separator are a valid value")
}
