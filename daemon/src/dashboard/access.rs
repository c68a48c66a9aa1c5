//! Who may read the dashboard: its owner, and no page from another origin.
//!
//! No credential is a cookie, because a browser sends a host's cookies to every port of that host.

use std::collections::VecDeque;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use hyper::header::{AUTHORIZATION, HeaderMap, ORIGIN};
use parking_lot::Mutex;
use portzero_link::random_secret;
use portzero_proto::name::stable_hash;

use crate::home::Home;

/// A stored secret without this prefix was also used as a cookie, so it may have leaked and is replaced.
const SECRET_PREFIX: &str = "pz2";
const TICKET_LASTS: Duration = Duration::from_secs(120);
const MAX_SESSIONS: usize = 64;

pub struct Access {
    secret: String,
    /// Links stay in a terminal's and a browser's history, so they hold a ticket that works once, not the secret.
    tickets: Mutex<Vec<(String, Instant)>>,
    /// The pages' tokens, oldest first. They are not stored: a page keeps sending its token after the daemon
    /// stops, to whoever listens on the port next.
    sessions: Mutex<VecDeque<String>>,
}

impl Access {
    pub fn open(home: &Home) -> Self {
        let path = home.path().join("dashboard-secret");
        let stored = std::fs::read_to_string(&path)
            .ok()
            .map(|text| text.trim().to_owned())
            .filter(|secret| secret.len() >= 32 && secret.starts_with(SECRET_PREFIX));
        let secret = stored.unwrap_or_else(|| {
            let secret = format!("{SECRET_PREFIX}{}", random_secret());
            let file =
                std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&path);
            if let Err(error) = file.and_then(|mut file| file.write_all(secret.as_bytes())) {
                tracing::warn!(%error, "cannot store the dashboard's secret");
            }
            secret
        });
        Self { secret, tickets: Mutex::default(), sessions: Mutex::default() }
    }

    pub fn new_ticket(&self) -> String {
        let (mut tickets, ticket) = (self.tickets.lock(), random_secret());
        tickets.retain(|(_, issued)| issued.elapsed() < TICKET_LASTS);
        tickets.push((ticket.clone(), Instant::now()));
        ticket
    }

    /// Consumes the unexpired ticket in the `Authorization` header, and returns a new session token.
    pub fn redeem_ticket(&self, headers: &HeaderMap) -> Option<String> {
        let mut tickets = self.tickets.lock();
        let index = tickets
            .iter()
            .position(|(ticket, issued)| has_bearer(headers, ticket) && issued.elapsed() < TICKET_LASTS)?;
        tickets.remove(index);
        let token = random_secret();
        let mut sessions = self.sessions.lock();
        if sessions.len() == MAX_SESSIONS {
            sessions.pop_front();
        }
        sessions.push_back(token.clone());
        Some(token)
    }

    pub fn holds_secret(&self, headers: &HeaderMap) -> bool {
        has_bearer(headers, &self.secret)
    }

    pub fn has_session(&self, headers: &HeaderMap) -> bool {
        self.sessions.lock().iter().any(|token| has_bearer(headers, token))
    }
}

fn has_bearer(headers: &HeaderMap, expected: &str) -> bool {
    let values = headers.get_all(AUTHORIZATION).into_iter().filter_map(|value| value.to_str().ok());
    values.filter_map(|value| value.strip_prefix("Bearer ")).any(|offered| is_same(expected, offered))
}

/// The owner's browser is the owner's socket, so what other pages make it send must be refused.
/// Only following a link to the page itself is allowed, which tells the linking page nothing.
pub fn is_from_foreign_page(headers: &HeaderMap, own_origin: &str, is_the_page: bool) -> bool {
    let says =
        |name, values: &[&str]| headers.get(name).is_some_and(|value| values.iter().any(|one| value == one));
    let is_link = is_the_page && says("sec-fetch-dest", &["document"]);
    headers.get(ORIGIN).is_some_and(|origin| !origin.as_bytes().eq_ignore_ascii_case(own_origin.as_bytes()))
        || says("sec-fetch-site", &["cross-site", "same-site"]) && !is_link
}

/// Comparing hashes first keeps the time from telling how much of a guess was right.
fn is_same(secret: &str, offered: &str) -> bool {
    stable_hash(secret) == stable_hash(offered) && secret == offered
}
