//! Turns a tag into names, by filling its placeholders from where the service runs.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use portzero_proto::cloud::account::Identity;
use portzero_proto::fault::Failure;
use portzero_proto::name::{self, Domain};
use portzero_proto::tag::{self, Entry, Placeholder, PortChoice};

use crate::checkout::{Checkout, Head};
use crate::host::Environment;
use crate::store::Unsaved;

/// Where a service runs, or where a command was typed.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub checkout: Option<&'a Checkout>,
    pub compose_service: Option<&'a str>,
    pub environment: &'a Environment,
}

/// A service's variables, understood. Made once, so a name outlives a change of branch.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tagging {
    pub entries: Vec<Named>,
    pub failures: Vec<Failure>,
    pub port_choice: Option<PortChoice>,
    /// The `PORT` variable, which is where most servers listen.
    pub port_hint: Option<u16>,
    pub health_path: Option<String>,
    /// For a tag that may hold a cloud name, who was logged in when it was read.
    account: Option<Option<Identity>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Named {
    pub domain: Domain,
    pub port: Option<u16>,
    pub backend_port: Option<u16>,
}

pub struct Namer {
    /// The `{worktree}` label of each checkout, by its root.
    worktrees: Mutex<BTreeMap<String, String>>,
    account: Mutex<Option<Identity>>,
    unsaved: Arc<Unsaved>,
}

impl Namer {
    pub fn new(worktrees: BTreeMap<String, String>, unsaved: Arc<Unsaved>) -> Self {
        Self { worktrees: worktrees.into(), account: None.into(), unsaved }
    }

    pub fn log_in(&self, identity: Option<Identity>) {
        *self.account.lock() = identity;
    }

    /// Whether a tag was read for another account than the present one, and may depend on it.
    pub fn is_outdated(&self, tagging: &Tagging) -> bool {
        tagging.account.as_ref().is_some_and(|account| *account != *self.account.lock())
    }

    pub fn worktrees(&self) -> BTreeMap<String, String> {
        self.worktrees.lock().clone()
    }

    /// The `{worktree}` label that `checkout` has been given, if any.
    pub fn get_worktree_label(&self, checkout: &Checkout) -> Option<String> {
        self.worktrees.lock().get(&*checkout.root).cloned()
    }

    /// Keeps the label of a checkout that moved, because its running services are named after it.
    pub fn relocate(&self, from: &Checkout, to: &Checkout) {
        let mut worktrees = self.worktrees.lock();
        if let Some(label) = worktrees.remove(&*from.root) {
            worktrees.insert(to.root.to_string(), label);
            self.unsaved.mark_names();
        }
    }

    pub fn read(&self, site: Site<'_>) -> Tagging {
        let variable = |key| site.environment.get(key);
        let value = variable(tag::TUNNEL).unwrap_or_default();
        let mut tagging = Tagging {
            port_hint: variable("PORT").and_then(|port| port.parse().ok()),
            health_path: variable(tag::HEALTH_PATH).map(health_path),
            account: (value.contains("--") || value.to_lowercase().contains("cloud-username"))
                .then(|| self.account.lock().clone()),
            ..Tagging::default()
        };
        for named in tag::parse(value).into_iter().map(|entry| self.fill(&entry?, site)) {
            match named {
                Ok(named) if tagging.entries.contains(&named) => {}
                Ok(named) if tagging.entries.iter().any(|earlier| earlier.domain == named.domain) => {
                    let cause = format!("{} is in the list twice, and a name has one backend.", named.domain);
                    tagging.failures.push(Failure::new(
                        "invalid_tag",
                        cause,
                        "Give each port a name of its own.",
                    ));
                }
                Ok(named) => tagging.entries.push(named),
                Err(failure) => {
                    let message = format!("{}={value:.200}: {failure}", tag::TUNNEL);
                    tagging.failures.push(Failure { message, ..failure });
                }
            }
        }
        match variable(tag::HTTP_PORT).map(str::parse).transpose() {
            Ok(choice) => tagging.port_choice = choice,
            Err(failure) => tagging.failures.push(failure),
        }
        tagging
    }

    pub fn fill(&self, entry: &Entry, site: Site<'_>) -> Result<Named, Failure> {
        let under_server =
            self.account.lock().as_ref().and_then(|account| entry.name.under_server(&account.tunnel_domain));
        let domain =
            under_server.as_ref().unwrap_or(&entry.name).fill(|placeholder| self.value(placeholder, site))?;
        Ok(Named { domain, port: entry.port, backend_port: entry.backend_port })
    }

    fn value(&self, placeholder: Placeholder, site: Site<'_>) -> Result<String, Failure> {
        let unfilled = |cause: &str, fix: &str| Failure::new("unfilled_placeholder", cause, fix);
        let variable = |key| site.environment.get(key).map(str::to_owned);
        let checkout = || {
            site.checkout.ok_or_else(|| {
                unfilled(
                    "There is no folder to fill {project}, {worktree} or {branch} from.",
                    "Start the container with docker compose, which records its folder, or write the name out.",
                )
            })
        };
        let only_in_ci = |what: &str, needs: &str| {
            let fix =
                format!("Pass {needs} on to the service in GitHub Actions, and use another name elsewhere.");
            unfilled(&format!("{what} has no value here."), &fix)
        };
        match placeholder {
            Placeholder::Project => Ok(checkout()?.project()),
            Placeholder::Worktree => Ok(self.worktree(checkout()?)),
            Placeholder::Branch => match checkout()?.head() {
                Some(Head::Branch(branch)) => Ok(branch),
                Some(Head::Detached(commit)) => Ok(variable("GITHUB_HEAD_REF").unwrap_or(commit)),
                None => Err(unfilled(
                    &format!(
                        "{{branch}} has no value, because {} is not in a git repository.",
                        checkout()?.root
                    ),
                    "Start the service inside the repository, or use {worktree}.",
                )),
            },
            Placeholder::Service => site.compose_service.map(str::to_owned).ok_or_else(|| {
                unfilled(
                    "{service} has a value only in a docker compose service.",
                    "Write the service's name out.",
                )
            }),
            Placeholder::User => {
                let uid = nix::unistd::geteuid();
                let account = nix::unistd::User::from_uid(uid).ok().flatten().map(|user| user.name);
                Ok(account.or_else(|| std::env::var("USER").ok()).unwrap_or_else(|| uid.to_string()))
            }
            Placeholder::CloudUsername => {
                self.account.lock().as_ref().map(|account| account.user.clone()).ok_or_else(|| {
                    let fix = "Run `portzero login --local` or `portzero login --server URL`.";
                    unfilled("{cloud-username} has no value, because nobody is logged in.", fix)
                })
            }
            Placeholder::Machine => Ok(hostname().split('.').next().unwrap_or_default().to_owned()),
            Placeholder::Pr => variable("GITHUB_REF")
                .and_then(|reference| {
                    Some(reference.strip_prefix("refs/pull/")?.split('/').next()?.to_owned())
                })
                .ok_or_else(|| only_in_ci("{pr}", "the GITHUB_REF of a pull request")),
            Placeholder::RunId => {
                variable("GITHUB_RUN_ID").ok_or_else(|| only_in_ci("{run-id}", "GITHUB_RUN_ID"))
            }
        }
    }

    pub fn worktree(&self, checkout: &Checkout) -> String {
        let mut worktrees = self.worktrees.lock();
        if let Some(label) = worktrees.get(&*checkout.root) {
            return label.clone();
        }
        worktrees.retain(|root, _| Path::new(root).exists());
        let mut label = name::label(&checkout.folder_name());
        if worktrees.values().any(|taken| *taken == label) {
            label = name::shorten(&format!("{label}-{}", name::short_hash(&checkout.root)));
        }
        worktrees.insert(checkout.root.to_string(), label.clone());
        self.unsaved.mark_names();
        label
    }
}

pub fn hostname() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}

/// Accepts `health`, `/health` and a pasted `http://localhost:3000/health`.
fn health_path(typed: &str) -> String {
    let path =
        typed.split_once("://").map_or(typed, |(_, rest)| rest.split_once('/').map_or("", |(_, path)| path));
    format!("/{}", path.trim_start_matches('/'))
}
