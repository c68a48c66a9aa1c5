//! Decides, once for each backend and kind of name, whether the backend rejects a tunnel's name as Host.
//!
//! The evidence is always the daemon's own `GET /` under each Host. A client's 403 only prompts that
//! comparison: it may come from a page that is meant for localhost alone.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hyper::StatusCode;
use portzero_proto::name::{Domain, WILDCARD_PREFIX};
use tokio::time::timeout;

use super::forward::Session;
use super::probe::{self, Probe};
use super::sending::Sending;
use crate::registry::Target;
use crate::registry::profile::{HostKind, HostReplacement};

/// A Host check runs before the app, so a rejection is quick.
const REJECTION_TIMEOUT: Duration = Duration::from_secs(3);
/// An accepted request may have to wait for a compiler.
const ACCEPTANCE_TIMEOUT: Duration = Duration::from_secs(30);
/// After this many comparisons without a result, the Host stays unchanged.
const MAX_PROBE_COUNT: u8 = 3;

/// Returns true if `host`, a Host value, is the real name `domain` or a subdomain of it.
pub fn is_real_name(host: &[u8], domain: &Domain) -> bool {
    let name = host.split(|byte| *byte == b':').next().unwrap_or_default();
    let parent = domain.as_str().trim_start_matches(WILDCARD_PREFIX);
    let (prefix, suffix) = name.split_at(name.len().saturating_sub(parent.len()));
    suffix.eq_ignore_ascii_case(parent.as_bytes()) && matches!(prefix, [] | [.., b'.'])
}

pub fn is_rejection(status: StatusCode) -> bool {
    matches!(status, StatusCode::BAD_REQUEST | StatusCode::FORBIDDEN | StatusCode::MISDIRECTED_REQUEST)
}

/// Returns true if the Host should be decided before a request that cannot be repeated is sent. Few
/// backends reject a `.localhost` name, so those get no probe in advance.
pub fn needs_early_probe(sending: &Sending<'_>, target: &Target) -> bool {
    let Some(kind @ (HostKind::RealName | HostKind::Public)) = sending.origin.kind else { return false };
    let profile = target.profile.get_host(kind);
    profile.replacement.get().is_none() && profile.probe_count.load(Relaxed) == 0
}

impl Session {
    /// Returns the replacement for the request's Host, probing `target` unless that is decided.
    pub async fn decide_host(&self, sending: &Sending<'_>, target: &Target) -> Option<HostReplacement> {
        let kind = sending.origin.kind?;
        let profile = target.profile.get_host(kind);
        let earlier_count = profile.probe_count.load(Relaxed);
        // An idle connection would block a backend that serves one at a time.
        sending.pool.close_idle();
        let _guard = target.profile.host_probe_lock.lock().await;
        if profile.replacement.get().is_none() && profile.probe_count.load(Relaxed) == earlier_count {
            let result = self.compare_hosts(sending, target, kind).await;
            let is_last_probe = profile.probe_count.fetch_add(1, Relaxed) + 1 >= MAX_PROBE_COUNT;
            if result.is_some() || is_last_probe {
                let _ = profile.replacement.set(result.flatten());
            }
        }
        *profile.replacement.get()?
    }

    /// Returns None if the backend gave no result. The Hosts come from the daemon's own records, so
    /// that a client cannot provoke a rejection with an odd port or an unknown subdomain.
    async fn compare_hosts(
        &self,
        sending: &Sending<'_>,
        target: &Target,
        kind: HostKind,
    ) -> Option<Option<HostReplacement>> {
        let domain = target.claim.domain.strip_wildcard();
        let named_localhost = format!("{}:{}", domain.localhost(), self.proxy.shared_port);
        let original = match kind {
            HostKind::Localhost => named_localhost.clone(),
            HostKind::RealName => domain.to_string(),
            HostKind::Public => {
                let state = self.proxy.cloud.state();
                state.standing(&sending.share?.offer.label)?.url.split('/').nth(2)?.to_owned()
            }
        };
        let rejection_status = self.fetch_root(target, &original, REJECTION_TIMEOUT).await?;
        if !is_rejection(rejection_status) {
            return Some(None);
        }
        let bare_localhost = format!("localhost:{}", target.get_http_backend().addr.port());
        for (authority, is_bare_localhost) in [(named_localhost, false), (bare_localhost, true)] {
            if authority == original {
                continue;
            }
            let status = self.fetch_root(target, &authority, ACCEPTANCE_TIMEOUT).await?;
            // A 403 after a 400 is the app's own, as from an API that needs a login.
            if status != rejection_status && (status == StatusCode::FORBIDDEN || !is_rejection(status)) {
                return Some(Some(HostReplacement { is_bare_localhost, rejection_status }));
            }
        }
        Some(None)
    }

    async fn fetch_root(&self, target: &Target, authority: &str, limit: Duration) -> Option<StatusCode> {
        let host = &*self.proxy.registry.host;
        let fetch = async {
            let probe = Probe { path: "/", authority, user_agent: "portzero-probe" };
            probe.fetch_status(host, target, probe::connect(host, target).await?).await
        };
        timeout(limit, fetch).await.ok()?.ok()
    }
}
