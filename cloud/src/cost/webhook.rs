//! GitHub's deliveries: replies that name a thread, and news of a pull request's commits.

use axum::http::{HeaderMap, StatusCode};
use portzero_github::RepositoryDetails;
use ring::hmac::{self, HMAC_SHA256, Key};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::comment::{self, Target};
use super::github_replies::Comment;
use super::settings::Stored;
use crate::error::{Error, Result};
use crate::{App, Server};

#[derive(Deserialize)]
struct Delivery {
    #[serde(default)]
    action: String,
    repository: Option<RepositoryDetails>,
    issue: Option<Issue>,
    pull_request: Option<Pull>,
    #[serde(alias = "review")]
    comment: Option<Comment>,
}

#[derive(Deserialize)]
struct Issue {
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Pull {
    number: u64,
}

pub async fn receive(app: &App, ledger: i64, headers: &HeaderMap, body: &[u8]) -> Result<()> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if !is_signed(&app.webhook_secret(ledger), header("x-hub-signature-256"), body) {
        let fix = "Give the webhook the secret from the repository's page.";
        return Err(Error::new(
            StatusCode::UNAUTHORIZED,
            "bad_signature",
            "The signature does not match.",
            fix,
        ));
    }
    let stored = app.stored_settings(ledger).await?.ok_or_else(super::consent_required)?;
    // A new webhook sends a form, unless JSON is chosen.
    let form = url::form_urlencoded::parse(body).next().filter(|(name, _)| name == "payload");
    let delivery: Delivery = serde_json::from_slice(form.as_ref().map_or(body, |(_, json)| json.as_bytes()))
        .map_err(|error| {
            Error::invalid(
                format!("This is no delivery that we know: {error}."),
                "Choose only pull request events.",
            )
        })?;
    let Some(repository) = delivery.repository else { return Ok(()) };
    if !app.is_ledger_repository(&stored, &repository).await? {
        return Ok(());
    }
    app.follow_github_repository(ledger, &stored, &repository).await?;
    let event = header("x-github-event");
    let is_on_pull =
        delivery.pull_request.is_some() || delivery.issue.is_some_and(|issue| issue.pull_request.is_some());
    match (event, delivery.action.as_str(), delivery.pull_request, delivery.comment) {
        ("pull_request", "opened" | "reopened" | "synchronize", Some(pull), _) => {
            comment::refresh(app, ledger, Target::Pull(pull.number));
        }
        ("issue_comment" | "pull_request_review_comment", "created", _, Some(comment))
        | ("pull_request_review", "submitted", _, Some(comment))
            if is_on_pull =>
        {
            app.copy_reply(ledger, &stored, &repository, event, &comment).await?;
        }
        _ => {}
    }
    Ok(())
}

impl Server {
    /// A repository may be renamed before its id is known. GitHub then redirects the name that the ledger has.
    async fn is_ledger_repository(&self, stored: &Stored, repository: &RepositoryDetails) -> Result<bool> {
        if stored.is_github_repository(repository) {
            return Ok(true);
        }
        if stored.github_id != 0 {
            return Ok(false);
        }
        let Ok(github) = self.github_for(stored) else { return Ok(false) };
        let found = github.get_repository().await.map_err(|error| {
            let message = format!("The id of {} is unknown: {error}.", stored.keys.key);
            Error::new(
                StatusCode::BAD_GATEWAY,
                "github_failed",
                message,
                "Check the token, then redeliver this.",
            )
        })?;
        Ok(found.id == repository.id)
    }
}

fn is_signed(secret: &str, header: &str, body: &[u8]) -> bool {
    let signature = header.strip_prefix("sha256=").and_then(|signature| hex::decode(signature).ok());
    signature.is_some_and(|signature| {
        hmac::verify(&Key::new(HMAC_SHA256, secret.as_bytes()), body, &signature).is_ok()
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_example_in_githubs_documentation_verifies() {
        let header = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert!(super::is_signed("It's a Secret to Everybody", header, b"Hello, World!"));
        assert!(!super::is_signed("It's a Secret to Everybody", header, b"Hello, World?"));
    }
}
