//! `cost status`. It works logged out and offline too.

use std::fmt;
use std::path::Path;

use portzero_cost::NOT_A_REPOSITORY;
use portzero_daemon::cloud::owner::Selection;
use portzero_daemon::home::Home;
use portzero_git::Checkout;
use portzero_proto::cost::api::{CONSENT_REQUIRED, Standing};
use portzero_proto::cost::{Agent, Total};
use portzero_proto::fault::Failure;
use serde::Serialize;

use crate::commands::{Outcome, agents};
use crate::cost::{self, Ledger, NOT_LOGGED_IN};
use crate::output::{Output, Text};

#[derive(Serialize)]
struct Status {
    /// Null when that could not be found out.
    enabled: Option<bool>,
    ledger: Option<Standing>,
    last_session: Option<LastSession>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct LastSession {
    agent: Agent,
    #[serde(flatten)]
    total: Total,
}

pub fn run(home: &Home, dir: &Path, output: Output) -> Outcome {
    let last_session = cost::latest_session(home, dir)?.map(|(agent, total)| LastSession { agent, total });
    let (enabled, ledger, mut notes) = match Ledger::open(home, dir) {
        Ok(Ledger { server, standing, omissions, .. }) => {
            let mut notes: Vec<_> = omissions.into_iter().map(|omission| omission.message).collect();
            let standings = server.list_standings(&Checkout::of(dir))?;
            for other in standings.iter().filter(|other| other.id != standing.id && cost::is_readable(other))
            {
                notes.push(format!("{0} has a ledger too: `portzero cost report --team {0}`.", other.owner));
            }
            if standing.agreement.is_some() {
                let resolver = server.load_owner_resolver(&Checkout::of(dir))?;
                if let Ok(Selection::Chosen(choice)) = resolver.select_owner(None) {
                    notes.extend(resolver.describe_ledger_mismatch(&choice.owner));
                }
            }
            (Some(standing.agreement.is_some()), Some(standing), notes)
        }
        Err(Failure { code, message, fix }) => {
            let is_off = [CONSENT_REQUIRED, NOT_LOGGED_IN, NOT_A_REPOSITORY].contains(&code.as_str());
            (
                is_off.then_some(false),
                None,
                vec![if code == NOT_LOGGED_IN { message } else { format!("{message} {fix}") }],
            )
        }
    };
    notes.extend(agents::find_outdated_hook().map(|problem| format!("{} {}", problem.cause, problem.fix)));
    output.report(&Status { enabled, ledger, last_session, notes }, |status| {
        status.to_string().trim_end().to_owned()
    })
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Recording:  {}",
            self.enabled.map_or("unknown", |enabled| if enabled { "on" } else { "off" })
        )?;
        if let Some(standing) = &self.ledger {
            if let Some(agreed) = &standing.agreement {
                writeln!(
                    f,
                    "Agreed:     by {} at {}, terms {}",
                    Text(&agreed.by),
                    agreed.at,
                    Text(&agreed.terms_version)
                )?;
            }
            writeln!(f, "Visibility: {}\nLedger:     {}", standing.visibility, Text(&standing.url))?;
        }
        if let Some(LastSession { agent, total }) = &self.last_session {
            writeln!(f, "{}", cost::passing_line(&format!("The last {} session here", agent.id()), total))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{}", Text(note)))
    }
}
