//! Finds credentials that have no key, by their shape.

use std::ops::Range;

use super::{find_runs, skip_while};
use crate::path::{has_key_prefix, is_random, surprise};

/// Ordinary words start with these too, so the rest must look random.
const AMBIGUOUS_PREFIXES: [&str; 10] =
    ["sk-", "sk_", "pz_", "npm_", "hf_", "pypi-", "dop_v1_", "shpat_", "ASIA", "ya29."];
const MIN_PREFIXED_BYTES: usize = 20;
/// Request ids, nanoids and ULIDs are shorter.
const MIN_BASE64_BYTES: usize = 32;
/// Mangled C++ and Rust symbols, and subresource integrity hashes.
const PUBLIC_PREFIXES: [&str; 5] = ["_Z", "__Z", "_R", "sha256-", "sha512-"];

pub fn find_tokens(text: &[u8], ranges: &mut Vec<Range<usize>>) {
    let mut scanned_to = 0;
    for run in find_runs(text, |byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        if run.start < scanned_to {
            continue;
        }
        let word = &text[run.clone()];
        if word.eq_ignore_ascii_case(b"bearer") && text.get(run.end) == Some(&b' ') {
            let start = run.end + 1;
            let end =
                skip_while(text, start, |byte| byte.is_ascii_alphanumeric() || b"-_.~+/=".contains(&byte));
            // "Bearer authentication" is prose.
            if end - start >= MIN_PREFIXED_BYTES || text[start..end].iter().any(u8::is_ascii_digit) {
                ranges.push(start..end);
                scanned_to = end;
            }
        } else if has_key_prefix(word) || has_ambiguous_prefix(&text[run.start..]) || is_random_base64(word) {
            scanned_to = find_last_segment_end(text, run.end);
            ranges.push(run.start..scanned_to);
        }
    }
    let runs = find_runs(text, |byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte));
    ranges.extend(runs.filter(|run| {
        let before = &text[..run.start];
        let is_public = before.ends_with(b"_")
            || PUBLIC_PREFIXES.iter().any(|prefix| before.ends_with(prefix.as_bytes()));
        !is_public && is_random_base64(&text[run.clone()])
    }));
}

/// A JWT continues after each dot. A sentence or a file's extension does not.
fn find_last_segment_end(text: &[u8], mut end: usize) -> usize {
    while text.get(end) == Some(&b'.') {
        let next_end =
            skip_while(text, end + 1, |byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if next_end - end <= 5 {
            break;
        }
        end = next_end;
    }
    end
}

fn has_ambiguous_prefix(text: &[u8]) -> bool {
    AMBIGUOUS_PREFIXES.iter().filter_map(|prefix| text.strip_prefix(prefix.as_bytes())).any(|rest| {
        let length = skip_while(rest, 0, |byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        length >= 16 && is_random(&rest[..length])
    })
}

/// Commit ids, digests and UUIDs have letters of one case, and identifiers have a low surprise.
fn is_random_base64(word: &[u8]) -> bool {
    let count_bytes = |class: fn(&u8) -> bool| word.iter().filter(|byte| class(byte)).count();
    word.len() >= MIN_BASE64_BYTES
        && count_bytes(u8::is_ascii_uppercase) * 6 >= word.len()
        && count_bytes(u8::is_ascii_lowercase) * 6 >= word.len()
        && count_bytes(|byte| b"-_".contains(byte)) * 8 < word.len()
        && !PUBLIC_PREFIXES.iter().any(|prefix| word.starts_with(prefix.as_bytes()))
        && surprise(word) as usize * 2 >= word.len() * 3
}
