//! Creating, resetting, locking out and unlocking users.

use portzero_tests::http::Response;
use portzero_tests::{Cloud, Run, Value, wait_until};

use super::person::*;
use super::shop::Shop;

on_both_databases!(
    existing_name_is_refused_on_the_page_and_by_the_command,
    reset_ends_password_sessions_links_and_device_approvals_at_once,
    lock_out_withdraws_approvals_and_sent_invitations_permanently,
    repeated_submission_creates_no_second_secret,
);

fn extract_secret(response: &Response) -> String {
    between(&response.text(), "<pre class=\"whole\">", "<").to_owned()
}

fn existing_name_is_refused_on_the_page_and_by_the_command(cloud: Cloud) {
    let (admin, dev) = (Person::join(&cloud, "admin", &["--admin"]), Person::join(&cloud, "dev", &[]));
    let assert_refused = |expected_fix: &str| {
        let response = admin.submit("/users", "name=Dev");
        assert!(response.status == 409 && response.text().contains(expected_fix), "{}", response.text());
        for flags in [&[][..], &["--admin"]] {
            let result = cloud.build_user_command("add", "Dev").args(flags).run();
            assert!(result.code == Some(1) && result.stderr.contains(expected_fix), "{result:?}");
        }
    };
    assert_refused("cloud user reset dev");
    let token = cloud.build_user_command("add", "dev").arg("--token").run();
    assert!(token.code == Some(0) && token.stderr.contains("this token acts as them"), "{token:?}");
    assert_eq!(dev.open("/users").status, 403);
    assert_eq!(admin.submit("/users/dev/unlock", "confirmed=true").status, 409);
    cloud.build_user_command("promote", "dev").ok();
    dev.read("/users");

    admin.change("/users/dev/lock-out", "confirmed=true");
    assert_refused("cloud user unlock dev");
    let refused = cloud.build_user_command("add", "Dev").arg("--token").run();
    assert!(refused.code == Some(1) && refused.stderr.contains("cloud user unlock dev"), "{refused:?}");
    assert_eq!(admin.submit("/users/dev/reset", "confirmed=true").status, 409);
    admin.change("/teams", "name=acme");
    for subcommand in ["reset", "promote"] {
        assert!(cloud.build_user_command(subcommand, "dev").run().stderr.contains("locked out"));
        for name in ["nobody", "acme"] {
            assert!(cloud.build_user_command(subcommand, name).run().stderr.contains("no user named"));
        }
    }
}

fn reset_ends_password_sessions_links_and_device_approvals_at_once(cloud: Cloud) {
    let (admin, dev) = (Person::join(&cloud, "admin", &["--admin"]), Person::join(&cloud, "dev", &[]));
    let device = form(&cloud, "/oauth/device_authorization", "").send().json();
    let get_field = |name: &str| device[name].as_str().unwrap();
    assert_eq!(
        dev.submit("/device", &format!("user_code={}&approve=true", get_field("user_code"))).status,
        200
    );
    assert!(admin.submit("/users/dev/reset", "").text().contains("Kept: 1 API token,"));
    dev.read("/tunnels");

    let first_link = extract_secret(&admin.submit("/users/dev/reset", "confirmed=true"));
    assert!(is_sent_to_sign_in(&dev.open("/tunnels")));
    assert_eq!(sign_in(&cloud, "dev", PASSWORD).status, 401);
    let poll = format!(
        "grant_type=urn:ietf:params:oauth:grant-type:device_code&device_code={}",
        get_field("device_code")
    );
    assert!(form(&cloud, "/oauth/token", &poll).send().text().contains("invalid_grant"));
    assert_eq!(dev.api("GET", "/api/me", Value::Null).status, 200);

    let second_link = cloud.build_user_command("reset", "dev").ok();
    assert_eq!([first_link, second_link].map(|link| accept(&cloud, &link, PASSWORD).status), [401, 303]);

    let own_reset = admin.submit("/users/admin/reset", "confirmed=true");
    assert!(is_sent_to_sign_in(&admin.open("/users")));
    assert_eq!(accept(&cloud, own_reset.header("location").unwrap(), PASSWORD).status, 303);
}

fn lock_out_withdraws_approvals_and_sent_invitations_permanently(cloud: Cloud) {
    let [admin, mut dev] = ["admin", "dev"].map(|name| Person::join(&cloud, name, &["--admin"]));
    dev.log_in();
    let shop = Shop::publish(&cloud, "dev");
    dev.change("/tunnels/1", "action=make_public&confirmed=true");
    dev.change("/teams", "name=acme");
    dev.change("/teams/acme", "name=admin&role=member");
    let sent_link = extract_secret(&dev.submit("/users", "name=newcomer"));
    let confirmation = admin.submit("/users/dev/lock-out", "").text();
    assert!(confirmation.contains("1 share link,") && confirmation.contains("without an owner: acme"));
    assert_eq!(shop.visit().status, 200);

    admin.change("/users/dev/lock-out", "confirmed=true");
    assert!(admin.read("/users").contains(">locked out<"));
    assert_eq!(accept(&cloud, &sent_link, PASSWORD).status, 401);
    assert_eq!(admin.submit("/teams/acme/invitation", "accept=true").status, 404);

    let link = extract_secret(&admin.submit("/users/dev/unlock", "confirmed=true"));
    assert_eq!(dev.api("GET", "/api/me", Value::Null).status, 401);
    dev.cookie = cookie(&accept(&cloud, &link, PASSWORD));
    assert!(dev.read("/tunnels").contains("pending review"));
    cloud.login("dev");
    shop.portzero(&["publish", "web--dev.tunnel.portzero.cloud"]).ok();
    wait_until("the old link to be refused", || shop.visit().status == 403);
    assert!(!dev.read("/tunnels").contains(&shop.key));
}

fn repeated_submission_creates_no_second_secret(cloud: Cloud) {
    let admin = Person::join(&cloud, "admin", &["--admin"]);
    let submit_twice = |path: &str, fields: &str| {
        let [first, second] = [(); 2].map(|()| extract_secret(&admin.submit(path, fields)));
        assert_eq!(first, second, "{path}");
        first
    };
    let assert_no_effect = |path: &str, fields: &str| {
        assert!(admin.submit(path, fields).text().contains("already submitted"), "{path}");
    };
    let token = submit_twice("/tokens", "label=CI&request_id=1");
    assert_eq!(admin.read("/tokens").matches(">CI<").count(), 1);
    assert_eq!(bearing(&cloud, &token, "DELETE", "/api/token").send().status, 200);
    assert_no_effect("/tokens", "label=CI&request_id=1");
    assert_eq!(bearing(&cloud, &token, "GET", "/api/me").send().status, 401);
    assert_ne!(submit_twice("/tokens", "label=CI&request_id=2"), token);

    let fields = "name=dev&confirmed=true&request_id=3";
    for path in ["/users", "/users/dev/reset", "/users/dev/unlock"] {
        if path.ends_with("unlock") {
            admin.change("/users/dev/lock-out", "confirmed=true");
        }
        assert_eq!(accept(&cloud, &submit_twice(path, fields), PASSWORD).status, 303);
        assert_no_effect(path, fields);
        assert_eq!(sign_in(&cloud, "dev", PASSWORD).status, 303);
    }
    admin.change("/users/dev/lock-out", "confirmed=true");
    assert_no_effect("/users/dev/unlock", fields);
    assert!(admin.read("/users").contains(">locked out<"));
}
