//! Limits each tunnel's open streams, so that it cannot use up the link that it shares with other tunnels.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::error::{Error, Result};

/// Their flow-control windows together are smaller than the link's.
const MAX_STREAMS: usize = 1536;
/// Lower than `MAX_STREAMS`, so that the tunnel's pages still load.
const MAX_WEBSOCKETS: usize = 1024;
const QUEUE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct StreamLimit {
    streams: Arc<Semaphore>,
    websockets: Arc<Semaphore>,
}

pub struct StreamPermit {
    _stream: OwnedSemaphorePermit,
    _websocket: Option<OwnedSemaphorePermit>,
}

impl Default for StreamLimit {
    fn default() -> Self {
        Self {
            streams: Semaphore::new(MAX_STREAMS).into(),
            websockets: Semaphore::new(MAX_WEBSOCKETS).into(),
        }
    }
}

impl StreamLimit {
    /// Refuses a WebSocket past its limit at once. Waits up to `QUEUE_TIMEOUT` for any other stream to end.
    pub async fn acquire(&self, is_websocket: bool) -> Result<StreamPermit> {
        let mut websocket = None;
        if is_websocket {
            let acquired = self.websockets.clone().try_acquire_owned();
            websocket = Some(acquired.map_err(|_| build_limit_error(MAX_WEBSOCKETS, "WebSockets"))?);
        }
        match timeout(QUEUE_TIMEOUT, self.streams.clone().acquire_owned()).await {
            Ok(Ok(stream)) => Ok(StreamPermit { _stream: stream, _websocket: websocket }),
            _ => Err(build_limit_error(MAX_STREAMS, "requests and WebSockets")),
        }
    }
}

fn build_limit_error(limit: usize, kind: &str) -> Error {
    Error::new(
        StatusCode::SERVICE_UNAVAILABLE,
        "too_many_streams",
        format!("This tunnel has {limit} open {kind}, which is its limit."),
        "Close some of them, and try again.",
    )
}
