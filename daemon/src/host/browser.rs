//! Recognises a web browser by its command line.

use std::path::Path;

use super::program_in;

/// The executables of browsers, and of their helpers that open connections or detach, in lower case.
const EXECUTABLES: &[&str] = &[
    "brave",
    "brave-browser",
    "chrome",
    "chrome-headless-shell",
    "chrome-sandbox",
    "chrome_crashpad_handler",
    "chromium",
    "chromium-browser",
    "com.apple.webkit.networking",
    "firefox",
    "firefox-bin",
    "google-chrome",
    "headless_shell",
    "microsoft-edge",
    "msedge",
    "msedge_crashpad_handler",
    "webkitnetworkprocess",
    "webkitwebprocess",
    "wpenetworkprocess",
];
const CHANNELS: &[&str] = &[
    "-stable",
    "-beta",
    "-dev",
    "-unstable",
    "-canary",
    "-nightly",
    "-esr",
    "-devedition",
    "-developer-edition",
];
/// macOS bundles. A name may continue after a space, as in `Google Chrome for Testing.app`.
const BUNDLES: &[&str] = &["Brave Browser", "Chromium", "Firefox", "Google Chrome", "Microsoft Edge"];

pub fn is_browser(command_line: &str) -> bool {
    let first_word = command_line.split(' ').next().unwrap_or_default();
    // Only an absolute path that names no file can be the start of a path with spaces.
    let is_whole_path = !first_word.starts_with('/') || Path::new(first_word).is_file();
    let line = if is_whole_path { first_word } else { command_line };
    let program = program_in(line).to_ascii_lowercase();
    let name = CHANNELS.iter().find_map(|channel| program.strip_suffix(channel)).unwrap_or(&program);
    EXECUTABLES.contains(&name) || is_in_browser_bundle(line)
}

fn is_in_browser_bundle(command_line: &str) -> bool {
    let Some((bundle_path, _)) = command_line.split_once(".app/Contents/") else { return false };
    let is_argument = bundle_path.contains(" /") || bundle_path.contains(" -");
    let bundle = bundle_path.rsplit('/').next().unwrap_or_default();
    let mut suffixes = BUNDLES.iter().filter_map(|name| bundle.strip_prefix(name));
    !is_argument && suffixes.any(|suffix| suffix.is_empty() || suffix.starts_with(' '))
}

#[cfg(test)]
mod tests {
    use super::is_browser;

    #[test]
    fn is_browser_with_browser_command_is_true() {
        for command_line in [
            "/opt/google/chrome/chrome --type=utility",
            "google-chrome-stable http://web.localhost/",
            "firefox-esr file:///home/ada/index.html",
            "/home/ada lovelace/.cache/chrome-headless-shell --headless",
            "/usr/libexec/webkit2gtk-4.1/WebKitNetworkProcess 7 18",
            "/Applications/Google Chrome.app/Contents/Frameworks/Google Chrome Helper.app/Contents/MacOS/Google Chrome Helper",
            "/Applications/Brave Browser.app/Contents/MacOS/Brave Browser --incognito",
        ] {
            assert!(is_browser(command_line), "{command_line}");
        }
    }

    #[test]
    fn is_browser_with_similar_name_or_argument_is_false() {
        for command_line in [
            "google-sync",
            "/usr/local/bin/google_cloud_proxy --port 5432",
            "chromedriver",
            "chrome-devtools-mcp",
            "bravery",
            "node scripts/chrome",
            "/bin/sh scripts/firefox",
            "/Applications/Google Drive.app/Contents/MacOS/Google Drive",
            "/opt/node/bin/node test.js /Applications/Firefox.app/Contents/Info.plist",
        ] {
            assert!(!is_browser(command_line), "{command_line}");
        }
    }
}
