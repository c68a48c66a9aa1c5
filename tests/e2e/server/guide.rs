//! Follows docs/self-hosting.md, with its own commands and its own nginx block.

use std::fs;
use std::process::Command;

use portzero_tests::{Run, World, json, wait_until, world};

use super::certificate::certify;
use super::person::{PASSWORD, between};

const GUIDE: &str = include_str!("../../../docs/self-hosting.md");
const ACCOUNTS_GUIDE: &str = include_str!("../../../docs/accounts.md");
const SERVER: &str = "https://portzero.example.com";
const CERTIFICATE: &str = "/etc/portzero/fullchain.pem";

/// The guide's indented command that holds `text`, run by the operator.
fn operator(world: &World, text: &str) -> Command {
    let mut blocks = GUIDE.split("\n\n").chain(ACCOUNTS_GUIDE.split("\n\n"));
    let block = blocks.find(|block| block.starts_with("    portzero") && block.contains(text));
    let mut shell = world.sudo("sh");
    shell.arg("-c").arg(format!("exec {}", block.unwrap()));
    shell
}

/// What the guide assumes: the names and the certificate.
fn prepare(world: &World) {
    world.overlay("/var/lib");
    fs::write("/etc/hosts", "127.0.0.1 localhost portzero.example.com web--operator.tunnels.example.net\n")
        .unwrap();
    fs::create_dir_all("/etc/portzero").unwrap();
    let names = "DNS:portzero.example.com,DNS:*.tunnels.example.net";
    certify(world.sudo("openssl"), CERTIFICATE, "/etc/portzero/privkey.pem", names);
}

fn share_a_service(world: &World) {
    let curl = |args: &[&str]| {
        let options = ["-sSL", "--fail-with-body", "--cacert", CERTIFICATE, "-b", "jar", "-c", "jar"];
        world.command("curl").args(options).args(args).ok()
    };
    let submit = |url: &str, fields: &str| curl(&["-H", &format!("Origin: {SERVER}"), "-d", fields, url]);
    let portzero = |args: &[&str]| {
        let mut command = world.portzero(args);
        command.env("SSL_CERT_FILE", CERTIFICATE);
        command
    };
    let invitation = operator(world, "user add").ok();
    assert!(submit(&invitation, &format!("password={PASSWORD}")).contains("No tunnels yet"));

    let mut login = world.spawn(&mut portzero(&["login", "--server", SERVER]));
    login.wait_for_output("confirm the code");
    let code = between(&login.output(), "user_code=", " ").to_owned();
    assert!(curl(&[&format!("{SERVER}/device?user_code={code}")]).contains("<code>127.0.0.1</code>"));
    submit(&format!("{SERVER}/device"), &format!("user_code={code}&approve=true"));
    assert!(login.wait().success());

    world.write("site/index.html", "<h1>Through the tunnel</h1>");
    // Larger than nginx takes by default.
    world.write("site/data.txt", "A line of data.\n".repeat(100_000));
    let site = world.repo("site");
    let mut files = world.command("sh");
    files.args(["-c", "exec python3 -m http.server -b 127.0.0.1 $PORT"]).current_dir(&site);
    let _web = world.listen(files.env("PZ_TUNNEL", "web"));
    world.wait_for_row("tunnels", json!({"kind": "local"}));
    let link = portzero(&["publish", "web"]).current_dir(&site).ok();
    assert!(link.starts_with("https://web--operator.tunnels.example.net/?"), "{link}");
    assert!(curl(&[&link]).contains("Through the tunnel"));
    let review = portzero(&["review", "--json"]).current_dir(&site).json();
    assert!(curl(&[review["url"].as_str().unwrap()]).contains("+100000"));
}

#[test]
fn with_its_own_certificate() {
    let world = world!(Root);
    prepare(&world);
    let server = world.spawn(&mut operator(&world, "--tls-cert"));
    server.wait_for_output("Serving");
    share_a_service(&world);
}

#[test]
fn behind_nginx() {
    let world = world!(Root, Nginx);
    prepare(&world);
    let server = world.spawn(&mut operator(&world, "--behind-proxy"));
    server.wait_for_output("Serving");
    let block = between(GUIDE, "```nginx", "```");
    let settings = format!("daemon off; pid /tmp/nginx.pid; events {{}} http {{ access_log off; {block} }}");
    let _nginx = world
        .spawn(world.sudo("nginx").args(["-e", "stderr", "-c"]).arg(world.write("nginx.conf", settings)));
    wait_until("nginx", || world.is_listening(443));
    share_a_service(&world);
}
