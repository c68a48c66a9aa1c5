//! Logging in to a server that someone hosts.

use std::time::Duration;

use portzero_daemon::cloud::Api;
use portzero_daemon::cloud::credentials::Login;
use portzero_proto::cloud::account::Identity;
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;
use portzero_proto::tag::unwrapped;

use super::device_flow::obtain_token;

const IDENTITY_RETRY_DELAYS: [Duration; 3] =
    [Duration::from_secs(1), Duration::from_secs(4), Duration::from_secs(16)];

pub async fn log_in(server: &str, token: Option<&str>) -> anyhow::Result<Login> {
    let given = token.map(unwrapped).map(str::to_owned);
    if given
        .as_ref()
        .is_some_and(|token| token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()))
    {
        return Err(Failure::new(
            Failure::USAGE,
            "The token is empty or holds spaces.",
            "Check the secret that you pass to --token.",
        )
        .into());
    }
    let is_own_token = given.is_none();
    let token = match given {
        Some(token) => token,
        None => obtain_token(&Api::new(server, "")?).await?,
    };
    let api = Api::new(server, &token)?;
    let identity =
        if is_own_token { fetch_identity_with_retries(&api).await? } else { api.get("/api/me", &()).await? };
    Ok(Login { identity, server: api.server, token, is_own_token, local_port: None })
}

/// Fetches the identity for a token that the device flow just granted. Retries, because a failure loses the token.
async fn fetch_identity_with_retries(api: &Api) -> Reply<Identity> {
    for delay in IDENTITY_RETRY_DELAYS {
        match api.get("/api/me", &()).await {
            Err(failure) if ["server_unreachable", "server_error"].contains(&&*failure.code) => {
                tokio::time::sleep(delay).await;
            }
            result => return result,
        }
    }
    api.get("/api/me", &()).await
}
