//! The input is a transcript in JSON lines. Its words say whose it is.
#![no_main]

#[path = "../../../cost/src/edit_text.rs"]
mod edit_text;
#[path = "../../../cost/src/session/mod.rs"]
mod session;
#[path = "../../../cost/src/shell/mod.rs"]
mod shell;
#[path = "../../../cost/src/transcripts/mod.rs"]
mod transcripts;

use jiff::Timestamp;
use portzero_proto::cost::Agent;
use session::Session;
use transcripts::Header;

/// As in `lines.rs`.
const BLOCK: usize = 256 << 10;
const MARKS: [(&str, Agent); 4] = [
    ("sessionUpdate", Agent::Grok),
    ("payload", Agent::Codex),
    ("projectHash", Agent::Gemini),
    ("parentId", Agent::Pi),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let marked = MARKS.iter().find(|(mark, _)| memchr::memmem::find(bytes, mark.as_bytes()).is_some());
    let agent = marked.map_or(Agent::Claude, |(_, agent)| *agent);
    let once = read(agent, bytes, 1);
    for request in &once.requests {
        assert!(Timestamp::from_millisecond(request.at).is_ok(), "{request:?} has no date");
    }
    let tokens =
        |session: &Session| session.requests.iter().map(|request| request.tokens).collect::<Vec<_>>();
    assert_eq!(tokens(&read(agent, bytes, 2)), tokens(&once));

    // Padding is slow, so only some inputs get it.
    if bytes.len().is_multiple_of(64) {
        let before_edge = session::digest(bytes) as usize % (bytes.len() + 1);
        let moved = read(agent, &[&vec![b' '; BLOCK - before_edge], bytes].concat(), 1);
        let all = |of: &Session| format!("{:?}", (&of.requests, &of.calls, &of.prompts, &of.stated, of.gap));
        assert_eq!(all(&moved), all(&once));
    }
});

fn read(agent: Agent, bytes: &[u8], times: usize) -> Session {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    std::io::Write::write_all(&mut file, bytes).unwrap();
    let header = Header { session: "session".into(), cwd: "/shop".into() };
    transcripts::read(agent, &header, &vec![file.path(); times]).unwrap()
}
