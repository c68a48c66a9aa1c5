//! The page that asks before an action that cannot be undone.

use askama::Template;

use super::page::Page;
use super::session::Visitor;

pub struct Confirmation<'a> {
    pub question: String,
    /// What the action does, one sentence each.
    pub consequences: Vec<String>,
    pub button_label: &'a str,
    pub fields: Vec<(&'a str, String)>,
    pub cancel_path: &'a str,
}

#[derive(Template)]
#[template(path = "confirmation.html")]
struct ConfirmationPage<'a> {
    action_path: &'a str,
    confirmation: &'a Confirmation<'a>,
}

impl Visitor {
    /// Renders a form that posts `confirmation.fields` to the current path again, with `confirmed=true`.
    pub fn ask_confirmation(&self, confirmation: &Confirmation) -> Page {
        self.page(&confirmation.question, ConfirmationPage { action_path: &self.path, confirmation })
    }
}
