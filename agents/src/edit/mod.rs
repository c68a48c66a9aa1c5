//! Changes to a file's text. Nothing here prints a parsed document back: every change is a splice, so the
//! rest keeps its bytes.

pub mod block;
mod config;
pub mod hooks;
mod json;
mod markdown;
mod toml;
mod yaml;

use std::ops::Range;
use std::path::Path;

pub use config::{Added, Config};
use portzero_proto::fault::Failure;

const LINE_ENDS: [&str; 3] = ["\r\n", "\n", "\r"];

/// Why a text is left alone.
#[derive(Debug)]
pub struct Flaw {
    /// Completes "the file ...".
    cause: String,
    fix: &'static str,
}

impl Flaw {
    pub fn of(self, file: &Path) -> Failure {
        Failure::new("invalid_file", format!("{} {}.", file.display(), self.cause), self.fix)
    }
}

struct Splice {
    range: Range<usize>,
    text: String,
}

impl Splice {
    fn insert(at: usize, text: String) -> Self {
        Self { range: at..at, text }
    }

    fn cut(range: Range<usize>) -> Self {
        Self { range, text: String::new() }
    }

    /// Adds a paragraph at the end. The file keeps its final line end, or its lack of one.
    fn append(text: &str, paragraph: &str) -> Self {
        match text {
            "" => Self::insert(0, format!("{paragraph}\n")),
            _ => {
                Self::insert(strip_line_end(text).len(), with_line_ends_of(text, &format!("\n\n{paragraph}")))
            }
        }
    }

    /// The inverse of `append`, for a paragraph anywhere. `range` leaves out its last line end.
    fn cut_paragraph(text: &str, range: Range<usize>) -> Self {
        let (before, after) = (&text[..range.start], &text[range.end..]);
        if before.is_empty() {
            return Self::cut(0..range.end + leading_line_end(after).len());
        }
        Self::cut(strip_line_end(strip_line_end(before)).len()..range.end)
    }

    fn apply(&self, text: &str) -> String {
        [&text[..self.range.start], &self.text, &text[self.range.end..]].concat()
    }
}

/// The byte-order mark, if there is one, and the rest.
fn split_mark(text: &str) -> (&str, &str) {
    text.split_at(text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len())
}

fn strip_line_end(text: &str) -> &str {
    LINE_ENDS.iter().find_map(|end| text.strip_suffix(end)).unwrap_or(text)
}

/// The line end that `text` starts with, or "".
fn leading_line_end(text: &str) -> &str {
    LINE_ENDS.into_iter().find(|end| text.starts_with(end)).unwrap_or("")
}

fn with_line_ends_of(file: &str, ours: &str) -> String {
    ours.replace('\n', file.find(['\r', '\n']).map_or("\n", |at| leading_line_end(&file[at..])))
}

/// Each line without its end, and where it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (next, &text[next..]);
        let line = rest.split(['\r', '\n']).next().filter(|_| !rest.is_empty())?;
        next += line.len() + leading_line_end(&rest[line.len()..]).len();
        Some((start, line))
    })
}

/// The lines of TOML or YAML that are neither blank nor comments.
fn content_lines(text: &str) -> Vec<(usize, &str)> {
    lines(text).filter(|(_, line)| !line.trim().is_empty() && !line.trim().starts_with('#')).collect()
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
