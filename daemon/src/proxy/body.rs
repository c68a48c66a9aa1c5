//! Bodies, which are streamed in both directions and never held.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, BodyStream, Either, Full, StreamBody};
use hyper::Response;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::admission::Seat;
use super::client::Client;

/// What curl waits for `100 Continue`, since not every server sends it.
const CONTINUE_WITHIN: Duration = Duration::from_secs(1);
const PEEK_BYTES: usize = 16 << 10;
const PEEK_TIMEOUT: Duration = Duration::from_millis(250);
/// How long the rest of an upload that the backend did not want is read and discarded.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

/// A response body: the backend's as it comes, or any other.
pub type Download = Either<Incoming, UnsyncBoxBody<Bytes, io::Error>>;

pub fn ours(bytes: impl Into<Bytes>) -> Download {
    Either::Right(Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync())
}

/// Reads up to `PEEK_BYTES` of the body within `PEEK_TIMEOUT`. Returns them, and the whole response.
pub async fn peek(response: Response<Incoming>) -> (Vec<u8>, Response<Download>) {
    let (head, mut body) = response.into_parts();
    let mut frames = Vec::new();
    let mut bytes = Vec::new();
    let read = async {
        while bytes.len() < PEEK_BYTES
            && let Some(frame) = body.frame().await
        {
            bytes.extend(frame.iter().filter_map(Frame::data_ref).flatten());
            frames.push(frame);
        }
    };
    let _ = timeout(PEEK_TIMEOUT, read).await;
    let body = StreamBody::new(stream::iter(frames).chain(BodyStream::new(body)));
    (bytes, Response::from_parts(head, Either::Right(body.map_err(io::Error::other).boxed_unsync())))
}

/// A response body, until whose end the client's connection counts as in use.
pub struct Seated {
    body: Download,
    seat: Option<Arc<Seat>>,
}

impl Seated {
    pub fn new(body: Download, seat: Option<Arc<Seat>>) -> Self {
        Self { body, seat }
    }
}

impl Drop for Seated {
    fn drop(&mut self) {
        self.seat.iter().for_each(|seat| seat.note_use());
    }
}

impl Body for Seated {
    type Data = Bytes;
    type Error = <Download as Body>::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// A request body.
#[derive(Default)]
pub struct Upload {
    body: Option<Incoming>,
    /// The whole body, if it was read in advance.
    buffered: Option<Bytes>,
    gate: Option<BoxFuture<'static, ()>>,
    /// The HTTP/1 connection on which a request follows this body.
    client: Option<Client>,
    is_finished: bool,
}

impl Upload {
    pub fn new(body: Incoming, http1_client: Option<&Client>) -> Self {
        let body = (!body.is_end_stream()).then_some(body);
        let client = http1_client.filter(|_| body.is_some()).inspect(|client| client.expect_request(false));
        Self { body, buffered: None, gate: None, client: client.cloned(), is_finished: false }
    }

    pub fn from_buffer(bytes: Bytes) -> Self {
        let mut upload = Self::default();
        upload.buffered = Some(bytes).filter(|bytes| !bytes.is_empty());
        upload
    }

    /// Reads a body whose declared length is at most `limit`, and returns a copy. It can still be sent.
    pub async fn buffer(&mut self, limit: u64) -> hyper::Result<Option<Bytes>> {
        if self.size_hint().exact().is_none_or(|length| length > limit) {
            return Ok(None);
        }
        let bytes = BodyExt::collect(&mut *self).await?.to_bytes();
        *self = Self::from_buffer(bytes.clone());
        Ok(Some(bytes))
    }

    /// hyper tells the client to continue when the body is first read, so that waits for the backend.
    pub fn hold(&mut self) -> Arc<Notify> {
        let consent = Arc::new(Notify::new());
        let given = consent.clone();
        self.gate = Some(Box::pin(async move { drop(timeout(CONTINUE_WITHIN, given.notified()).await) }));
        consent
    }
}

impl Drop for Upload {
    /// Drains an unfinished body. Closing the connection on unread data would reset it, and a client
    /// that is still sending would lose the response.
    fn drop(&mut self) {
        let client = self.client.take();
        // A client that awaits `100 Continue` sends nothing.
        let is_sending = !self.is_finished && self.gate.is_none();
        let unread = self.body.take().filter(|body| is_sending && !body.is_end_stream());
        let finish = move || client.iter().for_each(|client| client.expect_request(true));
        let Some(mut body) = unread else { return finish() };
        tokio::spawn(async move {
            let _ = timeout(DRAIN_TIMEOUT, async { while let Some(Ok(_)) = body.frame().await {} }).await;
            finish();
        });
    }
}

impl Body for Upload {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        if let Some(gate) = &mut self.gate {
            ready!(gate.as_mut().poll(cx));
            self.gate = None;
        }
        if let Some(bytes) = self.buffered.take() {
            return Poll::Ready(Some(Ok(Frame::data(bytes))));
        }
        let frame =
            ready!(self.body.as_mut().map_or(Poll::Ready(None), |body| Pin::new(body).poll_frame(cx)));
        self.is_finished = !matches!(&frame, Some(Ok(frame)) if frame.is_data());
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.buffered.is_none() && self.body.as_ref().is_none_or(Body::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        let buffered_length = self.buffered.as_ref().map_or(0, Bytes::len) as u64;
        self.body.as_ref().map_or(SizeHint::with_exact(buffered_length), Body::size_hint)
    }
}
