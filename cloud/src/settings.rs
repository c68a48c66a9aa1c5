//! How the server was started, and what it keeps in its data folder besides the database.

use std::io::Write;
use std::net::SocketAddr;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use portzero_proto::fault::Failure;
use portzero_proto::name::bare_host;
use serde::{Deserialize, Serialize};
use url::Url;

pub struct Options {
    pub data: PathBuf,
    pub listen: SocketAddr,
    pub url: Url,
    pub tunnel_domain: String,
    pub database_url: Option<String>,
    /// The certificate chain's file and the key's.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// Take the client's address from `X-Forwarded-For`.
    pub is_behind_proxy: bool,
    /// For GitHub Enterprise. Without it, only repositories on github.com get comments.
    pub github_api: Option<String>,
    /// The address to listen on for other replicas.
    pub replica_listen: Option<SocketAddr>,
    /// The host and port at which they reach that listener, if address translation lies between.
    pub replica_address: Option<String>,
    /// Run by a daemon for its one user, until standard input closes.
    pub is_local: bool,
}

pub struct Settings {
    /// Scheme, host and port, with no slash after them.
    pub origin: String,
    pub host: String,
    pub is_https: bool,
    pub tunnel_domain: String,
    tunnel_port: String,
    /// Share links derive from this, so that the database alone gives none away.
    pub secret: String,
    pub options: Options,
}

/// Lets `cloud user add` find the database and the URL from the data folder alone.
#[derive(Default, Serialize, Deserialize)]
pub struct Kept {
    pub origin: Option<String>,
    pub database_url: Option<String>,
    secret: String,
}

/// Creates the directory if it is missing.
fn open_data_directory(data: &Path) -> Result<std::fs::File> {
    let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(data);
    let opened = created.and_then(|()| std::fs::File::open(data));
    opened.with_context(|| format!("Cannot use {} as the data directory", data.display()))
}

impl Kept {
    pub fn load(data: &Path) -> Result<Self> {
        open_data_directory(data)?;
        let context = || format!("Cannot read {}", data.join("server.json").display());
        match std::fs::read(data.join("server.json")) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                Ok(Self { secret: portzero_link::random_secret(), ..Self::default() })
            }
            read => serde_json::from_slice(&read.with_context(context)?).with_context(context),
        }
    }

    fn save(&self, data: &Path) -> Result<()> {
        let draft = data.join("server.json.new");
        let mut file =
            std::fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(&serde_json::to_vec_pretty(self)?).and_then(|()| file.sync_all())?;
        Ok(std::fs::rename(draft, data.join("server.json"))?)
    }
}

impl Settings {
    pub fn new(mut options: Options) -> Result<Self> {
        let url = &options.url;
        if url.path() != "/" {
            let fix = "Give the server a host of its own, as in https://portzero.example.com.";
            return Err(
                Failure::new(Failure::USAGE, format!("--url has the path {}.", url.path()), fix).into()
            );
        }
        if options.tls.is_some() && url.scheme() != "https" {
            let cause = format!("--url is {url}, but with a certificate the server speaks only HTTPS.");
            return Err(Failure::new(Failure::USAGE, cause, "Start --url with https://.").into());
        }
        if url.scheme() == "https" && options.tls.is_none() && !options.is_behind_proxy {
            tracing::warn!(
                "without --behind-proxy, all visitors share your proxy's address and its rate limits"
            );
        }
        let typed = options
            .tunnel_domain
            .trim()
            .rsplit("://")
            .next()
            .unwrap_or_default()
            .trim_matches(['*', '.', '/']);
        let tunnel_domain = bare_host(typed);
        if !matches!(url::Host::parse(&tunnel_domain), Ok(url::Host::Domain(_))) {
            let fix = "Give a domain whose subdomains all lead to this server, as in tunnels.example.com.";
            return Err(Failure::new(Failure::USAGE, format!("--tunnel-domain is \"{typed}\"."), fix).into());
        }
        let port = typed.rsplit_once(':').and_then(|(_, port)| port.parse().ok()).or(url.port());
        // Replicas that start at once in one directory must not each save a secret of their own.
        let directory = open_data_directory(&options.data)?;
        let _ = directory.lock();
        let mut kept = Kept::load(&options.data)?;
        // Forgetting the flag once must not start an empty SQLite database in place of the real one.
        options.database_url = options.database_url.or(kept.database_url.clone());
        let origin = url.origin().ascii_serialization();
        if (kept.origin.as_ref(), &kept.database_url) != (Some(&origin), &options.database_url) {
            (kept.origin, kept.database_url) = (Some(origin.clone()), options.database_url.clone());
            kept.save(&options.data)
                .with_context(|| format!("Cannot write to {}", options.data.display()))?;
        }
        Ok(Self {
            origin,
            host: bare_host(url.host_str().unwrap_or_default()),
            is_https: url.scheme() == "https",
            tunnel_domain,
            tunnel_port: port.map(|port: u16| format!(":{port}")).unwrap_or_default(),
            secret: kept.secret,
            options,
        })
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_https { "https" } else { "http" }
    }

    pub fn tunnel_url(&self, label: &str) -> String {
        format!("{}://{label}.{}{}", self.scheme(), self.tunnel_domain, self.tunnel_port)
    }

    /// Over HTTPS the prefix stops a tunnel's page from setting our cookie for a sibling host.
    pub fn cookie_name(&self, name: &str) -> String {
        format!("{}pz_{name}", if self.is_https { "__Host-" } else { "" })
    }

    pub fn set_cookie(&self, name: &str, value: &str, seconds: i64) -> String {
        let secure = if self.is_https { "; Secure" } else { "" };
        format!(
            "{}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}",
            self.cookie_name(name)
        )
    }
}
