//! Starts nginx, PostgreSQL and two replicas, and publishes an app whose daemon connects to the first.

use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::process::Command;

use portzero_tests::http::{Request, Response, connect, read_chunk};
use portzero_tests::{Run, Service, Signal, World, json, signal, wait_until};

use crate::sharing::stage::{LABEL, NAME, app, publish, reply};

pub struct Cluster<'w> {
    world: &'w World,
    pub nginx: Service,
    pub postgres: Service,
    pub replicas: Vec<Replica>,
    pub app: Service,
    pub token: String,
    pub key: String,
}

pub struct Replica {
    pub server: Service,
    /// Relays this replica's connections to PostgreSQL. Stopping it simulates a network partition.
    pub database_relay: Service,
    command: Command,
}

pub fn build_serve_command(world: &World, data: &str, url: &str, port: u16, database_port: u16) -> Command {
    let mut command = world.portzero(&["cloud", "serve", "--behind-proxy", "--data", data, "--url", url]);
    command.args(["--tunnel-domain", "tunnels.localhost", "--listen", &format!("127.0.0.1:{port}")]);
    command.args(["--database-url", &format!("postgres://postgres@127.0.0.1:{database_port}/postgres")]);
    command
}

fn start_server(world: &World, port: u16, command: &mut Command) -> Service {
    let server = world.listen_on(port, command);
    server.wait_for_output("Serving");
    server
}

impl<'w> Cluster<'w> {
    pub fn start(world: &'w World) -> Self {
        let postgres = world.untagged_postgres();
        let [front_port, first_port, second_port] = [(); 3].map(|()| world.free_port());
        let mut config = std::fs::read_to_string(world.fixture("replicas/nginx.conf")).unwrap();
        for (name, port) in [("FRONT", front_port), ("FIRST", first_port), ("SECOND", second_port)] {
            config = config.replace(name, &port.to_string());
        }
        world.write("nginx.conf", config);
        let mut nginx = world.command("nginx");
        let nginx = world
            .listen_on(front_port, nginx.args(["-c", "nginx.conf", "-e", "stderr", "-p"]).arg(world.home()));
        let url = format!("http://cloud.localhost:{front_port}");
        let start_replica = |data, port| {
            let database_relay =
                world.listen(world.python("guards/forwarder.py").arg(postgres.port.to_string()));
            let mut command = build_serve_command(world, data, &url, port, database_relay.port);
            Replica { server: start_server(world, port, &mut command), database_relay, command }
        };

        let first = start_replica("first", first_port);
        let token = world.portzero(&["cloud", "user", "add", "dev", "--token", "--data", "first"]).ok();
        world.portzero(&["login", "--server", &url, "--token", &token]).ok();
        let app = app(world, NAME, &world.repo("shop"));
        let key = publish(world, &[NAME]);
        world.command("cp").args(["-r", "first", "second"]).ok();
        let replicas = vec![first, start_replica("second", second_port)];
        Self { world, nginx, postgres, replicas, app, token, key }
    }

    pub fn get_url(&self) -> String {
        format!("http://cloud.localhost:{}", self.nginx.port)
    }

    pub fn get_ports(&self) -> [u16; 2] {
        [0, 1].map(|index| self.replicas[index].server.port)
    }

    pub fn get_tunnel_host(&self) -> String {
        format!("{LABEL}.tunnels.localhost:{}", self.nginx.port)
    }

    pub fn kill_replica(&mut self, index: usize) {
        signal(self.replicas[index].server.pid(), Signal::SIGKILL);
        self.replicas[index].server.wait();
    }

    pub fn restart_replica(&mut self, index: usize) {
        let replica = &mut self.replicas[index];
        replica.server = start_server(self.world, replica.server.port, &mut replica.command);
    }

    /// Builds a request to the server's own host, which is sent to `port`.
    pub fn build_request(&self, port: u16, method: &str, target: &str) -> Request {
        Request::new(port, method, target).host(&format!("cloud.localhost:{}", self.nginx.port))
    }

    pub fn call_api(&self, port: u16, method: &str, target: &str) -> Response {
        self.build_request(port, method, target)
            .header("Authorization", &format!("Bearer {}", self.token))
            .send()
    }

    /// Builds a link holder's request to the tunnel, which is sent to `port`.
    pub fn build_visit(&self, port: u16, method: &str, target: &str) -> Request {
        Request::new(port, method, target).host(&self.get_tunnel_host()).header("X-PZ-Key", &self.key)
    }

    #[track_caller]
    pub fn wait_until_served(&self, port: u16) {
        wait_until("the tunnel to serve", || self.build_visit(port, "GET", "/").try_status() == Some(200));
    }

    /// Opens an event stream that the app never ends, and reads its first event.
    #[track_caller]
    pub fn open_event_stream(&self, port: u16) -> BufReader<TcpStream> {
        let events =
            json!({"headers": {"content-type": "text/event-stream"}, "body": "first", "rest": "last"});
        let mut stream = BufReader::new(connect(port));
        stream.get_mut().write_all(&self.build_visit(port, "GET", &reply(events)).bytes()).unwrap();
        assert_eq!(Response::read_head(&mut stream).status, 200);
        assert_eq!(read_chunk(&mut stream).unwrap(), b"first");
        stream
    }

    pub fn query_database(&self, sql: &str) -> String {
        self.world.psql(self.postgres.port, sql)
    }
}

/// Fails if the stream stays open until the read timeout.
#[track_caller]
pub fn assert_stream_ends(mut stream: BufReader<TcpStream>) {
    let copied = std::io::copy(&mut stream, &mut std::io::sink());
    assert!(!copied.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock), "the stream is open");
}
