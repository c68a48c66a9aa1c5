//! A backend connection on which a failed write does not lose the response.
//!
//! A backend that rejects an upload responds and closes without reading the body. hyper would report
//! the next write's error and never read that response, so writes are discarded until reading ends.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

pub struct BackendStream<S> {
    pub inner: S,
    write_error: Option<ErrorKind>,
    has_read_ended: bool,
}

impl<S> BackendStream<S> {
    pub fn new(inner: S) -> Self {
        Self { inner, write_error: None, has_read_ended: false }
    }

    /// Replaces the error of a write to a closed peer with `substitute`, while a response may be unread.
    fn defer_error<T>(&mut self, result: io::Result<T>, substitute: T) -> io::Result<T> {
        let is_closed = |kind| matches!(kind, ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
        match result {
            Err(error) if is_closed(error.kind()) && !self.has_read_ended => {
                self.write_error.get_or_insert(error.kind());
                Ok(substitute)
            }
            other => other,
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for BackendStream<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let remaining_before = buffer.remaining();
        let result = ready!(Pin::new(&mut self.inner).poll_read(cx, buffer));
        if buffer.remaining() < remaining_before {
            return Poll::Ready(result);
        }
        self.has_read_ended = true;
        Poll::Ready(match result {
            // The kernel reports a reset once, and a write has consumed it.
            _ if self.write_error == Some(ErrorKind::ConnectionReset) => {
                Err(ErrorKind::ConnectionReset.into())
            }
            // Many TLS servers close without `close_notify`.
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(()),
            other => other,
        })
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for BackendStream<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let result = ready!(Pin::new(&mut self.inner).poll_write(cx, bytes));
        Poll::Ready(self.defer_error(result, bytes.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let result = ready!(Pin::new(&mut self.inner).poll_flush(cx));
        Poll::Ready(self.defer_error(result, ()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_shutdown(cx)
    }
}
