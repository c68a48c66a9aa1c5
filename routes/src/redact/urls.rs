//! Finds the credentials in URLs and connection strings.

use std::ops::Range;

use super::skip_while;
use crate::path::is_random;

/// Bounds the search from each `://`, which keeps the whole pass linear.
const MAX_USERINFO_BYTES: usize = 2048;

pub fn find_url_credentials(text: &str, ranges: &mut Vec<Range<usize>>) {
    let bytes = text.as_bytes();
    // PHP escapes the slashes in JSON.
    for (index, separator) in text.match_indices("://").chain(text.match_indices(r":\/\/")) {
        let start = index + separator.len();
        if let Some(length) = measure_userinfo(&bytes[start..]) {
            ranges.extend(select_credentials(bytes, start..start + length));
        }
    }
    // A URL in a query parameter.
    for (index, separator) in text.match_indices("%2F%2F").chain(text.match_indices("%2f%2f")) {
        let start = index + separator.len();
        let is_end = |window: &&[u8]| window.eq_ignore_ascii_case(b"%2f") || b" \n&\"/".contains(&window[0]);
        let authority = bytes[start..].windows(3).take_while(|window| !is_end(window));
        let at_sign = authority.enumerate().filter(|(_, window)| *window == b"%40").last();
        ranges.extend(at_sign.map(|(length, _)| start..start + length));
    }
    // Go's MySQL driver: `user:password@tcp(host)/database`.
    for (end, _) in text.match_indices("@tcp(").chain(text.match_indices("@unix(")) {
        let userinfo = bytes[..end].iter().rev().take_while(|byte| !is_url_end(**byte) && **byte != b'(');
        ranges.extend(select_credentials(bytes, end - userinfo.count()..end));
    }
}

/// Returns the index of the `@` that ends the userinfo. `text` is what follows `://`.
pub fn measure_userinfo(text: &[u8]) -> Option<usize> {
    let text = &text[..text.len().min(MAX_USERINFO_BYTES)];
    let authority_end = skip_while(text, 0, |byte| !is_url_end(byte) && !b"/?#".contains(&byte));
    let authority = &text[..authority_end];
    if let Some(index) = authority.iter().rposition(|byte| *byte == b'@') {
        return Some(index);
    }
    // People paste passwords that contain `/`, `?` or `#` unescaped. What follows the colon is then no port.
    let colon = authority.iter().position(|byte| *byte == b':')?;
    let port_end = skip_while(authority, colon + 1, |byte| byte.is_ascii_digit());
    let has_port = port_end > colon + 1 && !authority.get(port_end).is_some_and(u8::is_ascii_alphabetic);
    if has_port || authority.starts_with(b"[") {
        return None;
    }
    let mut rest = (authority_end..text.len())
        .take_while(|index| !is_url_end(text[*index]) && !text[*index..].starts_with(b"://"));
    rest.find(|index| text[*index] == b'@')
}

/// Returns the password, with the user name if that looks like a token. A plain user name stays readable.
fn select_credentials(text: &[u8], userinfo: Range<usize>) -> Option<Range<usize>> {
    let user_end = skip_while(&text[..userinfo.end], userinfo.start, |byte| byte != b':');
    if is_random(&text[userinfo.start..user_end]) {
        Some(userinfo)
    } else if user_end + 1 < userinfo.end {
        Some(user_end + 1..userinfo.end)
    } else {
        None
    }
}

fn is_url_end(byte: u8) -> bool {
    byte.is_ascii_whitespace() || b"\"<>`".contains(&byte)
}
