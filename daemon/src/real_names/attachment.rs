//! The connection to the root helper, made again whenever either side has restarted.

use std::io::{self, IoSliceMut};
use std::net::{TcpListener, UdpSocket};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};
use portzero_proto::fault::{Failure, Problem};
use portzero_proto::helper::{Assigned, Greeting, PROTOCOL, SOCKET, Welcome};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::UnixStream;
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::{CatchUps, State, other_version};
use crate::proxy::Proxy;

const RETRY_EVERY: Duration = Duration::from_secs(1);
/// A resolver cannot ask us to look first, so new listeners are looked for this often.
const SCAN_EVERY: Duration = Duration::from_millis(125);

struct Attachment {
    proxy: Arc<Proxy>,
    catch_ups: CatchUps,
    waiting: Vec<oneshot::Sender<()>>,
}

pub async fn keep_attached(proxy: Arc<Proxy>, catch_ups: CatchUps) {
    let mut attachment = Attachment { proxy, catch_ups, waiting: Vec::new() };
    loop {
        // Without the socket, or without permission for it, there is no setup for this user.
        let ended = match UnixStream::connect(SOCKET).await {
            Ok(stream) => attachment.serve(stream).await.err(),
            Err(_) => None,
        };
        let refusal = ended.and_then(|error| error.downcast::<Failure>().ok());
        let problem = refusal.filter(|failure| failure.code != "names_of_another_user").map(Problem::from);
        attachment.proxy.real_names.state.send_replace(Arc::new(State { problem, ..State::default() }));
        attachment.proxy.registry.scan_at_least_every(None);
        attachment.waiting.clear();
        tokio::select! {
            waiter = attachment.catch_ups.0.recv() => attachment.waiting.extend(waiter),
            () = sleep(RETRY_EVERY) => {}
        }
    }
}

impl Attachment {
    async fn serve(&mut self, stream: UnixStream) -> Result<()> {
        let (welcome, tcp, udp) = stream.async_io(Interest::READABLE, || receive_greeting(&stream)).await??;
        tracing::info!(dns = %welcome.dns, "real names are set up");
        let proxy = self.proxy.clone();
        proxy.registry.scan_at_least_every(Some(SCAN_EVERY));
        tcp.set_nonblocking(true)?;
        udp.set_nonblocking(true)?;
        crate::local_socket::send_without_delay((&tcp).into())?;
        let mut stream = BufReader::new(stream);
        // Connections wait in the backlog until their addresses have names.
        self.publish(&mut stream, welcome).await?;
        tokio::select! {
            ended = self.keep_publishing(&mut stream, welcome) => ended,
            ended = proxy.clone().accept_redirected(tcp) => Ok(ended?),
            ended = super::dns::serve(proxy.clone(), udp) => Ok(ended?),
        }
    }

    async fn keep_publishing(&mut self, stream: &mut BufReader<UnixStream>, welcome: Welcome) -> Result<()> {
        let mut tables = self.proxy.registry.changes();
        loop {
            self.publish(stream, welcome).await?;
            self.waiting.clear();
            let has_failed = self.proxy.real_names.state().problem.is_some();
            tokio::select! {
                _ = stream.fill_buf() => return Ok(()),
                _ = tables.changed() => {}
                waiter = self.catch_ups.0.recv() => self.waiting.extend(waiter),
                () = sleep(RETRY_EVERY), if has_failed => {}
            }
        }
    }

    /// Names that are down are published too, so that their clients get to wait for a restart.
    async fn publish(&self, stream: &mut BufReader<UnixStream>, welcome: Welcome) -> Result<()> {
        let (table, before) = (self.proxy.registry.table(), self.proxy.real_names.state());
        let mut names: Vec<_> = table
            .names
            .iter()
            .filter(|(domain, name)| {
                domain.cloud_label().is_none() && !domain.is_wildcard() && !name.is_dormant
            })
            .map(|(domain, _)| domain)
            .collect();
        names.sort();
        let is_current = before.addresses.keys().eq(names.iter().copied());
        if is_current && before.dns.is_some() && before.problem.is_none() {
            return Ok(());
        }

        stream.write_all(format!("{}\n", serde_json::to_string(&names)?).as_bytes()).await?;
        let mut line = String::new();
        stream.read_line(&mut line).await?;
        let (addresses, problem) = match serde_json::from_str::<Result<Assigned, Failure>>(&line)? {
            Ok(addresses) => (addresses, None),
            Err(failure) => (before.addresses.clone(), Some(failure.into())),
        };
        let names = addresses.iter().map(|(name, address)| (*address, name.clone())).collect();
        self.proxy.real_names.state.send_replace(Arc::new(State {
            dns: Some(welcome.dns),
            addresses,
            names,
            problem,
        }));
        Ok(())
    }
}

fn receive_greeting(stream: &UnixStream) -> io::Result<Result<(Welcome, TcpListener, UdpSocket)>> {
    let (mut bytes, mut control) = ([0; 4096], nix::cmsg_space!([RawFd; 2]));
    let mut parts = [IoSliceMut::new(&mut bytes)];
    let message = recvmsg::<()>(stream.as_raw_fd(), &mut parts, Some(&mut control), MsgFlags::empty())?;
    let rights = message
        .cmsgs()?
        .flat_map(|item| if let ControlMessageOwned::ScmRights(fds) = item { fds } else { Vec::new() });
    // SAFETY: the kernel has just opened these descriptors for us, and nothing else knows of them.
    let fds: Vec<_> = rights.map(|fd| unsafe { OwnedFd::from_raw_fd(fd) }).collect();
    let length = message.bytes;
    let understand = || {
        let welcome = serde_json::from_slice::<Greeting>(&bytes[..length])??;
        let fds = <[OwnedFd; 2]>::try_from(fds).ok().filter(|_| welcome.protocol == PROTOCOL);
        let [tcp, udp] = fds.context(other_version())?;
        // Unlike received descriptors, copies are closed on exec, so no child of ours keeps them.
        Ok((welcome, tcp.try_clone()?.into(), udp.try_clone()?.into()))
    };
    Ok(understand())
}
