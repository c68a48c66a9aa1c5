//! Finds what a shell script changes, from its text alone.

mod lexer;
mod programs;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use self::lexer::{Command, Token, Word, tokenize};
use crate::session::Effect;

/// Bounds the recursion into `sh -c`.
const MAX_SHELL_DEPTH: usize = 4;
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// Returns the effects of `script`, which starts in `directory`.
pub fn analyze_script(script: &str, directory: &Path) -> Vec<Effect> {
    let mut analyzer = Analyzer::new(directory);
    analyzer.run_script(script);
    analyzer.effects
}

/// Returns the effects of one command that runs without a shell.
pub fn analyze_argv<'a>(argv: impl Iterator<Item = &'a str>, directory: &Path) -> Vec<Effect> {
    let words: Vec<_> = argv.map(|text| Word { text: text.into(), is_dynamic: false }).collect();
    let mut analyzer = Analyzer::new(directory);
    analyzer.run_program(&words, words.last().map_or("", |word| &word.text));
    analyzer.effects
}

/// Returns the files that a patch in the format of `apply_patch` changes.
pub fn analyze_patch(patch: &str, directory: &Path) -> Vec<Effect> {
    let paths =
        patch.lines().filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)));
    paths.map(|path| Effect::Edit(directory.join(path.trim()))).collect()
}

struct Analyzer {
    /// None after a `cd` whose argument is not literal.
    directory: Option<PathBuf>,
    /// Those that the script assigned a literal value.
    variables: Vec<(String, String)>,
    shell_depth: usize,
    effects: Vec<Effect>,
}

impl Analyzer {
    fn new(directory: &Path) -> Self {
        Self {
            directory: Some(directory.into()),
            variables: vec![("HOME".into(), "~".into())],
            shell_depth: 0,
            effects: Vec::new(),
        }
    }

    fn run_script(&mut self, script: &str) {
        let mut outer_directories = Vec::new();
        for token in tokenize(script) {
            match token {
                Token::SubshellStart => outer_directories.push(self.directory.clone()),
                Token::SubshellEnd => {
                    if let Some(directory) = outer_directories.pop() {
                        self.directory = directory;
                    }
                }
                Token::Command(Command { words, outputs }) => {
                    self.add_edits(outputs.iter().filter(|output| !output.text.starts_with("/dev/")));
                    self.assign_variables(&words);
                    self.run_program(&words, script);
                }
            }
        }
    }

    fn run_nested_script(&mut self, script: &str) {
        if self.shell_depth == MAX_SHELL_DEPTH {
            return self.add_unknown();
        }
        let directory = self.directory.clone();
        self.shell_depth += 1;
        self.run_script(script);
        self.shell_depth -= 1;
        self.directory = directory;
    }

    /// None if the path cannot be known from the script.
    fn resolve_path(&self, word: &Word) -> Option<PathBuf> {
        let text = self.expand_word(word)?;
        if text.starts_with(['/', '~']) {
            Some(text.into())
        } else {
            Some(self.directory.as_ref()?.join(text))
        }
    }

    /// Returns the value of a literal `word`, or of one whose only expansion is a known variable at its start.
    fn expand_word(&self, word: &Word) -> Option<String> {
        if !word.is_dynamic {
            return Some(word.text.clone());
        }
        let reference = word.text.strip_prefix('$')?;
        let (name, rest) = reference.split_at(reference.find('/').unwrap_or(reference.len()));
        let (_, value) = self.variables.iter().find(|(known, _)| known == name.trim_matches(['{', '}']))?;
        (!rest.contains(['$', '`', '*', '?', '{'])).then(|| format!("{value}{rest}"))
    }

    /// Notes the values of a command such as `NAME=value` or `export NAME=value`.
    fn assign_variables(&mut self, words: &[Word]) {
        if !words.iter().all(|word| word.text.contains('=') || word.text == "export") {
            return;
        }
        for word in words {
            let Some((name, value)) = word.text.split_once('=') else { continue };
            let value = self.expand_word(&Word { text: value.into(), is_dynamic: word.is_dynamic });
            self.variables.retain(|(known, _)| known != name);
            self.variables.extend(value.map(|value| (name.into(), value)));
        }
    }

    fn add_edits<'a>(&mut self, files: impl IntoIterator<Item = &'a Word>) {
        for file in files {
            match self.resolve_path(file) {
                Some(path) => self.effects.push(Effect::Edit(path)),
                None => self.add_unknown(),
            }
        }
    }

    fn add_unknown(&mut self) {
        let effect = Effect::Unknown { directory: self.directory.clone() };
        if self.effects.last() != Some(&effect) {
            self.effects.push(effect);
        }
    }
}
