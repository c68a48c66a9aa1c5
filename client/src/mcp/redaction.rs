//! Removes credentials from results, which go to a model and from there to its provider.

use std::borrow::Cow;

use portzero_proto::fault::Failure;
use portzero_routes::redact;
use serde_json::Value;

/// Port Zero generates or validates these fields, and the caller must be able to use them unchanged.
const IDENTIFIER_FIELDS: [&str; 6] = ["checkout", "cursor", "cwd", "domain", "from", "to"];

/// Redacts every string in `result` other than identifiers, so that a new field is covered by default.
pub fn redact_result(result: &mut Value) {
    match result {
        Value::String(text) => redact_string(text),
        Value::Array(items) => items.iter_mut().for_each(redact_result),
        Value::Object(fields) => {
            for (name, value) in fields {
                match value {
                    Value::String(_) if IDENTIFIER_FIELDS.contains(&name.as_str()) => {}
                    Value::Array(lines) if name == "lines" && lines.iter().all(Value::is_string) => {
                        redact_lines(lines);
                    }
                    _ => redact_result(value),
                }
            }
        }
        _ => {}
    }
}

pub fn redact_failure(failure: &mut Failure) {
    redact_string(&mut failure.message);
    redact_string(&mut failure.fix);
}

fn redact_string(text: &mut String) {
    if let Cow::Owned(redacted) = redact(text) {
        *text = redacted;
    }
}

/// Redacts the lines as one text, because a private key spans several.
fn redact_lines(lines: &mut Vec<Value>) {
    let text = lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n");
    if let Cow::Owned(redacted) = redact(&text) {
        *lines = redacted.split('\n').map(Value::from).collect();
    }
}
