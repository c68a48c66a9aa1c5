//! `portzero cost`.

mod disable;
mod enable;
mod settings;
mod status;
mod views;

use std::path::PathBuf;

use anyhow::Context;
use jiff::civil::Date;
use portzero_daemon::home::Home;

use super::Outcome;
use crate::cost::figures;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Read the server's terms, and agree to recording cost for this repository
    Enable(enable::Args),
    /// Stop recording, and perhaps delete what was recorded
    Disable(disable::Args),
    /// Say whether cost is recorded here, and what the last session cost
    Status,
    /// What a commit cost
    Commit {
        /// A full or short id, or a ref
        #[arg(default_value = "HEAD")]
        sha: String,
    },
    /// What a branch's own commits cost
    Branch {
        /// The branch
        #[arg(default_value = "HEAD")]
        name: String,
        /// Leave out this one's commits, instead of the main branch's
        #[arg(long, value_name = "REF")]
        base: Option<String>,
    },
    /// What a pull request cost
    Pr {
        /// Its number on GitHub
        #[arg(value_parser = |typed: &str| typed.trim_start_matches('#').parse::<u64>())]
        number: u64,
    },
    /// What the commits behind some lines cost, and those lines' share
    Lines {
        /// A file in this repository
        file: PathBuf,
        /// The first line, counted from 1
        start: u32,
        /// The last line
        end: u32,
    },
    /// Totals by day, model, agent, branch, person and review thread
    Report {
        /// Only from this day on, in UTC
        #[arg(long, value_name = "YYYY-MM-DD")]
        since: Option<Date>,
        /// From the ledger of this team, or with your own name from yours
        #[arg(long, value_name = "NAME")]
        team: Option<String>,
    },
    /// Show or change who sees the figures, and what goes to GitHub
    Settings(settings::Args),
}

impl Args {
    pub fn run(self, output: Output) -> Outcome {
        let (home, dir) = (&Home::locate()?, &std::env::current_dir().context("The current folder is gone")?);
        let cost = match self {
            Self::Enable(args) => return args.run(home, dir, output),
            Self::Disable(args) => return args.run(home, dir, output),
            Self::Status => return status::run(home, dir, output),
            Self::Settings(args) => return args.run(dir, output),
            Self::Report { since, team } => {
                return output
                    .report(&figures::build_report(home, dir, since, team.as_deref())?, views::report);
            }
            Self::Commit { sha } => figures::of_commit(home, dir, &sha),
            Self::Branch { name, base } => figures::of_branch(home, dir, &name, base.as_deref()),
            Self::Pr { number } => figures::of_pull(home, dir, number),
            Self::Lines { file, start, end } => figures::of_lines(home, dir, &file, start, end),
        };
        output.report(&cost?, views::cost)
    }
}
