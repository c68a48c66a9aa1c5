//! A file's hunks, as numbered table rows.

use portzero_proto::text::Text;

/// A longer line continues in further rows, so that a minified file can be divided into pages.
const MAX_ROW_BYTES: usize = 2000;

pub struct Row<'a> {
    /// Its class in the style sheet.
    pub kind: &'static str,
    /// In the old file for a removed line, and otherwise in the new.
    pub number: Option<u64>,
    /// Direction marks are spelt out, because they make code read as other than it runs.
    pub text: Text<&'a str>,
}

pub fn parse_rows(hunks: &str) -> impl Iterator<Item = Row<'_>> {
    let mut old_number = 0;
    let mut new_number = 0;
    hunks.lines().flat_map(move |line| {
        let advance = |number: &mut u64| Some(std::mem::replace(number, number.saturating_add(1)));
        let (kind, number) = match line.bytes().next() {
            Some(b'@') => {
                old_number = parse_start(line, " -");
                new_number = parse_start(line, " +");
                ("note", None)
            }
            Some(b'\\') => ("note", None),
            Some(b'-') => ("removed", advance(&mut old_number)),
            Some(b'+') => ("added", advance(&mut new_number)),
            _ => ("kept", advance(&mut old_number).and(advance(&mut new_number))),
        };
        split_line(line, kind, number)
    })
}

/// Only the first row has the line's `number`.
fn split_line<'a>(
    line: &'a str,
    kind: &'static str,
    mut number: Option<u64>,
) -> impl Iterator<Item = Row<'a>> {
    let mut remainder = Some(line);
    std::iter::from_fn(move || {
        let line = remainder?;
        let (text, rest) = line.split_at(line.floor_char_boundary(MAX_ROW_BYTES));
        remainder = Some(rest).filter(|rest| !rest.is_empty());
        Some(Row { kind, number: number.take(), text: Text(text) })
    })
}

/// Returns the number after `sign` in `@@ -3,7 +3,8 @@`.
fn parse_start(hunk: &str, sign: &str) -> u64 {
    hunk.split_once(sign).and_then(|(_, rest)| rest.split([',', ' ']).next()?.parse().ok()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use portzero_proto::cloud::patch::split_files;

    #[test]
    fn lines_are_numbered_and_a_removed_comment_is_not_a_header() {
        let patch = "diff --git a/q.sql b/q.sql\nindex 1..2\n--- a/q.sql\n+++ b/q.sql\n@@ -3,2 +7,2 @@\n kept\n--- old\n+new\n";
        let hunks = split_files(patch).next().unwrap().hunks;
        let rows: Vec<_> = super::parse_rows(hunks).map(|row| (row.kind, row.number)).collect();
        assert_eq!(rows, [("note", None), ("kept", Some(7)), ("removed", Some(4)), ("added", Some(8))]);
    }
}
