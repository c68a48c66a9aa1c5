//! The page's files, compiled into the binary.

use hyper::StatusCode;

use super::{Response, response};

macro_rules! assets {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../../assets/", $name)))),+] };
}

const CSS: &str = "text/css; charset=utf-8";
const FILES: [(&str, &[(&str, &str)]); 5] = [
    ("text/html; charset=utf-8", &[("", include_str!("../../assets/index.html"))]),
    ("image/svg+xml", assets!["icon.svg"]),
    (CSS, &[("base.css", include_str!("../../../look/base.css"))]),
    (CSS, assets!["map.css", "page.css"]),
    (
        "text/javascript; charset=utf-8",
        assets![
            "curve.js",
            "dom.js",
            "feed.js",
            "main.js",
            "map.js",
            "parts.js",
            "session.js",
            "status.js",
            "traffic.js",
            "tunnels.js",
            "wording.js"
        ],
    ),
];

pub fn find(path: &str) -> Option<Response> {
    let wanted = path.strip_prefix('/')?;
    FILES.iter().find_map(|(kind, files)| {
        let (_, text) = files.iter().find(|(name, _)| *name == wanted)?;
        Some(response(StatusCode::OK, kind, *text))
    })
}
