//! The text that an edit writes or removes, for finding it in a commit. It never leaves memory.

use memchr::memmem;
use serde_json::Value;

/// A longer file is not searched.
pub const MAX_FILE_BYTES: usize = 1 << 20;
/// Shorter fragments recur in unrelated text.
pub const MIN_FRAGMENT_BYTES: usize = 6;
const MAX_FRAGMENT_BYTES: usize = 100;
const MAX_FRAGMENTS: usize = 100;

/// Fragments of lines. One ends at a quote, a backslash or `>`, so that it survives quoting, a
/// redirection and a formatter's change of quotes.
#[derive(Debug, Clone, Default)]
pub struct EditText {
    /// Separated by newlines.
    fragments: String,
    /// They are all of the edit's text and nothing else, so a commit with none of them lacks the edit.
    is_exact: bool,
}

impl EditText {
    /// `source` is a script that holds the text somewhere.
    pub fn from_source(source: &str) -> Self {
        Self { is_exact: false, ..Self::from_strings([source]) }
    }

    /// `arguments` are those of a tool that writes their strings, or applies them as a patch.
    pub fn from_arguments(arguments: &Value) -> Self {
        let mut strings = Vec::new();
        let mut pending = vec![arguments];
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) => strings.push(text.as_str()),
                Value::Array(items) => pending.extend(items),
                Value::Object(fields) => {
                    let is_content = |name: &str| {
                        !["path", "Path", "file", "instruction"].iter().any(|word| name.contains(word))
                    };
                    pending
                        .extend(fields.iter().filter(|(name, _)| is_content(name)).map(|(_, value)| value));
                }
                _ => {}
            }
        }
        Self::from_strings(strings)
    }

    pub fn from_strings<'a>(strings: impl IntoIterator<Item = &'a str>) -> Self {
        let lines = strings.into_iter().flat_map(str::lines).filter(|line| !line.starts_with("*** "));
        let unescaped = lines.flat_map(|line| {
            let parts = line.split('\\').enumerate();
            parts.map(|(index, part)| if index == 0 { part } else { part.get(1..).unwrap_or(part) })
        });
        let mut fragments: Vec<_> = unescaped
            .flat_map(|part| part.split(['"', '\'', '>']))
            .map(|fragment| fragment.trim().trim_start_matches(['+', '-']).trim_start_matches("echo ").trim())
            .filter(|fragment| fragment.len() >= MIN_FRAGMENT_BYTES)
            .map(|fragment| &fragment[..fragment.floor_char_boundary(MAX_FRAGMENT_BYTES)])
            .collect();
        let is_exact = fragments.len() <= MAX_FRAGMENTS;
        if !is_exact {
            fragments = fragments.iter().copied().step_by(fragments.len().div_ceil(MAX_FRAGMENTS)).collect();
        }
        Self { fragments: fragments.join("\n"), is_exact }
    }

    pub fn extend(&mut self, other: Self) {
        if !other.fragments.is_empty() {
            self.fragments = format!("{}\n{}", self.fragments, other.fragments).trim_start().into();
            self.is_exact = false;
        }
    }

    /// Whether one of the fragments is in `new` and not in `old`.
    pub fn is_added(&self, old: &[u8], new: &[u8]) -> bool {
        self.fragments.lines().any(|fragment| contains(new, fragment) && !contains(old, fragment))
    }

    /// Whether the edit certainly wrote text that `file` lacks.
    pub fn is_missing_from(&self, file: &[u8]) -> bool {
        self.is_exact && !file.is_empty() && self.fragments.lines().any(|fragment| !contains(file, fragment))
    }
}

fn contains(file: &[u8], fragment: &str) -> bool {
    memmem::find(file, fragment.as_bytes()).is_some()
}
