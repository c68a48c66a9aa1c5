//! Decides whether a visitor's request target names a dotfile, under any decoding that a backend may apply.

use percent_encoding::percent_decode;

/// Dot segments that are public by convention, or from which dev servers serve modules.
const ALLOWED: &str = ".well-known .angular .astro .bun .contentlayer .deno .docusaurus .dumi .expo .netlify \
    .nuxt .pnpm .prisma .quasar .react-router .redwood .rsc .source .storybook .svelte-kit .tanstack .umi \
    .velite .vinxi .virtual-metro-entry.bundle .vite .vitepress .vuepress";
/// Allowed directly under `node_modules`.
const PACKAGE_CACHES: &str = ".cache .store .vite-storybook";
/// Allowed on the way to a `node_modules` directory, where package managers keep packages.
const PACKAGE_STORES: &str = ".asdf .cache .fnm .local .npm .nvm .pnpm-store .volta .yarn";
/// Denied after any punctuation too, as in `?file=.env` or `/@id/virtual:.env`.
const SECRETS: &str = ".aws .azure .claude .dev.vars .docker .env .envrc .git .gitconfig .gnupg .hg .htpasswd .jj \
    .kube .netrc .npmrc .pgpass .pypirc .secrets .ssh .svn .terraform .yarnrc";
const MAX_DECODE_PASSES: usize = 8;

/// Returns true if `target`, a path with its query, must not reach the backend.
///
/// Dev servers put absolute paths in URLs, so the dot segments of `checkout_root` itself are allowed.
pub fn is_denied(target: &str, checkout_root: Option<&str>) -> bool {
    if !target.contains(['%', '\\']) && target.is_ascii() && find_leading_dots(target).next().is_none() {
        return false;
    }
    let Some(mut text) = normalize(target) else { return true };
    let is_parent = |segment: &str| segment == "..";
    let raw_path = target.split('?').next().unwrap_or_default();
    if normalize(raw_path).is_none_or(|path| path.split(['/', ';', '?', '#', '\0']).any(is_parent)) {
        return true;
    }
    // Some servers resolve `..` in the query too, which could leave a directory that is exempt.
    let has_traversal = text.split(['/', ';', '?', '#', '\0', '&', '=']).any(is_parent);
    if !has_traversal && let Some(root) = checkout_root {
        text = text.replace(&format!("{}/", root.to_lowercase()), "/");
    }
    let names_secret = find_leading_dots(&text).any(|index| starts_with_secret(&text[index..]));
    // A part without a slash is a query's word, as in `?extension=.png`.
    let mut paths = text.split([';', '?', '#', '\0', '&', '=']).filter(|part| part.contains('/'));
    names_secret || paths.any(|path| has_denied_segment(path, has_traversal))
}

/// Decodes `target` to a fixed point, and folds the spellings that some file system treats as equal.
/// Returns None if it is encoded more than `MAX_DECODE_PASSES` times.
fn normalize(target: &str) -> Option<String> {
    let mut bytes = target.as_bytes().to_vec();
    for _ in 0..=MAX_DECODE_PASSES {
        let decoded: Vec<u8> = percent_decode(&bytes).collect();
        if decoded.len() == bytes.len() {
            let text = String::from_utf8_lossy(&bytes).to_lowercase();
            let text = text.replace("%u002e", ".").replace("%u002f", "/").replace("%u005c", "/");
            return Some(text.chars().filter_map(fold_character).collect());
        }
        bytes = decoded;
    }
    None
}

fn fold_character(character: char) -> Option<char> {
    match character {
        '\\' | '\u{ff0f}' | '\u{ff3c}' => Some('/'),
        '\u{2024}' | '\u{fe52}' | '\u{ff0e}' => Some('.'),
        // URL parsers drop the first three, and HFS+ ignores the rest.
        '\t' | '\n' | '\r' => None,
        '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}' => None,
        other => Some(other),
    }
}

/// Returns the index of each dot in `text` that does not follow a letter or a digit.
fn find_leading_dots(text: &str) -> impl Iterator<Item = usize> {
    let dots = text.match_indices('.').map(|(index, _)| index);
    dots.filter(|index| !text[..*index].ends_with(char::is_alphanumeric))
}

fn starts_with_secret(text: &str) -> bool {
    let mut remainders = SECRETS.split(' ').filter_map(|name| text.strip_prefix(name));
    remainders.any(|rest| !rest.starts_with(char::is_alphanumeric))
}

fn has_denied_segment(path: &str, has_traversal: bool) -> bool {
    let segments: Vec<_> = path.split('/').collect();
    let last_packages_index = segments.iter().rposition(|segment| *segment == "node_modules");
    segments.iter().enumerate().any(|(index, segment)| {
        let is_in = |names: &str| names.split(' ').any(|name| name == *segment);
        if !segment.starts_with('.') || is_in(". ..") || is_in(ALLOWED) {
            return false;
        }
        let is_cache = is_in(PACKAGE_CACHES) && segments[..index].last() == Some(&"node_modules");
        let is_store = is_in(PACKAGE_STORES) && last_packages_index.is_some_and(|last| index < last);
        has_traversal || !(is_cache || is_store)
    })
}

#[cfg(test)]
mod tests {
    use super::is_denied;

    const ROOT: Option<&str> = Some("/home/Ann/.claude/worktrees/shop");

    #[test]
    fn dotfile_in_any_encoding_is_denied() {
        let targets = "/.env /.env.local /.ENV /a/.git/config /.unknown /%2eenv /%252Eenv /a%2f.npmrc /a\\.x \
            /a%5c.x /.env;a /a;/.x /.well-known/../x /.well-known/..;/x /.well-known/.x /.env?raw /%u002ex \
            /@fs/home/ann/.ssh/id_rsa /@id/__x00__.env /a?import&/../.x /a?file=.env /a?file=.e%09nv \
            /a?url=%2F.x /a?file=.x/key /%e2%80%8c.x /%ef%bc%8ex /.git/config/node_modules/a /.local/a \
            /.local/a%3f/node_modules/b /.local/node_modules/a?/../../b /node_modules/.vite/%2e%2e/a /.next/a \
            /@fs/home/ann/.claude/worktrees/shop/.env /@fs/home/ann/.claude/worktrees/other/a \
            /@fs/home/ann/.claude/worktrees/shop/?/../../a /%25252525252525252525252e";
        for target in targets.split(' ') {
            assert!(is_denied(target, ROOT), "{target}");
        }
    }

    #[test]
    fn dev_server_path_is_allowed() {
        let targets = "/ /a.b/c.js /.well-known/security.txt /node_modules/.vite/deps/react.js?v=1 /a/./b \
            /node_modules/.pnpm/a@1/node_modules/a/a.js /node_modules/.cache/storybook/a.js /.storybook/preview.js \
            /@fs/home/Ann/.claude/worktrees/shop/.svelte-kit/generated/root.js /_nuxt/.nuxt/a.mjs /process.env.js \
            /@fs/home/ann/.npm/_npx/1/node_modules/vite/dist/client/env.mjs /_next/static/%5B...slug%5D/a._.js \
            /a.vue?vue&type=style&lang.css /search?q=.net&back=../a /a?repository=https://example.com/a.git /100%25";
        for target in targets.split(' ') {
            assert!(!is_denied(target, ROOT), "{target}");
        }
    }
}
