//! Copies bytes both ways, for plain TCP and for upgraded HTTP connections.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use portzero_proto::view::Protocol;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt, copy_bidirectional_with_sizes};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::time::timeout;

use super::admission::Seat;
use super::backend_stream::BackendStream;
use super::client::Client;
use super::forward::Session;
use super::loan::Lent;
use super::splice::Pipe;
use crate::registry::Target;

const BUFFER: usize = 64 << 10;
/// A stream that gives less than this at a time is cheaper to copy than to splice.
const THIN: usize = 4 << 10;
/// Pipes are few, so a stream that rests for this long gives its own back.
const QUIET: Duration = Duration::from_millis(100);

pub async fn tcp(session: &Session, target: &Target, protocol: Protocol, mut backend: TcpStream) {
    let _seat = session.occupy_seat();
    // No reply may pass first: a caller that has its answer can exit before it is found.
    super::recording::record_relay(session, target, protocol).await;
    let Some((mut client, read_ahead)) = session.client.take_tcp() else { return };
    let ((from_client, to_client), (from_backend, to_backend)) = (client.split(), backend.split());
    if tokio::try_join!(pump(read_ahead, from_client, to_backend), pump(Vec::new(), from_backend, to_client))
        .is_err()
    {
        // A reset on one side must not look like a clean end on the other.
        let _ = (client.set_zero_linger(), backend.set_zero_linger());
    }
}

async fn pump(mut buffer: Vec<u8>, mut from: ReadHalf<'_>, mut to: WriteHalf<'_>) -> io::Result<()> {
    loop {
        to.write_all(&buffer).await?;
        let mut pipe = if buffer.len() >= BUFFER { Pipe::lease() } else { None };
        while let Some(bulk) = &mut pipe {
            let filled = timeout(QUIET, bulk.fill(from.as_ref(), u64::MAX)).await.unwrap_or(Ok(0))?;
            poll_fn(|cx| bulk.poll_drain(cx, to.as_ref())).await?;
            pipe.take_if(|_| filled < THIN);
        }
        buffer.clear();
        buffer.reserve_exact(BUFFER);
        if from.read_buf(&mut buffer).await? == 0 {
            return to.shutdown().await;
        }
    }
}

/// Relays an upgraded connection. `http1_client` is the client's connection, unless other streams share it.
pub async fn upgraded(
    client: OnUpgrade,
    backend: OnUpgrade,
    http1_client: Option<Client>,
    _seat: Option<Arc<Seat>>,
) {
    let Ok((client, backend)) = tokio::try_join!(client, backend) else { return };
    let mut client = TokioIo::new(client);
    let mut backend = TokioIo::new(backend);
    if copy_bidirectional_with_sizes(&mut client, &mut backend, BUFFER, BUFFER).await.is_err() {
        // A reset on one side must not look like a clean end on the other.
        http1_client.iter().for_each(Client::abort);
        if let Ok(parts) = backend.into_inner().downcast::<TokioIo<BackendStream<Lent>>>() {
            parts.io.inner().inner.abort();
        }
    }
}
