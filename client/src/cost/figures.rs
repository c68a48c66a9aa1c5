//! What a commit, a branch, a pull request or some lines cost.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use jiff::civil::Date;
use portzero_cost::{Omission, Repo, TimedCommit, start_blame};
use portzero_daemon::home::Home;
use portzero_git::Checkout;
use portzero_proto::cost::api::{
    Answer, COMMIT_PREFIX_LENGTH, CONSENT_REQUIRED, CommitFilter, MAX_NODES, OWN_WORK_ONLY, Question, Report,
    ReportQuery,
};
use portzero_proto::cost::{Confidence, Figure, Provenance, Total};
use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Ledger, pulls};

#[derive(Serialize, JsonSchema)]
pub struct Cost {
    #[serde(flatten)]
    pub figure: Figure,
    /// For lines: their share of `cost_usd`, by how many of each commit's added lines they are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines_cost_usd: Option<Option<f64>>,
    /// Those that have a cost. A commit and its copy each show it, and the total counts it once.
    pub commits: Vec<CommitCost>,
}

#[derive(Serialize, JsonSchema)]
pub struct CommitCost {
    pub sha: String,
    pub subject: Option<String>,
    pub cost_usd: Option<f64>,
    pub provenance: Option<Provenance>,
}

pub fn of_commit(home: &Home, dir: &Path, revision: &str) -> Reply<Cost> {
    let ledger = Ledger::open(home, dir)?;
    ledger.cost(&[ledger.repo.resolve(revision)?]).map(|(cost, _)| cost)
}

pub fn of_branch(home: &Home, dir: &Path, branch: &str, base: Option<&str>) -> Reply<Cost> {
    // A missing consent is reported before an unknown branch.
    let listing = Repo::discover(dir).and_then(|repo| repo.start_branch_listing(branch, base));
    let ledger = Ledger::open(home, dir)?;
    ledger.sum_commits(listing?.finish()?).map(|(cost, _)| cost)
}

pub fn build_report(home: &Home, dir: &Path, since: Option<Date>, owner: Option<&str>) -> Reply<Report> {
    let mut ledger = Ledger::open(home, dir)?;
    if let Some(owner) = owner {
        ledger.standing = ledger.server.get_owner_standing(&Checkout::of(dir), owner)?;
        if ledger.standing.agreement.is_none() {
            ledger.omissions = vec![Omission::new(super::explain_missing_agreement(&ledger.standing))];
        }
    }
    let mut report: Report = ledger.server.get(&ledger.path("report"), &ReportQuery { since })?;
    let start = since.map_or(i64::MIN, convert_to_second);
    let omissions = ledger.omissions.iter().filter(|omission| !omission.ends_before(start));
    Omission::apply(omissions, &mut report.total, &mut report.missing);
    Ok(report)
}

pub fn of_pull(home: &Home, dir: &Path, number: u64) -> Reply<Cost> {
    let ledger = Ledger::open(home, dir)?;
    let (commits, caveat) = pulls::commits(&ledger, number)?;
    let (mut cost, _) = ledger.cost(&commits)?;
    cost.figure.missing.extend(caveat);
    // A server that no webhook can reach has no other way to hear of the pull request.
    if ledger.standing.post_to_pr {
        let _ = ledger.server.post::<()>(&ledger.path(&format!("pulls/{number}")), &());
    }
    Ok(cost)
}

pub fn of_lines(home: &Home, dir: &Path, file: &Path, start: u32, end: u32) -> Reply<Cost> {
    let blaming = start_blame(dir, file, start, end)?;
    let ledger = Ledger::open(home, dir)?;
    let blame = blaming.finish()?;
    let (mut cost, answer) = ledger.cost(&blame.lines.keys().cloned().collect::<Vec<_>>())?;
    let mut shares: BTreeMap<i64, f64> = BTreeMap::new();
    for (commit, charges) in &answer.carried {
        let Some(added) = ledger.checkpoint.count_added_lines(&ledger.repo, commit) else {
            cost.figure
                .missing
                .push(format!("The lines' share leaves out {commit:.7}, whose files are not in this clone."));
            continue;
        };
        for charge in charges {
            *shares.entry(*charge).or_default() += blame.lines[commit] as f64 / added.max(1) as f64;
        }
    }
    let shares =
        shares.iter().filter_map(|(id, share)| Some(answer.charges[id].entry.nanos? as f64 * share.min(1.0)));
    cost.lines_cost_usd = Some(shares.reduce(|sum, share| sum + share).map(|nanos| nanos.round() / 1e9));
    let uncommitted = blame.uncommitted;
    cost.figure.missing.extend((uncommitted > 0).then(|| format!("Lines not yet committed: {uncommitted}.")));
    Ok(cost)
}

impl Ledger {
    fn cost(&self, commits: &[String]) -> Reply<(Cost, Answer)> {
        let mut seen = HashSet::new();
        let commits = commits.iter().filter(|commit| seen.insert(*commit));
        // A commit that this clone lacks has no time.
        self.sum_commits(
            commits.map(|id| (id.clone(), self.repo.read_commit_time(id).unwrap_or(0))).collect(),
        )
    }

    fn sum_commits(&self, commits: Vec<TimedCommit>) -> Reply<(Cost, Answer)> {
        if self.standing.is_member && !self.standing.enabled {
            return Err(Failure::new(
                CONSENT_REQUIRED,
                "Cost is no longer recorded for this repository.",
                "A person sees the earlier figures with `portzero cost report`, and turns it on with `portzero cost enable`.",
            ));
        }
        let answer = self.trace(&commits)?;
        let mut figure = Figure::of(&answer.charges.values().cloned().collect::<Vec<_>>());
        figure.missing.extend(match (commits.len(), commits.len() - answer.carried.len()) {
            (0, _) => Some("There are no commits in this.".into()),
            (_, 0) => None,
            (1, _) => Some("No agent's work is recorded for this commit.".into()),
            (all, bare) => Some(format!("No agent's work is recorded for {bare} of the {all} commits.")),
        });
        figure
            .missing
            .extend((self.standing.is_member && !self.standing.sees_all()).then(|| OWN_WORK_ONLY.into()));
        let omissions = self
            .omissions
            .iter()
            .filter(|omission| commits.iter().any(|(_, time)| omission.may_affect(*time)));
        Omission::apply(omissions, &mut figure.total, &mut figure.missing);
        let commits = commits.into_iter().filter_map(|(sha, _)| {
            let Total { cost_usd, provenance, .. } =
                Total::of(answer.carried.get(&sha)?.iter().map(|id| &answer.charges[id].entry));
            Some(CommitCost { subject: self.repo.subject(&sha), sha, cost_usd, provenance })
        });
        Ok((Cost { figure, lines_cost_usd: None, commits: commits.collect() }, answer))
    }

    /// By id and reflog, and then by patch id for the commits that this leaves bare.
    fn trace(&self, commits: &[TimedCommit]) -> Reply<Answer> {
        let mut ids: Vec<_> = commits.iter().map(|(id, _)| id).collect();
        let mut first_day = self.standing.first_day;
        if commits.len() > MAX_NODES {
            let filter: CommitFilter = self.server.get(&self.path("commits"), &())?;
            ids.retain(|id| filter.prefixes.contains(&id[..COMMIT_PREFIX_LENGTH]));
            first_day = filter.first_day;
        }
        let mut answer = self.ask(&ids.into_iter().cloned().collect::<Vec<_>>())?;
        let not_before = first_day.map_or(i64::MAX, convert_to_second);
        let bare: Vec<_> = commits
            .iter()
            .filter(|(id, time)| *time >= not_before && !answer.carried.contains_key(id))
            .collect();
        let stand_ins =
            self.repo.map_in_parallel(&bare, |repo, (id, _)| (id, repo.find_equivalent_nodes(id)));
        let Answer { charges, carried } =
            self.ask(&stand_ins.iter().flat_map(|(_, nodes)| nodes.clone()).collect::<Vec<_>>())?;
        for (commit, nodes) in stand_ins {
            let ids: BTreeSet<_> =
                nodes.iter().filter_map(|node| carried.get(node)).flatten().copied().collect();
            answer.carried.extend((!ids.is_empty()).then(|| (commit.clone(), ids.into_iter().collect())));
        }
        for (id, mut charge) in charges {
            charge.entry.confidence = charge.entry.confidence.min(Confidence::Medium);
            answer.charges.entry(id).or_insert(charge);
        }
        Ok(answer)
    }

    fn ask(&self, nodes: &[String]) -> Reply<Answer> {
        nodes.chunks(MAX_NODES).try_fold(Answer::default(), |mut whole, nodes| {
            let part: Answer = self.server.post(&self.path("charges"), &Question { nodes: nodes.into() })?;
            whole.charges.extend(part.charges);
            whole.carried.extend(part.carried);
            Ok(whole)
        })
    }
}

/// Returns the start of `day` in UTC.
fn convert_to_second(day: Date) -> i64 {
    day.to_zoned_datetime(jiff::tz::TimeZone::UTC).map_or(i64::MIN, |start| start.timestamp().as_second())
}
