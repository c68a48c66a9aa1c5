//! What a test may need from the machine, and skipping it by name when that is missing.

use std::env;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use nix::unistd::geteuid;

#[derive(Clone, Copy, Debug)]
pub enum Need {
    /// Namespaces of the test's own, and other users.
    Root,
    Node,
    /// Node, and the packages in `tests/tools/package.json`.
    NodePackages,
    /// The official Python MCP client.
    McpClient,
    /// The real coding agents, and namespaces to keep them in.
    Agents,
    Chromium,
    Docker,
    Compose,
    /// libfaketime, which gives one process a clock of its own.
    Faketime,
    Grpcurl,
    Jujutsu,
    Mariadb,
    Nginx,
    /// Rootless Podman, with runc.
    Podman,
    Postgres,
    Redis,
    Screen,
    Tmux,
    /// man and bash-completion.
    Manuals,
    /// A real `systemd --user`, which needs root to give it a control group.
    Systemd,
}

impl Need {
    pub(crate) fn is_met(self) -> bool {
        let has = |program| env::split_paths(&search_path(&tools())).any(|dir| dir.join(program).exists());
        match self {
            Need::Root => geteuid().is_root(),
            Need::Node => has("node"),
            Need::NodePackages => has("node") && has("playwright-core"),
            Need::McpClient => tools().join("python/bin/mcp").exists(),
            Need::Agents => {
                let is_installed = |name| tools().join(name).join(".installed").exists();
                Need::Root.is_met() && has("node") && is_installed("agents") && is_installed("opencode2")
            }
            Need::Chromium => Need::NodePackages.is_met() && has("chromium"),
            Need::Docker => Need::Root.is_met() && has("dockerd") && has("busybox"),
            Need::Compose => Need::Docker.is_met() && has("docker-compose"),
            Need::Faketime => faketime_library().exists(),
            Need::Grpcurl => has("grpcurl"),
            Need::Jujutsu => has("jj"),
            Need::Mariadb => has("mariadbd") && has("mariadb"),
            Need::Nginx => has("nginx"),
            Need::Podman => Need::Docker.is_met() && has("podman") && has("runc") && has("newuidmap"),
            Need::Postgres => has("initdb") && has("psql"),
            Need::Redis => has("redis-server") && has("redis-cli"),
            Need::Screen => has("screen"),
            Need::Tmux => has("tmux"),
            Need::Manuals => has("man") && Path::new("/usr/share/bash-completion/bash_completion").exists(),
            Need::Systemd => Need::Root.is_met() && Path::new("/lib/systemd/systemd").exists(),
        }
    }
}

/// Records the skip in `$PORTZERO_SKIPPED`, because the test runner shows a skipped test as passed.
pub(crate) fn skip(needed: &str) {
    let line = format!("{} (needs {needed})\n", std::thread::current().name().unwrap_or("a test"));
    assert!(!env::var("CI").is_ok_and(|ci| ci == "true"), "CI may not skip {line}");
    let mut list: Box<dyn Write> = match env::var_os("PORTZERO_SKIPPED") {
        Some(file) => Box::new(OpenOptions::new().create(true).append(true).open(file).unwrap()),
        None => Box::new(std::io::stderr()),
    };
    list.write_all(format!("skipped {line}").as_bytes()).unwrap();
}

pub fn faketime_library() -> PathBuf {
    format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", env::consts::ARCH).into()
}

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Where `tests/install` puts user-level tools.
pub(crate) fn tools() -> PathBuf {
    repository().join("target/tools")
}

/// The PATH of everything that a test starts.
pub(crate) fn search_path(tools: &Path) -> std::ffi::OsString {
    let mut dirs = vec![tools.join("conda/bin"), tools.join("node/node_modules/.bin")];
    // Debian keeps PostgreSQL's server programs off the PATH.
    let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
    dirs.extend(versions.map(|version| version.path().join("bin")).max());
    dirs.extend(["/usr/bin", "/bin", "/usr/sbin", "/sbin", "/usr/local/bin"].map(PathBuf::from));
    // Root's own PATH leads into folders that the test's user cannot read.
    if !geteuid().is_root() {
        dirs.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    }
    env::join_paths(dirs).unwrap()
}
