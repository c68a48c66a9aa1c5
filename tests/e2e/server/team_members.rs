//! Invitations, stale forms, removal, and teams without an owner.

use portzero_tests::{Cloud, wait_until};

use super::person::*;
use super::shop::Shop;

on_both_databases!(
    invitation_and_stale_forms_change_no_role,
    removal_and_leaving_withdraw_approvals_permanently,
    removal_and_demotion_cancel_sent_invitations,
    server_admin_appoints_an_owner_only_when_none_is_active,
    invitation_is_displayed_on_every_landing_page,
);

/// Creates the team acme, with `owner`, and with `name` in `role`.
fn create_team(owner: &Person, member: &Person, name: &str, role: &str) {
    owner.change("/teams", "name=acme");
    owner.change("/teams/acme", &format!("name={name}&role={role}"));
    member.accept("acme");
}

fn invitation_and_stale_forms_change_no_role(cloud: Cloud) {
    let [lead, dev, guest] = ["lead", "dev", "guest"].map(|name| Person::join(&cloud, name, &[]));
    create_team(&lead, &dev, "dev", "owner");
    lead.change("/teams/acme", "name=guest&role=admin");
    let page = lead.read("/teams/acme");
    for (action, fields) in [
        ("", "name=Dev&role=member"),
        ("", "name=lead&role=member"),
        ("", "name=guest&role=member"),
        ("/role", "name=guest&role=member"),
        ("/role", "name=dev&role=admin&expected_role=member"),
        ("/cancel-invitation", "name=dev"),
    ] {
        assert_eq!(lead.submit(&format!("/teams/acme{action}"), fields).status, 409, "{action} {fields}");
        assert_eq!(lead.read("/teams/acme"), page);
    }
    guest.change("/teams/acme/invitation", "accept=false");
    assert_eq!(lead.submit("/teams/acme/role", "name=guest&role=admin").status, 409);
    assert!(!guest.read("/teams").contains("acme"));
}

fn removal_and_leaving_withdraw_approvals_permanently(cloud: Cloud) {
    let [lead, dev] = ["lead", "dev"].map(|name| Person::join(&cloud, name, &[]));
    create_team(&lead, &dev, "dev", "member");
    dev.log_in();
    let mut shop = Shop::publish(&cloud, "acme");
    for remover in [&lead, &dev] {
        assert!(remover.submit("/teams/acme/remove", "name=dev").text().contains("1 share link of"));
        assert_eq!(shop.visit().status, 200);
        remover.change("/teams/acme/remove", "name=dev&confirmed=true");
        lead.change("/teams/acme", "name=dev&role=member");
        dev.accept("acme");
        assert!(dev.read("/tunnels").contains("pending review"));

        dev.change("/tunnels/1", "action=approve");
        wait_until("the old link to be refused", || shop.visit().status == 403);
        shop.key = between(&dev.read("/tunnels"), "pz_key=", "\"").to_owned();
        assert_eq!(shop.visit().status, 200);
    }
}

fn removal_and_demotion_cancel_sent_invitations(cloud: Cloud) {
    let [lead, dev, guest] = ["lead", "dev", "guest"].map(|name| Person::join(&cloud, name, &[]));
    create_team(&lead, &dev, "dev", "owner");
    let is_invited = || guest.read("/teams").contains("acme invites you");
    dev.change("/teams/acme", "name=guest&role=owner");
    lead.change("/teams/acme/role", "name=dev&role=admin");
    assert!(!is_invited());

    dev.change("/teams/acme", "name=guest&role=member");
    lead.change("/teams/acme/role", "name=dev&role=admin");
    assert!(is_invited());
    lead.change("/teams/acme/remove", "name=dev&confirmed=true");
    assert!(!is_invited());
}

fn server_admin_appoints_an_owner_only_when_none_is_active(cloud: Cloud) {
    let [lead, dev, guest] = ["lead", "dev", "guest"].map(|name| Person::join(&cloud, name, &[]));
    let admin = Person::join(&cloud, "admin", &["--admin"]);
    create_team(&lead, &dev, "dev", "member");
    let appoint = |name: &str| admin.submit("/teams/acme/owner", &format!("name={name}")).status;
    assert_eq!(appoint("dev"), 409);

    admin.change("/users/lead/lock-out", "confirmed=true");
    let page = dev.read("/teams/acme");
    assert!(page.contains(">locked out<") && page.contains("no owner who can sign in"), "{page}");
    assert!(admin.read("/teams").contains("needs an owner"));
    assert_eq!([appoint("lead"), appoint("dev"), appoint("guest")], [409, 303, 409]);
    let leaving = dev.submit("/teams/acme/remove", "name=dev&confirmed=true");
    assert_eq!(leaving.status, 409, "a locked-out owner counted as an owner");

    admin.change("/users/dev/delete", "confirmed=true");
    assert_eq!([appoint("guest"), guest.open("/teams/acme").status], [303, 404]);
    assert!(admin.read("/teams").contains("guest (invited)"));
    guest.accept("acme");
    guest.change("/teams/acme/remove", "name=lead&confirmed=true");
    assert_eq!(guest.submit("/teams/acme", "name=lead&role=member").status, 409);
}

fn invitation_is_displayed_on_every_landing_page(cloud: Cloud) {
    let [lead, dev] = ["lead", "dev"].map(|name| Person::join(&cloud, name, &[]));
    lead.change("/teams", "name=acme");
    lead.change("/teams/acme", "name=dev&role=member");
    for path in ["/tunnels", "/threads", "/tokens", "/teams/acme", "/threads/1"] {
        assert_eq!(dev.open(path).text().matches("acme invites you").count(), 1, "{path}");
    }
    let device = form(&cloud, "/oauth/device_authorization", "").send().json();
    let approval = format!("user_code={}&approve=true", device["user_code"].as_str().unwrap());
    assert!(dev.submit("/device", &approval).text().contains("acme invites you"));
    dev.accept("acme");
    assert!(!dev.read("/tunnels").contains("invites you"));
}
