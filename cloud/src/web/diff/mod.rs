//! A unified diff. Every file and line is reachable, and no page exceeds its `Budget`.

mod file;
mod rows;

use askama::Template;
use portzero_proto::cloud::patch::{FilePatch, split_files};
use portzero_proto::text::Text;
use serde::Deserialize;

use self::file::{FileSummary, count_lines};
use self::rows::{Row, parse_rows};
use super::page::Page;
use super::session::Visitor;
use crate::error::{Error, Result};

/// A file with more rows or bytes than these is collapsed in a list.
const MAX_EXPANDED_ROWS: usize = 500;
const MAX_EXPANDED_BYTES: usize = 50_000;

/// What is left of one page, for all the diffs on it.
pub struct Budget {
    file_count: usize,
    row_count: usize,
    byte_count: usize,
}

/// The part of a diff that a URL asks for.
#[derive(Default, Deserialize)]
pub struct Selection {
    /// The index of the one file to show.
    file: Option<usize>,
    /// How many files to skip or, with `file`, how many rows.
    offset: Option<usize>,
}

#[derive(Template)]
#[template(path = "diff.html")]
pub struct Diff<'a> {
    /// Ends with `?` or `&`, so that a `Selection` can follow.
    url_prefix: String,
    /// None when one file is shown.
    totals: Option<Totals>,
    files: Vec<File<'a>>,
    /// The label and URL of the link to the next page.
    next_page: Option<(String, String)>,
}

#[derive(Default)]
struct Totals {
    file_count: usize,
    added_count: usize,
    removed_count: usize,
}

struct File<'a> {
    index: usize,
    summary: FileSummary,
    added_count: usize,
    removed_count: usize,
    rows: Vec<Row<'a>>,
    is_collapsed: bool,
}

#[derive(Template)]
#[template(path = "diff_page.html")]
struct DiffPage<'a> {
    title: &'a str,
    parent_path: &'a str,
    diff: Diff<'a>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { file_count: 500, row_count: 5000, byte_count: 500_000 }
    }
}

impl Budget {
    /// Returns false, and deducts nothing, if that much is not left.
    fn try_deduct(&mut self, row_count: usize, byte_count: usize) -> bool {
        if row_count > self.row_count || byte_count > self.byte_count {
            return false;
        }
        self.row_count -= row_count;
        self.byte_count -= byte_count;
        true
    }
}

impl Selection {
    pub fn is_empty(&self) -> bool {
        self.file.is_none() && self.offset.is_none()
    }

    /// Renders the selected part of `patch` on a page of its own, with a link back to `parent_path`.
    pub fn render_page(
        &self,
        visitor: &Visitor,
        title: &str,
        parent_path: &str,
        patch: &str,
        url_prefix: String,
    ) -> Page {
        let offset = self.offset.unwrap_or(0);
        let diff = match self.file {
            Some(index) => Diff::select_file(patch, url_prefix, index, offset)?,
            None => Diff::list_files(patch, url_prefix, offset, &mut Budget::default()),
        };
        visitor.page(title, DiffPage { title, parent_path, diff })
    }
}

impl<'a> File<'a> {
    fn new(index: usize, patch: FilePatch<'a>) -> Self {
        Self {
            index,
            summary: FileSummary::parse(patch),
            added_count: count_lines(patch, '+'),
            removed_count: count_lines(patch, '-'),
            rows: Vec::new(),
            is_collapsed: false,
        }
    }
}

impl<'a> Diff<'a> {
    /// Lists the files from index `offset`. Those that are large, generated or beyond `budget` are collapsed.
    pub fn list_files(patch: &'a str, url_prefix: String, offset: usize, budget: &mut Budget) -> Self {
        let mut totals = Totals::default();
        let mut files = Vec::new();
        for (index, file_patch) in split_files(patch).enumerate() {
            totals.file_count += 1;
            totals.added_count += count_lines(file_patch, '+');
            totals.removed_count += count_lines(file_patch, '-');
            if index < offset || budget.file_count == 0 {
                continue;
            }
            budget.file_count -= 1;
            let mut file = File::new(index, file_patch);
            let rows: Vec<_> = parse_rows(file_patch.hunks).take(MAX_EXPANDED_ROWS + 1).collect();
            let byte_count = file_patch.hunks.len();
            let is_small = rows.len() <= MAX_EXPANDED_ROWS && byte_count <= MAX_EXPANDED_BYTES;
            if is_small && !file.summary.is_generated && budget.try_deduct(rows.len(), byte_count) {
                file.rows = rows;
            } else {
                file.is_collapsed = !rows.is_empty();
            }
            files.push(file);
        }
        let end = offset + files.len();
        let mut next_page = None;
        if end < totals.file_count {
            let label = format!("More files ({})", totals.file_count - end);
            next_page = Some((label, format!("{url_prefix}offset={end}")));
        }
        Self { url_prefix, totals: Some(totals), files, next_page }
    }

    /// Shows the file at `index`, from row `offset`.
    fn select_file(patch: &'a str, url_prefix: String, index: usize, offset: usize) -> Result<Self> {
        let file_patch = split_files(patch).nth(index).ok_or_else(|| Error::not_found("such file"))?;
        let mut file = File::new(index, file_patch);
        let mut budget = Budget::default();
        let mut next_page = None;
        for row in parse_rows(file_patch.hunks).skip(offset) {
            if !budget.try_deduct(1, row.text.0.len()) {
                let url = format!("{url_prefix}file={index}&offset={}", offset + file.rows.len());
                next_page = Some(("More lines".to_owned(), url));
                break;
            }
            file.rows.push(row);
        }
        Ok(Self { url_prefix, totals: None, files: vec![file], next_page })
    }
}

/// Returns at most the first 300 characters of a name or a note, with control characters spelt out.
fn format_label(label: &str) -> String {
    let ellipsis = if label.chars().nth(300).is_some() { "…" } else { "" };
    format!("{}{ellipsis}", Text(format_args!("{label:.300}")))
}
