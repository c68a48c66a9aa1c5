//! Recognises a segment that is a value rather than a part of the route's name.

use super::randomness::surprise;
use crate::redact::cards::find_card_numbers;

/// No word is this long, and a token may be.
pub const MAX_SEGMENT: usize = 160;
/// The digits of `u64::MAX`. A longer number is not a counter.
const MAX_DIGITS: usize = 20;
const LONG_RUN: usize = 24;
const RANDOM: i32 = 26;
/// Enough after a prefix such as `cus_`, which is evidence itself.
const RANDOM_AFTER_PREFIX: i32 = 18;
const RANDOM_IN_LONG_RUN: i32 = 15;
const KEY_PREFIXES: [&str; 20] = [
    "eyJ",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "rk_test_",
    "whsec_",
    "ghp_",
    "gho_",
    "ghr_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xapp-",
    "xoxb-",
    "xoxp-",
    "sk-ant-",
    "sk-proj-",
    "AKIA",
    "AIza",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Value {
    Number,
    Date,
    /// A UUID, ULID, hash, card number or other random text. Any of them may be a credential.
    Opaque,
    Token,
    Email,
}

impl Value {
    pub fn placeholder(self) -> &'static str {
        match self {
            Self::Number | Self::Opaque => crate::template::ID,
            Self::Date => "{date}",
            Self::Token => "{token}",
            Self::Email => "{email}",
        }
    }

    pub fn is_secret(self) -> bool {
        !matches!(self, Self::Number | Self::Date)
    }

    /// `text` is percent-decoded, and has no extension.
    pub fn of(text: &[u8]) -> Option<Self> {
        if find_card_numbers(text).next().is_some() {
            return Some(Self::Opaque);
        }
        if text.len() <= MAX_DIGITS && text.iter().all(u8::is_ascii_digit) {
            return (!text.is_empty()).then_some(Self::Number);
        }
        if text.contains(&b'@') && is_email(text) {
            Some(Self::Email)
        } else if has_key_prefix(text) || has_password(text) {
            Some(Self::Token)
        } else if is_date(text) {
            Some(Self::Date)
        } else if is_version(text) {
            None
        } else if is_random(text) {
            Some(Self::Opaque)
        } else {
            is_numbered(text).then_some(Self::Number)
        }
    }
}

/// A short cut for the commonest segment: `text` has only lowercase letters, `-` and `_`.
pub fn is_lowercase_word(text: &[u8]) -> bool {
    // Shorter text cannot be told from a word.
    text.len() < 12 || (text.len() < LONG_RUN && !has_key_prefix(text) && surprise(text) < RANDOM)
}

/// Matches `user:password@host` whatever the host is.
fn has_password(text: &[u8]) -> bool {
    let Some(at_sign) = text.iter().rposition(|byte| *byte == b'@') else { return false };
    // `npm:react@19.0.1` names a package.
    text[..at_sign].contains(&b':') && !text.starts_with(b"npm:")
}

fn is_email(text: &[u8]) -> bool {
    let mut sides = text.rsplitn(2, |byte| *byte == b'@');
    let (domain, user) = (sides.next().unwrap_or_default(), sides.next().unwrap_or_default());
    let last_label = domain.rsplit(|byte| *byte == b'.').next().unwrap_or_default();
    // `@vite`, `logo@2x` and `react@19.0.1` are files and packages.
    !user.is_empty() && last_label.first().is_some_and(u8::is_ascii_alphabetic)
}

/// Returns whether `text` starts like a JWT or a known provider's API key.
pub fn has_key_prefix(text: &[u8]) -> bool {
    text.len() >= 12 && KEY_PREFIXES.iter().any(|prefix| text.starts_with(prefix.as_bytes()))
}

/// `2024-05`, `2024-05-17` or an RFC 3339 time.
fn is_date(text: &[u8]) -> bool {
    matches!(
        text,
        [b'1' | b'2', _, _, _, b'-', b'0' | b'1', _] | [b'1' | b'2', _, _, _, b'-', _, _, b'-', ..]
    ) && text.len() <= 35
        && text.iter().all(|byte| byte.is_ascii_digit() || b"-:.+TZ ".contains(byte))
}

/// An API's version: `v2`, `v1.1`, `2.0`, `v1p1beta1` or `v20240101`.
pub fn is_version(text: &[u8]) -> bool {
    match text {
        [b'0'..=b'9', b'.', b'0'..=b'9'] => true,
        [b'v' | b'V', b'0'..=b'9', rest @ ..] if rest.len() <= 9 => {
            rest.iter().all(|byte| byte.is_ascii_digit() || b"._alphbet".contains(byte))
                && rest.iter().filter(|byte| **byte == b'.').count() < 2
        }
        _ => false,
    }
}

fn runs(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric())
}

/// Returns whether `text` looks like a UUID, a hash or other generated text.
pub fn is_random(text: &[u8]) -> bool {
    let surprise = surprise(text);
    surprise >= RANDOM
        || (surprise >= RANDOM_AFTER_PREFIX && after_prefix(text).is_some_and(|id| id.len() >= 8))
        || (text.len() >= 32 && text.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-'))
        || runs(text).any(|run| {
            is_hash(run) || (is_long_run(run) && (surprise >= RANDOM_IN_LONG_RUN || run.len() >= 32))
        })
}

/// Longer than words are, with nothing to divide it.
fn is_long_run(run: &[u8]) -> bool {
    run.len() >= LONG_RUN
        && !(run.iter().any(u8::is_ascii_lowercase) && run.iter().any(u8::is_ascii_uppercase))
}

fn is_hash(run: &[u8]) -> bool {
    if run.len() < 7 || !run.iter().all(u8::is_ascii_hexdigit) || run.eq_ignore_ascii_case(b"ed25519") {
        return false;
    }
    match run.iter().filter(|byte| byte.is_ascii_digit()).count() {
        0 => run.len() >= 8,
        digits => digits < run.len() || digits > MAX_DIGITS,
    }
}

/// What follows a short lowercase prefix such as `cus_`, unless it is snake_case.
fn after_prefix(text: &[u8]) -> Option<&[u8]> {
    let length = text.iter().take_while(|byte| byte.is_ascii_lowercase()).count();
    let id = text[length..].strip_prefix(b"_")?;
    let is_id = id.iter().all(u8::is_ascii_alphanumeric) && !id.iter().all(u8::is_ascii_lowercase);
    ((1..=6).contains(&length) && is_id).then_some(id)
}

/// `-5`, `1,2,3`, `v1.2.3`, `order-12345`, `PROJ-12` or `cus_123`.
fn is_numbered(text: &[u8]) -> bool {
    let is_number = |run: &[u8], digits| run.len() >= digits && run.iter().all(u8::is_ascii_digit);
    let project = text.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    text.iter().any(u8::is_ascii_digit)
        && (text
            .strip_prefix(b"v")
            .unwrap_or(text)
            .iter()
            .all(|b| b.is_ascii_digit() || b"-+.,:_".contains(b))
            || runs(text).any(|run| is_number(run, 5))
            || (project >= 2 && text[project..].strip_prefix(b"-").is_some_and(|rest| is_number(rest, 1)))
            || after_prefix(text).is_some_and(|id| is_number(id, 3)))
}
