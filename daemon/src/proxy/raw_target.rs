//! Carries request targets that hyper refuses, such as `?filter={"a":1}` from curl, byte for byte.
//!
//! Servers take these characters unescaped, so we must. Each is swapped for a private-use character
//! before hyper reads the request line, and swapped back as the line is written to the backend.

use std::borrow::Cow;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const SWAPS: [(&str, &str); 4] =
    [("\"", "\u{f0022}"), ("<", "\u{f003c}"), (">", "\u{f003e}"), ("`", "\u{f0060}")];

/// Returns `bytes` with the swaps made, if they begin with a request line that needs any.
pub fn disguised(bytes: &[u8]) -> Option<Vec<u8>> {
    bytes
        .iter()
        .find(|byte| matches!(byte, b'\n' | b'"' | b'<' | b'>' | b'`'))
        .filter(|byte| **byte != b'\n')?;
    let line = first_line(bytes)
        .filter(|line| line.trim_end().rsplit(' ').next().is_some_and(|v| v.starts_with("HTTP/1.")))?;
    let swapped = SWAPS.iter().fold(line.to_owned(), |line, (real, disguise)| line.replace(real, disguise));
    Some([swapped.as_bytes(), &bytes[line.len()..]].concat())
}

pub fn revealed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    SWAPS.iter().fold(text.to_owned(), |text, (real, disguise)| text.replace(disguise, real)).into()
}

fn first_line(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(&bytes[..=bytes.iter().position(|byte| *byte == b'\n')?]).ok()
}

/// A backend connection whose first request line is written with the swaps undone.
pub struct Revealing<S> {
    stream: S,
    /// None until the line has been seen, and then what is left of it to write.
    line: Option<Vec<u8>>,
}

impl<S> Revealing<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, line: None }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Revealing<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Revealing<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let Self { stream, line } = self.get_mut();
        // hyper writes a head in one piece, so another write always follows its first line.
        let Some(left) = line else {
            let first = first_line(bytes).ok_or(io::ErrorKind::InvalidInput)?;
            *line = Some(revealed(first).into_owned().into());
            return Poll::Ready(Ok(first.len()));
        };
        while !left.is_empty() {
            let written = ready!(Pin::new(&mut *stream).poll_write(cx, left))?;
            left.drain(..written);
        }
        Pin::new(stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
