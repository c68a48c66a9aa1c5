//! Reviewers' threads: their list, their pages and the reply form.

mod detail;
mod reply;

use askama::Template;
use axum::extract::Query;
use portzero_proto::cloud::feedback::{ThreadQuery, ThreadStatus, Threads, thread_id};

pub use self::detail::{delete, show};
pub use self::reply::submit_reply;
use super::S;
use super::page::Page;
use super::session::Visitor;
use crate::Server;
use crate::error::{Error, Result};
use crate::ops::User;
use crate::ops::threads::Actor::Member;

const PAGE: u32 = 50;

#[derive(Template)]
#[template(path = "threads.html")]
pub struct ThreadList {
    query: ThreadQuery,
    found: Threads,
}

impl ThreadList {
    pub async fn load(app: &Server, user: &User, query: ThreadQuery) -> Result<Self> {
        let query = ThreadQuery { limit: Some(PAGE), ..query };
        Ok(Self { found: app.threads(Member(user), &query).await?, query })
    }

    fn format_url(&self, status: Option<ThreadStatus>, offset: Option<u32>) -> String {
        let (status, offset) =
            (status.map(|status| status.to_string()), offset.map(|offset| offset.to_string()));
        let ThreadQuery { repository, branch, .. } = &self.query;
        let fields =
            [("repository", repository), ("branch", branch), ("status", &status), ("offset", &offset)];
        let given = fields.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        format!(
            "/threads?{}",
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish()
        )
    }

    /// Each one's label and link, and whether it is chosen.
    fn list_filters(&self) -> [(&'static str, String, bool); 4] {
        use ThreadStatus::*;
        [
            ("All", None),
            ("Open", Some(Open)),
            ("Fix proposed", Some(FixProposed)),
            ("Resolved", Some(Resolved)),
        ]
        .map(|(label, status)| (label, self.format_url(status, None), status == self.query.status))
    }

    fn format_next_page_url(&self) -> String {
        self.format_url(self.query.status, Some(self.query.offset.unwrap_or(0).saturating_add(PAGE)))
    }
}

pub async fn list(app: S, visitor: Visitor, Query(query): Query<ThreadQuery>) -> Page {
    visitor.page("Threads", ThreadList::load(&app, &visitor.user, query).await?)
}

/// Reads `14` or `PZ-14` in a page's path.
fn parse_thread_id(reference: &str) -> Result<i64> {
    thread_id(reference).ok_or_else(|| Error::not_found("such thread"))
}
