//! What each well-known program does to files.

use std::path::Path;

use super::lexer::Word;
use super::{Analyzer, analyze_patch};
use crate::session::Effect;

/// Reserved words, and programs that run their arguments.
const PREFIXES: [&str; 15] = [
    "if", "then", "else", "elif", "while", "until", "do", "{", "!", "time", "env", "sudo", "command", "exec",
    "nohup",
];
/// These change no file that git tracks.
const READ_ONLY_PROGRAMS: [&str; 50] = [
    ":", "[", "[[", "}", "basename", "cat", "cmp", "cut", "date", "df", "diff", "dirname", "done", "du",
    "echo", "exit", "export", "false", "fi", "file", "for", "gh", "grep", "head", "jq", "kill", "ls",
    "mkdir", "nl", "portzero", "printf", "ps", "pwd", "pytest", "realpath", "rg", "seq", "set", "sleep",
    "sort", "stat", "tail", "test", "tr", "tree", "true", "uniq", "wc", "which", "whoami",
];
const COMMITTING_SUBCOMMANDS: [&str; 3] = ["commit", "cherry-pick", "revert"];

impl Analyzer {
    /// Adds the effects of one simple command of `script`.
    pub(super) fn run_program(&mut self, words: &[Word], script: &str) {
        let is_prefix =
            |word: &Word| PREFIXES.contains(&&*word.text) || word.text.contains('=') || word.text.is_empty();
        let start = words.iter().position(|word| !is_prefix(word)).unwrap_or(words.len());
        let Some((program, arguments)) = words[start..].split_first() else { return };
        let has_flag = |flag: char| {
            arguments.iter().any(|word| {
                let flags = word.text.strip_prefix('-').and_then(|flags| flags.split('.').next());
                flags.is_some_and(|flags| !flags.starts_with('-') && flags.contains(flag))
            })
        };
        match program.text.rsplit('/').next().unwrap_or_default() {
            "cd" | "pushd" => {
                self.directory = list_operands(arguments, &[]).first().and_then(|to| self.resolve_path(to))
            }
            "popd" => self.directory = None,
            "git" => self.run_git(arguments),
            "tee" | "touch" | "rm" | "unlink" => self.add_edits(list_operands(arguments, &[])),
            "cp" | "ln" => self.add_transfers(arguments, false),
            "mv" => self.add_transfers(arguments, true),
            "sed" | "perl"
                if has_flag('i') || arguments.iter().any(|word| word.text.starts_with("--in-place")) =>
            {
                let script_options = ["-e", "-f", "-pe", "-ne", "--expression"];
                let has_script_option = arguments.iter().any(|word| script_options.contains(&&*word.text));
                self.add_edits(
                    list_operands(arguments, &script_options)
                        .into_iter()
                        .skip(usize::from(!has_script_option)),
                );
            }
            "sed" => {}
            "sh" | "bash" | "zsh" if has_flag('c') => {
                if let Some(nested) = list_operands(arguments, &["-o"]).first() {
                    self.run_nested_script(&nested.text);
                }
            }
            "apply_patch" if self.directory.is_some() => {
                self.effects
                    .extend(self.directory.iter().flat_map(|directory| analyze_patch(script, directory)));
            }
            name if READ_ONLY_PROGRAMS.contains(&name) => {}
            _ if arguments.iter().take(2).any(|word| word.text == "test") => {}
            _ => self.add_unknown(),
        }
    }

    fn run_git(&mut self, mut arguments: &[Word]) {
        let outer_directory = self.directory.clone();
        while let [option, rest @ ..] = arguments
            && option.text.starts_with('-')
        {
            arguments = rest;
            if let ("-C" | "-c", [value, rest @ ..]) = (option.text.as_str(), rest) {
                arguments = rest;
                if option.text == "-C" {
                    self.directory = self.resolve_path(value);
                }
            }
        }
        if let [subcommand, arguments @ ..] = arguments {
            self.run_git_subcommand(&subcommand.text, arguments);
        }
        self.directory = outer_directory;
    }

    fn run_git_subcommand(&mut self, subcommand: &str, arguments: &[Word]) {
        match subcommand {
            "rm" => self.add_edits(list_operands(arguments, &[])),
            "mv" => self.add_transfers(arguments, true),
            "apply" | "am" => self.add_unknown(),
            "worktree" => {
                if let [action, path, ..] = list_operands(arguments, &["-b", "-B", "--reason"])[..]
                    && action.text == "add"
                    && let Some((directory, path)) = self.directory.clone().zip(self.resolve_path(path))
                {
                    self.effects.push(Effect::AddWorktree { directory, path });
                }
            }
            _ if COMMITTING_SUBCOMMANDS.contains(&subcommand)
                || arguments.iter().any(|word| word.text == "--continue") =>
            {
                self.effects.push(Effect::Commit { directory: self.directory.clone() });
            }
            _ => {}
        }
    }

    /// Adds the effects of `cp` or, if `is_move`, of `mv`.
    fn add_transfers(&mut self, arguments: &[Word], is_move: bool) {
        let operands = list_operands(arguments, &[]);
        let Some((destination, sources)) = operands.split_last() else { return };
        let is_directory = sources.len() > 1 || destination.text.ends_with(['/', '.']);
        for source in sources {
            let Some((from, mut to)) = self.resolve_path(source).zip(self.resolve_path(destination)) else {
                self.add_unknown();
                continue;
            };
            if is_directory {
                to.extend(Path::new(&source.text).file_name());
            }
            self.effects.push(Effect::Edit(to.clone()));
            if is_move {
                self.effects.push(Effect::Move { from, to });
            }
        }
    }
}

/// Returns the `arguments` that are neither options nor the value of one of `value_options`.
fn list_operands<'a>(arguments: &'a [Word], value_options: &[&str]) -> Vec<&'a Word> {
    let mut operands = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        if value_options.contains(&word.text.as_str()) {
            words.next();
        } else if !word.text.starts_with('-') && !word.text.is_empty() {
            operands.push(word);
        }
    }
    operands
}
