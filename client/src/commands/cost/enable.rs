//! `cost enable`.

use std::io::{self, Write};
use std::path::Path;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use portzero_cost::Repo;
use portzero_daemon::cloud::owner::{Choice, OwnerResolver};
use portzero_daemon::home::Home;
use portzero_git::Checkout;
use portzero_proto::cloud::owner::OwnerSource;
use portzero_proto::cost::api::{CONSENT_REQUIRED, Consent, RECORDED_ELSEWHERE, Standing, Terms};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;

use crate::cloud::owner::{Prompt, resolve_owner};
use crate::commands::Outcome;
use crate::cost::{Ledger, Server, ensure_cost_identity};
use crate::output::{self, Output, Text, confirms};

#[derive(clap::Args)]
pub struct Args {
    /// Accept the terms without being asked
    #[arg(long, short)]
    yes: bool,
    /// Also import your work from this day on
    #[arg(long, value_name = "YYYY-MM-DD")]
    since: Option<Date>,
    /// Record in this team's ledger, or with your own name in yours. It becomes the checkout's owner
    #[arg(long, value_name = "NAME")]
    team: Option<String>,
    /// Stop recording your work in this repository's other ledger
    #[arg(long)]
    switch: bool,
}

impl Args {
    pub fn run(self, home: &Home, dir: &Path, output: Output) -> Outcome {
        Repo::discover(dir)?;
        let since = self
            .since
            .map(|day| day.to_zoned_datetime(TimeZone::system()))
            .transpose()?
            .map(|day| day.timestamp());
        let server = Server::new()?;
        let checkout = Checkout::of(dir);
        let mut resolver = server.load_owner_resolver(&checkout)?;
        let choice = server.block_on(select_ledger_owner(&resolver, self.team.as_deref(), self.switch))?;
        let terms: Terms = server.get("terms", &())?;
        let text: Vec<_> = terms.text.lines().map(|line| Text(line).to_string()).collect();
        let shown = format!("The server's terms, version {}:\n\n{}\n", Text(&terms.version), text.join("\n"));
        if output.json {
            writeln!(io::stderr(), "{shown}")?
        } else {
            output::print(shown).map(drop)?
        }
        if !self.yes && !confirms(&format!("Do you agree, for the ledger of {}?", Text(&choice.owner)))? {
            let fix = "To agree without a terminal, add --yes.";
            return Err(Failure::new(
                CONSENT_REQUIRED,
                "The terms were not accepted, so nothing is recorded.",
                fix,
            )
            .into());
        }
        let previous_standings = server.list_standings(&checkout)?;
        let consent = Consent {
            repository: ensure_cost_identity(&checkout),
            team: Some(choice.owner.name.clone()),
            terms_version: terms.version,
            since,
            switch: self.switch,
        };
        let standing: Standing = match server.post("consents", &consent) {
            Err(conflict)
                if conflict.code == RECORDED_ELSEWHERE
                    && !self.yes
                    && confirms(&format!("{} Switch?", Text(&conflict.message)))? =>
            {
                server.post("consents", &Consent { switch: true, ..consent })?
            }
            result => result?,
        };
        checkout.confirm_identity();
        resolver.set_agreed_ledger(standing.clone());
        server.block_on(resolver.finish_operation(&choice)).iter().for_each(output::note);
        for previous in
            previous_standings.iter().filter(|other| other.agreement.is_some() && other.id != standing.id)
        {
            output::note(format!(
                "Your work is no longer recorded in the ledger of {}. What it has recorded stays there.",
                previous.owner
            ));
        }
        Ledger::open(home, dir)?.omissions.iter().for_each(|omission| output::note(&omission.message));
        output.report(&standing, |standing| {
            let from = self.since.map_or("now".into(), |day| day.to_string());
            let hook = "`portzero agents setup` has each agent report when its session ends.";
            let owner = Text(&standing.owner);
            format!(
                "Cost is recorded from {from} on, in the ledger of {owner}: {}\n{hook}",
                Text(&standing.url)
            )
        })
    }
}

/// Returns the checkout's owner. If none was chosen and a ledger records the user's work already, it returns
/// that ledger's account instead, which does not become the owner.
async fn select_ledger_owner(resolver: &OwnerResolver, team: Option<&str>, switch: bool) -> Reply<Choice> {
    if team.is_none()
        && !switch
        && !resolver.has_remembered_owner()
        && let Some(name) = resolver.find_ledger_owner()
    {
        return Ok(Choice { owner: resolver.get_account(&name)?, source: OwnerSource::Default });
    }
    resolve_owner(resolver, team, Prompt::InTerminal).await
}
