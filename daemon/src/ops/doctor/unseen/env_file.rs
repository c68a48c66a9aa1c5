//! Explains a tag that is only in a `.env` file.

use std::path::Path;

use portzero_proto::fault::Problem;
use portzero_proto::tag::{self, TUNNEL};
use portzero_proto::text::shell_word;

use super::{Search, named};
use crate::checkout::Checkout;

const ENV_FILES: [&str; 4] = [".env", ".env.local", ".env.development", ".env.development.local"];

impl Search<'_> {
    pub(super) fn only_in_env_file(&mut self, dir: &Path) -> Option<Problem> {
        let checkout = Checkout::of(dir);
        let mut files =
            [dir, checkout.path()].into_iter().flat_map(|dir| ENV_FILES.map(|name| dir.join(name)));
        let (file, value) = files.find_map(|file| Some((file.clone(), tag_in(&file)?)))?;
        let tagging = self.read_tag(&value, dir);
        let is_served = tagging.entries.iter().any(|entry| self.table.target(&entry.domain).is_some());
        let is_reported = tagging
            .entries
            .iter()
            .any(|e| self.findings.iter().any(|f| f.domain.as_ref() == Some(&e.domain)));
        (!is_served && !is_reported && self.env_files.insert(file.clone())).then(|| {
            let cause = format!(
                "{TUNNEL} is only in {}, and a value that an app loads after it has started cannot be seen.",
                file.display()
            );
            let fix =
                format!("Set it on the command: `portzero run --name {} -- COMMAND`.", shell_word(&value));
            named(Problem::new("dotenv_only", cause, fix), &tagging)
        })
    }
}

/// Reads this one variable by line, because dotenv dialects disagree on much of the rest.
fn tag_in(file: &Path) -> Option<String> {
    let bytes = std::fs::metadata(file)
        .ok()
        .filter(|metadata| metadata.is_file())
        .and_then(|_| std::fs::read(file).ok())?;
    String::from_utf8_lossy(&bytes).lines().rev().find_map(|line| {
        let (key, value) = line.split_once('=')?;
        let value = tag::unwrapped(value.split(" #").next()?);
        (tag::unwrapped(key).trim_start_matches("export").trim() == TUNNEL && !value.is_empty())
            .then(|| value.to_owned())
    })
}
