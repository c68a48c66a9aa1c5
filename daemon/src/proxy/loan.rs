//! A backend's socket, lent to hyper, which can be asked for again in the middle of a body.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

#[derive(Default)]
pub struct Loan {
    is_recalled: AtomicBool,
    returned: Mutex<Option<TcpStream>>,
}

pub struct Lent {
    stream: Option<TcpStream>,
    loan: Arc<Loan>,
}

impl Loan {
    pub fn of(stream: TcpStream) -> (Arc<Self>, Lent) {
        let loan = Arc::new(Self::default());
        (loan.clone(), Lent { stream: Some(stream), loan })
    }

    /// hyper's next read fails. So it first hands on all that it has read, and no byte is lost.
    pub fn recall(&self) {
        self.is_recalled.store(true, Relaxed);
    }

    pub fn take_back(&self) -> Option<TcpStream> {
        self.returned.lock().take()
    }
}

impl Lent {
    /// Makes the close a reset.
    pub fn abort(&self) {
        if let Some(stream) = &self.stream {
            let _ = stream.set_zero_linger();
        }
    }

    fn stream(&mut self) -> io::Result<Pin<&mut TcpStream>> {
        self.stream.as_mut().map(Pin::new).ok_or_else(|| io::ErrorKind::NotConnected.into())
    }
}

impl AsyncRead for Lent {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.loan.is_recalled.load(Relaxed)
            && let Some(stream) = self.stream.take()
        {
            *self.loan.returned.lock() = Some(stream);
        }
        self.stream()?.poll_read(cx, buffer)
    }
}

impl AsyncWrite for Lent {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.stream()?.poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream()?.poll_shutdown(cx)
    }
}
