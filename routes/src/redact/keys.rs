//! Classifies the name of a variable, field, header, query parameter or flag.

/// Only the end of a name is compared.
const MAX_KEY_BYTES: usize = 64;
const PASSWORD_SUFFIXES: [&str; 27] = [
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "passcode",
    "secret",
    "secrets",
    "credential",
    "credentials",
    "apikey",
    "apikeys",
    "accesskey",
    "accountkey",
    "appkey",
    "authkey",
    "encryptionkey",
    "licensekey",
    "masterkey",
    "privatekey",
    "secretkey",
    "signingkey",
    "sessionid",
    "sessid",
    "cardnumber",
    "codeverifier",
    "cvv",
    "cvc",
];
/// These also end ordinary words, as in `bypass`, so they count only as a word of their own.
const PASSWORD_WORDS: [&str; 4] = ["pass", "pw", "pwd", "otp"];
const AMBIGUOUS_SUFFIXES: [&str; 9] =
    ["key", "auth", "code", "jwt", "salt", "session", "sid", "sig", "signature"];
const PUBLIC_SUFFIXES: [&str; 8] = [
    "cachekey",
    "foreignkey",
    "idempotencykey",
    "partitionkey",
    "primarykey",
    "publickey",
    "routingkey",
    "allowcredentials",
];
/// As in `password_confirmation` and `SECRET_KEY_BASE`.
const QUALIFIERS: [&str; 6] = ["confirmation", "confirm", "digest", "hash", "base", "value"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyKind {
    /// Any value is a secret.
    Password,
    /// Parsers and language models have tokens too, so a count or a word after a colon is not a secret.
    Token,
    /// The value is a scheme followed by credentials.
    Authorization,
    /// The value is a list that may contain spaces.
    Cookie,
    /// Only a value that looks random is a secret.
    Ambiguous,
}

/// Returns whether `key` names a credential, in any case and with any separators.
pub fn is_secret_key(key: &str) -> bool {
    classify_key(key.as_bytes()).is_some_and(|kind| kind != KeyKind::Ambiguous)
}

pub fn classify_key(key: &[u8]) -> Option<KeyKind> {
    let key = &key[key.len().saturating_sub(MAX_KEY_BYTES)..];
    let letters = key.iter().filter(|byte| byte.is_ascii_alphabetic());
    let letters: String = letters.map(|byte| char::from(byte.to_ascii_lowercase())).collect();
    let name = QUALIFIERS.iter().find_map(|qualifier| letters.strip_suffix(qualifier)).unwrap_or(&letters);
    let has_suffix = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    if has_suffix(&PUBLIC_SUFFIXES) {
        None
    } else if has_suffix(&PASSWORD_SUFFIXES) || PASSWORD_WORDS.iter().any(|word| ends_with_word(key, word)) {
        Some(KeyKind::Password)
    } else if name.ends_with("token") {
        Some(KeyKind::Token)
    } else if name.ends_with("authorization") {
        Some(KeyKind::Authorization)
    } else if has_suffix(&["cookie", "cookies"]) {
        Some(KeyKind::Cookie)
    } else if has_suffix(&AMBIGUOUS_SUFFIXES) || is_qualified_variable(key, name) {
        Some(KeyKind::Ambiguous)
    } else {
        None
    }
}

/// Matches environment variables such as `GITHUB_TOKEN_CI`.
fn is_qualified_variable(key: &[u8], name: &str) -> bool {
    !key.iter().any(u8::is_ascii_lowercase)
        && ["password", "secret", "token", "apikey"].iter().any(|word| name.contains(word))
}

fn ends_with_word(key: &[u8], word: &str) -> bool {
    let (prefix, suffix) = key.split_at(key.len().saturating_sub(word.len()));
    suffix.eq_ignore_ascii_case(word.as_bytes())
        && prefix.last().is_none_or(|previous| {
            !previous.is_ascii_alphabetic() || previous.is_ascii_lowercase() && suffix[0].is_ascii_uppercase()
        })
}
