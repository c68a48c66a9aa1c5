//! The widget's modules and styles as one classic script, which one hash can vouch for.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::PREFIX;
use crate::edge::LOOK;

pub const NAME: &str = "widget.js";
/// In dependency order. They share one scope, so top-level names must be unique and each import one line.
const MODULES: &[&str] = &[
    include_str!("../../../assets/widget/listeners.js"),
    include_str!("../../../assets/widget/dom.js"),
    include_str!("../../../assets/widget/storage.js"),
    include_str!("../../../assets/widget/drafts.js"),
    include_str!("../../../assets/widget/route.js"),
    include_str!("../../../assets/widget/text.js"),
    include_str!("../../../assets/widget/anchor.js"),
    include_str!("../../../assets/widget/locator.js"),
    include_str!("../../../assets/widget/server.js"),
    include_str!("../../../assets/widget/composer.js"),
    include_str!("../../../assets/widget/timeline.js"),
    include_str!("../../../assets/widget/cards.js"),
    include_str!("../../../assets/widget/layer.js"),
    include_str!("../../../assets/widget/focus.js"),
    include_str!("../../../assets/widget/isolation.js"),
    include_str!("../../../assets/widget/picker.js"),
    include_str!("../../../assets/widget/geometry.js"),
    include_str!("../../../assets/widget/layout.js"),
    include_str!("../../../assets/widget/pins.js"),
    include_str!("../../../assets/widget/toolbar.js"),
    include_str!("../../../assets/widget/review.js"),
    include_str!("../../../assets/widget/reload.js"),
    include_str!("../../../assets/widget/watcher.js"),
    include_str!("../../../assets/widget/main.js"),
];
const STYLE: &str = include_str!("../../../assets/widget/widget.css");

pub struct Script {
    pub text: String,
    /// `sha256-…`, as `integrity` and a content security policy both spell it.
    pub integrity: String,
    version: String,
}

pub static SCRIPT: LazyLock<Script> = LazyLock::new(|| {
    // Only the tokens: the components are sized in rem, which the app's page controls.
    let tokens = LOOK.split_inclusive('}').next().unwrap_or_default().replace(":root", ".layer");
    let lines = MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
    let code: Vec<_> = lines.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect();
    let style = serde_json::json!(tokens + STYLE);
    let text = format!("(() => {{\n\"use strict\";\n{}\nstartWidget({style});\n}})();\n", code.join("\n"));
    let digest = Sha256::digest(&text);
    let version = hex::encode(&digest[..6]);
    Script { text, integrity: format!("sha256-{}", BASE64_STANDARD.encode(digest)), version }
});

impl Script {
    /// The URL is absolute because of `<base>`. The script blocks the parser, so that it has taken
    /// its own tag out again before any of the app's code can look at the document.
    pub fn tag(&self, origin: &str) -> String {
        let Self { integrity, version, .. } = self;
        format!(
            r#"<script src="{origin}{PREFIX}{NAME}?{version}" integrity="{integrity}" crossorigin></script>"#
        )
    }
}
