//! Finds payment card numbers by their issuer prefix, length and Luhn checksum.

use std::ops::Range;

use super::skip_while;

const MIN_DIGITS: usize = 13;
const MAX_DIGITS: usize = 19;

/// Returns the range of each card number, written whole or in groups such as `4111 1111 1111 1111`.
pub fn find_card_numbers(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    (0..text.len().saturating_sub(MIN_DIGITS - 1)).filter_map(|start| {
        let continues_word = match text[..start] {
            [.., previous] if previous.is_ascii_alphanumeric() => true,
            // The fraction of a decimal number.
            [.., b'0'..=b'9', b'.'] => true,
            _ => false,
        };
        if continues_word || !text[start].is_ascii_digit() {
            return None;
        }
        Some(start..start + measure_card_number(&text[start..])?)
    })
}

/// Returns the length in bytes of the card number at the start of `text`.
fn measure_card_number(text: &[u8]) -> Option<usize> {
    let mut digits = [0; MAX_DIGITS];
    let mut digit_count = 0;
    let mut start = 0;
    loop {
        let end = skip_while(text, start, |byte| byte.is_ascii_digit());
        let group = &text[start..end];
        digits.get_mut(digit_count..digit_count + group.len())?.copy_from_slice(group);
        digit_count += group.len();
        let next = text.get(end).copied().unwrap_or_default();
        if !next.is_ascii_alphabetic() && is_card_number(&digits[..digit_count]) {
            return Some(end);
        }
        if !(4..=6).contains(&group.len()) || !matches!(next, b' ' | b'-' | b'+') {
            return None;
        }
        start = end + 1;
    }
}

/// No issuer prefix starts with 1, so Unix timestamps never match.
fn is_card_number(digits: &[u8]) -> bool {
    let has_issuer = matches!(
        (digits, digits.len()),
        ([b'4', ..], 13 | 16 | 19)
            | ([b'5', b'0'..=b'8', ..] | [b'2', b'2'..=b'7', ..] | [b'3', b'5', ..] | [b'6', ..], 16)
            | ([b'3', b'4' | b'7', ..], 15)
            | ([b'3', b'0' | b'6' | b'8', ..], 14 | 16)
            | ([b'6', b'2', ..], 17..=19)
    );
    let weighted = digits.iter().rev().enumerate().map(|(index, digit)| {
        let value = u32::from(digit - b'0') << (index % 2);
        value / 10 + value % 10
    });
    has_issuer && weighted.sum::<u32>() % 10 == 0
}
