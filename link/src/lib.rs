//! What both ends of the link between a daemon and the server share.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
pub use tokio_tungstenite::tungstenite::handshake::client::generate_key;
pub use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
pub use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

/// Well under the minute after which reverse proxies close an idle connection.
pub const PING_EVERY: Duration = Duration::from_secs(15);
pub const PONG_WITHIN: Duration = Duration::from_secs(20);
pub const FRAME_BYTES: u32 = 256 << 10;
/// Room for every stream's window at once, so that stalled readers never stall the others.
pub const CONNECTION_WINDOW: u32 = (1 << 31) - 1;
/// For all of a daemon's tunnels together. The server limits each tunnel to a fraction of it.
pub const MAX_LINK_STREAMS: u32 = 16_384;
const MAX_MESSAGE: usize = 1 << 20;
/// tungstenite zeroes this much before every read, however little then arrives.
const READ_BYTES: usize = 32 << 10;

/// A byte stream inside a WebSocket, which is what every reverse proxy knows how to pass.
pub struct Pipe<S> {
    socket: WebSocketStream<S>,
    unread: Bytes,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Pipe<S> {
    /// Takes a connection whose upgrade is complete.
    pub async fn over(stream: S, role: Role) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BYTES)
            .max_message_size(Some(MAX_MESSAGE))
            .max_frame_size(Some(MAX_MESSAGE));
        Self {
            socket: WebSocketStream::from_raw_socket(stream, role, Some(config)).await,
            unread: Bytes::new(),
        }
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncRead for Pipe<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        while self.unread.is_empty() {
            match ready!(self.socket.poll_next_unpin(cx)).transpose().map_err(io::Error::other)? {
                Some(Message::Binary(bytes)) => self.unread = bytes,
                Some(Message::Close(_)) | None => return Poll::Ready(Ok(())),
                Some(_) => {}
            }
        }
        let length = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread[..length]);
        self.unread.advance(length);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Pipe<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[io::IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.socket.poll_ready_unpin(cx)).map_err(io::Error::other)?;
        let length = parts.iter().map(|part| part.len()).sum::<usize>().min(MAX_MESSAGE);
        let mut message = Vec::with_capacity(length);
        for part in parts {
            message.extend_from_slice(&part[..part.len().min(length - message.len())]);
        }
        Poll::Ready(
            self.socket
                .start_send_unpin(Message::Binary(message.into()))
                .map(|()| length)
                .map_err(io::Error::other),
        )
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_flush_unpin(cx).map_err(io::Error::other)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_close_unpin(cx).map_err(io::Error::other)
    }
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but it builds in seconds and needs no CMake"
)]
pub fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// 128 random bits, in hex.
pub fn random_secret() -> String {
    let mut bytes = [0; 16];
    crypto().secure_random.fill(&mut bytes).expect("the system has a source of randomness");
    format!("{:032x}", u128::from_ne_bytes(bytes))
}
