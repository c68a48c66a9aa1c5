//! `feedback`: reviewers' threads.

use std::fmt::{self, Display};

use portzero_proto::cloud::feedback::{Event, Thread, ThreadQuery, ThreadStatus, Threads, reference};

use super::Outcome;
use super::deletion::confirm_deletion;
use crate::cloud::owner::Prompt;
use crate::cloud::thread_listing::ThreadScope;
use crate::cloud::with_account;
use crate::output::{self, BOLD, DIM, Output, Text};

#[derive(clap::Subcommand)]
pub enum Args {
    /// List the threads of this repository and branch
    List {
        /// open, fix_proposed or resolved
        #[arg(long, default_value = "open", value_parser = status)]
        status: ThreadStatus,
        /// Every repository and branch
        #[arg(long)]
        all: bool,
        /// List this team's threads, or with your own name yours. The checkout's owner stays as it is
        #[arg(long, value_name = "NAME", conflicts_with = "all")]
        team: Option<String>,
    },
    /// Show one thread
    Show {
        /// The thread, as in PZ-12
        thread: String,
    },
    /// Add a comment
    Reply {
        /// The thread, as in PZ-12
        thread: String,
        /// The comment
        text: String,
    },
    /// Propose a commit as the fix
    Fix {
        /// The thread, as in PZ-12
        thread: String,
        /// The commit that fixes it
        #[arg(long, default_value = "HEAD")]
        commit: String,
        /// What was changed, for the reviewer
        #[arg(long, short = 'm')]
        summary: String,
    },
    /// Mark a thread as resolved
    Resolve {
        /// The thread, as in PZ-12
        thread: String,
    },
    /// Open a thread again
    Reopen {
        /// The thread, as in PZ-12
        thread: String,
    },
    /// Delete a thread, with its comments and fixes
    Delete {
        /// The thread, as in PZ-12
        thread: String,
        /// Do not ask for confirmation
        #[arg(long, short)]
        yes: bool,
    },
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let thread = match self {
            Self::List { status, all, team } => {
                let query = ThreadQuery { status: Some(status), ..ThreadQuery::default() };
                let checkout = ThreadScope::Checkout { team: team.as_deref(), prompt: Prompt::InTerminal };
                let scope = if all { ThreadScope::All } else { checkout };
                let listing = with_account(async |account| account.list_threads(query, scope).await)?;
                listing.notes.iter().for_each(output::note);
                return output.report(&listing, |listing| list(&listing.page, status, all));
            }
            Self::Show { thread } => with_account(async |account| account.thread(&thread).await),
            Self::Reply { thread, text } => with_account(async |account| account.reply(&thread, text).await),
            Self::Fix { thread, commit, summary } => with_account(async |account| {
                account.propose_fix(&thread, &commit, summary, Default::default()).await
            }),
            Self::Resolve { thread } => {
                with_account(async |account| account.set_status(&thread, ThreadStatus::Resolved).await)
            }
            Self::Reopen { thread } => {
                with_account(async |account| account.set_status(&thread, ThreadStatus::Open).await)
            }
            Self::Delete { thread, yes } => return delete_thread(&thread, yes, output),
        }?;
        output.report(&thread, |thread| whole(thread).to_string())
    }
}

fn status(typed: &str) -> Result<ThreadStatus, &'static str> {
    serde_json::from_value(typed.to_ascii_lowercase().replace('-', "_").into())
        .map_err(|_| "use open, fix_proposed or resolved")
}

fn list(Threads { threads, omitted }: &Threads, status: ThreadStatus, all: bool) -> String {
    if threads.is_empty() {
        return format!(
            "No {status} threads{}",
            if all { "." } else { " on this branch. --all looks everywhere." }
        );
    }
    let lines = threads.iter().map(|thread| {
        let first = thread.comments.first().map(|comment| {
            format!("{}: {}", comment.author, comment.body.lines().next().unwrap_or_default())
        });
        format!(
            "{BOLD}{:7}{BOLD:#} {}  {:.100}",
            Text(&thread.reference),
            Text(&thread.route),
            Text(first.unwrap_or_default())
        )
    });
    lines.chain((*omitted > 0).then(|| format!("and {omitted} older ones"))).collect::<Vec<_>>().join("\n")
}

fn whole(thread: &Thread) -> impl Display {
    fmt::from_fn(move |f| {
        writeln!(f, "{BOLD}{}{BOLD:#}  {}", Text(&thread.reference), thread.status)?;
        writeln!(
            f,
            "  page:    {}{}  {DIM}{}{DIM:#}",
            Text(&thread.domain),
            Text(&thread.route),
            Text(&thread.viewport)
        )?;
        writeln!(f, "  element: {}  \"{}\"", Text(&thread.selector), Text(&thread.text))?;
        let [branch, commit] =
            [&thread.branch, &thread.commit].map(|value| Text(value.as_deref().unwrap_or("-")));
        writeln!(f, "  served:  {branch} at {commit:.12}")?;
        for event in thread.list_events() {
            write_event(f, event)?;
        }
        write!(f, "\n{DIM}{}{DIM:#}", Text(&thread.url))
    })
}

fn write_event(f: &mut fmt::Formatter<'_>, event: Event) -> fmt::Result {
    let format_author = |name: &str, is_member| {
        format!("{BOLD}{}{BOLD:#}{}", Text(name), if is_member { "" } else { " (reviewer)" })
    };
    match event {
        Event::Comment(comment) => {
            let author = format_author(&comment.author, comment.is_member);
            writeln!(f, "\n{author}  {DIM}{:.0}{DIM:#}", comment.created_at)?;
            comment.body.lines().try_for_each(|line| writeln!(f, "  {}", Text(line)))
        }
        Event::Fix(fix) => {
            writeln!(f, "\nFix {:.12} by {}: {}", Text(&fix.commit), Text(&fix.author), Text(&fix.summary))
        }
        Event::StatusChange(change) => {
            let author = format_author(change.get_author_label(), change.is_member);
            writeln!(f, "\n{author} {} this thread  {DIM}{:.0}{DIM:#}", change.get_verb(), change.created_at)
        }
    }
}

fn delete_thread(thread: &str, is_confirmed: bool, output: Output) -> Outcome {
    if !is_confirmed {
        let Thread { reference, repository, comments, .. } =
            with_account(async |account| account.thread(thread).await)?;
        let excerpt = comments.first().map_or("", |comment| &comment.body);
        confirm_deletion(&format!(
            "{reference} of {repository} (\"{excerpt:.60}\"), with its comments and fixes"
        ))?;
    }
    let deleted = with_account(async |account| account.delete_thread(thread).await)?;
    output.report(&deleted, |deleted| format!("Deleted {}.", reference(deleted.id)))
}
