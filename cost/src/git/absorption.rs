//! Follows rewrites by the lines that commits add, where neither a reflog nor a patch id shows them.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use git2::{Commit, Oid};

use super::Repo;
use super::lineage::LONGEST_BRANCH;
use crate::edit_text::MIN_FRAGMENT_BYTES;

/// How long before a commit the ones that it absorbs may have been made.
const MAX_AGE_SECONDS: i64 = 30 * 86_400;
/// A commit absorbs another if it adds more than this share of its added lines.
const MIN_COMMIT_SHARE: f64 = 0.5;
/// The same for a branch that may be a parallel attempt at the same change.
const MIN_BRANCH_SHARE: f64 = 0.8;

/// A commit and its author's time.
pub type DatedCommit = (Oid, i64);

impl Repo {
    /// Whether `copy` adds most of the lines that `original` added.
    pub(super) fn is_absorbed(&self, original: Oid, copy: Oid) -> bool {
        self.measure_absorption(self.find_parent(original), original, copy) > MIN_COMMIT_SHARE
    }

    /// Returns `(copy, original)` for each of `copies` that amends, replays or absorbs one of `known`
    /// which is on no local branch any more. `since` is the second of the first copy.
    pub(super) fn find_replacements(
        &self,
        copies: &[Oid],
        known: &[DatedCommit],
        since: i64,
    ) -> Vec<(Oid, Oid)> {
        let mut by_path: HashMap<_, Vec<_>> = HashMap::new();
        for original in self.exclude_reachable(known, self.list_tips("refs/heads/*"), since) {
            for path in self.list_commit_paths(original) {
                by_path.entry(path).or_default().push(original);
            }
        }
        let mut pairs = Vec::new();
        for copy in copies.iter().take_while(|_| !by_path.is_empty()).flat_map(|id| self.git.find_commit(*id))
        {
            let paths = self.list_commit_paths(copy.id());
            let candidates: BTreeSet<_> =
                paths.iter().filter_map(|path| by_path.get(path)).flatten().collect();
            let originals =
                candidates.into_iter().flat_map(|id| self.git.find_commit(*id)).filter(|original| {
                    may_follow(original, &copy)
                        && (has_same_origin(original, &copy) || self.is_absorbed(original.id(), copy.id()))
                        && !self.git.graph_descendant_of(copy.id(), original.id()).unwrap_or(true)
                });
            pairs.extend(originals.map(|original| (copy.id(), original.id())));
        }
        pairs
    }

    /// Returns `(squash, original)` for the commits of each unmerged branch of `known` that a commit on the
    /// main branch absorbs. Commits that `searched_trunks` reach, or older than the second `since`, are skipped.
    pub(super) fn find_squashes(
        &self,
        known: &[DatedCommit],
        searched_trunks: &[Oid],
        since: i64,
    ) -> Vec<(Oid, Oid)> {
        let trunks = self.trunks();
        let squashes: Vec<_> = if searched_trunks.is_empty() {
            self.walk_commits(trunks.clone(), since).collect()
        } else {
            let commits = self.between(searched_trunks, &trunks).flat_map(|id| self.git.find_commit(id));
            commits.filter(|commit| commit.time().seconds() >= since).collect()
        };
        let Some(oldest) = squashes.iter().map(|commit| commit.time().seconds()).min() else {
            return Vec::new();
        };
        let unmerged = self.exclude_reachable(known, trunks.clone(), oldest);
        let parents: HashSet<_> = unmerged.iter().filter_map(|id| self.find_parent(*id)).collect();
        // Each tip with its own files, which rule most out before their branch is computed.
        let tips: Vec<_> = unmerged
            .difference(&parents)
            .map(|tip| (*tip, self.list_commit_paths(*tip), OnceCell::new()))
            .collect();
        let mut pairs = Vec::new();
        for squash in squashes.iter().filter(|commit| commit.parent_count() == 1 && !tips.is_empty()) {
            let paths: HashSet<_> = self.list_commit_paths(squash.id()).into_iter().collect();
            let branches = tips
                .iter()
                .filter(|(_, own_paths, _)| {
                    own_paths.is_empty() || own_paths.iter().any(|path| paths.contains(path))
                })
                .filter_map(|(tip, _, branch)| {
                    branch.get_or_init(|| self.describe_branch(*tip, &trunks)).as_ref()
                });
            let candidates = branches.filter(|Branch { tip, paths: changed, .. }| {
                may_follow(tip, squash) && changed.iter().all(|path| paths.contains(path))
            });
            let shares = candidates.map(|branch| {
                (self.measure_absorption(Some(branch.base), branch.tip.id(), squash.id()), branch)
            });
            let best = shares.max_by(|(left, a), (right, b)| {
                left.total_cmp(right).then((a.paths.len(), a.tip.time()).cmp(&(b.paths.len(), b.tip.time())))
            });
            let Some((_, branch)) = best.filter(|(share, _)| *share > MIN_BRANCH_SHARE) else { continue };
            let commits = self.between(&[branch.base], &[branch.tip.id()]).take(LONGEST_BRANCH);
            let originals: Vec<_> = commits.flat_map(|id| self.git.find_commit(id)).collect();
            // A copy of the branch's largest commit is no squash of the others.
            if !originals.iter().any(|original| has_same_origin(original, squash)) {
                pairs.extend(originals.iter().map(|original| (squash.id(), original.id())));
            }
        }
        pairs
    }

    fn describe_branch(&self, tip: Oid, trunks: &[Oid]) -> Option<Branch<'_>> {
        let base = self.git.merge_base_many(&[&[tip], trunks].concat()).ok()?;
        Some(Branch {
            tip: self.git.find_commit(tip).ok()?,
            base,
            paths: self.list_changed_paths(Some(base), tip),
        })
    }

    /// Returns those of `known` that `tips` do not reach, and that a commit from the second `since` on may absorb.
    fn exclude_reachable(&self, known: &[DatedCommit], tips: Vec<Oid>, since: i64) -> HashSet<Oid> {
        let recent = known.iter().filter(|(_, second)| *second >= since - MAX_AGE_SECONDS);
        let earliest = recent.clone().map(|(_, second)| *second).min().unwrap_or(i64::MAX);
        let mut remaining: HashSet<_> = recent.map(|(id, _)| *id).collect();
        for commit in self.walk_commits(tips, earliest) {
            remaining.remove(&commit.id());
        }
        remaining
    }

    /// Returns the share of the lines added from `base` to `tip` that `copy` adds too.
    fn measure_absorption(&self, base: Option<Oid>, tip: Oid, copy: Oid) -> f64 {
        let mut added_count = 0;
        let mut shared_count = 0;
        for path in self.list_changed_paths(base, tip) {
            let files = [base, Some(tip), self.find_parent(copy), Some(copy)]
                .map(|commit| self.read_file(commit, &path));
            let [base_lines, tip_lines, parent_lines, copy_lines] = files.each_ref().map(|file| {
                let lines = file.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
                lines.filter(|line| line.len() >= MIN_FRAGMENT_BYTES).collect::<HashSet<_>>()
            });
            for line in tip_lines.difference(&base_lines) {
                added_count += 1;
                shared_count += u32::from(copy_lines.contains(line) && !parent_lines.contains(line));
            }
        }
        f64::from(shared_count) / f64::from(added_count.max(1))
    }
}

struct Branch<'a> {
    tip: Commit<'a>,
    /// Its merge base with the main branch.
    base: Oid,
    paths: Vec<PathBuf>,
}

fn may_follow(original: &Commit, copy: &Commit) -> bool {
    original.id() != copy.id()
        && (0..=MAX_AGE_SECONDS).contains(&(copy.time().seconds() - original.time().seconds()))
}

/// An amend keeps the author, the author's time and the parent. A rebase keeps the subject instead.
fn has_same_origin(original: &Commit, copy: &Commit) -> bool {
    original.author().when() == copy.author().when()
        && original.author().email_bytes() == copy.author().email_bytes()
        && (original.parent_ids().eq(copy.parent_ids()) || original.summary_bytes() == copy.summary_bytes())
}
