//! Which commits carry the work of which others. Cost stays on the commit that first took it,
//! and is found through these links, so no rewrite can double it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use git2::Oid;
use portzero_proto::cost::Link;
use serde::{Deserialize, Serialize};

use super::patch::{patch_id, patch_node, quoted_sources, squash_node};
use super::rebase::paths;
use super::reflog::{Kind, Step};
use super::{Histories, Repo};

pub(super) const LONGEST_BRANCH: usize = 250;

/// What is kept of a commit that was made in this clone.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct CommitFacts {
    pub author_second: i64,
    /// Counting these for a long blame would take longer than the blame.
    pub added_lines: Option<usize>,
}

pub struct LinkFinder<'a> {
    histories: &'a Histories<'a>,
    /// By commit id. The commits that `find_links` describes are added.
    known_commits: &'a mut BTreeMap<String, CommitFacts>,
    /// The main branch's tips at the last search for squashes. `find_links` updates them.
    searched_trunks: &'a mut Vec<String>,
    links: BTreeSet<Link>,
}

impl<'a> LinkFinder<'a> {
    pub fn new(
        histories: &'a Histories<'a>,
        known_commits: &'a mut BTreeMap<String, CommitFacts>,
        searched_trunks: &'a mut Vec<String>,
    ) -> Self {
        Self { histories, known_commits, searched_trunks, links: BTreeSet::new() }
    }

    /// Returns the links of `commits`, and those that arose from the second `since` on, in the seconds
    /// that `is_consented` accepts.
    pub fn find_links(
        mut self,
        commits: impl Iterator<Item = Oid>,
        since: i64,
        is_consented: impl Fn(i64) -> bool,
    ) -> Vec<Link> {
        let repo = self.histories.repo;
        let orphans = &self.histories.read_orphans(since).steps;
        let logs = self.histories.list_live().map(|history| &history.steps).chain([orphans]);
        // Each selected step, with the steps before it.
        let selected_steps: Vec<_> = logs
            .flat_map(|steps| (0..steps.len()).map(|index| (&steps[index], &steps[..index])))
            .filter(|(step, _)| step.second >= since && is_consented(step.second))
            .collect();
        let made = selected_steps.iter().map(|(step, _)| *step).filter(|step| step.kind.makes_commit());
        self.describe_commits(
            made.map(|step| (step.new, Some(step))).chain(commits.map(|id| (id, None))).collect(),
        );
        let known_commits: Vec<(Oid, i64)> = self
            .known_commits
            .iter()
            .filter_map(|(id, facts)| Some((id.parse().ok()?, facts.author_second)))
            .collect();
        let mut by_author_second: HashMap<i64, Vec<Oid>> = HashMap::new();
        for (id, second) in &known_commits {
            by_author_second.entry(*second).or_default().push(*id);
        }
        let mut tips = BTreeMap::new();
        for (step, earlier_steps) in selected_steps {
            for (newer, older) in repo.find_rewrites(step, earlier_steps, &by_author_second) {
                self.links.insert(build_link(newer, older));
                if !self.known_commits.contains_key(&older.to_string()) {
                    self.link_equivalent_nodes(older);
                }
            }
            tips.insert(&step.branch, step.new);
        }
        for (_, tip) in tips.into_iter().filter(|(branch, _)| !repo.is_trunk(branch)) {
            self.links.extend(repo.predict_squash_links(tip));
        }
        let searched_trunks: Vec<Oid> = self
            .searched_trunks
            .iter()
            .filter_map(|id| Some(repo.git.find_commit(id.parse().ok()?).ok()?.id()))
            .collect();
        *self.searched_trunks = repo.trunks().iter().map(Oid::to_string).collect();
        let mut absorbed = repo.find_squashes(&known_commits, &searched_trunks, self.histories.since);
        if let Some(first) = orphans.first() {
            let copies = orphans.iter().filter(|step| step.kind == Kind::Commit && is_consented(step.second));
            let copies: Vec<_> = copies.map(|step| step.new).collect();
            absorbed.extend(repo.find_replacements(&copies, &known_commits, first.second));
        }
        self.links.extend(absorbed.iter().map(|(copy, original)| build_link(copy, original)));
        for copy in absorbed.iter().map(|(copy, _)| *copy).collect::<BTreeSet<_>>() {
            self.link_equivalent_nodes(copy);
        }
        self.links.into_iter().collect()
    }

    /// Adds the facts and links of those `commits` that are not yet known. Each has the step that made it, if any.
    fn describe_commits(&mut self, mut commits: Vec<(Oid, Option<&Step>)>) {
        let mut seen = HashSet::new();
        commits.retain(|(id, _)| seen.insert(*id) && !self.known_commits.contains_key(&id.to_string()));
        let descriptions = self
            .histories
            .repo
            .map_in_parallel(&commits, |repo, (id, step)| repo.describe_commit(*id, *step));
        for (id, facts, links) in descriptions.into_iter().flatten() {
            self.known_commits.insert(id.to_string(), facts);
            self.links.extend(links);
        }
    }

    /// A `commit` that was made elsewhere may be a copy of one that this clone does not know.
    fn link_equivalent_nodes(&mut self, commit: Oid) {
        let nodes = self.histories.repo.find_equivalent_nodes(&commit.to_string());
        self.links.extend(nodes.iter().map(|node| build_link(commit, node)));
    }
}

fn build_link(newer: impl ToString, older: impl ToString) -> Link {
    Link { newer: newer.to_string(), older: older.to_string() }
}

impl Repo {
    /// Returns `(newer, older)` for each commit that `step` rewrote.
    fn find_rewrites(
        &self,
        step: &Step,
        earlier_steps: &[Step],
        by_author_second: &HashMap<i64, Vec<Oid>>,
    ) -> Vec<(Oid, Oid)> {
        let older = match step.kind {
            Kind::Amend => vec![step.old],
            Kind::CherryPick => {
                let second = self.git.find_commit(step.new).map(|commit| commit.author().when().seconds());
                let candidates = second.ok().and_then(|second| by_author_second.get(&second));
                candidates.and_then(|candidates| self.original_of(step.new, candidates)).into_iter().collect()
            }
            Kind::Commit => self.recommitted(step, earlier_steps),
            Kind::RebaseEnd { is_aborted: false } => {
                let start = earlier_steps.iter().rposition(|step| step.kind == Kind::RebaseStart);
                return start.map(|start| self.rebased(&earlier_steps[start..], step)).unwrap_or_default();
            }
            _ => Vec::new(),
        };
        older.into_iter().map(|older| (step.new, older)).collect()
    }

    /// The commits that a reset undid and this one makes again. The reflog does not tell `--soft`
    /// from `--hard`, so the evidence is a file that comes back as the reset found it, or the lines added.
    fn recommitted(&self, step: &Step, before: &[Step]) -> Vec<Oid> {
        let is_between = |step: &&Step| step.kind == Kind::Commit || step.old == step.new;
        let mut earlier =
            before.iter().rev().take(20).skip_while(is_between).take_while(|s| s.kind == Kind::Reset);
        let Some(reset) = earlier.next() else { return Vec::new() };
        let tip = earlier.last().unwrap_or(reset).old;
        let tree = |id| self.git.find_commit(id).and_then(|commit| commit.tree()).ok();
        let (found, made) = (tree(tip), tree(step.new));
        let file = |tree: &Option<git2::Tree<'_>>, path| Some(tree.as_ref()?.get_path(path).ok()?.id());
        let changed = paths(self.change_of(step.new));
        let restored: Vec<_> =
            changed.iter().filter(|path| file(&found, path) == file(&made, path)).collect();
        let is_whole =
            found.as_ref().map(git2::Tree::id) == made.as_ref().map(git2::Tree::id) && step.old == reset.new;
        let is_restored = |id: &Oid| {
            let touched = paths(self.change_of(*id));
            is_whole || restored.iter().any(|path| touched.contains(*path)) || self.is_absorbed(*id, step.new)
        };
        self.between(&[reset.new], &[tip]).take(LONGEST_BRANCH).filter(is_restored).collect()
    }

    /// Returns the links that depend on the commit `id` alone. `step` made it, if a reflog shows that.
    fn describe_commit(&self, id: Oid, step: Option<&Step>) -> Option<(Oid, CommitFacts, Vec<Link>)> {
        let commit = self.git.find_commit(id).ok()?;
        let mut links: Vec<_> = quoted_sources(&commit).iter().map(|source| build_link(id, source)).collect();
        let change = self.change_of(id);
        let added_lines = change.as_ref().and_then(|change| Some(change.stats().ok()?.insertions()));
        if let Some(patch) = patch_id(change) {
            links.push(build_link(patch_node(patch), id));
            match step {
                Some(step) if step.kind == Kind::CherryPick => links.push(build_link(id, patch_node(patch))),
                // `git merge --squash` leaves nothing in the reflog.
                Some(step) if step.kind == Kind::Commit && self.is_trunk(&step.branch) => {
                    links.push(build_link(id, squash_node(patch)))
                }
                _ => {}
            }
        }
        Some((id, CommitFacts { author_second: commit.author().when().seconds(), added_lines }, links))
    }

    /// A forge squashes where no reflog sees it, but the patch id of the result is known beforehand.
    fn predict_squash_links(&self, tip: Oid) -> Vec<Link> {
        let mut links = Vec::new();
        let bases: BTreeSet<_> =
            self.trunks().iter().flat_map(|trunk| self.git.merge_base(*trunk, tip)).collect();
        for base in bases {
            let commits: Vec<_> = self.between(&[base], &[tip]).take(LONGEST_BRANCH + 1).collect();
            if let Some(patch) =
                patch_id(self.change(Some(base), tip).filter(|_| commits.len() <= LONGEST_BRANCH))
            {
                links.extend(commits.iter().map(|commit| build_link(squash_node(patch), commit)));
            }
        }
        links
    }
}
