use portzero_routes::without_secrets;

use crate::random::{BASE62, HEX, Random};
use crate::table_of;

fn masked(path: &str) -> String {
    let mut out = String::new();
    without_secrets(path, &mut out);
    out
}

#[test]
fn masking_keeps_numbers_dates_and_slugs() {
    let kept = "/users/48213/posts/why-we-left-2024/2024-05-17";
    assert_eq!(masked(kept), kept);
    assert_eq!(masked("/invite/ada@example.com/7;jsessionid=abc?key=1"), "/invite/{email}/7");
}

#[test]
fn random_tokens_are_kept_nowhere() {
    let mut random = Random(1);
    let base64url = format!("{BASE62}-_");
    let kinds = [(HEX, 16), (HEX, 64), (BASE62, 20), (&base64url, 22), (&base64url, 43), (&BASE62[..36], 26)];
    for _ in 0..200 {
        let mut tokens = kinds.map(|(alphabet, length)| random.text(alphabet, length)).to_vec();
        tokens.extend([random.uuid(), random.text(&BASE62[36..], 32), random.text(BASE62, 900)]);
        for token in tokens {
            let encoded: String = token.bytes().map(|byte| format!("%{byte:02x}")).collect();
            let around =
                [("", ""), ("", ".png"), ("reset-password-", "/confirm"), ("cart;sid=", "/x"), ("bot1:", "")];
            for (token, (before, after)) in
                [&token, &encoded].into_iter().flat_map(|t| around.map(|a| (t, a)))
            {
                let path = format!("/a/{before}{token}{after}");
                let stored = table_of([&path]).take_changes().routes.remove(0).path;
                for kept in [stored, masked(&path)] {
                    assert!(!kept.contains(&token[..10]), "{path} was kept as {kept}");
                }
            }
        }
    }
}

#[test]
fn any_text_gives_a_short_path_with_balanced_braces() {
    let mut random = Random(2);
    let pieces =
        ["/", "/", "{", "}", "%", "%7b", "é", "😀", ".", ":", ";", "@", "7", "ab", "Z", "-", "_", ".js"];
    let mut paths = Vec::new();
    for _ in 0..3000 {
        let path: String = (0..random.skewed(600)).map(|_| pieces[random.below(pieces.len())]).collect();
        assert!(masked(&path).len() <= 256, "{path}");
        paths.push(path);
    }
    let routes = table_of(&paths).read();
    assert_eq!(crate::total(&routes), 3000);
    for route in routes {
        assert_eq!(route.path.matches('{').count(), route.path.matches('}').count(), "{}", route.path);
    }
}

#[test]
fn path_with_card_number_is_masked() {
    for number in [
        "4111111111111111",
        "378282246310005",
        "5555-5555-5555-4444",
        "4111%201111%201111%201111",
        "card_4242424242424242",
    ] {
        assert_eq!(masked(&format!("/cards/{number}/charge")), "/cards/{id}/charge");
    }
    for path in ["/orders/4111111111111112", "/events/1700000000004", "/esm/npm:react@19.0.1"] {
        assert_eq!(masked(path), path);
    }
}

#[test]
fn path_with_url_credentials_is_masked() {
    for authority in
        ["bob:hunter2@example.com", "bob:hunter2@10.0.0.1", "bob:hun/ter;2@[::1]:80", "hunter2@10.0.0.1"]
    {
        let path = format!("/login/https://{authority}/x");
        assert_eq!(masked(&path), "/login/https://{token}/x");
        assert_eq!(table_of([&path]).read()[0].path, "/login/https://{token}/x");
    }
    assert_eq!(masked("/login/bob%3Ahunter2%4010.0.0.1"), "/login/{token}");
    assert_eq!(masked("/login/https://bob:hun?ter@host/query"), "/login/https://{token}");
    assert_eq!(
        masked("/fetch/http://localhost:5173/@vite/client"),
        "/fetch/http://localhost:5173/@vite/client"
    );
}
