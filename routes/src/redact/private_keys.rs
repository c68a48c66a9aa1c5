//! Finds the bodies of PEM, OpenSSH and PGP private keys.
//!
//! A log may be read from or up to the middle of a key. Its full lines are then found by their shape,
//! in `tokens`, so that a marker quoted in an error message does not hide the rest of the log.

use std::ops::Range;

/// Twice the size of an 8192-bit RSA key, to allow for a prefix on each line.
const MAX_BODY_BYTES: usize = 16 << 10;
const MAX_LABEL_BYTES: usize = 32;

pub fn find_private_keys(text: &str, ranges: &mut Vec<Range<usize>>) {
    let mut body_start = None;
    let mut previous_end = 0;
    for (index, label) in text.match_indices("PRIVATE KEY") {
        let rest = &text[index + label.len()..];
        let Some(after) = rest.strip_prefix(" BLOCK").unwrap_or(rest).strip_prefix("-----") else { continue };
        let window_start = text.floor_char_boundary(index.saturating_sub(MAX_LABEL_BYTES)).max(previous_end);
        let Some(offset) = text[window_start..index].rfind("-----") else { continue };
        let marker_start = window_start + offset;
        let marker_end = text.len() - after.len();
        if text[marker_start..].starts_with("-----BEGIN ") {
            body_start = Some(marker_end);
        } else if text[marker_start..].starts_with("-----END ") {
            match body_start.take().filter(|start| marker_start - start <= MAX_BODY_BYTES) {
                Some(start) => ranges.push(start..marker_start),
                None => ranges.extend(find_last_line(text, previous_end..marker_start)),
            }
        }
        previous_end = marker_end;
    }
}

/// Returns the last word of the line before an end marker, which is too short to be found by its shape.
fn find_last_line(text: &str, before_marker: Range<usize>) -> Option<Range<usize>> {
    let (lines, _) = text[before_marker.clone()].rsplit_once('\n')?;
    let lines = lines.trim_end();
    let before_word = lines.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "+/=".contains(c));
    Some(before_marker.start + before_word.len()..before_marker.start + lines.len())
}
