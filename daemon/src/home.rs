//! The state folder, and the name of each file in it.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::unistd::geteuid;
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Action;
use portzero_proto::text::shell_word;

pub const HOME_VARIABLE: &str = "PORTZERO_HOME";
/// `sun_path` holds 104 bytes on macOS and 108 on Linux.
const MAX_SOCKET_PATH: usize = 100;
/// Distinct, because `logs` may be a folder of the user's own.
pub(crate) const SERVICE_LOG: &str = ".pz.log";
const DEFAULT: &str = ".portzero";
const SOCKET: &str = "daemon.sock";

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    /// Ignores `XDG_*` and `TMPDIR`, which agents strip from an MCP server's environment.
    pub fn locate() -> Result<Self, Failure> {
        let chosen = std::env::var_os(HOME_VARIABLE).filter(|value| !value.is_empty()).map(PathBuf::from);
        // JSON config files and env files pass a tilde on as it is.
        let path = match chosen {
            Some(path) if !path.starts_with("~") => Some(path),
            Some(path) => {
                std::env::home_dir().map(|home| home.join(path.iter().skip(1).collect::<PathBuf>()))
            }
            None => std::env::home_dir().map(|home| home.join(DEFAULT)),
        };
        path.and_then(|path| std::path::absolute(path).ok()).map(Self).ok_or_else(|| {
            Failure::new("no_home", "There is no home folder for the state.", "Set HOME or PORTZERO_HOME.")
        })
    }

    /// Makes the folder, for its owner alone.
    pub fn create(&self) -> Result<(), Failure> {
        self.refuse_if_foreign()?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(self.service_logs())
            .and_then(|()| fs::set_permissions(&self.0, fs::Permissions::from_mode(0o700)))
            .map_err(|error| {
                Failure::new(
                    "home_unusable",
                    format!("Cannot use {} for the state: {error}.", self.0.display()),
                    "Make it a folder that you can write to, or set PORTZERO_HOME to one.",
                )
            })
    }

    /// Under `sudo -E`, files made here would lock their real owner out.
    pub fn refuse_if_foreign(&self) -> Result<(), Failure> {
        let nearest = self.0.ancestors().find_map(|path| Some((path, fs::metadata(path).ok()?.uid())));
        match nearest {
            Some((path, owner)) if owner != geteuid().as_raw() && (path == self.0 || geteuid().is_root()) => {
                Err(Failure::new(
                    "foreign_home",
                    format!("{} belongs to another user (uid {owner}).", path.display()),
                    "Run this without sudo, or set PORTZERO_HOME to a folder of your own.",
                ))
            }
            _ => Ok(()),
        }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Whether it is `~/.portzero`, as opposed to a folder that may have other uses.
    pub fn is_default(&self) -> bool {
        std::env::home_dir().is_some_and(|home| home.join(DEFAULT) == self.0)
    }

    pub fn certificate(&self) -> PathBuf {
        self.0.join("ca.pem")
    }

    pub fn config(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    pub fn lock(&self) -> PathBuf {
        self.0.join("daemon.lock")
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("daemon.log")
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("state.db")
    }

    pub fn days_of_use(&self) -> PathBuf {
        self.0.join("days-of-use.json")
    }

    pub fn get_owners_path(&self) -> PathBuf {
        self.0.join("owners.json")
    }

    pub fn credentials(&self) -> PathBuf {
        self.0.join("credentials.json")
    }

    pub fn local_server_data(&self) -> PathBuf {
        self.0.join("cloud")
    }

    pub fn local_server_log(&self) -> PathBuf {
        self.0.join("cloud.log")
    }

    pub fn service_logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    /// Tells the supervisor of a `portzero run` what the SIGTERM that follows is for. The file is empty,
    /// so that a service which has filled the disk can still be stopped.
    pub fn order_for(&self, supervisor: u32, action: Action) -> PathBuf {
        let order = if action == Action::Stop { "stop" } else { "restart" };
        self.service_logs().join(format!("{supervisor}.{order}.pz.order"))
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join(SOCKET)
    }

    /// Calls `open` with a path to the socket that is short enough to bind or connect to.
    pub fn with_socket<T>(&self, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
        let socket = self.socket();
        if socket.as_os_str().len() <= MAX_SOCKET_PATH || !cfg!(target_os = "linux") {
            return open(&socket);
        }
        let folder = File::open(&self.0)?;
        open(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).as_ref())
    }
}

/// Returns the path of the second copy of the name records, beside [`Home::database`].
pub(crate) fn get_names_backup_path(database_path: &Path) -> PathBuf {
    database_path.with_file_name("names-backup.json")
}

/// Whether we made the file of this name in [`Home::service_logs`].
pub fn is_service_log(name: &str) -> bool {
    name.trim_end_matches(".1").ends_with(SERVICE_LOG) || name.ends_with(".pz.order")
}

/// This program's absolute path, for commands in messages: sudo's PATH lacks `~/.local/bin`.
pub fn program_for_shell() -> String {
    shell_word(program().display())
}

pub fn program() -> PathBuf {
    // Linux adds this to the path of a program that an upgrade has replaced.
    std::env::current_exe()
        .map_or("portzero".into(), |path| path.to_string_lossy().trim_end_matches(" (deleted)").into())
}
