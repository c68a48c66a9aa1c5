//! Real database servers.

use std::path::Path;
use std::process::Command;

use crate::{Run, Service, World, wait_until};

impl World {
    pub fn redis(&self, tag: &str) -> Service {
        self.redis_in(self.home(), tag)
    }

    /// Keeps its environment, which Redis would otherwise overwrite with its process title.
    pub fn redis_in(&self, dir: &Path, tag: &str) -> Service {
        let port = self.free_port();
        let mut server = self.command("redis-server");
        server.current_dir(dir).args(["--set-proc-title", "no", "--save", "", "--bind", "127.0.0.1"]);
        self.listen_on(port, server.args(["--port", &port.to_string()]).env("PZ_TUNNEL", tag))
    }

    /// Trusts the user `postgres`. Under `portzero run`, because it overwrites its environment.
    pub fn postgres(&self, name: &str) -> Service {
        self.start_postgres(self.portzero(&["run", "--name", name, "--", "postgres"]))
    }

    pub fn untagged_postgres(&self) -> Service {
        self.start_postgres(self.command("postgres"))
    }

    fn start_postgres(&self, mut server: Command) -> Service {
        let port = self.free_port();
        let (data, number) = (format!("postgres-{port}"), port.to_string());
        self.command("initdb").args(["--no-sync", "--auth=trust", "--username=postgres", &data]).ok();
        let server = self.listen_on(port, server.args(["-F", "-k", "", "-D", &data, "-p", &number]));
        wait_until("PostgreSQL", || server.output().contains("ready to accept connections"));
        server
    }

    /// The result of one statement, sent by the real `psql`.
    #[track_caller]
    pub fn psql(&self, port: u16, sql: &str) -> String {
        self.command("psql").args([&format!("postgres://postgres@127.0.0.1:{port}"), "-XAtc", sql]).ok()
    }
}
