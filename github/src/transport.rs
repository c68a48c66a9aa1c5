//! Requests, pages and rate limits, as GitHub's "Best practices for using the REST API" has them.

use std::fmt;
use std::time::Duration;

use reqwest::{Client, Method, Response, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

const API_VERSION: &str = "2022-11-28";
const MAX_PAGES: usize = 100;
const UNSTATED_WAIT: Duration = Duration::from_secs(60);

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// No request may be made for this long.
    RateLimited(Duration),
    /// The resource does not exist, or the token may not read it.
    NotFound(String),
    Failed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RateLimited(wait) => {
                write!(f, "GitHub's rate limit holds for another {} s", wait.as_secs())
            }
            Self::NotFound(cause) | Self::Failed(cause) => f.write_str(cause),
        }
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        Self::Failed(format!("GitHub gave no usable answer: {}", causes.last().unwrap_or(&error)))
    }
}

#[derive(Clone)]
pub struct Transport {
    client: Client,
    api: Url,
    token: String,
}

impl Transport {
    pub fn new(api: &str, token: &str) -> Result<Self> {
        let is_loopback = |url: &Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let api = api
            .trim()
            .parse()
            .ok()
            .filter(|url: &Url| url.scheme() == "https" || is_loopback(url))
            .ok_or_else(|| {
                Error::Failed(format!(
                    "GitHub's API URL is \"{api}\", and must be like https://example.com/api/v3"
                ))
            })?;
        let _ = portzero_link::crypto().install_default();
        let builder = Client::builder()
            .user_agent(format!("portzero/{}", portzero_proto::ipc::VERSION))
            .connect_timeout(Duration::from_secs(5))
            .timeout(Duration::from_secs(15));
        let client = if is_loopback(&api) { builder.no_proxy() } else { builder }.build()?;
        Ok(Self { client, api, token: token.trim().into() })
    }

    pub fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.api.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T> {
        Ok(self.send(Method::GET, url, None).await?.json().await?)
    }

    pub async fn pages<T: DeserializeOwned>(&self, mut url: Url) -> Result<Vec<T>> {
        url.query_pairs_mut().append_pair("per_page", "100");
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let response = self.send(Method::GET, url, None).await?;
            let next = next_page(&response);
            items.extend(response.json::<Vec<T>>().await?);
            match next {
                None => return Ok(items),
                Some(next) if next.origin() == self.api.origin() => url = next,
                Some(_) => {
                    return Err(Error::Failed("The next page is on another host than GitHub's API".into()));
                }
            }
        }
        Err(Error::Failed(format!("GitHub's list has more than {MAX_PAGES} pages")))
    }

    pub async fn send(&self, method: Method, url: Url, body: Option<Value>) -> Result<Response> {
        let request = self.client.request(method, url).bearer_auth(&self.token);
        let request = request
            .header("accept", "application/vnd.github+json")
            .header("x-github-api-version", API_VERSION);
        let response = body.iter().fold(request, |request, body| request.json(body)).send().await?;
        let (status, stated_wait) = (response.status(), stated_wait(&response));
        if status.is_success() {
            return Ok(response);
        }
        let body = response.json::<Value>().await.unwrap_or_default();
        let message = body["message"].as_str().unwrap_or("no reason given");
        let cause = format!("GitHub answered {}: {message:.200}", status.as_u16());
        let is_limited = stated_wait.is_some() || message.contains("rate limit");
        Err(if status == StatusCode::TOO_MANY_REQUESTS || status == StatusCode::FORBIDDEN && is_limited {
            Error::RateLimited(stated_wait.unwrap_or(UNSTATED_WAIT))
        } else if status == StatusCode::NOT_FOUND {
            Error::NotFound(cause)
        } else {
            Error::Failed(cause)
        })
    }
}

fn stated_wait(response: &Response) -> Option<Duration> {
    let number = |name| response.headers().get(name)?.to_str().ok()?.parse::<u64>().ok();
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let until_reset =
        reset.map(|reset| reset.saturating_sub(jiff::Timestamp::now().as_second().unsigned_abs()) + 1);
    number("retry-after").or(until_reset).map(Duration::from_secs)
}

fn next_page(response: &Response) -> Option<Url> {
    let links = response.headers().get("link")?.to_str().ok()?;
    let (next, _) = links
        .split('<')
        .filter_map(|link| link.split_once('>'))
        .find(|(_, rel)| rel.contains("rel=\"next\""))?;
    next.parse().ok()
}
