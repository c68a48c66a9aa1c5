//! Replaces credentials in free text, such as logs, error messages and bodies.
//!
//! Each detector makes one pass and reports byte ranges, so the cost is linear in the text's length.

mod assignments;
pub(crate) mod cards;
mod keys;
mod private_keys;
mod tokens;
pub(crate) mod urls;
mod values;

use std::borrow::Cow;
use std::ops::Range;

pub use self::keys::is_secret_key;

const PLACEHOLDER: &str = "[redacted]";

/// Returns `text` with `[redacted]` in place of each secret. Line breaks are kept, so lines that were
/// joined to let a private key span them can be split again.
pub fn redact(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let mut ranges: Vec<Range<usize>> = cards::find_card_numbers(bytes).collect();
    assignments::find_secret_values(bytes, &mut ranges);
    private_keys::find_private_keys(text, &mut ranges);
    tokens::find_tokens(bytes, &mut ranges);
    urls::find_url_credentials(text, &mut ranges);
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut is_secret = vec![false; text.len()];
    for range in ranges {
        is_secret[range].fill(true);
    }
    let mut redacted = String::with_capacity(text.len());
    let mut was_secret = false;
    for (index, character) in text.char_indices() {
        let is_replaced = is_secret[index] && !matches!(character, '\n' | '\r');
        if !is_replaced {
            redacted.push(character);
        } else if !was_secret {
            redacted.push_str(PLACEHOLDER);
        }
        was_secret = is_replaced;
    }
    Cow::Owned(redacted)
}

/// Returns the index of the first byte at or after `start` that fails `predicate`, or the length of `text`.
fn skip_while(text: &[u8], start: usize, predicate: impl Fn(u8) -> bool) -> usize {
    start + text[start..].iter().take_while(|byte| predicate(**byte)).count()
}

/// Returns the range of each maximal run of bytes that satisfy `predicate`.
fn find_runs(text: &[u8], predicate: fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = skip_while(text, end, |byte| !predicate(byte));
        end = skip_while(text, start, predicate);
        if start < end { Some(start..end) } else { None }
    })
}
