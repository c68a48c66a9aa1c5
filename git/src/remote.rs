//! A repository's remotes, and the keys that their URLs give.

use std::net::IpAddr;

use crate::Checkout;
use crate::ssh_config::resolve_host_alias;

/// A remote whose URL is not a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remote {
    pub name: String,
    /// `host/owner/name`, the same for SSH and HTTPS.
    pub key: String,
    /// The other spellings that `insteadOf` and SSH host aliases give.
    pub equivalent_keys: Vec<String>,
    /// The value that `gh repo set-default` stored: `base`, or another repository's name.
    pub gh_resolved: Option<String>,
}

impl Remote {
    pub fn has_key(&self, key: &str) -> bool {
        self.key == key || self.equivalent_keys.iter().any(|equivalent| equivalent == key)
    }
}

impl Checkout {
    /// Returns the remotes, `origin` first.
    pub fn list_remotes(&self) -> Vec<Remote> {
        let Some(repository) = self.open_repository() else { return Vec::new() };
        list_remote_names(&repository).iter().filter_map(|name| read_remote(&repository, name)).collect()
    }

    pub(crate) fn open_repository(&self) -> Option<git2::Repository> {
        // A jj workspace has no `.git` of its own.
        let open_shared = || git2::Repository::open(self.repository.as_deref()?).ok();
        git2::Repository::open(self.path()).ok().or_else(open_shared)
    }
}

/// Returns `origin`, or else the first remote. None if its URL is a path.
pub(crate) fn read_default_remote(repository: &git2::Repository) -> Option<Remote> {
    read_remote(repository, list_remote_names(repository).first()?)
}

fn list_remote_names(repository: &git2::Repository) -> Vec<String> {
    let Ok(remotes) = repository.remotes() else { return Vec::new() };
    let mut names: Vec<_> =
        remotes.iter_bytes().map(|name| String::from_utf8_lossy(name).into_owned()).collect();
    names.sort_by_key(|name| name != "origin");
    names
}

fn read_remote(repository: &git2::Repository, name: &str) -> Option<Remote> {
    let config = repository.config().ok()?;
    let get_setting = |setting| config.get_string(&format!("remote.{name}.{setting}")).ok();
    // libgit2 applies `insteadOf`.
    let rewritten_url = String::from_utf8_lossy(repository.find_remote(name).ok()?.url_bytes()).into_owned();
    // Of several URLs git fetches from the first, and `get_string` returns the last.
    let mut configured_urls = Vec::new();
    let entries = config.multivar(&format!("remote.{name}.url"), None).ok()?;
    entries
        .for_each(|entry| configured_urls.push(String::from_utf8_lossy(entry.value_bytes()).into_owned()))
        .ok()?;
    let mut keys = list_keys(configured_urls.first()?, &rewritten_url, resolve_host_alias).into_iter();
    Some(Remote {
        name: name.to_owned(),
        key: keys.next()?,
        equivalent_keys: keys.collect(),
        gh_resolved: get_setting("gh-resolved"),
    })
}

/// Returns the keys of a remote, first the one that other clones most likely have.
///
/// A configured URL with a domain name comes before its rewritten form, which may be a mirror's. One
/// without is a shorthand such as `gh:owner/name`.
fn list_keys(
    configured_url: &str,
    rewritten_url: &str,
    resolve: impl Fn(&str) -> Option<String>,
) -> Vec<String> {
    let configured = Url::parse(configured_url).filter(|url| is_domain_name(url.host));
    let mut keys = Vec::new();
    for url in configured.into_iter().chain(Url::parse(rewritten_url)) {
        let host_name = if url.is_ssh { resolve(url.host) } else { None };
        // An address, or `localhost` at the end of a port forward, differs between machines.
        for host in host_name.as_deref().filter(|host| is_domain_name(host)).into_iter().chain([url.host]) {
            let key = url.format_key(host);
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
    }
    keys
}

/// Returns the key of `url` as it is spelt. None for a path.
pub fn parse_remote_key(url: &str) -> Option<String> {
    Url::parse(url).map(|url| url.format_key(url.host))
}

fn is_domain_name(host: &str) -> bool {
    host.contains('.') && host.parse::<IpAddr>().is_err()
}

struct Url<'a> {
    is_ssh: bool,
    host: &'a str,
    path: &'a str,
}

impl<'a> Url<'a> {
    fn parse(url: &'a str) -> Option<Self> {
        let url = url.trim();
        let (is_ssh, (authority, path)) = match url.split_once("://") {
            Some((scheme, rest)) => (scheme.contains("ssh"), rest.split_once('/')?),
            None => (true, url.split_once(':').filter(|(authority, _)| !authority.contains('/'))?),
        };
        let host = authority.rsplit('@').next()?.split(':').next().filter(|host| !host.is_empty())?;
        Some(Self { is_ssh, host, path: path.split('?').next()?.trim_matches('/') })
    }

    fn format_key(&self, host: &str) -> String {
        let host = host.to_lowercase();
        // GitHub and GitLab offer SSH on port 443 under these names.
        let host = host.strip_prefix("ssh.").or(host.strip_prefix("altssh.")).unwrap_or(&host);
        format!("{host}/{}", self.path.to_lowercase().trim_end_matches(".git"))
    }
}

#[cfg(test)]
mod tests {
    use super::{list_keys, parse_remote_key};

    #[test]
    fn every_spelling_of_a_remote_gives_one_key() {
        for url in [
            "git@example.com:Team/Shop.git",
            "ssh://git@ssh.example.com:443/team/shop",
            "https://user:secret@example.com/team/shop.git/",
        ] {
            assert_eq!(parse_remote_key(url).as_deref(), Some("example.com/team/shop"), "{url}");
        }
        assert_eq!(["/srv/shop.git", "../a:b", "file:///srv/shop"].map(parse_remote_key), [None, None, None]);
    }

    #[test]
    fn list_keys_puts_the_forge_before_aliases_and_mirrors() {
        let resolve = |host: &str| match host {
            "work" => Some("ssh.example.com".into()),
            "tunnelled.example" => Some("127.0.0.1".into()),
            _ => None,
        };
        for (configured, rewritten, expected) in [
            ("work:a/b", "work:a/b", &["example.com/a/b", "work/a/b"][..]),
            ("https://work/a/b", "https://work/a/b", &["work/a/b"]),
            ("tunnelled.example:a/b", "tunnelled.example:a/b", &["tunnelled.example/a/b"]),
            ("short:b", "https://example.com/a/b", &["example.com/a/b"]),
            ("https://example.com/a/b", "https://mirror.example/b", &["example.com/a/b", "mirror.example/b"]),
            ("https://example.com/a/b", "/srv/mirror/b", &["example.com/a/b"]),
        ] {
            assert_eq!(list_keys(configured, rewritten, resolve), expected);
        }
    }
}
