//! Runs `git blame`. libgit2's own is slower, and silently wrong in a partial clone.

use std::collections::BTreeMap;
use std::path::Path;

use portzero_proto::fault::Failure;

use super::GitProcess;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Blame {
    /// How many of the lines each commit last changed.
    pub lines: BTreeMap<String, usize>,
    pub uncommitted: usize,
}

/// `file` is relative to `dir`. Lines count from 1, and `end` is included.
pub fn start_blame(dir: &Path, file: &Path, start: u32, end: u32) -> Result<GitProcess<Blame>, Failure> {
    if start == 0 || end < start {
        return Err(Failure::new(
            Failure::USAGE,
            format!("{start} to {end} is not a range of lines."),
            "Lines count from 1, and the last may not come before the first.",
        ));
    }
    let arguments = vec![
        "blame".into(),
        "--porcelain".into(),
        format!("-L{start},{end}").into(),
        "--".into(),
        file.into(),
    ];
    let failure = Failure::new(
        "cannot_blame",
        format!("Cannot blame {}", file.display()),
        "Name a committed file, relative to the current directory, and lines that it has.",
    );
    Ok(GitProcess::start(dir, arguments, failure, parse))
}

/// Each line's entry opens with its commit's id. The line's own text follows a tab.
fn parse(porcelain: &str) -> Blame {
    let mut blame = Blame::default();
    let first_words = porcelain.lines().filter_map(|line| line.split(' ').next());
    for id in first_words.filter(|word| word.len() >= 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit()))
    {
        if id.bytes().all(|byte| byte == b'0') {
            blame.uncommitted += 1;
        } else {
            *blame.lines.entry(id.into()).or_default() += 1;
        }
    }
    blame
}
