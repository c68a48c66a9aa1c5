//! The frame around every page, and the wording that their templates share.

use askama::Template;
use axum::response::Html;
use jiff::Timestamp;
use portzero_proto::fault::Failure;

use super::session::Visitor;
use crate::error::{Error, Result};
use crate::ops::teams::Membership;

pub type Page = Result<Html<String>>;

const FOR_ALL: [(&str, &str); 6] = [
    ("/tunnels", "Tunnels"),
    ("/threads", "Threads"),
    ("/reviews", "Reviews"),
    ("/repositories", "Repositories"),
    ("/teams", "Teams"),
    ("/tokens", "Tokens"),
];
const FOR_ADMINS: [(&str, &str); 2] = [("/users", "Users"), ("/reports", "Reports")];

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    title: &'a str,
    /// None for a page without navigation.
    visitor: Option<&'a Visitor>,
    invitations: &'a [Membership],
    body: String,
}

#[derive(Template)]
#[template(path = "outcome.html")]
struct Outcome<'a> {
    headline: &'a str,
    detail: &'a str,
}

impl Visitor {
    pub fn page(&self, title: &str, body: impl Template) -> Page {
        render_frame(title, Some(self), &self.invitations, body)
    }

    /// Like `outcome`, with the navigation and the visitor's pending team invitations.
    pub fn render_outcome(&self, headline: &str, detail: &str) -> Page {
        self.page(headline, Outcome { headline, detail })
    }

    fn sections(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        FOR_ALL.into_iter().chain(FOR_ADMINS.into_iter().filter(|_| self.user.is_admin))
    }
}

/// A narrow page with no navigation, for one question or one answer.
pub fn alone(title: &str, body: impl Template) -> Page {
    render_frame(title, None, &[], body)
}

pub fn outcome(headline: &str, detail: &str) -> Page {
    alone(headline, Outcome { headline, detail })
}

pub fn failure(failure: &Failure) -> Page {
    outcome(&failure.message, &failure.fix)
}

fn render_frame(
    title: &str,
    visitor: Option<&Visitor>,
    invitations: &[Membership],
    body: impl Template,
) -> Page {
    let page = body.render().and_then(|body| Frame { title, visitor, invitations, body }.render());
    page.map(Html).map_err(Error::internal)
}

pub fn format_count(count: i64, singular: &str, plural: &str) -> String {
    format!("{count} {}", if count == 1 { singular } else { plural })
}

pub fn ago(time: Timestamp) -> String {
    match Timestamp::now().duration_since(time).as_mins() {
        ..1 => "just now".into(),
        minutes @ ..60 => format!("{minutes} min ago"),
        minutes @ ..1440 => format!("{} h ago", minutes / 60),
        _ => time.strftime("%-d %b %Y").to_string(),
    }
}
