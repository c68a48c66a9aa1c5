//! Our block in an instructions file.

use std::ops::Range;

use super::markdown::{UNCLOSED, find_code_ranges};
use super::{Flaw, Splice, indent_of, lines, split_mark, with_line_ends_of};

const BEGIN: &str = "<!-- portzero:begin -->";
const END: &str = "<!-- portzero:end -->";

/// Appends the block, or renews it where it stands.
pub fn put(text: &str, body: &str) -> Result<String, Flaw> {
    let (mark, rest) = split_mark(text);
    let block = format!("{BEGIN}\n{body}{END}");
    let splice = match find(rest)? {
        Some(range) if rest[range.clone()].lines().eq(block.lines()) => return Ok(text.into()),
        Some(range) => Splice { range, text: with_line_ends_of(rest, &block) },
        None => {
            let splice = Splice::append(rest, &block);
            // Fails if the block would be inside a code block, where the next run could not find it.
            find(&splice.apply(rest))?;
            splice
        }
    };
    Ok(format!("{mark}{}", splice.apply(rest)))
}

pub fn remove(text: &str) -> Result<String, Flaw> {
    let (mark, rest) = split_mark(text);
    Ok(match find(rest)? {
        Some(range) => format!("{mark}{}", Splice::cut_paragraph(rest, range).apply(rest)),
        None => text.into(),
    })
}

/// A marker counts only at the start of a line and outside code, so that the user may mention or quote one.
fn find(text: &str) -> Result<Option<Range<usize>>, Flaw> {
    let markers = lines(text).zip(1..).filter_map(|((start, line), number)| {
        let indent = indent_of(line).len();
        let marker = [BEGIN, END].into_iter().find(|marker| line[indent..].starts_with(marker))?;
        Some((marker, start + indent, number))
    });
    let code_ranges = find_code_ranges(text);
    let mut unquoted: Vec<(_, _, usize)> = Vec::new();
    for (marker, offset, line_number) in markers {
        match code_ranges.iter().find(|range| range.contains(&offset)) {
            None => unquoted.push((marker, offset, line_number)),
            // The marker may be quoted, or may be ours and follow a fence that the user forgot to close.
            Some(range) if range.end == UNCLOSED => {
                let fence_line = lines(text).take_while(|(start, _)| *start <= range.start).count();
                return Err(Flaw {
                    cause: format!("has a code block that starts on line {fence_line} and is never closed"),
                    fix: "Close the code block, and run this again.",
                });
            }
            Some(_) => {}
        }
    }
    match unquoted[..] {
        [] => Ok(None),
        [(BEGIN, start, _), (END, end, _)] => Ok(Some(start..end + END.len())),
        ref found => {
            let found: Vec<_> =
                found.iter().map(|(marker, _, line)| format!("{marker} on line {line}")).collect();
            Err(Flaw {
                cause: format!("has markers that are not one pair: {}", found.join(", ")),
                fix: "Leave one begin marker followed by one end marker, or neither, and run this again.",
            })
        }
    }
}
