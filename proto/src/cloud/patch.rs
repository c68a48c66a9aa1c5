//! Git's patches: their files, and the fingerprint that identifies a change across commit ids.

use sha2::{Digest, Sha256};

const FILE_HEADER: &str = "diff --git ";
/// Git abbreviates an object id to at least this many digits by default.
const OBJECT_ID_DIGITS: usize = 7;

/// One file's part of a patch.
#[derive(Clone, Copy)]
pub struct FilePatch<'a> {
    /// From the names after `diff --git` to the first hunk.
    pub header: &'a str,
    pub hunks: &'a str,
}

/// Splits `patch` by file. Each line of a hunk has a prefix, so none can be mistaken for a header.
pub fn split_files(patch: &str) -> impl Iterator<Item = FilePatch<'_>> {
    let mut starts = patch
        .match_indices(FILE_HEADER)
        .map(|(index, _)| index)
        .filter(|index| *index == 0 || patch[..*index].ends_with('\n'))
        .peekable();
    std::iter::from_fn(move || {
        let start = starts.next()? + FILE_HEADER.len();
        let text = &patch[start..starts.peek().copied().unwrap_or(patch.len())];
        let (header, hunks) = text.split_at(text.find("\n@@").map_or(text.len(), |index| index + 1));
        Some(FilePatch { header, hunks })
    })
}

/// Returns a hash that rewording, and a rebase or cherry-pick without conflicts, leave unchanged.
///
/// It covers each changed line and its two neighbours. Those tell one edit from the same edit elsewhere in
/// the file, and git reports a conflict when they change. A commit without changes has only its `message`.
pub fn compute_fingerprint(message: &str, patch: &str) -> String {
    let mut digests: Vec<_> = split_files(patch).map(hash_file).collect();
    digests.sort_unstable();
    let digest = Sha256::digest(if digests.is_empty() { message.into() } else { digests.concat() });
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn hash_file(file: FilePatch) -> Vec<u8> {
    let mut hasher = Sha256::new();
    let mut add_line = |line: &str| {
        hasher.update(line);
        hasher.update("\n");
    };
    for line in file.header.lines().filter(|line| !line.is_empty() && !line.contains("similarity index ")) {
        match line.strip_prefix("index ").and_then(|ids| ids.split_once("..")) {
            // Only the new object id describes the contents of a binary file.
            Some((_, new_id)) if file.hunks.is_empty() => {
                add_line(new_id.get(..OBJECT_ID_DIGITS).unwrap_or(new_id))
            }
            Some(_) => {}
            None => add_line(line),
        }
    }
    let is_change = |line: &str| line.starts_with(['+', '-']);
    let mut lines = file.hunks.split_terminator('\n').peekable();
    let mut follows_change = false;
    while let Some(line) = lines.next() {
        let is_neighbour = follows_change || lines.peek().is_some_and(|next| is_change(next));
        if is_change(line) || is_neighbour && !line.starts_with('@') && !line.is_empty() {
            add_line(line);
        }
        follows_change = is_change(line);
    }
    hasher.finalize().to_vec()
}
