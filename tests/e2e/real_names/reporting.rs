//! Commands and tools give the real names once they work, and `doctor` checks each link.

use portzero_tests::{Run, Value, json, row, world};

use super::machine::{HOSTS, Machine};

fn doctor(machine: &Machine, name: &str) -> Value {
    serde_json::from_str(&machine.portzero(&["doctor", name, "--json"]).run().stdout).unwrap()
}

#[test]
fn url_env_inspect_and_mcp_give_the_real_name() {
    let machine = Machine::set_up(world!(Root));
    let (web, url) = (machine.serve("web"), "http://web.portzero.local");
    // With no wait in between: the URL is printed only once it works.
    assert_eq!(machine.portzero(&["url", "web"]).ok(), url);
    assert_eq!(machine.pid_at(url), web.pid());
    // A real name is no secure context without TLS, so browsers keep the `.localhost` one.
    let browser_url = "http://web.localhost:7770";
    assert_eq!(machine.portzero(&["url", "web", "--browser"]).ok(), browser_url);
    assert!(machine.portzero(&["url", "web", "--addr"]).ok().starts_with("127.0.0.1:"));
    assert_eq!(machine.portzero(&["env", "--format", "json"]).json()["PZ_URL_WEB_PORTZERO_LOCAL"], url);
    let inspected = machine.portzero(&["inspect"]).ok();
    assert!(inspected.contains(&format!("url:    {browser_url}  or {url}")), "{inspected}");
    row(
        &machine.mcp().call("list_tunnels", json!({}))["tunnels"],
        json!({"url": browser_url, "real_url": url}),
    );
}

#[test]
fn database_gets_real_address_and_dormant_names_lose_hosts_line() {
    let machine = Machine::set_up(world!(Root));
    let _database = machine.serve("db:5432");
    assert_eq!(machine.portzero(&["url", "db"]).ok(), "db.portzero.local:5432");

    let names: Vec<_> = (0..300).map(|index| format!("old-{index}")).collect();
    let mut server = machine.serve(&names.join(","));
    machine.portzero(&["wait", "old-0"]).ok();
    server.terminate();
    machine.portzero(&["status"]).ok();
    assert_eq!(std::fs::read_to_string(HOSTS).unwrap().matches("old-").count(), 256);
}

#[test]
fn a_url_given_before_the_service_starts_works_afterwards() {
    let machine = Machine::set_up(world!(Root));
    let url = machine.portzero(&["url", "api"]).ok();
    let api = machine.serve("api:8080");
    assert_eq!((&*url, machine.pid_at(&url)), ("http://api.portzero.local", api.pid()));
    assert_eq!(machine.portzero(&["url", "api"]).ok(), "http://api.portzero.local:8080");
}

#[test]
fn doctor_checks_the_setup_and_the_resolver() {
    let machine = Machine::new(world!(Root));
    machine.start();
    let _web = machine.serve("web");
    let finding =
        row(&doctor(&machine, "web.portzero.local")["findings"], json!({"code": "name_unresolved"}));
    assert!(finding["fix"].to_string().contains("sudo /"), "{finding}");

    machine.setup();
    let diagnosis = doctor(&machine, "web.portzero.local");
    assert_eq!(diagnosis["findings"], json!([]));
    let resolved = format!("resolves to {}", machine.address("web"));
    assert!(diagnosis["passed"].to_string().contains(&resolved), "{diagnosis}");

    machine.administer("sed -i '1i 127.0.0.1 web.portzero.local' /etc/hosts");
    let finding = row(&doctor(&machine, "web")["findings"], json!({"code": "name_unresolved"}));
    assert!(finding["fix"].to_string().contains("/etc/hosts"), "{finding}");
}

#[test]
fn a_hosts_file_that_cannot_be_written_is_a_problem() {
    let machine = Machine::set_up(world!(Root));
    machine.administer("mount --bind -o ro /etc/hosts /etc/hosts");
    let _web = machine.serve("web");
    assert!(machine.portzero(&["url", "web"]).ok().starts_with("http://127.0.0.1:"));
    row(&machine.overview()["problems"], json!({"code": "names_not_published"}));
    machine.administer("umount --lazy /etc/hosts");
    machine.address("web");
}
