//! Rewrites a request's path with placeholders for its values. This runs for every request.

mod randomness;
mod value;

pub use self::randomness::surprise;
use self::value::{MAX_SEGMENT, Value, is_lowercase_word};
pub use self::value::{has_key_prefix, is_random, is_version};
use crate::redact::urls::measure_userinfo;
use crate::template::split_suffix;

pub const MAX_PATH: usize = 256;
const MAX_DEPTH: usize = 24;
/// Stands for the end of a path that is too long or too deep.
const REST: &str = "{rest}";

/// Appends `path` to `out` with tokens, random ids, card numbers, URL credentials and e-mail addresses
/// masked, in at most 256 bytes. Other numbers, dates and slugs are kept.
pub fn without_secrets(path: &str, out: &mut String) {
    rewrite(path, out, Value::is_secret);
}

/// Appends `path` to `out` with a placeholder for every value.
pub fn fold(path: &str, out: &mut String) {
    rewrite(path, out, |_| true);
}

fn rewrite(mut path: &str, out: &mut String, is_hidden: impl Fn(Value) -> bool) {
    let limit = out.len() + MAX_PATH - REST.len() - 1;
    for depth in 0.. {
        let start = out.len();
        // A password may contain `/` or `;`, so it can extend beyond this segment.
        let userinfo_length = if out.ends_with("://") { measure_userinfo(path.as_bytes()) } else { None };
        let word = path.bytes().take_while(|byte| matches!(byte, b'a'..=b'z' | b'_' | b'-')).count();
        let find = |from: usize, ends: fn(u8) -> bool| {
            path[from..].bytes().position(ends).map_or(path.len(), |length| from + length)
        };
        // Matrix parameters go the way of the query: they hold session ids, and do not name the route.
        let name_end = find(word, |byte| matches!(byte, b'/' | b'?' | b'#' | b';'));
        let query_start = |length: usize| path[..length].find(['?', '#']).unwrap_or(length);
        let end =
            find(userinfo_length.map_or(name_end, query_start), |byte| matches!(byte, b'/' | b'?' | b'#'));
        let segment = &path[..name_end];
        if userinfo_length.is_some() {
            out.push_str(Value::Token.placeholder());
        } else if word == name_end && is_lowercase_word(segment.as_bytes()) {
            out.push_str(segment);
        } else {
            match value_in(segment) {
                Some((value, suffix)) if is_hidden(value) => out.extend([value.placeholder(), suffix]),
                _ => push_escaped(segment, out),
            }
        }
        if out.len() > limit || depth > MAX_DEPTH {
            out.truncate(start);
            return out.push_str(REST);
        }
        let Some(rest) = path[end..].strip_prefix('/') else { return };
        out.push('/');
        path = rest;
    }
}

/// The segment's value, and the extension or `:verb` that follows it.
fn value_in(segment: &str) -> Option<(Value, &str)> {
    let (stem, suffix) = split_suffix(segment);
    let value = if stem.contains('%') {
        let mut buffer = [0; 3 * MAX_SEGMENT];
        let text = decode(stem.as_bytes(), &mut buffer).filter(|text| text.len() <= MAX_SEGMENT);
        text.map_or(Some(Value::Token), Value::of)
    } else if stem.len() > MAX_SEGMENT {
        Some(Value::Token)
    } else {
        Value::of(stem.as_bytes())
    };
    Some((value?, suffix))
}

/// Undoes percent-encoding, however many times it was applied. None when the text does not fit.
fn decode<'a>(text: &[u8], buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut length = 0;
    for byte in text {
        *buffer.get_mut(length)? = *byte;
        length += 1;
        while let [.., b'%', high, low] = buffer[..length]
            && let (Some(high), Some(low)) = (digit(high), digit(low))
        {
            length -= 2;
            buffer[length - 1] = (high * 16 + low) as u8;
        }
    }
    Some(&buffer[..length])
}

/// Braces would pass for parameters, and control characters would reach a terminal.
fn push_escaped(segment: &str, out: &mut String) {
    use std::fmt::Write;
    for character in segment.chars() {
        if matches!(character, '{' | '}' | ' ') || character.is_control() {
            for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                // Writing to a `String` cannot fail.
                let _ = write!(out, "%{byte:02X}");
            }
        } else {
            out.push(character);
        }
    }
}
