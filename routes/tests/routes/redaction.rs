use portzero_routes::redact;

use crate::random::{BASE62, Random};

/// Each secret is between `«` and `»`.
const SECRET_LINES: &str = r#"DATABASE_URL=postgres://app:«hunter2»@db/prod
redis://:«p@ss»@cache:6379/0 and amqp://app:«a/b#c»@queue/vhost
https://«3f9a1c7be2d84f60a5b1»@errors.example/7
{"url":"mysql:\/\/app:«hunter2»@db\/prod"}
GET /go?to=https%3A%2F%2F«bob%3Ahunter2»%40example.com%2Fx 302
dsn app:«hunter2»@tcp(db:3306)/prod
PGPASSWORD=«hunter2» DB_PASS=«x,y;z» SECRET_KEY_BASE=«abc» PORT=3000
export API_KEY="«two words»" STRIPE_KEY=«a81f0c2d9e7b4455» GITHUB_TOKEN_CI=«a81f0c2d9e7b4455»
{"user":"bob","password":"«a\"b»","pin_otp":«123456»,"accessToken": "«abc»"}
{"body":"{\"password\":\"«a\\\"b»\",\"user\":\"bob\"}"}
{ password: '«hunter2»', clientSecret: `«pässwörd»`, user: 'bob' }
{"password"=>"«hunter2»", "password_confirmation"=>"«hunter2»"} [["token", "«abc»"]]
{'password': b'«hunter2»', 'credentials': «{'a': ['b']}», 'user': 'bob'}
  password: «correct horse battery»
spring.datasource.password = «hunter2»
Authorization: Bearer «abc» sent
> proxy-authorization: Basic «Ym9iOng=»
Authorization: «Digest username=bob, response=6629fae4»
map[Authorization:«[Bearer abc]» Accept:[*/*]]
Cookie: «theme=dark; id=abc»
X-Api-Key: «abc»
GET /cb?access_token=«abc»&state=1&code=«a81f0c2d9e7b4455»&user[password]=«x» HTTP/1.1
psql --password «hunter2» --token=«abc» --verbose; curl -u «bob:hunter2» host
['mysql', '--password', '«hunter2»']
<password>«two words»</password>
CREATE ROLE app PASSWORD '«hunter2»';
Server=db;Pwd=«hunter2»;
retrying with bearer «abc123»
paid with «4111 1111 1111 1111» and «378282246310005».
password="«cut off by the line limit»"#;

const ORDINARY_LINES: &str = r#"HEAD is now at fb0f201 (fb0f2014c1d9e7a35b6f8c02d4e1a79b3c5d6e8f)
request 550e8400-e29b-41d4-a716-446655440000 trace 4bf92f3577b34da6a3ce929d0e0e4736 id 01ARZ3NDEKTSV4RRFFQ69G5FAV
image sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
usage tokens: 512, max_tokens=4096 {"prompt_tokens":12,"token_count":7,"token":42}
SyntaxError: Unexpected token '<', unexpected token: '}', invalid token: malformed
cryptography.fernet.InvalidToken: Signature did not match
    at verifyToken (/Users/Ada/app/src/auth/token.js:12:5)
    at org.springframework.beans.factory.support.AbstractAutowireCapableBeanFactory.doCreateBean(Factory.java:562)
   3: app::auth::Token::parse _ZN4core3ptr13drop_in_place17h05af221e174051e9E
    token = load_token(user)
    if password == stored:
FATAL: password authentication failed for user "app"; column "password" does not exist
{"password":null,"secret":"","credentials":"include"} API_KEY=undefined TOKEN= PORT=3000
--- PASS: TestLogin (0.01s) pass: 12 bypass=on
PWD=/home/ada/app PASSWORD_FILE=/run/secrets/db npm_config_user_agent=pnpm sk-learn-compatible-estimator
POST /oauth/token: 401, Bearer authentication failed, code: ERR_MODULE_NOT_FOUND, key=user:7
http://localhost:5173/@vite/client postgres://app@db/prod git@example.com:a/b.git http://[::1]:80/@fs/a
Idempotency-Key: 550e8400-e29b-41d4-a716-446655440000 Access-Control-Allow-Credentials: true
at 1700000000004 ratio 0.4111111111111111 docker run -u 1000:1000 --password-stdin image
/Users/Ada/Library/Developer/CoreSimulator/Devices/550E8400-E29B-41D4-A716-446655440000/data
expected -----BEGIN PRIVATE KEY----- on the first line
listening on 3000"#;

#[test]
fn redact_known_syntax_replaces_only_the_secret() {
    let mut mismatches = Vec::new();
    for line in SECRET_LINES.lines() {
        let parts = line.split(['«', '»']).enumerate();
        let expected: String =
            parts.map(|(index, part)| if index % 2 == 0 { part } else { "[redacted]" }).collect();
        let actual = redact(&line.replace(['«', '»'], "")).into_owned();
        if actual != expected {
            mismatches.push((actual, expected));
        }
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

#[test]
fn redact_ordinary_log_changes_nothing() {
    for (actual, expected) in redact(ORDINARY_LINES).lines().zip(ORDINARY_LINES.lines()) {
        assert_eq!(actual, expected);
    }
}

#[test]
fn redact_token_without_key_finds_it_by_shape() {
    let mut random = Random(3);
    for prefix in [
        "",
        "ghp_",
        "github_pat_",
        "sk-",
        "sk-ant-api03-",
        "xoxb-1-",
        "npm_",
        "AKIA",
        "eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.",
    ] {
        for _ in 0..20 {
            let token = random.text(BASE62, 40);
            assert_eq!(redact(&format!("using {prefix}{token}. Done")), "using [redacted]. Done", "{token}");
        }
    }
}

#[test]
fn redact_any_window_of_private_key_hides_its_lines() {
    let mut random = Random(4);
    let base64 = format!("{BASE62}+/");
    let mut body: Vec<_> = (0..25).map(|_| random.text(&base64, 64)).collect();
    body.push("c2hvcnQ=".into());
    let mut lines = vec!["-----BEGIN RSA PRIVATE KEY-----"];
    lines.extend(body.iter().map(String::as_str));
    lines.extend(["-----END RSA PRIVATE KEY-----", "listening"]);
    for (window, separator) in [
        (&lines[..], "\n"),
        (&lines[..], "\\n"),
        (&lines[9..], "\n12:00 | "),
        (&lines[..9], "\r\n"),
        (&lines[5..6], "\n"),
    ] {
        let text = window.join(separator);
        let redacted = redact(&text);
        assert!(body.iter().all(|line| !redacted.contains(&line[..8])), "{redacted}");
        assert_eq!(redacted.lines().count(), text.lines().count());
        assert_eq!(redacted.ends_with("listening"), text.ends_with("listening"));
    }
}

/// A quadratic detector would need hours for these.
#[test]
fn redact_megabyte_of_repeated_prefix_terminates() {
    let patterns = "token=|key=|key=a1b2c3d4|a://b:c|://|%2F%2F|@tcp(|token:'|secret={|bearer |sk-|sk-.|ya29.|-u=|4111 |4| |\\|\"|-----END PRIVATE KEY-----|é";
    for pattern in patterns.split('|') {
        redact(&pattern.repeat((1 << 20) / pattern.len()));
    }
}
