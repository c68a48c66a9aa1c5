//! Codex: `sessions/YYYY/MM/DD/rollout-*.jsonl` or `.jsonl.zst`, one file for each thread.

mod rows;
mod script;
mod thread;
mod usage;

use std::io;
use std::path::Path;

use self::rows::Event;
use self::thread::Thread;
use super::{HeaderLookup, lines};
use crate::session::Session;

pub fn read_header(path: &Path) -> io::Result<HeaderLookup> {
    let meta = lines::find_first(path, |line| match rows::parse(line) {
        Ok(Some(Event::Row(row))) if row.r#type == "session_meta" => Some(row.payload),
        _ => None,
    })?;
    Ok(meta.map_or(HeaderLookup::Absent, |meta| HeaderLookup::from_fields(meta.get_root_id(), meta.cwd)))
}

pub fn read(path: &Path, cwd: &str, session: &mut Session) -> io::Result<bool> {
    let mut thread = Thread::new(cwd);
    lines::scan(path, rows::parse, |event| match event {
        Event::Result(result) => result.end(session),
        Event::Row(row) => thread.apply_row(*row, session),
    })
}
