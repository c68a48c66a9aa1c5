//! Finds the values of secret keys in environment, JSON, YAML, header, query, flag, XML and SQL syntax.

use std::ops::Range;

use super::keys::{KeyKind, classify_key};
use super::values::{Assignment, Syntax, is_quote};
use super::{find_runs, skip_while};

pub fn find_secret_values(text: &[u8], ranges: &mut Vec<Range<usize>>) {
    let mut scanned_to = 0;
    for key in find_runs(text, |byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)) {
        if key.start < scanned_to {
            continue;
        }
        let Some(assignment) = parse_assignment(text, key) else { continue };
        if assignment.kind == KeyKind::Ambiguous {
            if let Some(value) = assignment.find_random_value(text) {
                scanned_to = value.end;
                ranges.push(value);
            }
            continue;
        }
        let value = assignment.find_value(text);
        // No byte is scanned as a value twice, which keeps `token=token=...` linear.
        scanned_to = value.end;
        if assignment.is_secret(text, &value) {
            ranges.push(value);
        }
    }
}

/// Returns None unless `key` is a secret key with a separator after it.
fn parse_assignment(text: &[u8], key: Range<usize>) -> Option<Assignment> {
    let name = &text[key.clone()];
    let before = &text[..key.start];
    // Closes `"key"`, `\"key\"` and `user[key]`.
    let key_end = skip_while(text, key.end, |byte| is_quote(byte) || matches!(byte, b'\\' | b']'));
    let is_quoted = text[key.end..key_end].iter().copied().any(is_quote);
    let separator = skip_while(text, key_end, is_blank);
    let is_spaced = separator > key_end;
    let (syntax, separator_length) = match text[separator..] {
        [b':', b':', ..] | [b'=', b'=', ..] | [] => return None,
        [b'=', b'>', ..] => (Syntax::Field, 2),
        [b':' | b'=', ..] if is_quoted => (Syntax::Field, 1),
        [b':', b'=', ..] => (Syntax::Statement, 2),
        // The end of a path, as in `POST /token: 401`.
        [b':', ..] if before.ends_with(b"/") => return None,
        [b':', ..] if is_line_start(before) => (Syntax::Header, 1),
        [b':', ..] => (Syntax::Prose, 1),
        [b'=', ..] if is_spaced => (Syntax::Statement, 1),
        [b'=', ..] if matches!(before, [.., b'?' | b'&']) => (Syntax::Query, 1),
        [b'=', ..] => (Syntax::Variable, 1),
        [b'>', ..] if before.ends_with(b"<") && !is_spaced => (Syntax::Element, 1),
        [b',', ..] if is_quoted && (name.starts_with(b"--") || matches!(before, [.., b'[' | b'(', _])) => {
            (Syntax::Literal, 1)
        }
        [first, ..] if is_spaced && !is_quoted && name.starts_with(b"-") && first != b'-' => {
            (Syntax::Flag, 0)
        }
        [b'\'', ..] if is_spaced && !is_quoted && name.eq_ignore_ascii_case(b"password") => {
            (Syntax::Literal, 0)
        }
        _ => return None,
    };
    let mut value_start = separator + separator_length;
    if !matches!(syntax, Syntax::Variable | Syntax::Query) {
        value_start = skip_while(text, value_start, is_blank);
    }
    let value = &text[value_start..];
    let is_unquoted = !value.first().copied().is_some_and(is_quote);
    let kind = match name {
        b"-u" | b"--user" if has_user_and_password(value) => KeyKind::Password,
        // The shell's working directory, and a test runner's verdict or count.
        b"PWD" | b"pwd" if matches!(value, [b'/', ..] | [b'"' | b'\'', b'/', ..]) => return None,
        b"PASS" | b"Pass" | b"pass" if is_unquoted && syntax.is_colon() => return None,
        _ if syntax == Syntax::Literal && is_unquoted => return None,
        _ => classify_key(name)?,
    };
    Some(Assignment { kind, syntax, value_start })
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

fn is_line_start(before: &[u8]) -> bool {
    before.iter().rfind(|byte| !is_blank(**byte)).is_none_or(|byte| *byte == b'\n')
}

/// Matches the argument of `curl -u`, and not that of `docker run -u 1000:1000`.
fn has_user_and_password(value: &[u8]) -> bool {
    let mut word = value.iter().take_while(|byte| !byte.is_ascii_whitespace()).take(128);
    !value.first().is_some_and(u8::is_ascii_digit) && word.any(|byte| *byte == b':')
}
