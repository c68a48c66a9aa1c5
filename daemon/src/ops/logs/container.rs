//! Reads a container's output from the engine, starting after a cursor.

use std::fmt;

use bollard::container::LogOutput;
use bollard::query_parameters::LogsOptions;
use futures_util::TryStreamExt;
use jiff::{SignedDuration, Timestamp};

/// The position in one output stream. Podman up to 5.7 sends whole seconds, so a time alone is ambiguous.
#[derive(Clone, Copy, Default)]
struct Position {
    time: Timestamp,
    /// The number of messages with exactly this `time` that have been read.
    message_count: usize,
}

/// The positions in stdout and stderr. Times are ordered within each stream, but not between the two.
#[derive(Clone, Copy, Default)]
struct Cursor([Position; 2]);

impl Position {
    fn parse(text: &str) -> Option<Self> {
        let (time, message_count) = text.split_once('#')?;
        Some(Self { time: time.parse().ok()?, message_count: message_count.parse().ok()? })
    }

    /// Counts a message with `time`, and returns whether it comes after `previous`.
    fn advance(&mut self, time: Timestamp, previous: Self) -> bool {
        if time > self.time {
            *self = Self { time, message_count: 0 };
        }
        self.message_count += usize::from(time == self.time);
        time > previous.time || time == previous.time && self.message_count > previous.message_count
    }
}

impl Cursor {
    fn parse(text: &str) -> Option<Self> {
        let (stdout, stderr) = text.split_once(',')?;
        Some(Self([Position::parse(stdout)?, Position::parse(stderr)?]))
    }

    fn get_latest_time(&self) -> Timestamp {
        self.0[0].time.max(self.0[1].time)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [stdout, stderr] = self.0;
        write!(f, "{}#{},{}#{}", stdout.time, stdout.message_count, stderr.time, stderr.message_count)
    }
}

struct Message {
    stream_index: usize,
    time: Timestamp,
    text: Vec<u8>,
}

/// Returns the output after `cursor`, or else the last `line_limit` lines, and the next cursor.
pub async fn read_container_logs(
    docker: &bollard::Docker,
    id: &str,
    line_limit: usize,
    cursor: Option<&str>,
) -> anyhow::Result<(Vec<u8>, String)> {
    if let Some(previous) = cursor.and_then(Cursor::parse) {
        let messages = fetch_messages(docker, id, previous.get_latest_time(), super::MAX_LINES).await?;
        let (bytes, next) = select_new_output(&messages, previous);
        return Ok((bytes, next.to_string()));
    }
    let mut messages = fetch_messages(docker, id, Timestamp::UNIX_EPOCH, line_limit.max(1)).await?;
    if let Some(last) = messages.last() {
        // The tail may begin in the middle of a second, whose messages the cursor must count in full.
        let since = last.time;
        let recent = fetch_messages(docker, id, since, super::MAX_LINES).await?;
        messages.retain(|message| message.time < get_window_start(since));
        messages.extend(recent);
    }
    let (_, next) = select_new_output(&messages, Cursor::default());
    let tail = &messages[messages.len().saturating_sub(line_limit.max(1))..];
    Ok((tail.iter().flat_map(|message| &message.text).copied().collect(), next.to_string()))
}

fn select_new_output(messages: &[Message], previous: Cursor) -> (Vec<u8>, Cursor) {
    let mut bytes = Vec::new();
    let mut counted = Cursor::default();
    let mut next = previous;
    for message in messages {
        let index = message.stream_index;
        if counted.0[index].advance(message.time, previous.0[index]) {
            bytes.extend(&message.text);
            next.0[index] = counted.0[index];
        }
    }
    (bytes, next)
}

/// Returns the whole second before `time`, since one stream's message may be written after a later one's.
fn get_window_start(time: Timestamp) -> Timestamp {
    let second = Timestamp::from_second(time.as_second()).unwrap_or_default();
    (second - SignedDuration::from_secs(1)).max(Timestamp::UNIX_EPOCH)
}

/// Returns at most the last `message_limit` messages, from shortly before `since`.
async fn fetch_messages(
    docker: &bollard::Docker,
    id: &str,
    since: Timestamp,
    message_limit: usize,
) -> anyhow::Result<Vec<Message>> {
    let options = LogsOptions {
        stdout: true,
        stderr: true,
        timestamps: true,
        since: get_window_start(since).as_second().try_into()?,
        tail: message_limit.to_string(),
        ..LogsOptions::default()
    };
    let mut frames = docker.logs(id, Some(options));
    let mut messages = Vec::new();
    while let Some(frame) = frames.try_next().await? {
        let mut parts = frame.as_ref().splitn(2, |byte| *byte == b' ');
        if let Some(time) = parts.next().and_then(|time| str::from_utf8(time).ok()?.parse().ok()) {
            let stream_index = usize::from(matches!(frame, LogOutput::StdErr { .. }));
            messages.push(Message { stream_index, time, text: parts.next().unwrap_or_default().to_vec() });
        }
    }
    Ok(messages)
}
