//! The kernel's `sock_diag` interface, which needs no privilege and answers in microseconds.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NetlinkHeader, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::SockDiagMessage;
use netlink_packet_sock_diag::constants::{AF_INET, AF_INET6, IPPROTO_TCP, TCP_LISTEN};
use netlink_packet_sock_diag::inet::nlas::Nla;
use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, InetResponse, SocketId, StateFlags};
use netlink_sys::Socket;
use netlink_sys::protocols::NETLINK_SOCK_DIAG;

/// The kernel fills at most 32 KiB a message when it dumps.
const RECEIVE_BYTES: usize = 32 << 10;
/// `INET_DIAG_NOCOOKIE`: match on addresses alone.
const ANY_COOKIE: [u8; 8] = [0xff; 8];

pub struct Diag {
    socket: Socket,
    buffer: Vec<u8>,
    sequence: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct TcpSocket {
    pub local: SocketAddr,
    pub remote: SocketAddr,
    pub uid: u32,
    /// Zero once no process holds the socket.
    pub inode: u64,
    pub is_listening: bool,
    pub is_ipv6_only: bool,
}

impl Diag {
    pub fn open() -> io::Result<Self> {
        let mut socket = Socket::new(NETLINK_SOCK_DIAG)?;
        socket.bind_auto()?;
        socket.connect(&netlink_sys::SocketAddr::new(0, 0))?;
        Ok(Self { socket, buffer: Vec::with_capacity(RECEIVE_BYTES), sequence: 0 })
    }

    pub fn listeners(&mut self) -> io::Result<Vec<TcpSocket>> {
        self.dump(StateFlags::LISTEN)
    }

    pub fn list_listeners_on_port(&mut self, family: u8, source_port: u16) -> io::Result<Vec<TcpSocket>> {
        let any_socket = if family == AF_INET { SocketId::new_v4() } else { SocketId::new_v6() };
        self.ask(family, SocketId { source_port, ..any_socket }, StateFlags::LISTEN, NLM_F_DUMP)
    }

    pub fn established(&mut self) -> io::Result<Vec<TcpSocket>> {
        self.dump(StateFlags::ESTABLISHED)
    }

    fn dump(&mut self, states: StateFlags) -> io::Result<Vec<TcpSocket>> {
        let mut found = self.ask(AF_INET, SocketId::new_v4(), states.clone(), NLM_F_DUMP)?;
        found.extend(self.ask(AF_INET6, SocketId::new_v6(), states, NLM_F_DUMP)?);
        Ok(found)
    }

    /// The socket at `local` that is connected to `remote`.
    pub fn connected(&mut self, local: SocketAddr, remote: SocketAddr) -> Option<TcpSocket> {
        // Without such a connection, the kernel answers with a listener on that port.
        self.lookup(local, remote).filter(|socket| !socket.is_listening)
    }

    /// The listener that the kernel would hand a connection to `addr`.
    pub fn listener_at(&mut self, addr: SocketAddr) -> Option<TcpSocket> {
        let nobody: IpAddr =
            if addr.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        self.lookup(addr, SocketAddr::new(nobody, 0))
    }

    fn lookup(&mut self, local: SocketAddr, remote: SocketAddr) -> Option<TcpSocket> {
        let id = SocketId {
            source_address: local.ip(),
            source_port: local.port(),
            destination_address: remote.ip(),
            destination_port: remote.port(),
            interface_id: 0,
            cookie: ANY_COOKIE,
        };
        self.ask(if local.is_ipv4() { AF_INET } else { AF_INET6 }, id, StateFlags::all(), 0).ok()?.pop()
    }

    fn ask(
        &mut self,
        family: u8,
        id: SocketId,
        states: StateFlags,
        flags: u16,
    ) -> io::Result<Vec<TcpSocket>> {
        self.sequence = self.sequence.wrapping_add(1);
        let mut header = NetlinkHeader::default();
        header.flags = NLM_F_REQUEST | flags;
        header.sequence_number = self.sequence;
        let extensions = ExtensionFlags::empty();
        let request = InetRequest { family, protocol: IPPROTO_TCP, extensions, states, socket_id: id };
        let mut message = NetlinkMessage::new(header, SockDiagMessage::InetRequest(request).into());
        message.finalize();
        self.buffer.clear();
        self.buffer.resize(message.buffer_len(), 0);
        message.serialize(&mut self.buffer);
        self.socket.send(&self.buffer, 0)?;

        let mut found = Vec::new();
        loop {
            self.buffer.clear();
            self.socket.recv(&mut self.buffer, 0)?;
            let mut rest = &self.buffer[..];
            while !rest.is_empty() {
                let reply = NetlinkMessage::<SockDiagMessage>::deserialize(rest).map_err(io::Error::other)?;
                rest = rest.get((reply.header.length as usize).next_multiple_of(4)..).unwrap_or_default();
                match reply.payload {
                    // What is left of a question that ended in an error.
                    _ if reply.header.sequence_number != self.sequence => {}
                    NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(socket)) => {
                        found.push(TcpSocket::from(&*socket));
                        if flags != NLM_F_DUMP {
                            return Ok(found);
                        }
                    }
                    NetlinkPayload::Error(error) => return Err(error.to_io()),
                    _ => return Ok(found),
                }
            }
        }
    }
}

impl From<&InetResponse> for TcpSocket {
    fn from(InetResponse { header, nlas }: &InetResponse) -> Self {
        let id = &header.socket_id;
        Self {
            local: SocketAddr::new(id.source_address.to_canonical(), id.source_port),
            remote: SocketAddr::new(id.destination_address.to_canonical(), id.destination_port),
            uid: header.uid,
            inode: header.inode.into(),
            is_listening: header.state == TCP_LISTEN,
            is_ipv6_only: nlas.iter().any(|nla| matches!(nla, Nla::SkV6Only(true))),
        }
    }
}
