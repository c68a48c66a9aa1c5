//! Invitations, passwords, sessions and tokens.

use portzero_tests::{Cloud, Run, json, wait_for};

use super::person::*;

on_both_databases!(
    an_invitation_sets_a_password_once,
    sign_out_ends_the_session,
    guessing_is_rate_limited,
    secrets_are_stored_only_as_hashes,
    a_token_works_until_it_is_revoked,
);

fn an_invitation_sets_a_password_once(cloud: Cloud) {
    let admin = Person::join(&cloud, "admin", &["--admin"]);
    assert_eq!(admin.submit("/users", "name=two--hyphens").status, 400);
    let page = admin.submit("/users", "name=Newcomer").text();
    let link = between(&page, "<pre class=\"whole\">", "<");
    let look = || cloud.request("GET", link.strip_prefix(&cloud.url).unwrap()).send();
    assert!(look().text().contains("value=\"newcomer\""));
    assert_eq!(sign_in(&cloud, "newcomer", "").status, 401);
    assert_eq!(accept(&cloud, link, "short").status, 400);

    let accepted = accept(&cloud, link, PASSWORD);
    assert!(accepted.header("set-cookie").unwrap().contains("HttpOnly; SameSite=Lax"));
    assert_eq!([look().status, accept(&cloud, link, "another-password").status], [401, 401]);
    assert_eq!(sign_in(&cloud, "NEWCOMER", PASSWORD).status, 303);
    let [wrong, unknown] = ["newcomer", "nobody"].map(|name| sign_in(&cloud, name, "another-password"));
    assert_eq!((wrong.status, wrong.text().replace("newcomer", "nobody")), (401, unknown.text()));
}

fn sign_out_ends_the_session(cloud: Cloud) {
    let dev = Person::join(&cloud, "dev", &[]);
    dev.read("/tunnels");
    assert!(dev.submit("/sign-out", "").header("set-cookie").unwrap().contains("Max-Age=0"));
    assert!(is_sent_to_sign_in(&dev.open("/tunnels")), "a copy of the cookie still works");
}

fn guessing_is_rate_limited(cloud: Cloud) {
    let dev = Person::join(&cloud, "dev", &[]);
    let limited = wait_for("a limit on one account", || {
        Some(sign_in(&cloud, "dev", "a-guess")).filter(|response| response.status != 401)
    });
    assert_eq!(limited.status, 429);
    assert!(limited.text().contains("Wait a minute"));
    assert_eq!(sign_in(&cloud, "someone-else", "a-guess").status, 401);

    let first_refusal =
        |usual: u16, send: &dyn Fn(u32) -> u16| (0..200).map(send).find(|status| *status != usual);
    assert_eq!(first_refusal(400, &|_| dev.open("/device?user_code=BBBB-BBBB").status), Some(429));
    // No proxy was declared, so a made-up address must not earn more tries.
    let guess_invitation = |number| {
        let guess = form(&cloud, "/invitation/guess", "password=a-guess");
        guess.header("X-Forwarded-For", &format!("192.0.2.{number}")).send().status
    };
    assert_eq!(first_refusal(401, &guess_invitation), Some(429));
    let report = |number| json!({"kind": "bug", "title": format!("Bug {number}"), "body": "It broke."});
    assert_eq!(
        first_refusal(200, &|number| dev.api("POST", "/api/reports", report(number)).status),
        Some(429)
    );
}

fn secrets_are_stored_only_as_hashes(cloud: Cloud) {
    let dev = Person::join(&cloud, "dev", &[]);
    let invitation = cloud.add_user("newcomer", &[]);
    let stored = match &cloud.postgres {
        Some(postgres) => {
            let rows = "SELECT t::text FROM tokens t UNION ALL SELECT a::text FROM accounts a";
            cloud.world.psql(postgres.port, rows)
        }
        None => cloud.world.command("sh").args(["-c", "cat cloud.db*"]).current_dir(&cloud.data).ok(),
    } + &cloud.server.output();
    assert!(stored.contains("$argon2id$") && stored.contains("newcomer"));
    for secret in [&dev.token, &dev.cookie, &invitation, PASSWORD] {
        assert!(!stored.contains(secret.rsplit("pz_").next().unwrap()), "{secret} is stored");
    }
    let open_to_others = cloud.world.command("find").arg(&cloud.data).args(["-perm", "/077"]).ok();
    assert_eq!(open_to_others, "");
}

fn a_token_works_until_it_is_revoked(cloud: Cloud) {
    let (dev, admin) = (Person::join(&cloud, "dev", &[]), Person::join(&cloud, "admin", &["--admin"]));
    let page = dev.submit("/tokens", "label=CI").text();
    let token = between(&page, "<pre class=\"whole\">", "<");
    let status = |token: &str| bearing(&cloud, token, "GET", "/api/me").send().status;
    assert_eq!(status(token), 200);
    assert_eq!(status(dev.cookie.split('=').nth(1).unwrap()), 401, "a session is not a token");
    assert!(!dev.read("/tokens").contains(token));

    let revoke = format!("/tokens/{}", between(&page, "action=\"/tokens/", "\""));
    assert_eq!(admin.submit(&revoke, "").status, 404);
    dev.change(&revoke, "");
    assert_eq!([status(token), status(&dev.token)], [401, 200]);

    admin.change("/users/dev/lock-out", "confirmed=true");
    assert_eq!([status(&dev.token), sign_in(&cloud, "dev", PASSWORD).status], [401, 401]);
    assert!(is_sent_to_sign_in(&dev.open("/tunnels")));
    assert_eq!(admin.submit("/users/admin/lock-out", "confirmed=true").status, 409);
}
