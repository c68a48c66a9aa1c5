//! What each role may do in a team, and to its tunnels.

use portzero_tests::{Cloud, Value, json};

use super::person::Person;
use super::shop::Shop;

on_both_databases!(
    roles_bound_who_changes_members,
    nobody_is_in_a_team_without_accepting,
    a_tunnel_is_approved_withdrawn_and_denied_on_the_web
);

fn nobody_is_in_a_team_without_accepting(cloud: Cloud) {
    let [lead, dev] = ["lead", "dev"].map(|name| Person::join(&cloud, name, &[]));
    let answer = |fields| dev.submit("/teams/acme/invitation", fields).status;
    lead.change("/teams", "name=acme");
    lead.change("/teams/acme", "name=dev&role=member");
    assert!(
        dev.read("/teams").contains("acme invites you")
            && lead.read("/teams/acme").contains("invited as member")
    );
    assert_eq!([answer("accept=false"), answer("accept=true")], [303, 404]);

    lead.change("/teams/acme", "name=dev&role=member");
    lead.change("/teams/acme/cancel-invitation", "name=dev");
    assert_eq!(answer("accept=true"), 404, "the invitation was taken back");
    assert_eq!(dev.api("GET", "/api/me", Value::Null).json()["teams"], json!([]));
}

fn roles_bound_who_changes_members(cloud: Cloud) {
    let [owner, lead, member] = ["owner", "lead", "member"].map(|name| Person::join(&cloud, name, &[]));
    owner.change("/teams", "name=acme");
    assert_eq!(owner.submit("/teams", "name=lead").status, 409);
    let steps = [
        (&lead, "", "name=lead&role=owner", 404),
        (&owner, "", "name=nobody&role=member", 404),
        (&owner, "", "name=lead&role=admin", 303),
        (&lead, "", "name=member&role=member", 404),
        (&lead, "/invitation", "accept=true", 303),
        (&lead, "", "name=member&role=owner", 403),
        (&lead, "", "name=member&role=member", 303),
        (&member, "/invitation", "accept=true", 303),
        (&member, "/role", "name=member&role=admin", 403),
        (&member, "/remove", "name=lead", 403),
        (&lead, "/role", "name=lead&role=owner", 403),
        (&lead, "/role", "name=owner&role=member", 403),
        (&lead, "/remove", "name=owner", 403),
        (&lead, "/delete", "", 403),
        (&owner, "/remove", "name=owner", 409),
        (&owner, "/role", "name=owner&role=member", 409),
        (&member, "/remove", "name=member", 303),
        (&owner, "/role", "name=lead&role=owner", 303),
        (&owner, "/remove", "name=owner", 303),
    ];
    for (step, (person, action, fields, status)) in steps.into_iter().enumerate() {
        let response = person.submit(&format!("/teams/acme{action}"), &format!("{fields}&confirmed=true"));
        assert_eq!(response.status, status, "step {step}: {action} {fields}");
    }
    let teams =
        [&owner, &lead, &member].map(|one| one.api("GET", "/api/me", Value::Null).json()["teams"].take());
    assert_eq!(teams, [json!([]), json!(["acme"]), json!([])]);
    assert_eq!(owner.submit("/teams/owner", "name=lead&role=member").status, 404, "a user is not a team");
}

fn a_tunnel_is_approved_withdrawn_and_denied_on_the_web(cloud: Cloud) {
    let [lead, dev] = ["lead", "dev"].map(|name| Person::join(&cloud, name, &[]));
    let admin = Person::join(&cloud, "admin", &["--admin"]);
    lead.change("/teams", "name=acme");
    lead.change("/teams/acme", "name=dev&role=member");
    dev.accept("acme");
    dev.log_in();
    let mut shop = Shop::publish(&cloud, "acme");
    let thread = format!("/threads/{}", shop.pin("A typo"));
    let act = |person: &Person, action: &str| {
        person.submit("/tunnels/1", &format!("action={action}&confirmed=true")).status
    };
    let without_link = || cloud.visit("GET", "web--acme", "/").send().status;
    assert!(lead.read("/tunnels").contains(&shop.key) && lead.read("/tunnels").contains("online"));
    assert!(admin.read("/tunnels").contains("web--acme") && !admin.read("/tunnels").contains(&shop.key));

    assert_eq!([act(&lead, "make_public"), act(&admin, "make_public"), without_link()], [403; 3]);
    assert_eq!([act(&dev, "make_public"), without_link()], [303, 200]);
    assert_eq!([act(&dev, "approve"), without_link(), shop.visit().status], [303, 403, 200]);
    assert_eq!([act(&lead, "withdraw"), shop.visit().status], [303, 403]);
    assert_eq!([act(&dev, "approve"), shop.visit().status], [303, 403], "the old link is back");
    shop.key = super::person::between(&dev.read("/tunnels"), "pz_key=", "\"").to_owned();
    assert_eq!(shop.visit().status, 200);

    assert_eq!([act(&admin, "deny"), shop.visit().status], [303, 403]);
    assert_eq!([act(&dev, "approve"), act(&dev, "allow"), act(&lead, "allow")], [409, 403, 403]);
    assert_eq!([act(&admin, "allow"), act(&dev, "make_public"), without_link()], [303, 303, 200]);

    lead.change("/teams/acme/remove", "name=dev&confirmed=true");
    assert_eq!([without_link(), dev.open(&thread).status, lead.open(&thread).status], [502, 404, 200]);
}
