//! The terminal's side of the device flow (RFC 8628).

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use portzero_daemon::cloud::Api;
use portzero_proto::cloud::account::{CLIENT_ID, DEVICE_GRANT, DeviceAuthorization, TokenReply};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;
use reqwest::{Method, StatusCode};

use crate::commands::open::launch_browser;
use crate::output;

/// Section 3.5: each `slow_down` adds this to the polling interval.
const SLOW_DOWN_INCREMENT: Duration = Duration::from_secs(5);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
const RETRY_FIX: &str = "Run `portzero login` again.";

enum PollError {
    Transient(Failure),
    Permanent(Failure),
}

/// Shows a user code, and returns the token that its approval in a browser grants.
pub async fn obtain_token(api: &Api) -> Reply<String> {
    let hostname = nix::unistd::gethostname().unwrap_or_default();
    let request = api
        .request(Method::POST, "/oauth/device_authorization")
        .form(&[("client_id", CLIENT_ID), ("device_name", &hostname.to_string_lossy())]);
    let device: DeviceAuthorization = api.call(request).await?;
    output::note(format!(
        "Open {} and confirm the code {}",
        device.verification_uri_complete, device.user_code
    ));
    if std::io::stderr().is_terminal()
        && device.verification_uri_complete.starts_with(&format!("{}/", api.server))
    {
        launch_browser(&device.verification_uri_complete);
    }
    poll_until_expiry(api, &device).await
}

/// Polls until the code is answered or expires. Each consecutive transient failure doubles the delay.
async fn poll_until_expiry(api: &Api, device: &DeviceAuthorization) -> Reply<String> {
    let started_at = Instant::now();
    let lifetime = Duration::from_secs(device.expires_in);
    let mut interval = Duration::from_secs(device.interval.max(1));
    let mut delay = interval;
    let mut last_failure: Option<Failure> = None;
    while let Some(remaining) = lifetime.checked_sub(started_at.elapsed()) {
        tokio::time::sleep(delay.min(remaining)).await;
        match poll_token(api, &device.device_code).await {
            Ok(TokenReply::Granted { access_token, .. }) => return Ok(access_token),
            Ok(TokenReply::Refused { error }) => {
                match error.as_str() {
                    "authorization_pending" => {}
                    "slow_down" => interval = interval.saturating_add(SLOW_DOWN_INCREMENT),
                    _ => return Err(describe_oauth_error(&error)),
                }
                delay = interval;
                last_failure = None;
            }
            Err(PollError::Transient(failure)) => {
                if last_failure.is_none() {
                    output::note(format!("{} Retrying until the code expires.", failure.message));
                }
                delay = delay.saturating_mul(2).min(MAX_BACKOFF).max(interval);
                last_failure = Some(failure);
            }
            Err(PollError::Permanent(failure)) => return Err(failure),
        }
    }
    let mut failure = describe_oauth_error("expired_token");
    if let Some(last_failure) = last_failure {
        failure.message = format!("{} {}", failure.message, last_failure.message);
    }
    Err(failure)
}

async fn poll_token(api: &Api, device_code: &str) -> Result<TokenReply, PollError> {
    let fields = [("client_id", CLIENT_ID), ("grant_type", DEVICE_GRANT), ("device_code", device_code)];
    let request = api.request(Method::POST, "/oauth/token").form(&fields);
    let response = api.send(request).await.map_err(PollError::Transient)?;
    let status = response.status();
    if status.is_server_error()
        || [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status)
    {
        return Err(PollError::Transient(api.refusal(response).await));
    }
    let build_failure = |detail: &str| {
        let message = format!("The {status} response from {}/oauth/token {detail}.", api.server);
        Failure::new("login_failed", message, RETRY_FIX)
    };
    let body = response.bytes().await.map_err(|_| PollError::Transient(build_failure("was interrupted")))?;
    serde_json::from_slice(&body).map_err(|_| PollError::Permanent(build_failure("is not an OAuth response")))
}

fn describe_oauth_error(code: &str) -> Failure {
    let message = match code {
        "access_denied" => "The login was refused in the browser.".into(),
        "expired_token" => "The code has expired.".into(),
        _ => format!("The server no longer accepts the code ({code:.60})."),
    };
    Failure::new("login_failed", message, RETRY_FIX)
}
