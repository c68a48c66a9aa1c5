//! Which repository a pull request's number refers to, as far as the clone's remotes say.

use portzero_git::Remote;
use portzero_proto::fault::Failure;

pub struct Base<'a> {
    /// The repository that `gh repo set-default` chose, or else `origin`.
    pub key: String,
    /// The remote with `key`.
    pub remote: Option<&'a Remote>,
    /// Whether `gh repo set-default` chose it.
    pub is_explicit: bool,
    /// The remote named `upstream`, if it is another repository.
    pub upstream: Option<&'a Remote>,
    /// Whether no other repository is a candidate, so that any ref or merge in the clone counts.
    pub is_only_repository: bool,
}

/// `remotes` has `origin` first. Returns None if it is empty.
pub fn select_base(remotes: &[Remote]) -> Option<Base<'_>> {
    let origin = remotes.first()?;
    let chosen_key = remotes.iter().find_map(read_chosen_key);
    let is_explicit = chosen_key.is_some();
    let key = chosen_key.unwrap_or_else(|| origin.key.clone());
    let upstream = remotes.iter().find(|remote| remote.name == "upstream" && !remote.has_key(&key));
    Some(Base {
        remote: remotes.iter().find(|remote| remote.has_key(&key)),
        is_only_repository: upstream.is_none() && origin.has_key(&key),
        key,
        is_explicit,
        upstream,
    })
}

/// `gh-resolved` is `base` for the remote's own repository, or `owner/name` with or without a host.
fn read_chosen_key(remote: &Remote) -> Option<String> {
    let value = remote.gh_resolved.as_ref()?.to_lowercase();
    match value.matches('/').count() {
        0 if value == "base" => Some(remote.key.clone()),
        1 => Some(format!("{}/{value}", remote.key.split('/').next()?)),
        2 => Some(value),
        _ => None,
    }
}

pub fn build_ambiguity_error(base: &Base<'_>, parent_key: &str, number: u64) -> Failure {
    let remote_name = base.remote.map_or("origin", |remote| &remote.name);
    Failure::new(
        "ambiguous_pull_request",
        format!("Pull request {number} may be that of {parent_key} or that of its fork {}.", base.key),
        format!(
            "Choose with `gh repo set-default`, or with `git config remote.{remote_name}.gh-resolved OWNER/NAME`."
        ),
    )
}
