//! Seeded random histories, with queries from two clones. A model knows what each commit must cost.

use std::collections::BTreeMap;
use std::path::PathBuf;

use portzero_cost::Repo;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::ledger::MemoryLedger;
use crate::shop::Shop;

const STEP_COUNT: usize = 40;

struct Worktree {
    name: String,
    /// The output tokens of the requests whose edits are uncommitted, and of those that are stashed.
    uncommitted_tokens: u64,
    /// Its own commits, oldest first, by the output tokens that each contains.
    commits: Vec<u64>,
}

struct Model<'a> {
    shop: &'a Shop,
    ledger: MemoryLedger<'a>,
    random: TestRng,
    main: PathBuf,
    worktrees: Vec<Worktree>,
    /// Every commit that ever existed, with the output tokens that it must show.
    expected: BTreeMap<String, u64>,
    /// The commits that were replaced since the last query from the first clone.
    replaced_commits: Vec<String>,
    total_tokens: u64,
    serial: u64,
    log: Vec<String>,
}

impl Model<'_> {
    fn choose(&mut self, count: usize) -> usize {
        self.random.next_u32() as usize % count
    }

    fn get_directory(&self, index: usize) -> PathBuf {
        self.shop.home.join(&self.worktrees[index].name)
    }

    fn run_script(&mut self, index: usize, script: &str) -> String {
        self.log.push(format!("{}: {script}", self.worktrees[index].name));
        self.shop.sh_in(&self.get_directory(index), script)
    }

    /// Takes the worktree's last commits as those of its `commits`.
    fn expect_commits(&mut self, index: usize) {
        let ids = self.shop.sh_in(&self.get_directory(index), "git rev-list --max-count=50 HEAD");
        self.expected
            .extend(ids.lines().map(String::from).zip(self.worktrees[index].commits.iter().copied().rev()));
    }

    /// Runs a `script` that rewrites the worktree's commits.
    fn rewrite_commits(&mut self, index: usize, script: &str) {
        let replaced = self.run_script(
            index,
            &format!("old=$(git rev-parse HEAD); ({script}) >&2; git rev-list HEAD..$old"),
        );
        self.replaced_commits.extend(replaced.lines().map(String::from));
    }

    fn add_worktree(&mut self) {
        // Three paths serve all worktrees, so paths are reused.
        let mut names = ["first", "second", "third"].into_iter();
        let Some(name) = names.find(|name| self.worktrees.iter().all(|worktree| worktree.name != *name))
        else {
            return;
        };
        self.log.push(format!("add {name}"));
        self.shop.sh_in(&self.main, &format!("git worktree add -q ../{name} -b topic-{}", self.serial));
        self.worktrees.push(Worktree { name: name.into(), uncommitted_tokens: 0, commits: Vec::new() });
    }

    /// One turn of one of three sessions, which may end in a commit.
    fn run_turn(&mut self, index: usize) {
        let (session, ending, file_index) = (self.choose(3), self.choose(4), self.choose(2));
        let agent = self.shop.agent_in(&format!("session-{session}"), &self.get_directory(index));
        let branch = self.shop.sh_in(&agent.dir, "git branch --show-current");
        let (file, line) = (format!("{branch}-{file_index}"), format!("line number {}", self.serial));
        let tokens = self.serial * 1000;
        agent.runs(1, "ls");
        match self.choose(2) {
            0 => agent.edit_files(tokens, &[&file], &line),
            _ => agent.runs(tokens, &format!("echo {line} >> {file}")),
        };
        self.log
            .push(format!("{}: session {session} edits {file}, ending {ending}", self.worktrees[index].name));
        self.worktrees[index].uncommitted_tokens += tokens + 111;
        self.total_tokens += tokens + 111;
        match ending {
            0 => agent.runs(10, "git add -A && git commit -m agent"),
            1 => agent.runs(10, "git add -A && git commit -qm agent"),
            _ => agent.runs(10, "git status"),
        };
        agent.says(100);
        if ending < 2 {
            self.take_uncommitted(index, 0);
        }
    }

    /// Notes a new commit, which has the uncommitted work and `carried_tokens`.
    fn take_uncommitted(&mut self, index: usize, carried_tokens: u64) {
        let worktree = &mut self.worktrees[index];
        worktree.commits.push(std::mem::take(&mut worktree.uncommitted_tokens) + carried_tokens);
        self.expect_commits(index);
    }

    fn remove_worktree(&mut self, index: usize) {
        // Its uncommitted work is discarded, and only a sync can know that it was this repository's.
        if self.worktrees[index].uncommitted_tokens > 0 || self.choose(2) == 0 {
            self.query(false);
        }
        let branch = self.run_script(index, "git branch --show-current");
        let name = self.worktrees.remove(index).name;
        let cleanup = ["", "git branch -d"][self.choose(2)].replace("-d", &format!("-d {branch}"));
        // Their reflog goes with the worktree. The commits that replaced them must still have their whole cost.
        self.expected.retain(|commit, _| !self.replaced_commits.contains(commit));
        let script =
            format!("git merge -q --no-edit {branch}; git worktree remove --force ../{name}; {cleanup}");
        self.shop.sh_in(&self.main, &script);
        self.log.push(script);
    }

    fn move_repository(&mut self) {
        let moved = self.shop.home.join(format!("shop-{}", self.serial));
        std::fs::rename(std::mem::replace(&mut self.main, moved), &self.main).unwrap();
        self.shop.sh_in(&self.main, "git worktree repair");
        self.log.push("move".into());
    }

    /// Checks every answer. The second clone knows only what the first has recorded, so it may lack
    /// work, and must change nothing.
    fn query(&mut self, is_second_clone: bool) {
        self.log.push(format!("query, from the second clone: {is_second_clone}"));
        if !is_second_clone {
            self.replaced_commits.clear();
        }
        let (repo, log) = (Repo::discover(&self.main).unwrap(), self.log.join("\n"));
        let list_answers =
            || self.expected.keys().map(|commit| self.ledger.sum_commit(&repo, commit).tokens.output);
        if is_second_clone {
            let before: Vec<_> = list_answers().collect();
            let second = self.shop.home.join("clone");
            self.shop.sh_in(
                &second,
                &format!("git fetch -q {} '+refs/heads/*:refs/remotes/origin/*'", self.main.display()),
            );
            self.ledger.sync(&second);
            for ((answer, before), expected) in list_answers().zip(before).zip(self.expected.values()) {
                assert!(
                    before <= answer && answer <= *expected,
                    "{before} became {answer} of {expected}:\n{log}"
                );
            }
            assert!(self.ledger.sum_output_tokens() <= self.total_tokens, "{log}");
        } else {
            assert_eq!(self.ledger.sync(&self.main), [""; 0], "{log}");
            assert_eq!(self.ledger.sum_output_tokens(), self.total_tokens, "{log}");
            assert_eq!(
                list_answers().collect::<Vec<_>>(),
                self.expected.values().copied().collect::<Vec<_>>(),
                "{log}"
            );
        }
    }

    fn run_step(&mut self) {
        self.serial += 1;
        if self.worktrees.is_empty() {
            return self.add_worktree();
        }
        let (index, serial) = (self.choose(self.worktrees.len()), self.serial);
        let (is_dirty, has_commits) =
            (self.worktrees[index].uncommitted_tokens > 0, !self.worktrees[index].commits.is_empty());
        match self.choose(16) {
            0 => self.add_worktree(),
            1 | 2 if is_dirty => {
                self.run_script(index, "git add -A; git commit -m manual");
                self.take_uncommitted(index, 0);
            }
            3 if has_commits => {
                self.rewrite_commits(
                    index,
                    &format!("echo > fix-{serial}; git add -A; git commit --amend --no-edit"),
                );
                let amended_tokens = self.worktrees[index].commits.pop().unwrap();
                self.take_uncommitted(index, amended_tokens);
            }
            4 if has_commits => {
                self.shop.sh_in(&self.main, &format!("save trunk-{serial}"));
                self.rewrite_commits(index, "git rebase --autostash main");
                self.expect_commits(index);
            }
            5 | 6 if is_dirty => {
                self.run_script(index, &format!("git stash -u; save typo-{serial}"));
                self.worktrees[index].commits.push(0);
                self.expect_commits(index);
                if self.choose(2) == 0 {
                    self.query(false);
                }
                self.run_script(index, "git stash pop");
            }
            7 => self.remove_worktree(index),
            8 => self.move_repository(),
            9 => self.query(false),
            10 => self.query(true),
            11 => {
                self.query(false);
                self.log.push("delete the checkpoints".into());
                self.ledger.delete_checkpoints();
                self.query(false);
            }
            _ => self.run_turn(index),
        }
    }
}

fn check_seeds(seeds: std::ops::Range<u8>) {
    for seed in seeds {
        let shop = Shop::new();
        shop.sh("git clone -q . ../clone");
        let mut model = Model {
            shop: &shop,
            ledger: MemoryLedger::new(&shop),
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
            main: shop.dir.clone(),
            worktrees: Vec::new(),
            expected: BTreeMap::new(),
            replaced_commits: Vec::new(),
            total_tokens: 0,
            serial: 0,
            log: vec![format!("seed {seed}")],
        };
        (0..STEP_COUNT).for_each(|_| model.run_step());
        [false, true, false].into_iter().for_each(|is_second_clone| model.query(is_second_clone));
    }
}

/// `PORTZERO_HISTORY_SEEDS=12..255` runs other histories.
#[test]
fn totals_are_conserved_and_no_query_changes_a_correct_answer() {
    let seeds = std::env::var("PORTZERO_HISTORY_SEEDS").unwrap_or("0..12".into());
    let (start, end) = seeds.split_once("..").unwrap();
    check_seeds(start.parse().unwrap()..end.parse().unwrap());
}
