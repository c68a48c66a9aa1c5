//! Tunnel names: validated once, and spelt for each kind of client.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::fault::Failure;

pub const SUFFIX: &str = ".portzero.local";
/// Stands for the server that the user is logged in to. No host under it is ever contacted.
pub const CLOUD_SUFFIX: &str = ".tunnel.portzero.cloud";
pub const LOCALHOST: &str = ".localhost";
/// The dashboard's host on the shared port.
pub const DASHBOARD: &str = "portzero.localhost";
/// Where the dashboard signs its owner in to the server of `login --local`.
pub const LOCAL_SERVER_PATH: &str = "/server";
/// The last label of the demo's names, which are never stored. So it must be no likely folder name.
pub const DEMO: &str = "built-in-demo";

/// The start of a name that stands for every subdomain of the rest.
pub const WILDCARD_PREFIX: &str = "*.";

const MAX_LABEL: usize = 63;
const MAX_NAME: usize = 253;
const HASH_DIGITS: usize = 6;

/// A valid, lower-case name that ends in `.portzero.local` or, for a cloud tunnel, `.tunnel.portzero.cloud`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Domain(Arc<str>);

impl Domain {
    /// Makes a name from the labels in front of the suffix.
    pub fn from_stem(stem: &str) -> Result<Self, Failure> {
        let invalid = |why: String| {
            let example = stem.split('.').map(label).filter(|label| !label.is_empty()).collect::<Vec<_>>();
            let example = example.join(".");
            let example = if example.is_empty() || example.len() > MAX_LABEL { "web" } else { &example };
            Failure::new(
                "invalid_name",
                format!("\"{stem}\" is not a valid name: {why}."),
                format!("Use letters, digits and hyphens, with dots between the parts, as in \"{example}\"."),
            )
        };
        if stem.len() + SUFFIX.len() > MAX_NAME {
            return Err(invalid(format!("with its suffix it is longer than {MAX_NAME} characters")));
        }
        match stem.split('.').find_map(label_flaw) {
            Some(why) => Err(invalid(why)),
            None => Ok(Self(format!("{stem}{SUFFIX}").into())),
        }
    }

    /// Like [`Self::from_stem`], but also accepts `*.NAME`.
    pub fn from_pattern(pattern: &str) -> Result<Self, Failure> {
        match pattern.strip_prefix(WILDCARD_PREFIX) {
            Some(parent) => Ok(Self(format!("{WILDCARD_PREFIX}{}", Self::from_stem(parent)?).into())),
            None => Self::from_stem(pattern),
        }
    }

    pub fn is_wildcard(&self) -> bool {
        self.0.starts_with(WILDCARD_PREFIX)
    }

    /// Returns `NAME` for `*.NAME`, and any other name unchanged.
    pub fn strip_wildcard(&self) -> Self {
        Self(self.0.trim_start_matches(WILDCARD_PREFIX).into())
    }

    /// Whether this is a wildcard of which `other` is a subdomain, at any depth.
    pub fn covers(&self, other: &Self) -> bool {
        self.0.strip_prefix('*').is_some_and(|suffix| other.0.ends_with(suffix))
    }

    /// Makes a cloud name from `<name>--<user or team>`: one label, so that one certificate covers all.
    pub fn cloud(label: &str) -> Result<Self, Failure> {
        let no_owner = || (!label.contains("--")).then(|| "it does not say whose it is".to_owned());
        match label_flaw(label).or_else(no_owner) {
            None => Ok(Self(format!("{label}{CLOUD_SUFFIX}").into())),
            Some(why) => Err(Failure::new(
                "invalid_name",
                format!("\"{label:.100}\" is not a valid cloud name: {why}."),
                format!(
                    "Write it as web--{{cloud-username}}{CLOUD_SUFFIX}, with no dots in front of the suffix."
                ),
            )),
        }
    }

    pub fn cloud_label(&self) -> Option<&str> {
        self.0.strip_suffix(CLOUD_SUFFIX)
    }

    /// The tunnel that a `Host` header or a TLS server name asks for.
    pub fn from_host(host: &str) -> Option<Self> {
        let host = bare_host(host);
        let stem = stem_of(&host).filter(|_| host != DASHBOARD)?;
        match stem.strip_suffix(CLOUD_SUFFIX).filter(|_| !host.contains(SUFFIX)) {
            Some(label) => Self::cloud(label).ok(),
            None => Self::from_stem(stem).ok(),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The shortest way to type it.
    pub fn stem(&self) -> &str {
        self.0.strip_suffix(SUFFIX).unwrap_or(&self.0)
    }

    /// The spelling that browsers resolve with no setup.
    pub fn localhost(&self) -> String {
        let short = format!("{}{LOCALHOST}", self.stem());
        // A checkout called "portzero" would otherwise land on the dashboard.
        let has_inner_suffix = [SUFFIX, CLOUD_SUFFIX].iter().any(|suffix| self.stem().ends_with(suffix));
        let is_ambiguous = short == DASHBOARD || has_inner_suffix && self.cloud_label().is_none();
        if is_ambiguous { format!("{self}{LOCALHOST}") } else { short }
    }

    pub fn env_key(&self) -> String {
        format!("PZ_URL_{}", self.0.to_ascii_uppercase().replace(['.', '-'], "_"))
    }

    pub fn is_demo(&self) -> bool {
        self.stem().rsplit('.').next() == Some(DEMO)
    }
}

impl TryFrom<String> for Domain {
    type Error = Failure;

    fn try_from(full: String) -> Result<Self, Failure> {
        let unsuffixed = || Failure::new("invalid_name", format!("\"{full}\" lacks {SUFFIX}."), "Add it.");
        match full.strip_suffix(CLOUD_SUFFIX) {
            Some(label) => Self::cloud(label),
            None => Self::from_pattern(full.strip_suffix(SUFFIX).ok_or_else(unsuffixed)?),
        }
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A host in lower case, without its port or a trailing dot.
pub fn bare_host(host: &str) -> String {
    let name = host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).map_or(host, |(name, _)| name);
    name.trim_end_matches('.').to_ascii_lowercase()
}

/// What stands in front of one of our suffixes, if there is one.
pub(crate) fn stem_of(host: &str) -> Option<&str> {
    let short = host.strip_suffix(LOCALHOST);
    short.unwrap_or(host).strip_suffix(SUFFIX).or(short)
}

fn label_flaw(label: &str) -> Option<String> {
    if let Some(bad) = label.chars().find(|c| !matches!(c, 'a'..='z' | '0'..='9' | '-')) {
        Some(format!("it contains {bad:?}"))
    } else if label.is_empty() {
        Some("a part of it is empty".into())
    } else if label.starts_with('-') || label.ends_with('-') {
        Some("a part of it starts or ends with a hyphen".into())
    } else {
        (label.len() > MAX_LABEL).then(|| format!("a part of it is longer than {MAX_LABEL} characters"))
    }
}

/// Turns any text, such as a branch name, into one label.
pub fn label(text: &str) -> String {
    let dashed = text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    match dashed.trim_matches('-') {
        // Nothing is left of a name in another script, and such names must still differ.
        "" if !text.is_empty() => short_hash(text),
        kept => shorten(kept),
    }
}

/// Cuts a label to the length that DNS allows, keeping long labels distinct.
pub fn shorten(label: &str) -> String {
    shorten_to(label, MAX_LABEL)
}

/// `<name>--<owner>`, with the name cut if need be: the owner decides whose tunnel it is.
pub fn cloud_label(name: &str, owner: &str) -> String {
    format!("{}--{owner}", shorten_to(name, MAX_LABEL.saturating_sub(owner.len() + 2)))
}

fn shorten_to(label: &str, most: usize) -> String {
    if label.len() <= most {
        return label.into();
    }
    let kept = &label[..label.floor_char_boundary(most.saturating_sub(HASH_DIGITS + 1))];
    format!("{}-{}", kept.trim_end_matches('-'), short_hash(label))
}

/// A hash that is the same in every release, because names and ports derive from it.
pub fn stable_hash(text: &str) -> u64 {
    Sha256::digest(text).iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}

pub fn short_hash(text: &str) -> String {
    format!("{:016x}", stable_hash(text))[..HASH_DIGITS].into()
}
