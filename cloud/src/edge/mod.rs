//! The public side of cloud tunnels: who may pass, and the way down a daemon's link.

mod caching;
pub mod connection;
mod cookies;
mod forward;
mod headers;
mod refusal;
mod widget;

use axum::extract::Request;
use axum::http::header::{HOST, LOCATION, SET_COOKIE, VARY};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use portzero_proto::name::bare_host;

use self::widget::page;
use crate::App;
use crate::error::{Error, Result};
use crate::limits::Address;
use crate::links::Route;
use crate::ops::tokens::hash;
use crate::settings::Settings;

pub const KEY_PARAMETER: &str = "pz_key";
/// For scripts, which have no cookie jar.
const KEY_HEADER: &str = "x-pz-key";
const KEY_COOKIE: &str = "link";
const COOKIE_LASTS_SECONDS: i64 = 30 * 86_400;
const LOOK: &str = include_str!("../../../look/base.css");

/// A host under the tunnel domain.
pub struct Host {
    pub label: String,
    /// As the visitor sent it, with its port.
    pub authority: String,
}

impl Host {
    pub fn of(request: &Request, settings: &Settings) -> Option<Self> {
        let in_target = request.uri().authority().map(|authority| authority.as_str());
        let authority = in_target.or_else(|| request.headers().get(HOST)?.to_str().ok())?;
        let host = bare_host(authority);
        let label = host
            .strip_suffix(&settings.tunnel_domain)?
            .strip_suffix('.')
            .filter(|label| label.contains("--") && host != settings.host)?;
        Some(Self { label: label.to_owned(), authority: authority.to_owned() })
    }
}

pub async fn serve(app: &App, host: Host, request: Request, address: Address) -> Response {
    let is_browser = page::is_navigation(&request);
    let admitted = admit(app, &host, request, address).await;
    admitted.unwrap_or_else(|error| refusal::render(error, &host.label, is_browser))
}

async fn admit(app: &App, host: &Host, mut request: Request, address: Address) -> Result<Response> {
    let route = app.links.get_route(&host.label)?;
    let closed = |code, message: &str, fix: &str| Error::new(StatusCode::FORBIDDEN, code, message, fix);
    let key = route.key.as_deref().ok_or_else(|| {
        closed("not_published", "This tunnel is not published.", "Its owner can run `portzero publish`.")
    })?;

    let in_query = take_key_from_query(&mut request);
    let in_header =
        request.headers_mut().remove(KEY_HEADER).and_then(|value| value.to_str().ok().map(str::to_owned));
    let in_cookies = cookies::take_ours(request.headers_mut(), &app.settings.cookie_name(KEY_COOKIE));
    // Hashed, so that the time does not tell how much of a guess was right.
    let is_key = |offered: &String| hash(offered) == hash(key);
    let follows_link = in_query.as_ref().is_some_and(is_key);
    let has_link = follows_link || in_header.iter().chain(&in_cookies).any(is_key);
    let is_ours = request.uri().path().starts_with(widget::PREFIX);
    if !has_link && (is_ours || !route.tunnel.is_public) {
        return Err(closed(
            "link_required",
            if route.tunnel.is_public { "Comments need the share link." } else { "This tunnel is private." },
            "Open the whole share link that its owner sent you, or ask for a new one.",
        ));
    }

    let is_page = request.method() == Method::GET && page::is_navigation(&request);
    let mut response = if follows_link && is_page {
        // Takes the key out of the address bar, where the page's scripts would see it.
        let target = request.uri().path_and_query().map_or("/", |target| target.as_str());
        (StatusCode::SEE_OTHER, [(LOCATION, format!("{}{target}", app.settings.tunnel_url(&host.label)))])
            .into_response()
    } else if is_ours {
        route.channel.run_while_open(widget::api::serve(app, &route, request, address)).await?
    } else {
        visit(app, &route, host, request, address, has_link).await?
    };
    if follows_link {
        let cookie = app.settings.set_cookie(KEY_COOKIE, key, COOKIE_LASTS_SECONDS);
        response.headers_mut().append(SET_COOKIE, cookie.try_into().map_err(Error::internal)?);
    }
    Ok(response)
}

/// The app's answer, with the widget for those who have the link.
async fn visit(
    app: &App,
    route: &Route,
    host: &Host,
    mut request: Request,
    address: Address,
    has_link: bool,
) -> Result<Response> {
    let gets_widget = has_link && page::is_navigation(&request);
    if gets_widget {
        page::prepare(&mut request);
    }
    let mut response = forward::to_daemon(app, route, host, request, address).await?;
    if gets_widget {
        response = page::inject(response, app.settings.tunnel_url(&host.label));
    } else if page::is_html(&response) {
        // This copy must not stand in for the one with the widget.
        response.headers_mut().append(VARY, HeaderValue::from_static("cookie, accept"));
    }
    if !route.tunnel.is_public {
        caching::forbid_shared_caching(response.headers_mut());
    }
    Ok(response)
}

fn take_key_from_query(request: &mut Request) -> Option<String> {
    let value_of = |pair: &str| pair.strip_prefix(KEY_PARAMETER)?.strip_prefix('=').map(str::to_owned);
    let query = request.uri().query()?;
    let key = query.split('&').find_map(value_of)?;
    let others: Vec<_> = query.split('&').filter(|pair| value_of(pair).is_none()).collect();
    let separator = if others.is_empty() { "" } else { "?" };
    *request.uri_mut() = format!("{}{separator}{}", request.uri().path(), others.join("&")).parse().ok()?;
    Some(key)
}
