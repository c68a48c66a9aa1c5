//! Resolves the owner of the caller's checkout, and asks the user when it is ambiguous.

use std::io::{self, IsTerminal, Write};

use portzero_daemon::cloud::owner::{Choice, OwnerResolver, Selection};
use portzero_proto::cloud::owner::{Owner, OwnerSource, build_ambiguity_failure};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;
use serde::{Serialize, Serializer};

use super::{Account, with_account};
use crate::output::{self, Text};

const OWNER_COMMAND: &str = "portzero repository owner";

/// Whether the user may be asked. The MCP server's stdin is its transport.
#[derive(Clone, Copy, PartialEq)]
pub enum Prompt {
    InTerminal,
    Never,
}

/// An upload's result, with the account that it went to.
#[derive(Serialize)]
pub struct Owned<T> {
    #[serde(serialize_with = "serialize_name")]
    pub owner: Owner,
    #[serde(flatten)]
    value: T,
}

impl<T> std::ops::Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

fn serialize_name<S: Serializer>(owner: &Owner, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&owner.name)
}

impl Account {
    pub async fn load_owner_resolver(&self) -> Reply<OwnerResolver> {
        let checkout = self.checkout.as_ref().ok_or_else(|| {
            Failure::new(
                "dir_required",
                "Your checkout is not known.",
                "Pass `dir`, its absolute path, or set `all`.",
            )
        })?;
        OwnerResolver::load(&self.api, &self.home, checkout).await
    }
}

/// Selects the owner. The user's answer to a prompt is stored at once, so that they are asked only once.
pub async fn resolve_owner(
    resolver: &OwnerResolver,
    requested: Option<&str>,
    prompt: Prompt,
) -> Reply<Choice> {
    let candidates = match resolver.select_owner(requested)? {
        Selection::Chosen(choice) => return Ok(choice),
        Selection::Ambiguous(candidates) => candidates,
    };
    if prompt == Prompt::Never {
        return Err(build_ambiguity_failure(&candidates, OWNER_COMMAND));
    }
    let choice = Choice::from_request(prompt_for_owner(&candidates, OWNER_COMMAND)?);
    resolver.finish_operation(&choice).await.iter().for_each(output::note);
    Ok(Choice { source: OwnerSource::Remembered, ..choice })
}

/// Runs `upload` with the name of the checkout's owner. `requested` becomes the owner if it succeeds.
pub fn upload_to_owner<T>(
    requested: Option<&str>,
    upload: impl AsyncFnOnce(&Account, String) -> Reply<T>,
) -> anyhow::Result<Owned<T>> {
    with_account(async |account| {
        let resolver = account.load_owner_resolver().await?;
        let choice = resolve_owner(&resolver, requested, Prompt::InTerminal).await?;
        let value = upload(&account, choice.owner.name.clone()).await?;
        resolver.finish_operation(&choice).await.iter().for_each(output::note);
        Ok(Owned { owner: choice.owner, value })
    })
}

/// Asks for one of `candidates`. Without a terminal or an answer it fails, and the fix names `command`.
pub fn prompt_for_owner(candidates: &[Owner], command: &str) -> Reply<Owner> {
    let answer = if io::stdin().is_terminal() && io::stderr().is_terminal() {
        read_answer(candidates).ok().flatten()
    } else {
        None
    };
    answer.ok_or_else(|| build_ambiguity_failure(candidates, command))
}

/// Reads a candidate's name or number. There is no default, so an empty line returns None.
fn read_answer(candidates: &[Owner]) -> io::Result<Option<Owner>> {
    let mut stderr = io::stderr();
    writeln!(
        stderr,
        "Who owns this checkout's tunnels, threads, reviews and cost? A team's members can read them."
    )?;
    for (index, candidate) in candidates.iter().enumerate() {
        writeln!(stderr, "  {}. {}", index + 1, Text(candidate))?;
    }
    loop {
        write!(stderr, "Number or name, or Enter to cancel: ")?;
        let line = io::stdin().lines().next().transpose()?.unwrap_or_default();
        let answer = line.trim();
        if answer.is_empty() {
            return Ok(None);
        }
        // The number comes first: a team can be named "1".
        let by_number =
            answer.parse::<usize>().ok().and_then(|number| candidates.get(number.checked_sub(1)?));
        let by_name = candidates.iter().find(|candidate| candidate.name.eq_ignore_ascii_case(answer));
        if let Some(owner) = by_number.or(by_name) {
            return Ok(Some(owner.clone()));
        }
    }
}
