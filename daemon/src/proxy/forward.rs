//! The one path that every HTTP request takes: name it, send it on, record it.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::http::request::Parts;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode, Version};
use parking_lot::Mutex;
use portzero_proto::cloud::tunnel::CONTROL_HOST;
use portzero_proto::name::Domain;
use portzero_proto::view::Protocol;

use super::admission::Seat;
use super::body::{Download, Seated, Upload};
use super::client::Client;
use super::host_lookup::{HostState, ParsedHost};
use super::origin::ClientOrigin;
use super::pool::Pool;
use super::recording::{Counted, Recording};
use super::refusal::Refusal;
use super::sending::{Answer, Sending};
use super::survey::Survey;
use super::test_name::Preflight;
use super::to_dashboard::is_dashboard;
use super::{Door, Proxy, dotfiles, forwarding, headers, host_check, relay};
use crate::host::Link;
use crate::observe::callers::Caller;
use crate::registry::profile::HostKind;

/// One client connection.
pub struct Session {
    pub proxy: Arc<Proxy>,
    pub door: Door,
    pub link: Link,
    pub caller: Caller,
    pub client: Client,
    pub is_tls: bool,
    pub is_http10: AtomicBool,
    /// None for the link from the server, which is never closed to make room.
    pub seat: Option<Arc<Seat>>,
    /// Unused on the link from the server, where each visitor has a pool.
    pub pool: Pool,
    pub counted: Counted,
    client_address: OnceLock<HeaderValue>,
    /// A connection nearly always asks for one host, which is then parsed once.
    pub(super) last_host: Mutex<Option<ParsedHost>>,
}

impl Session {
    pub fn new(proxy: Arc<Proxy>, door: Door, link: Link, caller: Caller, client: Client) -> Self {
        let (counted, client_address, last_host) = Default::default();
        Self {
            proxy,
            door,
            link,
            caller,
            client,
            is_tls: false,
            is_http10: false.into(),
            seat: None,
            pool: Pool::default(),
            counted,
            client_address,
            last_host,
        }
    }

    pub async fn forward(self: Arc<Self>, request: Request<Incoming>) -> Response<Seated> {
        let ((head, body), seat) = (request.into_parts(), self.occupy_seat());
        let survey = Survey::of(&head);
        let wants_html = survey.wants_html;
        let response = match self.exchange(head, survey, body).await {
            Ok(response) => response,
            Err(refusal) => Box::pin(refusal.page(&self, wants_html)).await,
        };
        response.map(|body| Seated::new(body, seat))
    }

    pub fn occupy_seat(&self) -> Option<Arc<Seat>> {
        self.seat.as_ref().map(Seat::occupy)
    }

    async fn exchange(
        self: &Arc<Self>,
        mut head: Parts,
        survey: Survey,
        body: Incoming,
    ) -> Result<Response<Download>, Refusal> {
        let (version, host) = (head.version, survey.host.clone());
        let wants_html = survey.wants_html;
        self.is_http10.store(version == Version::HTTP_10, Relaxed);
        // HTTP/2 asks for an upgrade with its method.
        let concerns_this_hop = survey.has_hop_by_hop || head.method == Method::CONNECT;
        let upgrade = concerns_this_hop.then(|| headers::upgrade(&head)).flatten();
        if head.method == Method::CONNECT && upgrade.is_none() {
            return Err(Refusal::connect());
        }
        let mut share = None;
        let mut visitor_pool = None;
        let domain = match &self.door {
            Door::Cloud(visitor_pools) => {
                match head.uri.host().and_then(|host| host.split('.').next()).unwrap_or_default() {
                    CONTROL_HOST => {
                        visitor_pools.read_server_support(&head.headers);
                        let reply = Box::pin(self.proxy.cloud.control(head.uri.path(), body)).await;
                        return reply
                            .map(|json| Response::new(super::body::ours(json)))
                            .ok_or_else(Refusal::not_offered);
                    }
                    label => {
                        let found = Box::pin(self.proxy.cloud.share(label)).await;
                        visitor_pool = Some(visitor_pools.select_pool(&mut head.headers));
                        share.insert(found.ok_or_else(Refusal::not_offered)?).domain.clone()
                    }
                }
            }
            Door::Own(domain) | Door::Real { domain, .. } => domain.clone(),
            Door::Shared => {
                let host = host.as_ref().ok_or_else(Refusal::no_host)?;
                match self.parse_host(host) {
                    Some((domain, HostState::HasService)) => domain,
                    Some((domain, state)) => Box::pin(self.resolve_wildcard(domain, state)).await,
                    None if is_dashboard(host, head.uri.path()) => {
                        self.client.expect_request(false);
                        return Ok(
                            Box::pin(self.visit_dashboard(Request::from_parts(head, body), host)).await
                        );
                    }
                    None => return Err(Refusal::foreign_host(host)),
                }
            }
        };
        let shares_preflight = match Preflight::take_from(&mut head) {
            Preflight::Answered(response) => return Ok(*response),
            preflight => matches!(preflight, Preflight::Shared),
        };
        let client_upgrade = head.extensions.remove::<OnUpgrade>().filter(|_| upgrade.is_some());
        let protocol = protocol_of(&head, upgrade.as_ref());
        let recording = Recording::begin(self, &domain, &head, survey, protocol);
        if let Some(share) = &share {
            let target = head.uri.path_and_query().map_or("", |target| target.as_str());
            if dotfiles::is_denied(target, share.checkout.as_ref().map(|checkout| &*checkout.root)) {
                return Err(Refusal::dotfile().noted_in(recording).await);
            }
            forwarding::remove_visitor_overrides(&mut head.headers);
        }
        if concerns_this_hop {
            headers::prepare_request(&mut head, upgrade.as_ref());
        }
        let origin = self.get_client_origin(&head, host.as_ref(), &domain);
        // On an own port, the request is left as a direct one would be. The server has said who its visitor is.
        let adds_forwarding = matches!(self.door, Door::Shared | Door::Real { .. }) && host.is_some();
        if adds_forwarding && !self.announce(&mut head, &domain, &origin) {
            return Err(Refusal::looping(&domain).noted_in(recording).await);
        }

        let sending = Sending {
            domain: &domain,
            pool: visitor_pool.as_deref().unwrap_or(&self.pool),
            // Browsers speak HTTP/2 to us whatever the backend does. Without TLS, it is the client's choice.
            prefers_http2: version == Version::HTTP_2
                && upgrade.is_none()
                && (!self.is_tls && share.is_none() || protocol == Protocol::Grpc),
            origin,
            uri: &recording.uri,
            is_safe_method: head.method.is_safe() || head.method == Method::CONNECT,
            is_get: head.method == Method::GET,
            share: share.as_deref(),
            began: recording.began,
        };
        let http1_client = (version != Version::HTTP_2).then_some(&self.client);
        let upload =
            if head.method == Method::CONNECT { Upload::default() } else { Upload::new(body, http1_client) };
        let Answer { target, response, at } = match self.send(&sending, head, upload).await {
            Ok(answer) => answer,
            Err(failure) => return Err(Refusal::bad_gateway(&domain, failure).noted_in(recording).await),
        };
        if origin.scheme == "https" || share.is_some() {
            let is_page = wants_html && response.status().is_success();
            target.profile.indirect_traffic.record(
                recording.uri.path(),
                is_page,
                protocol == Protocol::Websocket,
            );
        }
        recording.answered(&target, response.status(), at).await;

        let (mut head, body) = response.into_parts();
        match (client_upgrade, head.extensions.remove::<OnUpgrade>()) {
            (Some(client), Some(backend)) => {
                self.client.expect_request(false);
                tokio::spawn(relay::upgraded(client, backend, http1_client.cloned(), self.occupy_seat()));
            }
            // Over HTTP/2, success would tell the client that its WebSocket is open.
            (Some(_), None) if version == Version::HTTP_2 && head.status.is_success() => {
                head.status = StatusCode::BAD_GATEWAY;
            }
            _ => {}
        }
        headers::prepare_response(&mut head, version);
        if shares_preflight {
            Preflight::allow(&mut head.headers);
        }
        Ok(Response::from_parts(head, body))
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_tls { "https" } else { "http" }
    }

    fn get_client_origin<'a>(
        &self,
        head: &Parts,
        host: Option<&'a HeaderValue>,
        domain: &Domain,
    ) -> ClientOrigin<'a> {
        let is_real_name = || host.is_some_and(|host| host_check::is_real_name(host.as_bytes(), domain));
        let kind = match self.door {
            Door::Cloud(_) => Some(HostKind::Public),
            Door::Shared | Door::Real { .. } if is_real_name() => Some(HostKind::RealName),
            Door::Shared => Some(HostKind::Localhost),
            Door::Own(_) | Door::Real { .. } => None,
        };
        let is_public_https = kind == Some(HostKind::Public) && head.uri.scheme_str() == Some("https");
        ClientOrigin { scheme: if is_public_https { "https" } else { self.scheme() }, host, kind }
    }

    /// Tells the backend who asked for what. False if the request is going round in a loop.
    fn announce(&self, head: &mut Parts, domain: &Domain, origin: &ClientOrigin<'_>) -> bool {
        if head.version != Version::HTTP_2 {
            headers::to_origin_form(head);
        }
        let address = || match self.link.client.ip() {
            IpAddr::V4(Ipv4Addr::LOCALHOST) => HeaderValue::from_static("127.0.0.1"),
            other => other.to_string().try_into().expect("an address is a valid value"),
        };
        forwarding::add_forwarding(head, domain, origin, self.client_address.get_or_init(address))
    }
}

fn protocol_of(head: &Parts, upgrade: Option<&HeaderValue>) -> Protocol {
    let is_grpc = || {
        head.headers.get(CONTENT_TYPE).is_some_and(|kind| {
            kind.as_bytes().starts_with(b"application/grpc")
                && !kind.as_bytes().starts_with(b"application/grpc-web")
        })
    };
    match upgrade {
        Some(protocol) if protocol.as_bytes().eq_ignore_ascii_case(b"websocket") => Protocol::Websocket,
        _ if head.version == Version::HTTP_2 && is_grpc() => Protocol::Grpc,
        _ => Protocol::Http,
    }
}
