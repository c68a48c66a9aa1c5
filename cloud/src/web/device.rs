//! Where a user approves a terminal's `portzero login`.

use askama::Template;
use axum::Form;
use axum::extract::Query;
use serde::Deserialize;

use super::S;
use super::page::{self, Page};
use super::session::Visitor;
use crate::ops::devices::Device;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    user_code: String,
    approve: bool,
}

#[derive(Template)]
#[template(path = "device.html")]
struct Question {
    user: String,
    device: Option<Device>,
}

/// A link that holds the code only fills it in: RFC 8628, section 5.4.
pub async fn ask(
    app: S,
    Visitor { user, .. }: Visitor,
    Query(Fields { user_code, .. }): Query<Fields>,
) -> Page {
    let device = if user_code.is_empty() { None } else { Some(app.find_device(&user, &user_code).await?) };
    page::alone("Log in a terminal", Question { user: user.name, device })
}

pub async fn decide(app: S, visitor: Visitor, Form(fields): Form<Fields>) -> Page {
    app.decide_device(&visitor.user, &fields.user_code, fields.approve).await?;
    if fields.approve {
        visitor.render_outcome(
            "The terminal is logged in.",
            "You can close this page. To undo it, revoke its token.",
        )
    } else {
        visitor.render_outcome("The terminal was refused.", "It has no access to your account.")
    }
}
