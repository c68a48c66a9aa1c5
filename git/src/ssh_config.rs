//! Resolves an SSH host alias from `Host`, `Match`, `Include` and `Hostname`, as ssh_config(5) defines them.
//!
//! `ssh -G` gives the same answer, but it runs `Match exec` commands and may query DNS, so its duration has
//! no bound. Here a `Match` block applies only if all its criteria are `all`, `host` or `originalhost`.

use std::fs;
use std::path::{Path, PathBuf};

/// OpenSSH's limit on nested `Include` directives.
const MAX_INCLUDE_DEPTH: usize = 16;

/// Returns the `Hostname` of `alias` in the user's or the system's configuration, in lower case.
pub fn resolve_host_alias(alias: &str) -> Option<String> {
    let home = std::env::home_dir().unwrap_or_default();
    let find = |directory: &Path, file_name| {
        Lookup { alias, home: &home, directory }.find_host_name(&directory.join(file_name), 0)
    };
    find(&home.join(".ssh"), "config").or_else(|| find(Path::new("/etc/ssh"), "ssh_config"))
}

struct Lookup<'a> {
    alias: &'a str,
    home: &'a Path,
    /// The base of relative `Include` paths.
    directory: &'a Path,
}

impl Lookup<'_> {
    /// The first value that applies is the one that counts.
    fn find_host_name(&self, file: &Path, depth: usize) -> Option<String> {
        if depth > MAX_INCLUDE_DEPTH || !file.is_file() {
            return None;
        }
        let mut is_active = true;
        for line in String::from_utf8_lossy(&fs::read(file).ok()?).lines() {
            let Some((keyword, rest)) = line.trim().split_once([' ', '\t', '=']) else { continue };
            let arguments = split_arguments(rest.trim_start_matches([' ', '\t', '=']));
            match keyword.to_ascii_lowercase().as_str() {
                "host" => is_active = matches_pattern_list(arguments.iter().map(String::as_str), self.alias),
                "match" => is_active = self.matches_criteria(&arguments),
                "hostname" if is_active => {
                    return Some(arguments.first()?.replace("%h", self.alias).to_lowercase());
                }
                "include" if is_active => {
                    let mut files = arguments.iter().flat_map(|pattern| self.list_included_files(pattern));
                    if let Some(host_name) = files.find_map(|file| self.find_host_name(&file, depth + 1)) {
                        return Some(host_name);
                    }
                }
                _ => {}
            }
        }
        None
    }

    fn matches_criteria(&self, arguments: &[String]) -> bool {
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.to_lowercase()).collect();
        arguments.chunks(2).all(|criterion| match criterion {
            [keyword] => keyword == "all",
            [keyword, patterns] if keyword == "host" || keyword == "originalhost" => {
                matches_pattern_list(patterns.split(','), &self.alias.to_lowercase())
            }
            _ => false,
        })
    }

    /// Expands `~/` and wildcards in `pattern`, in lexical order.
    fn list_included_files(&self, pattern: &str) -> Vec<PathBuf> {
        let pattern = match pattern.strip_prefix("~/") {
            Some(relative) => self.home.join(relative),
            None => self.directory.join(pattern),
        };
        let mut paths = vec![PathBuf::new()];
        for component in &pattern {
            let text = component.to_string_lossy();
            if !text.contains(['*', '?']) {
                paths.iter_mut().for_each(|path| path.push(component));
                continue;
            }
            let entries = paths.iter().flat_map(fs::read_dir).flatten().flatten();
            let is_match = |entry: &fs::DirEntry| {
                let name = entry.file_name().to_string_lossy().into_owned();
                name.starts_with('.') == text.starts_with('.')
                    && matches_pattern(text.as_bytes(), name.as_bytes())
            };
            paths = entries.filter(is_match).map(|entry| entry.path()).collect();
        }
        paths.sort();
        paths
    }
}

/// Splits at whitespace outside double quotes, up to a comment.
fn split_arguments(text: &str) -> Vec<String> {
    let mut is_quoted = false;
    let words = text.split(|character: char| {
        is_quoted ^= character == '"';
        character.is_whitespace() && !is_quoted
    });
    let words = words.filter(|word| !word.is_empty()).take_while(|word| !word.starts_with('#'));
    words.map(|word| word.replace('"', "")).collect()
}

/// A pattern that starts with `!` overrides the others.
fn matches_pattern_list<'a>(patterns: impl Iterator<Item = &'a str>, host: &str) -> bool {
    let (negated, positive): (Vec<_>, Vec<_>) = patterns.partition(|pattern| pattern.starts_with('!'));
    let is_match =
        |pattern: &&str| matches_pattern(pattern.trim_start_matches('!').as_bytes(), host.as_bytes());
    positive.iter().any(is_match) && !negated.iter().any(is_match)
}

fn matches_pattern(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        ([b'*', rest @ ..], _) => (0..=text.len()).any(|index| matches_pattern(rest, &text[index..])),
        ([expected, rest @ ..], [actual, text @ ..]) if *expected == b'?' || expected == actual => {
            matches_pattern(rest, text)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn find_host_name_agrees_with_openssh() {
        let home = tempfile::tempdir().unwrap();
        let directory = home.path();
        fs::create_dir(directory.join("more files")).unwrap();
        fs::write(directory.join("more files/a.conf"), "Host included\nHostName first.example\n").unwrap();
        fs::write(directory.join("more files/b.conf"), "Host included\nHostName second.example\n").unwrap();
        let config = format!(
            "Include \"{}/more files/*.conf\"\n# Host commented\nHost work Mixed # personal\n\tHOSTNAME = GitHub.com\n\
             Host *.corp !skipped.corp\n Hostname %h.example\nMatch originalhost a?,matched\n Hostname match.example\n\
             Match exec false\n Hostname never.example\nHost work\n Hostname late.example\n",
            directory.display()
        );
        let file = directory.join("config");
        fs::write(&file, config).unwrap();
        for (alias, expected) in [
            ("work", "github.com"),
            ("Mixed", "github.com"),
            ("included", "first.example"),
            ("git.corp", "git.corp.example"),
            ("skipped.corp", "skipped.corp"),
            ("ab", "match.example"),
            ("personal", "personal"),
            ("commented", "commented"),
        ] {
            let host_name = Lookup { alias, home: directory, directory }.find_host_name(&file, 0);
            assert_eq!(host_name.as_deref().unwrap_or(alias), expected);
            if let Ok(output) = Command::new("ssh").args(["-G", "-F"]).arg(&file).arg(alias).output() {
                let expected_line = format!("hostname {expected}");
                assert!(
                    String::from_utf8_lossy(&output.stdout).lines().any(|line| line == expected_line),
                    "{alias}"
                );
            }
        }
    }
}
