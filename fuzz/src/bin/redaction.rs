//! The input is a service's log.
#![no_main]

use portzero_routes::redact;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let log = format!("{text}\nDB_PASSWORD=hunter2");
    let redacted = redact(&log);
    assert_eq!(redacted.split('\n').count(), log.split('\n').count());
    assert!(redacted.ends_with("\nDB_PASSWORD=[redacted]"), "{redacted:?}");
});
