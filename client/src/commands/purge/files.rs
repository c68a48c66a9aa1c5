//! Tells our files in the state folder from any others, since PORTZERO_HOME may be a folder that has both.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use portzero_daemon::authority::own_certificate_in;
use portzero_daemon::cloud::credentials::Credentials;
use portzero_daemon::home::{Home, is_service_log};

#[derive(Default)]
pub struct Files {
    pub ours: Vec<PathBuf>,
    /// To remove once they are empty, innermost first.
    pub folders: Vec<PathBuf>,
    pub others: Vec<PathBuf>,
}

impl Files {
    /// Leaves out the files in `handled`.
    pub fn in_folder(home: &Home, handled: &[PathBuf]) -> Self {
        // Elsewhere than in ~/.portzero, a name such as credentials.json or cloud/ may be anyone's.
        let trusts_names = home.is_default();
        let has_server = trusts_names || Credentials::load(home).is_ok_and(|saved| saved.local.is_some());
        let mut files = Self::default();
        for (name, path) in entries(home.path()).into_iter().filter(|(_, path)| !handled.contains(path)) {
            match &*name {
                "logs" if path.is_dir() => files.sort(path, is_service_log, true),
                "cost" if path.is_dir() => {
                    let checkpoints = path.join("checkpoints");
                    if checkpoints.is_dir() && !path.is_symlink() {
                        files.sort(checkpoints, is_cost_progress, trusts_names);
                    }
                    files.sort(path, is_cost_progress, trusts_names);
                }
                "cloud" if path.is_dir() && has_server => files.sort(path, is_server_data, true),
                "cloud.log" if has_server => files.ours.push(path),
                _ if !path.is_dir()
                    && content_fits(&name, &path, home).is_some_and(|fits| fits || trusts_names) =>
                {
                    files.ours.push(path);
                }
                _ => files.others.push(path),
            }
        }
        let is_users_home = std::env::home_dir().is_some_and(|users| users == home.path());
        if files.ours.is_empty() && !trusts_names {
            // Nothing shows that we were ever here.
            files.folders.clear();
        } else if files.others.is_empty() && home.path().exists() && !is_users_home {
            files.folders.push(home.path().into());
        }
        files
    }

    fn sort(&mut self, folder: PathBuf, is_ours: fn(&str) -> bool, is_ours_if_empty: bool) {
        let (ours, others): (Vec<_>, Vec<_>) = entries(&folder)
            .into_iter()
            .filter(|(_, path)| !self.folders.contains(path))
            .partition(|(name, path)| is_ours(name) && !path.is_dir());
        if others.is_empty()
            && !folder.is_symlink()
            && (is_ours_if_empty
                || !ours.is_empty()
                || self.folders.last().is_some_and(|last| last.starts_with(&folder)))
        {
            self.folders.push(folder);
        } else {
            self.others.push(folder);
        }
        self.ours.extend(ours.into_iter().map(|(_, path)| path));
    }

    /// The local server's database, which is the only copy of its comments and cost records.
    pub fn has_reviews(&self) -> bool {
        self.ours.iter().any(|path| path.ends_with("cloud/cloud.db"))
    }
}

/// None for a name that we never use.
fn content_fits(name: &str, path: &Path, home: &Home) -> Option<bool> {
    let holds = |path: &Path, text: &str| head(path).is_some_and(|head| head.contains(text));
    let is_all = |fits: fn(&u8) -> bool| head(path).is_some_and(|head| head.as_bytes().iter().all(fits));
    let is_empty = || is_all(|_| false);
    Some(match name {
        "daemon.lock" => is_empty(),
        "days-of-use.json" => holds(path, "T00:00:00Z") || is_empty(),
        "daemon.sock" => path.metadata().is_ok_and(|file| file.file_type().is_socket()),
        "daemon.log" | "daemon.log.1" => holds(path, " portzero_daemon::") || is_empty(),
        "dashboard-secret" => is_all(u8::is_ascii_alphanumeric),
        // A new database has its tables only in its log.
        "state.db" | "state.db-wal" | "state.db-shm" => ["state.db", "state.db-wal"]
            .iter()
            .any(|file| holds(&home.path().join(file), "CREATE TABLE worktrees")),
        "names-backup.json" => holds(path, "\"portzero_names_format\":"),
        "credentials.json" => {
            holds(path, "\"is_own_token\":") || holds(path, "\"current\": null,\n  \"local\"")
        }
        "owners.json" => holds(path, "\"owners_by_repository_key\":"),
        "ca.pem" | "ca-private.pem" => own_certificate_in(path).is_some(),
        // The user writes these.
        "config.toml" | "prices.toml" => false,
        // Drafts that a crash left.
        _ if name.starts_with(".tmp") || name.starts_with(".portzero-") => false,
        _ if name.starts_with("roots-") && name.ends_with(".pem") => own_certificate_in(path).is_some(),
        _ if name.starts_with("state.db.damaged-") => true,
        _ => return None,
    })
}

fn is_cost_progress(name: &str) -> bool {
    name == "worktrees.json"
        || name.split_once('.').is_some_and(|(key, kind)| {
            key.len() == 16
                && key.bytes().all(|byte| byte.is_ascii_hexdigit())
                && matches!(kind, "json" | "lock" | "owners")
        })
}

fn is_server_data(name: &str) -> bool {
    matches!(
        name,
        "cloud.db" | "cloud.db-wal" | "cloud.db-shm" | "server.json" | "server.json.new" | "server.lock"
    )
}

/// The start of a regular file. Opening a pipe would hang.
fn head(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    path.is_file().then(|| File::open(path).ok())??.take(256 << 10).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn entries(folder: &Path) -> Vec<(String, PathBuf)> {
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> =
        found.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path())).collect();
    entries.sort();
    entries
}
