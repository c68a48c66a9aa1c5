//! Finds where the value of a secret key ends, and whether it is a secret.

use std::ops::Range;

use super::keys::KeyKind;
use super::skip_while;
use crate::path::is_random;

/// Values that report a secret's absence or type, which is what the reader of a log needs to see.
const STATUS_WORDS: [&str; 15] = [
    "null",
    "nil",
    "none",
    "undefined",
    "true",
    "false",
    "empty",
    "unset",
    "missing",
    "required",
    "invalid",
    "expired",
    "string",
    "str",
    "include",
];
const SINGLE_WORD_SCHEMES: [&str; 4] = ["Bearer ", "Basic ", "Token ", "Bot "];
/// Bounds the look-ahead after an ambiguous key. A longer value is redacted to its end.
const MAX_SAMPLE_BYTES: usize = 128;
const MIN_RANDOM_BYTES: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// `KEY=value`
    Variable,
    /// `?key=value&`
    Query,
    /// `"key": value,` or `key => value,`
    Field,
    /// `Key: value` at the start of a line.
    Header,
    /// `key: value` within a line.
    Prose,
    /// `key = value`
    Statement,
    /// `--key value`
    Flag,
    /// `<key>value</key>`
    Element,
    /// `["key", "value"]` or `PASSWORD 'value'`
    Literal,
}

impl Syntax {
    pub fn is_colon(self) -> bool {
        matches!(self, Self::Header | Self::Prose)
    }
}

pub struct Assignment {
    pub kind: KeyKind,
    pub syntax: Syntax,
    pub value_start: usize,
}

impl Assignment {
    /// Returns the value's range, without its quotes or its authorization scheme.
    pub fn find_value(&self, text: &[u8]) -> Range<usize> {
        let start = self.value_start;
        match text[start..] {
            [quote, ..] if is_quote(quote) => start + 1..find_closing_quote(text, start + 1, quote, 0),
            // Python's bytes, and JSON within a JSON string.
            [b'b', quote, ..] if is_quote(quote) => start + 2..find_closing_quote(text, start + 2, quote, 0),
            [b'\\', ..] if is_escaped_quote(text, start) => {
                let quote = skip_while(text, start, |byte| byte == b'\\');
                quote + 1..find_closing_quote(text, quote + 1, text[quote], quote - start)
            }
            [b'[' | b'{', ..] => start..find_closing_bracket(text, start),
            _ => self.find_unquoted_value(text),
        }
    }

    fn find_unquoted_value(&self, text: &[u8]) -> Range<usize> {
        let mut start = self.value_start;
        let scheme = SINGLE_WORD_SCHEMES.iter().find(|scheme| {
            text[start..].get(..scheme.len()).is_some_and(|word| word.eq_ignore_ascii_case(scheme.as_bytes()))
        });
        start += scheme.map_or(0, |scheme| scheme.len());
        let delimiters: &[u8] = match (self.syntax, self.kind) {
            (Syntax::Query, _) => b" \t&\"",
            (Syntax::Element, _) => b"<",
            (Syntax::Field, _) => b" \t,}]",
            _ if scheme.is_some() => b" \t\"'",
            (Syntax::Header, KeyKind::Password) | (_, KeyKind::Cookie | KeyKind::Authorization) => b"",
            _ => b" \t",
        };
        let end = skip_while(text, start, |byte| !is_line_end(byte) && !delimiters.contains(&byte));
        let closing = text[start..end].iter().rev().take_while(|byte| b",;)}\"'\\".contains(byte));
        start..end - closing.count()
    }

    pub fn is_secret(&self, text: &[u8], range: &Range<usize>) -> bool {
        let value = &text[range.clone()];
        let is_unquoted = range.start == self.value_start;
        let is_short_run =
            |max_length, class: fn(&u8) -> bool| value.len() <= max_length && value.iter().all(class);
        let is_status = STATUS_WORDS.iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()));
        // A line of source in a stack trace, such as `token = load_token(user)`.
        let is_expression = self.syntax == Syntax::Statement
            && is_unquoted
            && value
                .iter()
                .find(|byte| !byte.is_ascii_alphabetic() && !b"_.".contains(byte))
                .is_some_and(|byte| b"([".contains(byte));
        let is_count_or_word = self.kind == KeyKind::Token
            && (is_short_run(5, u8::is_ascii_digit)
                || self.syntax.is_colon() && is_unquoted && is_short_run(11, u8::is_ascii_alphabetic));
        !(is_short_run(3, u8::is_ascii_punctuation) || is_status || is_expression || is_count_or_word)
    }

    /// Returns the value's range if it is one word that looks random.
    pub fn find_random_value(&self, text: &[u8]) -> Option<Range<usize>> {
        let is_token_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_+/.=%~".contains(&byte);
        let start = skip_while(text, self.value_start, |byte| is_quote(byte) || byte == b'\\');
        let sample = &text[..text.len().min(start + MAX_SAMPLE_BYTES)];
        let value = &text[start..skip_while(sample, start, is_token_byte)];
        if value.len() >= MIN_RANDOM_BYTES && is_random(value) {
            Some(start..skip_while(text, start, is_token_byte))
        } else {
            None
        }
    }
}

pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'' | b'`')
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn is_escaped_quote(text: &[u8], start: usize) -> bool {
    text.get(skip_while(text, start, |byte| byte == b'\\')).copied().is_some_and(is_quote)
}

/// Returns where the string's contents end, or else where the line does. `escape_count` is the number of
/// backslashes before its opening quote.
fn find_closing_quote(text: &[u8], start: usize, quote: u8, escape_count: usize) -> usize {
    let mut backslash_count = 0;
    for (index, byte) in (start..).zip(&text[start..]) {
        if is_line_end(*byte) {
            return index;
        }
        if *byte == quote && backslash_count % (2 * escape_count + 2) == escape_count {
            return index - escape_count;
        }
        backslash_count = if *byte == b'\\' { backslash_count + 1 } else { 0 };
    }
    text.len()
}

/// Returns the index after the bracket that matches the one at `start`, or else where the line ends.
fn find_closing_bracket(text: &[u8], start: usize) -> usize {
    let mut depth = 0;
    for (index, byte) in (start..).zip(&text[start..]) {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth == 1 => return index + 1,
            b']' | b'}' => depth -= 1,
            b'\n' | b'\r' => return index,
            _ => {}
        }
    }
    text.len()
}
