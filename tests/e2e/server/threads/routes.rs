//! The query in a thread's route.

use portzero_tests::{Database, world};

use super::publish_as_dev;
use crate::server::person::between;
use crate::server::shop::pin;

#[test]
fn query_is_stored_without_secrets_and_opens_without_redacted_parameters() {
    let world = world!();
    let cloud = world.cloud(Database::Sqlite);
    let (dev, shop) = publish_as_dev(&cloud);
    let long_token = format!("/?id_token={}", "a".repeat(30_000));
    for (route, expected) in [
        ("/product?id=3&q=red+shoes%21&flag&code=DE", "/product?id=3&q=red+shoes%21&flag&code=DE"),
        ("/?id=3f2504e0-4f89-41d3-9a0c-0305e82c3301", "/?id=3f2504e0-4f89-41d3-9a0c-0305e82c3301"),
        ("/?pz_key=1", "/"),
        ("/?pz%5Fkey=1&a=b#/x?pz_key=2", "/?a=b#/x"),
        ("/?user%5Bpassword%5D=a+b&token=123", "/?user%5Bpassword%5D=REDACTED&token=REDACTED"),
        ("/?code=4f9c1e7ab2d84c06913e", "/?code=REDACTED"),
        ("/?next=%2Fa%3Fnext%3D%252Fb%253Fsecret%253Dxyz", "/?next=REDACTED"),
        ("/?eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl", "/?REDACTED"),
        ("/#access_token=abc&state=1", "/#access_token=REDACTED&state=1"),
        (&long_token, "/?id_token=REDACTED"),
    ] {
        let mut request = pin(route);
        request["route"] = route.into();
        request["body"] = "A typo".into();
        assert_eq!(shop.as_reviewer("", &request).json()["route"], expected);
    }

    let mut request = pin("A typo");
    request["route"] = "/product?id=3&api_key=abc#/tab?token=xyz&n=2".into();
    let thread = shop.as_reviewer("", &request).json();
    assert_eq!(thread["route"], "/product?id=3&api_key=REDACTED#/tab?token=REDACTED&n=2");
    let page = dev.read(&format!("/threads/{}", thread["id"]));
    let link = between(&page, &cloud.tunnel_host(&shop.label), "\"").replace("&#38;", "&");
    assert_eq!(link, format!("/product?id=3&pz_key={}#/tab?n=2", shop.key));
}
