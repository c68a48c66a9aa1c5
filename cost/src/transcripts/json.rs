//! Decodes lines of JSON, and finds fields in them without decoding. Tool results are most of a
//! transcript's bytes, and little is needed of them.

use std::borrow::Cow;
use std::ops::ControlFlow;

use jiff::Timestamp;
use memchr::memchr;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::session::Millis;

/// Strings in objects that are nested deeper are not visited.
const MAX_DEPTH: usize = 4;

/// Removes a UTF-8 byte-order mark and surrounding whitespace.
pub fn trim(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii()
}

/// Replaces invalid UTF-8, which costs a line one character and not its usage.
pub fn decode(text: &[u8]) -> Cow<'_, str> {
    // Validation alone is several times faster for valid text.
    simdutf8::basic::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::Borrowed)
}

/// Calls `visit` with the keys that lead to each string in the object `line`, and with the string still
/// escaped, until it breaks. Arrays add no key. Fails if the object's strings or braces are unbalanced.
pub fn visit_strings<'a>(
    line: &'a [u8],
    mut visit: impl FnMut(&[&'a [u8]], &'a [u8]) -> ControlFlow<()>,
) -> serde_json::Result<()> {
    let mut keys: [&[u8]; MAX_DEPTH] = Default::default();
    let mut depth = 1;
    let mut rest = line.strip_prefix(b"{").unwrap_or_default();
    while let Some((byte, tail)) = rest.split_first() {
        rest = tail;
        match byte {
            b'{' => depth += 1,
            b'}' if depth > 1 => depth -= 1,
            b'}' if rest.is_empty() => return Ok(()),
            b'}' => break,
            b'"' => {
                let Some(end) = find_closing_quote(rest) else { break };
                let text = &rest[..end];
                rest = rest[end + 1..].trim_ascii_start();
                match rest.first() {
                    Some(b':' | b',' | b'}' | b']') if depth > MAX_DEPTH => {}
                    Some(b':') => keys[depth - 1] = text,
                    Some(b',' | b'}' | b']') => {
                        if visit(&keys[..depth], text).is_break() {
                            return Ok(());
                        }
                    }
                    _ => break,
                }
            }
            _ => {}
        }
    }
    Err(Error::custom("the line is not one JSON object"))
}

fn find_closing_quote(text: &[u8]) -> Option<usize> {
    let mut start = 0;
    loop {
        let quote = start + memchr(b'"', &text[start..])?;
        let backslash_count = text[..quote].iter().rev().take_while(|byte| **byte == b'\\').count();
        if backslash_count % 2 == 0 {
            return Some(quote);
        }
        start = quote + 1;
    }
}

/// Returns the first string under the keys `path`, still escaped. It is empty if there is none.
pub fn find_string<'a>(line: &'a [u8], path: &[&str]) -> serde_json::Result<&'a [u8]> {
    let mut found: &[u8] = b"";
    visit_strings(line, |keys, text| {
        if keys.iter().copied().eq(path.iter().map(|key| key.as_bytes())) {
            found = text;
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    })?;
    Ok(found)
}

/// For fields that some providers send as null.
pub fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// For a time that is written as a number. One that is no date would overflow sums of times.
pub fn millis<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Millis, D::Error> {
    let millis = Millis::deserialize(deserializer)?;
    Timestamp::from_millisecond(millis).map(|_| millis).map_err(Error::custom)
}
