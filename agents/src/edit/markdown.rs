//! Finds the parts of a Markdown file that are quoted as code.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// The end of the range of a block that is never closed, and so would contain any appended text.
pub const UNCLOSED: usize = usize::MAX;

/// Returns the byte ranges of the code blocks, code spans and `<pre>` blocks in `text`, in order.
pub fn find_code_ranges(text: &str) -> Vec<Range<usize>> {
    // The parser does not end every kind of line at a lone CR. The replacement keeps the offsets.
    let mut source = text.replace("\r\n", " \n").replace('\r', "\n");
    source.push_str("\n\nappended");
    let ranges = Parser::new(&source).into_offset_iter().filter_map(|(event, range)| match event {
        Event::Start(Tag::CodeBlock(_)) | Event::Code(_) => Some(range),
        Event::Start(Tag::HtmlBlock) if source[range.clone()].trim_start().starts_with("<pre") => Some(range),
        _ => None,
    });
    ranges.map(|range| if range.end == source.len() { range.start..UNCLOSED } else { range }).collect()
}
