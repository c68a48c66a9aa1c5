//! Request ids: a retry adds nothing, and no other text is dropped.

use portzero_tests::{Cloud, Run, Value, json};

use crate::server::shop::{Shop, pin};

on_both_databases!(only_a_retry_is_dropped, status_change_is_atomic_and_its_retry_undoes_nothing);

fn list_field(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

fn only_a_retry_is_dropped(cloud: Cloud) {
    cloud.login("dev");
    let shop = Shop::publish(&cloud, "dev");
    let mut request = pin("Original");
    for body in ["Original", "Edited", "Edited", "Original"] {
        request["body"] = body.into();
        assert_eq!(shop.as_reviewer("", &request).json()["id"], 1);
    }
    assert_eq!(list_field(&shop.thread(1)["comments"], "body"), json!(["Original", "Edited"]));

    for (request_id, author, body, expected_count) in [
        (Some("a"), "Reviewer", "No", 3),
        (Some("a"), "Reviewer", "No", 3),
        (Some("b"), "Reviewer", "No", 4),
        (Some("b"), "Reviewer", "Not yet", 5),
        (Some("b"), "Renamed", "Not yet", 6),
        (Some("b"), "Reviewer", "No", 6),
        (None, "Reviewer", "No", 7),
        (None, "Reviewer", "No", 8),
    ] {
        let reply = json!({"request_id": request_id, "author": author, "body": body});
        let thread = shop.as_reviewer("/1/comments", &reply).json();
        assert_eq!(thread["comments"].as_array().unwrap().len(), expected_count, "{reply}");
    }
    for expected_count in [9, 10] {
        let thread = shop.portzero(&["feedback", "reply", "PZ-1", "Done", "--json"]).json();
        assert_eq!(thread["comments"].as_array().unwrap().len(), expected_count);
    }
}

fn status_change_is_atomic_and_its_retry_undoes_nothing(cloud: Cloud) {
    cloud.login("dev");
    let shop = Shop::publish(&cloud, "dev");
    let id = shop.pin("A typo");
    let set_status = |request: &Value| shop.as_reviewer("/1/status", request);
    let too_long = json!({"status": "resolved", "author": "Reviewer", "body": "x".repeat(20_001)});
    assert_eq!(set_status(&too_long).status, 413);
    let redundant = json!({"status": "open", "request_id": "a"});
    assert_eq!(set_status(&redundant).json()["status_changes"], json!([]));

    set_status(&json!({"status": "resolved"})).json();
    let reopen = json!({"status": "open", "author": "Reviewer", "body": "Still wrong", "request_id": "b"});
    assert_eq!(set_status(&reopen).json()["status"], "open");
    shop.portzero(&["feedback", "resolve", "PZ-1"]).ok();
    for retry in [&redundant, &reopen] {
        assert_eq!(set_status(retry).json()["status"], "resolved", "{retry}");
    }
    let thread = shop.thread(id);
    assert_eq!(list_field(&thread["comments"], "body"), json!(["A typo", "Still wrong"]));
    let changes = &thread["status_changes"];
    assert_eq!(list_field(changes, "status"), json!(["resolved", "open", "resolved"]));
    assert_eq!(list_field(changes, "author"), json!(["", "Reviewer", "dev"]));
    assert_eq!(list_field(changes, "is_member"), json!([false, false, true]));
}
