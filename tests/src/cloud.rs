//! The self-hosted server, on either database.

use std::path::PathBuf;
use std::process::Command;

use crate::http::Request;
use crate::{Run, Service, World};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Database {
    Sqlite,
    /// Needs [`Need::Postgres`](crate::Need).
    Postgres,
}

pub struct Cloud<'w> {
    pub world: &'w World,
    pub port: u16,
    /// The scheme, [`Cloud::HOST`] and the port.
    pub url: String,
    pub data: PathBuf,
    pub server: Service,
    pub postgres: Option<Service>,
    command: Command,
}

impl World {
    #[track_caller]
    pub fn cloud(&self, database: Database) -> Cloud<'_> {
        self.cloud_with(database, &[])
    }

    /// With more arguments for `cloud serve`. Its URL is HTTPS if they name a certificate.
    #[track_caller]
    pub fn cloud_with(&self, database: Database, more: &[&str]) -> Cloud<'_> {
        self.cloud_on(self.free_port(), database, more)
    }

    #[track_caller]
    pub fn cloud_on(&self, port: u16, database: Database, more: &[&str]) -> Cloud<'_> {
        let scheme = if more.contains(&"--tls-cert") { "https" } else { "http" };
        let url = format!("{scheme}://{}:{port}", Cloud::HOST);
        let data = self.home().join(format!("cloud-{port}"));
        let mut command = self.portzero(&["cloud", "serve", "--url", &url, "--tunnel-domain", Cloud::HOST]);
        command.args(["--listen", &format!("127.0.0.1:{port}"), "--data"]).arg(&data).args(more);
        let postgres = (database == Database::Postgres).then(|| self.untagged_postgres());
        if let Some(port) = postgres.as_ref().map(|postgres| postgres.port) {
            command.args(["--database-url", &format!("postgres://postgres@127.0.0.1:{port}/postgres")]);
        }
        let server = self.listen_on(port, &mut command);
        // It listens first, and `cloud user add` needs what it writes next.
        server.wait_for_output("Serving");
        Cloud { world: self, port, url, data, server, postgres, command }
    }
}

impl Cloud<'_> {
    /// Also the tunnel domain, which makes every tunnel the same site as the server: the hardest case.
    pub const HOST: &'static str = "cloud.localhost";

    /// Starts the server again, once it has been ended.
    #[track_caller]
    pub fn start_again(&mut self) {
        self.server = self.world.listen_on(self.port, &mut self.command);
    }

    /// What `cloud user add` prints, given these flags.
    #[track_caller]
    pub fn add_user(&self, name: &str, flags: &[&str]) -> String {
        self.build_user_command("add", name).args(flags).ok()
    }

    /// Returns a new API token of an existing user.
    #[track_caller]
    pub fn create_token(&self, name: &str) -> String {
        self.add_user(name, &["--token"])
    }

    /// Builds `cloud user SUBCOMMAND NAME` for this server.
    pub fn build_user_command(&self, subcommand: &str, name: &str) -> Command {
        let mut command = self.world.portzero(&["cloud", "user", subcommand, name, "--data"]);
        command.arg(&self.data);
        command
    }

    /// Adds the user if necessary, logs the command line in as them, and returns their token.
    #[track_caller]
    pub fn login(&self, name: &str) -> String {
        let added = self.build_user_command("add", name).arg("--token").run();
        let token =
            if added.code == Some(0) { added.stdout.trim().to_owned() } else { self.create_token(name) };
        self.world.portzero(&["login", "--server", &self.url, "--token", &token]).ok();
        token
    }

    /// A request to the server itself.
    pub fn request(&self, method: &str, target: &str) -> Request {
        Request::new(self.port, method, target).host(&format!("{}:{}", Self::HOST, self.port))
    }

    /// The host and port of a tunnel such as `web--dev`.
    pub fn tunnel_host(&self, label: &str) -> String {
        format!("{label}.{}:{}", Self::HOST, self.port)
    }

    /// A request to a tunnel, with no share key.
    pub fn visit(&self, method: &str, label: &str, target: &str) -> Request {
        Request::new(self.port, method, target).host(&self.tunnel_host(label))
    }
}
