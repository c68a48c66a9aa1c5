//! Reads a file of JSON lines in bounded memory, and a large one on several threads.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use memchr::{memchr, memchr_iter};

use super::json;

/// Small enough to stay in the processor's cache between the read and the search.
const BLOCK: usize = 256 << 10;
const OVERHANG: usize = 8 << 10;
const MAX_THREADS: usize = 4;
/// Below this, starting threads costs more than they save.
const MIN_PARALLEL_BLOCKS: usize = 4;

/// None is a line of no interest.
pub type Parsed<T> = serde_json::Result<Option<T>>;

/// Passes the result of `parse` for each line to `fold`, in order. Returns whether any line was damaged.
/// A last line without its newline is not: the agent may be writing it now.
pub fn scan<T: Send>(
    path: &Path,
    parse: impl Fn(&[u8]) -> Parsed<T> + Sync,
    mut fold: impl FnMut(T),
) -> io::Result<bool> {
    let file = File::open(path)?;
    let block_count = (file.metadata()?.len() as usize).div_ceil(BLOCK);
    if block_count >= MIN_PARALLEL_BLOCKS && !is_compressed(path) {
        return scan_in_parallel(&file, block_count, parse, fold);
    }
    let mut reader = open_reader(path, file)?;
    let mut line = Vec::new();
    let mut is_damaged = false;
    loop {
        line.clear();
        match reader.read_until(b'\n', &mut line) {
            Ok(0) => return Ok(is_damaged),
            Ok(_) => is_damaged |= parse_line(&line, &parse, &mut fold),
            // The decoder found corrupt or truncated data. The lines before it still count.
            Err(error) if error.raw_os_error().is_none() => return Ok(true),
            Err(error) => return Err(error),
        }
    }
}

/// Returns the first value that `parse` gives for a line.
pub fn find_first<T>(path: &Path, parse: impl Fn(&[u8]) -> Option<T>) -> io::Result<Option<T>> {
    for line in open_reader(path, File::open(path)?)?.split(b'\n') {
        if let Some(value) = parse(json::trim(&line?)) {
            return Ok(Some(value));
        }
    }
    Ok(None)
}

fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst")
}

fn open_reader(path: &Path, file: File) -> io::Result<Box<dyn BufRead>> {
    const CAPACITY: usize = 32 << 10;
    if is_compressed(path) {
        Ok(Box::new(BufReader::with_capacity(CAPACITY, zstd::Decoder::new(file)?)))
    } else {
        Ok(Box::new(BufReader::with_capacity(CAPACITY, file)))
    }
}

/// Returns whether `line`, which includes its newline if it has one, is damaged.
fn parse_line<T>(line: &[u8], parse: impl Fn(&[u8]) -> Parsed<T>, fold: impl FnMut(T)) -> bool {
    let text = json::trim(line);
    if text.is_empty() {
        return false;
    }
    match parse(text) {
        Ok(row) => {
            row.into_iter().for_each(fold);
            false
        }
        Err(_) => line.ends_with(b"\n"),
    }
}

fn scan_in_parallel<T: Send>(
    file: &File,
    block_count: usize,
    parse: impl Fn(&[u8]) -> Parsed<T> + Sync,
    mut fold: impl FnMut(T),
) -> io::Result<bool> {
    let thread_count = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    thread::scope(|scope| {
        let start_worker = |first_block: usize| {
            let (sender, receiver) = mpsc::sync_channel(8);
            let parse = &parse;
            scope.spawn(move || {
                let mut buffer = Vec::new();
                (first_block..block_count).step_by(thread_count).try_for_each(|block| {
                    sender
                        .send(read_block(file, block, &mut buffer).map(|lines| parse_block(lines, parse)))
                        .ok()
                });
            });
            receiver
        };
        let workers: Vec<_> = (0..thread_count).map(start_worker).collect();
        let mut is_damaged = false;
        for worker in workers.iter().cycle().take(block_count) {
            let (rows, is_block_damaged) = worker.recv().map_err(io::Error::other)??;
            rows.into_iter().for_each(&mut fold);
            is_damaged |= is_block_damaged;
        }
        Ok(is_damaged)
    })
}

/// The lines that follow a newline of this block, whole. The first block also has the first line.
fn read_block<'a>(file: &File, block: usize, buffer: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
    let mut filled = 0;
    let mut read_more = |buffer: &mut Vec<u8>, bytes: usize| {
        buffer.resize(buffer.len().max(filled + bytes), 0);
        let from = filled;
        filled += file.read_at(&mut buffer[from..from + bytes], (block * BLOCK + from) as u64)?;
        io::Result::Ok(from..filled)
    };
    let mut fresh = read_more(buffer, BLOCK + OVERHANG)?;
    let start = match memchr(b'\n', &buffer[..fresh.end.min(BLOCK)]) {
        _ if block == 0 => 0,
        Some(newline) => newline + 1,
        None => return Ok(&[]),
    };
    while !fresh.is_empty() {
        let from = fresh.start.max(BLOCK).min(fresh.end);
        if let Some(newline) = memchr(b'\n', &buffer[from..fresh.end]) {
            return Ok(&buffer[start..=from + newline]);
        }
        fresh = read_more(buffer, OVERHANG.max(fresh.end.saturating_sub(BLOCK)).min(BLOCK))?;
    }
    Ok(&buffer[start..fresh.end])
}

fn parse_block<T>(lines: &[u8], parse: impl Fn(&[u8]) -> Parsed<T>) -> (Vec<T>, bool) {
    let mut rows = Vec::new();
    let mut is_damaged = false;
    let mut start = 0;
    for end in memchr_iter(b'\n', lines).map(|newline| newline + 1).chain([lines.len()]) {
        is_damaged |= parse_line(&lines[start..end], &parse, |row| rows.push(row));
        start = end;
    }
    (rows, is_damaged)
}
