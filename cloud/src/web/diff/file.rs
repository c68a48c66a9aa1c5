//! What a patch says about one file: its name, the kind of change, and its line counts.

use portzero_proto::cloud::patch::FilePatch;

const LOCK_FILES: [&str; 5] =
    ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "packages.lock.json", "go.sum"];
const GENERATED_SUFFIXES: [&str; 9] =
    [".lock", ".lockfile", ".lock.hcl", ".min.js", ".min.css", ".js.map", ".css.map", ".pb.go", "_pb2.py"];
const GENERATED_MARKERS: [&str; 2] = ["@generated", "DO NOT EDIT"];
/// A marker counts only within this many lines from the start of the file.
const MARKER_LINE_COUNT: usize = 5;

pub struct FileSummary {
    pub name: String,
    /// Such as `renamed from a.txt`, `new` or `binary`.
    pub notes: Vec<String>,
    pub is_generated: bool,
}

impl FileSummary {
    pub fn parse(file: FilePatch) -> Self {
        let find_field = |prefix| file.header.lines().skip(1).find_map(|line| line.strip_prefix(prefix));
        let name = match find_field("rename to ").or_else(|| find_field("copy to ")) {
            Some(name) => unquote_path(name),
            None => parse_unchanged_name(file.header.lines().next().unwrap_or_default()),
        };
        let mut notes = Vec::new();
        for (prefix, label) in
            [("rename from ", "renamed from"), ("copy from ", "copied from"), ("new mode ", "mode")]
        {
            notes.extend(find_field(prefix).map(|value| format!("{label} {}", unquote_path(value))));
        }
        for (prefix, label) in
            [("new file ", "new"), ("deleted file ", "deleted"), ("Binary files ", "binary")]
        {
            notes.extend(find_field(prefix).map(|_| label.to_owned()));
        }
        Self { is_generated: is_generated(&name, file.hunks), name, notes }
    }
}

/// Returns the number of lines of `file` that start with `sign`.
pub fn count_lines(file: FilePatch, sign: char) -> usize {
    file.hunks.lines().filter(|line| line.starts_with(sign)).count()
}

fn is_generated(name: &str, hunks: &str) -> bool {
    let mut lines = hunks.lines();
    let starts_at_first_line = lines.next().is_some_and(|hunk| hunk.contains(" +1,"));
    let has_marker = |line: &str| GENERATED_MARKERS.iter().any(|marker| line.contains(marker));
    LOCK_FILES.contains(&name.rsplit('/').next().unwrap_or(name))
        || GENERATED_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        || starts_at_first_line && lines.take(MARKER_LINE_COUNT).any(has_marker)
}

/// Reads `a/NAME b/NAME`. A name may contain ` b/`, so only the equal lengths tell where the second starts.
fn parse_unchanged_name(names: &str) -> String {
    let second = unquote_path(names.get(names.len() / 2 + 1..).unwrap_or_default());
    second.strip_prefix("b/").unwrap_or(names).to_owned()
}

/// Undoes the C-style quoting that git applies to a path with special characters.
fn unquote_path(path: &str) -> String {
    let Some(quoted) = path.strip_prefix('"').and_then(|path| path.strip_suffix('"')) else {
        return path.to_owned();
    };
    let mut bytes = quoted.bytes();
    let mut unquoted = Vec::new();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            unquoted.push(byte);
            continue;
        }
        unquoted.push(match bytes.next().unwrap_or(byte) {
            first @ b'0'..=b'3' => {
                bytes.by_ref().take(2).fold(first & 3, |value, digit| (value << 3) | (digit & 7))
            }
            // The escapes of the bytes 7 to 13.
            escaped => b"abtnvfr"
                .iter()
                .position(|letter| *letter == escaped)
                .map_or(escaped, |index| 7 + index as u8),
        });
    }
    String::from_utf8_lossy(&unquoted).into_owned()
}
