//! The grammar of `PZ_TUNNEL`: `NAME[:PORT][=BACKEND_PORT][,...]`, as people type it.

use crate::fault::Failure;
use crate::name::{self, CLOUD_SUFFIX, DASHBOARD, Domain, LOCALHOST, SUFFIX};

pub const TUNNEL: &str = "PZ_TUNNEL";
pub const HEALTH_PATH: &str = "PZ_HEALTH_PATH";
pub const HTTP_PORT: &str = "PZ_TUNNEL_HTTP_PORT";
/// Marks the supervisor that `portzero run` starts. Its value names the service's log.
pub const RUN: &str = "PZ_RUN";
/// The GitHub Actions variables behind `{pr}`, `{run-id}` and, on a detached HEAD, `{branch}`.
pub const CI_VARIABLES: [&str; 3] = ["GITHUB_REF", "GITHUB_RUN_ID", "GITHUB_HEAD_REF"];

const MAX_VALUE: usize = 4096;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub name: Template,
    /// The port that clients use with the real name.
    pub port: Option<u16>,
    pub backend_port: Option<u16>,
}

/// The labels in front of the suffix, with placeholders still in them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Template {
    stem: String,
    is_cloud: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placeholder {
    Project,
    Worktree,
    Branch,
    Service,
    User,
    CloudUsername,
    Machine,
    Pr,
    RunId,
}

const PLACEHOLDERS: [(&str, Placeholder); 10] = [
    ("project", Placeholder::Project),
    ("worktree", Placeholder::Worktree),
    ("branch", Placeholder::Branch),
    ("service", Placeholder::Service),
    ("user", Placeholder::User),
    ("local-username", Placeholder::User),
    ("cloud-username", Placeholder::CloudUsername),
    ("machine", Placeholder::Machine),
    ("pr", Placeholder::Pr),
    ("run-id", Placeholder::RunId),
];

/// The value of `PZ_TUNNEL_HTTP_PORT`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PortChoice {
    Exactly(u16),
    Lowest,
    Highest,
}

/// Strips what env files and shells leave around a value.
pub fn unwrapped(value: &str) -> &str {
    value.trim_matches(|c: char| c.is_whitespace() || "\"'“”‘’\u{feff}".contains(c))
}

/// Each entry stands alone, so that one bad entry does not take the others down.
pub fn parse(value: &str) -> Vec<Result<Entry, Failure>> {
    if let Err(failure) = check_length(value) {
        return vec![Err(failure)];
    }
    value.split(',').map(unwrapped).filter(|entry| !entry.is_empty()).map(str::parse).collect()
}

fn check_length(value: &str) -> Result<(), Failure> {
    if value.len() > MAX_VALUE {
        return Err(invalid(format!("The value is longer than {MAX_VALUE} bytes."), "Shorten it."));
    }
    Ok(())
}

impl std::str::FromStr for Entry {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        check_length(text)?;
        let text = unwrapped(text).to_ascii_lowercase();
        let (address, backend_port) = split_port(&text, '=')?;
        let pasted = address.split_once("://").map(|(_, rest)| rest.split('/').next().unwrap_or(rest));
        let (host, port) = split_port(pasted.unwrap_or(address).trim_end_matches('/'), ':')?;
        let host = host.trim_end_matches('.');
        // In a pasted `http://web.localhost:7770/`, the port is our shared one and not the service's.
        let port = port.filter(|_| pasted.is_none() || !host.ends_with(LOCALHOST));
        Ok(Self { name: Template::from_host(host)?, port, backend_port })
    }
}

impl std::str::FromStr for PortChoice {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        match unwrapped(text).to_ascii_uppercase().as_str() {
            "CHOOSE_LOWEST" => Ok(Self::Lowest),
            "CHOOSE_HIGHEST" => Ok(Self::Highest),
            number => port_number(number).map(Self::Exactly).map_err(|_| {
                invalid(
                    format!("{HTTP_PORT} is \"{text}\"."),
                    "Set it to a port number, CHOOSE_LOWEST or CHOOSE_HIGHEST.",
                )
            }),
        }
    }
}

impl Template {
    fn from_host(host: &str) -> Result<Self, Failure> {
        if host == DASHBOARD || host == &SUFFIX[1..] {
            return Err(invalid(
                format!("\"{host}\" is reserved."),
                "Put a name in front, or use just \"web\".",
            ));
        }
        if let Some(label) = host.strip_suffix(LOCALHOST).unwrap_or(host).strip_suffix(CLOUD_SUFFIX) {
            return Ok(Self { stem: label.into(), is_cloud: true });
        }
        if let Some(stem) = name::stem_of(host) {
            return Ok(Self { stem: stem.into(), is_cloud: false });
        }
        match before_misspelt_suffix(host) {
            Some(stem) => Err(Failure::new(
                "misspelt_suffix",
                format!("\"{host}\" looks like a misspelling of \"{stem}{SUFFIX}\"."),
                format!(
                    "Write \"{stem}\" or \"{stem}{SUFFIX}\". To keep the name as it is, add {SUFFIX} to it."
                ),
            )),
            None => Ok(Self { stem: host.into(), is_cloud: false }),
        }
    }

    /// Takes a name under the server's own tunnel domain for the cloud name that it is.
    pub fn under_server(&self, tunnel_domain: &str) -> Option<Self> {
        let label = self
            .stem
            .strip_suffix(name::stem_of(tunnel_domain).unwrap_or(tunnel_domain))?
            .strip_suffix('.')?;
        label.contains("--").then(|| Self { stem: label.into(), is_cloud: true })
    }

    pub fn fill(
        &self,
        mut value_of: impl FnMut(Placeholder) -> Result<String, Failure>,
    ) -> Result<Domain, Failure> {
        let mut labels = Vec::new();
        for written in self.stem.split('.') {
            let mut filled = String::new();
            let mut rest = written;
            while let Some((before, after)) = rest.split_once('{') {
                let unclosed = || {
                    invalid(format!("\"{}\" has a \"{{\" that is not closed.", self.stem), "Add the \"}\".")
                };
                let (key, after) = after.split_once('}').ok_or_else(unclosed)?;
                filled += before;
                filled += &name::label(&value_of(placeholder(key)?)?);
                rest = after;
            }
            // Only filled labels are cut: a long label that somebody typed is theirs to change.
            filled += rest;
            labels.push(match filled.rsplit_once("--").filter(|_| self.is_cloud) {
                _ if rest == written => filled,
                Some((name, owner)) => name::cloud_label(name, owner),
                None => name::shorten(&filled),
            });
        }
        if self.is_cloud { Domain::cloud(&labels.join(".")) } else { Domain::from_pattern(&labels.join(".")) }
    }
}

fn placeholder(key: &str) -> Result<Placeholder, Failure> {
    let found = PLACEHOLDERS.iter().find(|(known, _)| *known == key.trim());
    found.map(|(_, placeholder)| *placeholder).ok_or_else(|| {
        let known = PLACEHOLDERS.map(|(known, _)| format!("{{{known}}}")).join(", ");
        Failure::new(
            "unknown_placeholder",
            format!("{{{key}}} is not a placeholder."),
            format!("Use one of {known}."),
        )
    })
}

/// Finds an ending that is close to one of ours, and returns what stands before it.
fn before_misspelt_suffix(host: &str) -> Option<&str> {
    let near = |ending: &str, suffix: &str, edits: usize| {
        // The distance costs the product of the lengths, and a long name has many long endings.
        ending.chars().nth(suffix.len() + edits).is_none()
            && strsim::damerau_levenshtein(ending, suffix) <= edits
    };
    host.match_indices('.').map(|(dot, _)| host.split_at(dot)).find_map(|(stem, ending)| {
        let is_misspelt = near(ending, SUFFIX, 3)
            || near(ending, CLOUD_SUFFIX, 3)
            || near(ending, LOCALHOST, 2)
            || [".local", ".portzero.cloud", ".portzero.com", ".portzero.net", ".portzero.dev"]
                .contains(&ending);
        is_misspelt.then_some(stem)
    })
}

fn split_port(text: &str, separator: char) -> Result<(&str, Option<u16>), Failure> {
    match text.rsplit_once(separator) {
        Some((before, port)) => Ok((before.trim(), Some(port_number(port.trim().trim_end_matches('.'))?))),
        None => Ok((text, None)),
    }
}

fn port_number(text: &str) -> Result<u16, Failure> {
    text.parse().ok().filter(|port| *port != 0).ok_or_else(|| {
        invalid(
            format!("\"{text}\" is not a port."),
            "Write NAME[:PORT][=BACKEND_PORT] with ports from 1 to 65535, as in \"db:5432\" or \"web=3000\".",
        )
    })
}

fn invalid(cause: impl Into<String>, fix: &str) -> Failure {
    Failure::new("invalid_tag", cause, fix)
}
