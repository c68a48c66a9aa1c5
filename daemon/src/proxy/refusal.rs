//! The proxy's own error responses, in HTML or plain text to suit the client.

use askama::Template;
use hyper::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HeaderName, HeaderValue, X_CONTENT_TYPE_OPTIONS,
};
use hyper::{Response, StatusCode};
use portzero_proto::fault::Failure;
use portzero_proto::name::{Domain, LOCALHOST, SUFFIX, bare_host};
use portzero_proto::text::Text;

use super::body::{self, Download};
use super::forward::Session;
use crate::addresses::Addresses;

/// Tells a test or an agent that the proxy, not the app, made this response.
const ERROR: HeaderName = HeaderName::from_static("x-pz-error");

pub struct Refusal {
    status: StatusCode,
    failure: Box<Failure>,
    /// The name to list near ones for. None for a foreign Host, which may be a DNS rebinding page.
    asked: Option<String>,
}

#[derive(Template)]
#[template(path = "refusal.html")]
struct Page<'a> {
    status: StatusCode,
    failure: &'a Failure,
    near: &'a [String],
    omitted_count: usize,
}

impl Refusal {
    fn new(status: StatusCode, code: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status, failure: Failure::new(code, message, fix).into(), asked: None }
    }

    pub fn bad_gateway(domain: &Domain, failure: Failure) -> Self {
        Self {
            status: StatusCode::BAD_GATEWAY,
            failure: failure.into(),
            asked: Some(domain.stem().to_owned()),
        }
    }

    pub fn no_host() -> Self {
        let fix = "Send one Host header with the tunnel's name, as in web.localhost.";
        Self::new(StatusCode::BAD_REQUEST, "no_host", "The request does not name exactly one host.", fix)
    }

    pub fn foreign_host(host: &HeaderValue) -> Self {
        let host = bare_host(&String::from_utf8_lossy(host.as_bytes()));
        let message = format!("\"{host:.253}\" is not the name of a tunnel.");
        let fix = "Ask for NAME.localhost on this port. portzero.localhost is the dashboard.";
        let asked = super::to_dashboard::LOOPBACK_HOSTS.contains(&&*host).then(String::new);
        // A malformed name of ours is one that nothing serves. A test runner would take 403 for "ready".
        let is_ours = asked.is_some() || host.ends_with(LOCALHOST) || host.ends_with(SUFFIX);
        let status = if is_ours { StatusCode::BAD_GATEWAY } else { StatusCode::FORBIDDEN };
        Self { asked, ..Self::new(status, "unknown_host", message, fix) }
    }

    pub fn not_offered() -> Self {
        Self::new(
            StatusCode::BAD_GATEWAY,
            "not_offered",
            "This name is not shared.",
            "Its owner can run `portzero publish`.",
        )
    }

    pub fn connect() -> Self {
        let fix = "Connect to the tunnel directly, and take this port out of your proxy settings.";
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "not_a_forward_proxy", "CONNECT is not supported.", fix)
    }

    pub fn looping(domain: &Domain) -> Self {
        Self::new(
            StatusCode::LOOP_DETECTED,
            "loop",
            format!(
                "This request came back to {domain}, which passed it on to Port Zero without changing its Host."
            ),
            "Set changeOrigin: true in the dev server's proxy settings, or point it at `portzero url NAME`.",
        )
    }

    pub fn dotfile() -> Self {
        Self::new(
            StatusCode::FORBIDDEN,
            "dotfile_denied",
            "The request's path or query names a dotfile or `..`, which a cloud tunnel does not pass.",
            "Serve the file under a name that has no leading dot, or use the service's local name.",
        )
    }

    pub async fn noted_in(self, recording: super::recording::Recording<'_>) -> Self {
        Box::pin(recording.refused(self.status, &self.failure.code)).await;
        self
    }

    pub async fn page(self, session: &Session, is_html: bool) -> Response<Download> {
        let Self { status, mut failure, asked } = self;
        let (proxy, link) = (&session.proxy, session.link);
        let host = proxy.registry.host.clone();
        let mut near = Vec::new();
        let mut omitted_count = 0;
        // Other names, folders and pids are for the owner alone.
        match asked {
            Some(asked) if super::owner::is_direct_owner(host, link).await => {
                let table = proxy.registry.table();
                let others;
                (others, omitted_count) = table.list_similar_names(&asked);
                let addresses = Addresses { shared_port: proxy.shared_port, real: proxy.real_names.state() };
                near.extend(others.into_iter().map(|domain| addresses.browser_url(&table, domain)));
            }
            Some(_) => {
                failure.message = "The service behind this name is not answering.".into();
                failure.fix = "Its owner can see why with `portzero doctor`.".into();
            }
            None => {}
        }
        let (kind, text) = if is_html {
            (
                "text/html; charset=utf-8",
                Page { status, failure: &failure, near: &near, omitted_count }.to_string(),
            )
        } else {
            let mut near: String = near.iter().map(|url| format!("  {url}\n")).collect();
            if omitted_count > 0 {
                near += &format!("  and {omitted_count} more, which `portzero inspect` lists\n");
            }
            let heading = if near.is_empty() { "" } else { "Running now:\n" };
            (
                "text/plain; charset=utf-8",
                format!("portzero: {}\nFix: {}\n{heading}{near}", Text(&failure.message), Text(&failure.fix)),
            )
        };
        let mut response = Response::new(body::ours(text));
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(kind));
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        headers.insert(
            CONTENT_SECURITY_POLICY,
            HeaderValue::from_static("default-src 'none'; style-src 'unsafe-inline'"),
        );
        headers.extend(HeaderValue::from_str(&failure.code).map(|code| (ERROR, code)));
        response
    }
}
