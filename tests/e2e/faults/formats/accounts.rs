//! The removals and lock-outs of version 0.1.0, which kept approvals and recorded no status.

use portzero_tests::Run;

use super::first_release::{execute, run_on_both_databases};
use crate::server::person::{PASSWORD, accept, bearing, between, cookie, sign_in};

#[test]
fn migration_withdraws_approvals_and_marks_only_certain_lock_outs() {
    run_on_both_databases(|_, mut cloud| {
        for statement in [
            "UPDATE repositories SET account_id = (SELECT id FROM accounts WHERE name = 'acme')",
            "INSERT INTO accounts (name, is_team, is_admin) VALUES ('locked', 0, 1), ('uncertain', 0, 0), ('ci', 0, 0)",
            "INSERT INTO memberships SELECT id, id, 'owner' FROM accounts WHERE name IN ('locked', 'uncertain', 'ci')",
            "INSERT INTO memberships SELECT r.account_id, a.id, 'member' FROM repositories r, accounts a WHERE a.name = 'locked'",
            "INSERT INTO repositories (account_id, key, name) SELECT id, name, name FROM accounts WHERE name IN ('uncertain', 'ci')",
            "INSERT INTO tokens (hash, kind, user_id, label, created_at, expires) \
             SELECT 'hash', 'api', id, 'CI', '2020-01-01T00:00:00Z', 4952689950 FROM accounts WHERE name = 'ci'",
            "INSERT INTO tunnels (label, user_id, repository_id, nonce, is_public, offered_at) \
             SELECT a.name || '--test', a.id, coalesce(r.id, 1), 'nonce', 1, '2020-01-01T00:00:00Z' FROM accounts a \
             LEFT JOIN repositories r ON r.account_id = a.id WHERE a.name IN ('guest', 'locked', 'uncertain', 'ci')",
        ] {
            execute(&cloud, statement);
        }
        cloud.start_again();
        let session = cookie(&sign_in(&cloud, "dev", PASSWORD));
        let read_page = |path| cloud.request("GET", path).header("Cookie", &session).send().text();
        let tunnels = read_page("/tunnels");
        for (label, expected_access) in [
            ("web--dev", "link holders"),
            ("ci--test", "anyone"),
            ("guest--test", "pending review"),
            ("locked--test", "pending review"),
            ("uncertain--test", "pending review"),
        ] {
            assert!(between(&tunnels, label, "</tr>").contains(expected_access), "{label}: {tunnels}");
        }
        let users = read_page("/users");
        assert_eq!(users.matches(">locked out<").count(), 1);
        assert!(between(&users, "<b>locked</b>", "</tr>").contains(">locked out<"));
        assert!(read_page("/teams/acme").contains("invited as member"));
    });
}

#[test]
fn migration_keeps_the_approvals_of_a_logged_out_user_of_the_local_server() {
    run_on_both_databases(|_, mut cloud| {
        execute(&cloud, "UPDATE accounts SET password_hash = ''");
        execute(&cloud, "DELETE FROM tokens");
        cloud.start_again();
        let token = cloud.create_token("dev");
        let consents = bearing(&cloud, &token, "GET", "/api/cost/consents").send().json();
        assert_eq!(consents[0]["agreement"]["by"], "dev");
        let link = cloud.build_user_command("reset", "dev").ok();
        let session = cookie(&accept(&cloud, &link, PASSWORD));
        let tunnels = cloud.request("GET", "/tunnels").header("Cookie", &session).send().text();
        assert!(tunnels.contains("link holders"), "{tunnels}");
    });
}
