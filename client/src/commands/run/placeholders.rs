//! The placeholders in the variables and arguments of `run`. Other text in braces is left alone.

use portzero_proto::fault::Failure;
use portzero_proto::ipc::Reply;
use portzero_proto::view::Location;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddressKind {
    Url,
    Origin,
    Addr,
    Host,
    Port,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part<'a> {
    Text(&'a str),
    Port,
    Worktree,
    Address(AddressKind, &'a str),
}

const ADDRESS_KINDS: [(&str, AddressKind); 5] = [
    ("url", AddressKind::Url),
    ("origin", AddressKind::Origin),
    ("addr", AddressKind::Addr),
    ("host", AddressKind::Host),
    ("port", AddressKind::Port),
];
const PLAIN_PARTS: [(&str, Part<'static>); 2] = [("port", Part::Port), ("worktree", Part::Worktree)];
const LITERALS: [&str; 5] = ["true", "false", "null", "undefined", "localhost"];
const SYNONYMS: [(&str, &str); 3] = [("uri", "url"), ("address", "addr"), ("hostname", "host")];

pub struct Values<'a> {
    pub port: String,
    pub worktree_label: String,
    pub locate: &'a dyn Fn(&str) -> Reply<Location>,
}

impl Values<'_> {
    pub fn expand(&self, text: &str) -> Reply<String> {
        let mut expanded = String::new();
        for part in parse(text)? {
            match part {
                Part::Text(text) => expanded += text,
                Part::Port => expanded += &self.port,
                Part::Worktree => expanded += &self.worktree_label,
                Part::Address(kind, name) => expanded += &format_address(kind, (self.locate)(name)?)?,
            }
        }
        Ok(expanded)
    }
}

fn format_address(kind: AddressKind, location: Location) -> Reply<String> {
    if let Some(conflict) = location.conflict {
        return Err(conflict.into());
    }
    match (kind, location.protocol) {
        (AddressKind::Origin, Some(protocol)) => Err(Failure::new(
            "not_http",
            format!("{} is a {protocol} server, so it has no origin.", location.domain),
            format!("Use {{addr:{}}}.", location.domain.stem()),
        )),
        (AddressKind::Origin, None) => Ok(location.browser_url),
        (AddressKind::Url, _) => Ok(location.url),
        (AddressKind::Addr, _) => Ok(location.addr.to_string()),
        (AddressKind::Host, _) => Ok(location.addr.ip().to_string()),
        (AddressKind::Port, _) => Ok(location.addr.port().to_string()),
    }
}

pub fn parse(text: &str) -> Reply<Vec<Part<'_>>> {
    let mut parts = Vec::new();
    let mut text_start = 0;
    for (start, _) in text.match_indices('{') {
        // `${port}` is the shell's, and `{{port}}` a template's.
        if start < text_start || text[..start].ends_with(['$', '{']) {
            continue;
        }
        let Some((body, is_closed)) = read_body(&text[start + 1..]) else { continue };
        let Some(part) = parse_body(body)? else { continue };
        if !is_closed {
            return Err(Failure::new(
                Failure::USAGE,
                format!("\"{{{body}\" is not closed."),
                "Add the \"}\".",
            ));
        }
        parts.extend([Part::Text(&text[text_start..start]), part]);
        text_start = start + body.len() + 2;
    }
    parts.push(Part::Text(&text[text_start..]));
    Ok(parts)
}

/// Returns what stands before the matching `}` or the end of `text`, unless it has a character that no
/// placeholder has.
fn read_body(text: &str) -> Option<(&str, bool)> {
    const MAX_BODY_BYTES: usize = 300;
    let mut depth = 0;
    for (index, character) in text.char_indices() {
        match character {
            '}' if depth == 0 => return Some((&text[..index], true)),
            '}' => depth -= 1,
            '{' => depth += 1,
            _ if index < MAX_BODY_BYTES
                && (character.is_ascii_alphanumeric() || ":.-_* ".contains(character)) => {}
            _ => return None,
        }
    }
    Some((text, false))
}

fn parse_body(body: &str) -> Reply<Option<Part<'_>>> {
    let Some((key, name)) = body.split_once(':') else {
        return find_key(body, &PLAIN_PARTS, "");
    };
    // `{origin:true}`, `{url: value}`, `{port:3000}` and `{host:127.0.0.1}` are code.
    if LITERALS.contains(&name)
        || name.starts_with(' ')
        || !name.is_empty() && name.chars().all(|character| character.is_ascii_digit() || character == '.')
    {
        return Ok(None);
    }
    match find_key(key, &ADDRESS_KINDS, &format!(":{name}"))? {
        Some(_) if name.is_empty() => Err(Failure::new(
            Failure::USAGE,
            format!("{{{body}}} has no name."),
            format!("Write it as {{{key}:api}}."),
        )),
        kind => Ok(kind.map(|kind| Part::Address(kind, name))),
    }
}

/// Fails for a `key` that is a misspelling of one in `known`. `suffix` follows the key in the message.
fn find_key<T: Copy>(key: &str, known: &[(&str, T)], suffix: &str) -> Reply<Option<T>> {
    if let Some((_, value)) = known.iter().find(|(expected, _)| *expected == key) {
        return Ok(Some(*value));
    }
    if !key.chars().all(|character| character.is_ascii_alphabetic()) {
        return Ok(None);
    }
    match known.iter().find(|(expected, _)| is_misspelling(&key.to_ascii_lowercase(), expected)) {
        Some((expected, _)) => Err(Failure::new(
            Failure::USAGE,
            format!("{{{key}{suffix}}} is not a placeholder."),
            format!(
                "Write {{{expected}{suffix}}}. If it is meant literally, pass it in a variable from your shell."
            ),
        )),
        None => Ok(None),
    }
}

/// One edit away, except that another letter in a short word makes another word, such as `sort` or `post`.
fn is_misspelling(key: &str, expected: &str) -> bool {
    const MAX_SHORT_WORD_BYTES: usize = 4;
    let is_other_word = expected.len() <= MAX_SHORT_WORD_BYTES && strsim::hamming(key, expected) == Ok(1);
    SYNONYMS.contains(&(key, expected)) || strsim::damerau_levenshtein(key, expected) <= 1 && !is_other_word
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_placeholders(text: &str) -> Vec<Part<'_>> {
        parse(text).unwrap().into_iter().filter(|part| !matches!(part, Part::Text(_))).collect()
    }

    #[test]
    fn parse_finds_placeholders_inside_other_text() {
        let expected = [Part::Address(AddressKind::Origin, "web.{worktree}"), Part::Port, Part::Worktree];
        assert_eq!(
            list_placeholders(r#"{"origins":["{origin:web.{worktree}}"],"port":{port}} {worktree}"#),
            expected
        );
    }

    #[test]
    fn parse_leaves_code_and_shell_variables_alone() {
        for text in [
            "${port} ${PORT} ${url:-x}",
            "{print $1}",
            "{{.Port}} {{port}}",
            "cors({origin:true})",
            "listen({port:3000})",
            "{ port }",
            "{port: p}",
            "/{post}",
            "{sort:asc}",
            "{}",
            "{url}",
            "{",
        ] {
            assert_eq!(parse(text).unwrap(), [Part::Text(text)], "{text}");
        }
    }

    #[test]
    fn parse_rejects_near_misses() {
        for text in [
            "{PORT}",
            "{prot}",
            "{worktre}",
            "{URL:api}",
            "{adr:db}",
            "{uri:api}",
            "{orgin:web}",
            "{url:}",
            "{url:api",
        ] {
            assert_eq!(parse(text).unwrap_err().code, Failure::USAGE, "{text}");
        }
    }
}
