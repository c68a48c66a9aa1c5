//! A tunnel whose client and backend are both played by the test, byte by byte.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::fchown;

use portzero_tests::http::{self, Response};
use portzero_tests::{PATIENCE, Run, World, wait_for};

pub const HOST: &str = "Host: app.localhost\r\n";
pub const CHUNKED: &str = "Transfer-Encoding: chunked\r\n";
pub const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
pub const CHUNKED_OK: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

/// The tunnel `app`.
pub struct Stage {
    listener: TcpListener,
    pub shared: u16,
    pub own: u16,
}

/// One end of a connection.
pub struct End(pub BufReader<TcpStream>);

/// A request's head as the backend got it.
pub struct Head {
    pub line: String,
    pub fields: Vec<(String, String)>,
}

impl Stage {
    pub fn new(world: &World) -> Stage {
        let port = world.free_port();
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        fchown(&listener, Some(world.user.uid), None).unwrap();
        listener.set_nonblocking(true).unwrap();
        world.portzero(&["add", "app", &port.to_string()]).ok();
        Stage { listener, shared: world.port, own: world.own_port("app") }
    }

    pub fn ports(&self) -> [u16; 2] {
        [self.shared, self.own]
    }

    /// The backend's end of the proxy's next connection.
    #[track_caller]
    pub fn accept(&self) -> End {
        wait_for("the proxy to connect", || self.try_accept())
    }

    /// The connection that the next request arrives on.
    pub fn same_or_next(&self, mut used: End) -> End {
        let has_request =
            |end: &mut End| end.has_input() && end.0.fill_buf().is_ok_and(|bytes| !bytes.is_empty());
        let next = wait_for("a request", || {
            if has_request(&mut used) { Some(None) } else { self.try_accept().map(Some) }
        });
        next.unwrap_or(used)
    }

    pub fn try_accept(&self) -> Option<End> {
        let (stream, _) = self.listener.accept().ok()?;
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Some(End(BufReader::new(stream)))
    }

    /// Sends the start of a request, and gives the client, the backend and the head that arrived.
    #[track_caller]
    pub fn call(&self, port: u16, request: impl AsRef<[u8]>) -> (End, End, Head) {
        let mut client = End::connect(port);
        client.send(&request);
        let mut backend = wait_for("the proxy to connect", || {
            let request = String::from_utf8_lossy(request.as_ref());
            assert!(!client.has_input(), "{request:.200} was not forwarded: {:?}", client.response());
            self.try_accept()
        });
        let head = backend.head();
        (client, backend, head)
    }

    /// Answers one request, so that the proxy knows the backend's protocol and does not probe it after a failure.
    pub fn complete_exchange(&self) {
        let (mut client, mut backend, _) = self.call(self.shared, get("/", ""));
        backend.send(OK);
        assert_eq!(client.response().status, 200);
    }

    /// The client and the backend of a connection that has become a WebSocket.
    pub fn upgraded(&self) -> (End, End) {
        let fields = "Connection: Upgrade\r\nUpgrade: websocket\r\n";
        let (mut client, mut backend, _) = self.call(self.shared, get("/", fields));
        backend.send(format!("HTTP/1.1 101 Switching Protocols\r\n{fields}\r\n"));
        assert_eq!(Response::read_head(&mut client.0).status, 101);
        (client, backend)
    }
}

pub fn get(target: &str, fields: &str) -> String {
    format!("GET {target} HTTP/1.1\r\n{HOST}{fields}\r\n")
}

pub fn post(fields: &str, body: &str) -> String {
    format!("POST /orders HTTP/1.1\r\n{HOST}{fields}\r\n{body}")
}

impl End {
    pub fn connect(port: u16) -> End {
        End(BufReader::new(http::connect(port)))
    }

    pub fn socket(&self) -> &TcpStream {
        self.0.get_ref()
    }

    #[track_caller]
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.socket().write_all(bytes.as_ref()).unwrap();
    }

    /// Whether a read would return at once.
    pub fn has_input(&self) -> bool {
        self.socket().set_nonblocking(true).unwrap();
        let waiting = self.socket().peek(&mut [0]).is_ok();
        self.socket().set_nonblocking(false).unwrap();
        waiting || !self.0.buffer().is_empty()
    }

    #[track_caller]
    pub fn expect(&mut self, text: &str) {
        let mut bytes = vec![0; text.len()];
        self.0.read_exact(&mut bytes).unwrap();
        assert_eq!(String::from_utf8_lossy(&bytes), text);
    }

    #[track_caller]
    pub fn response(&mut self) -> Response {
        Response::read(&mut self.0)
    }

    #[track_caller]
    pub fn head(&mut self) -> Head {
        let mut line = String::new();
        self.0.read_line(&mut line).expect("a request line");
        Head { line: line.trim_end().into(), fields: self.fields() }
    }

    /// Header or trailer fields, read by the response parser behind a made-up status line.
    #[track_caller]
    pub fn fields(&mut self) -> Vec<(String, String)> {
        Response::read_head(&mut b"HTTP/1.1 200\r\n".chain(&mut self.0)).headers
    }

    /// A chunked body up to its trailers.
    pub fn chunks(&mut self) -> Vec<u8> {
        std::iter::from_fn(|| http::read_chunk(&mut self.0)).flatten().collect()
    }

    /// All that comes before the other side closes or resets the connection.
    #[track_caller]
    pub fn rest(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        if let Err(error) = self.0.read_to_end(&mut bytes) {
            assert_eq!(error.kind(), ErrorKind::ConnectionReset, "the connection stayed open");
        }
        bytes
    }
}

/// Every value of one field, in order.
pub fn values<'a>(fields: &'a [(String, String)], name: &str) -> Vec<&'a str> {
    fields.iter().filter(|(key, _)| key == name).map(|(_, value)| value.as_str()).collect()
}
