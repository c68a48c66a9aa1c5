//! Another user of the machine reads nothing of ours, and gets nothing by coming first.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use portzero_tests::{Run, User, World, json, wait_for, wait_until, world};

use crate::cost::shop::Shop;

/// The status and the `Location` that `user` gets.
fn visit(world: &World, user: &User, url: &str) -> String {
    let quietly = ["--silent", "--output", "/dev/null", "--write-out", "%{http_code} %{redirect_url}"];
    world.command_as(user, "curl").args(quietly).arg(url).ok()
}

/// What `open` puts on the browser's command line, which `ps` shows to everyone.
fn given_to_browser(world: &World, args: &[&str]) -> String {
    let script = world.write("script", "#!/bin/sh\necho \"$1\" >~/opening && mv ~/opening ~/opened\n");
    let (browser, opened) = (world.home().join("browser"), world.home().join("opened"));
    world.command("install").args([&script, &browser]).ok();
    world.portzero(&["open"]).args(args).env("BROWSER", browser).ok();
    let url = wait_for("the browser to start", || fs::read_to_string(&opened).ok());
    fs::remove_file(opened).unwrap();
    url.trim().into()
}

#[test]
fn all_that_we_write_is_private_whatever_the_umask() {
    let world = world!(Root);
    let shop = Shop::new(&world);
    shop.commits("one", 1);
    shop.sh("umask 0; mkdir ~/.portzero; echo '# none' > roots.pem
        portzero agents setup --host codex; portzero login --local; portzero cost enable --yes --since 2020-01-01
        NODE_EXTRA_CA_CERTS=roots.pem portzero run --name web -- echo private");
    let find = |tests: &[&str]| world.command("find").arg(world.state()).args(tests).ok();
    let all = find(&[]);
    for kind in
        ["state.db", "daemon.sock", "cloud.db", "credentials", "cost/", "logs/web", "roots-", "agents.json"]
    {
        assert!(all.contains(kind), "no {kind} in {all}");
    }
    assert_eq!(find(&["-perm", "/077"]), "");
    let read = world.command_as(&world.add_user("other"), "ls").arg(world.state()).run();
    assert!(read.stderr.contains("Permission denied"), "{read:?}");
}

#[test]
fn the_socket_refuses_them_even_when_its_folder_is_opened_up() {
    let world = world!(Root);
    let (pid, socket) = (world.start(), world.state().join("daemon.sock"));
    for path in [&world.state(), &socket] {
        fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
    }
    let other = world.add_user("other");
    for request in
        [json!({"overview": {}}), json!({"add": {"name": "web", "port": world.port}}), json!({"stop": {}})]
    {
        let line = json!({"protocol": 1, "place": {"variables": {}}, "request": request}).to_string();
        let mut client = world.command_as(&other, "python3");
        let reply = client.arg(world.fixture("ipc_client.py")).arg(&socket).arg(line).json();
        assert_eq!(reply["Err"]["code"], "not_the_owner");
    }
    assert_eq!(world.daemon_pid(), pid);
}

#[test]
fn a_state_folder_that_they_made_first_is_not_believed() {
    let world = world!(Root);
    let (other, state) = (world.add_user("other"), "/tmp/state");
    let script = format!(
        "umask 0; mkdir {state}; echo '{{}}' > {state}/credentials.json; exec python3 -u $0 {state}/daemon.sock"
    );
    let theirs = world.spawn(
        world.command_as(&other, "sh").args(["-c", &script]).arg(world.fixture("guards/other_daemon.py")),
    );
    theirs.wait_for_output("ready");
    for command in ["env", "start", "whoami"] {
        let refusal = world.portzero(&[command]).env("PORTZERO_HOME", state).run();
        assert!(refusal.code == Some(1) && refusal.stderr.contains("another user"), "{command}: {refusal:?}");
    }
}

#[test]
fn their_tagged_server_does_not_inherit_our_name_or_our_port() {
    let world = world!(Root);
    let (mut ours, other) = (world.serve("web"), world.add_user("other"));
    world.start();
    assert_eq!(world.get("web", "/").status, 200);
    ours.terminate();
    let mut server = world.command_as(&other, "python3");
    server.arg(world.fixture("server.py")).env("PZ_TUNNEL", "web").env("PORT", ours.port.to_string());
    let theirs = world.listen_on(ours.port, &mut server);
    assert_eq!(world.get("web", "/private").status, 502);
    assert_eq!((world.overview()["services"].take(), theirs.output()), (json!([]), String::new()));
}

#[test]
fn the_browsers_command_line_lets_only_the_owner_in() {
    let world = world!(Root);
    let other = world.add_user("other");
    let login = world.portzero(&["login", "--local", "--json"]).json();
    let server = login["server"].as_str().unwrap();
    let (dashboard, sign_in) = (given_to_browser(&world, &[]), given_to_browser(&world, &["--server"]));
    for url in [&dashboard, &sign_in] {
        assert_eq!(visit(&world, &other, url), "403");
    }
    assert_eq!(visit(&world, &other, &format!("{server}/api/threads")), "401");
    assert_eq!(
        visit(&world, &other, &format!("{server}/reviews")),
        format!("303 {server}/sign-in?next=%2Freviews")
    );

    assert_eq!(visit(&world, &world.user, &dashboard), "200");
    let page = world.command("curl").args(["--silent", "--location", &sign_in]).ok();
    assert!(page.contains("data-session="), "{page}");
}

#[test]
fn the_local_server_does_not_run_while_they_hold_its_port_on_either_address() {
    let world = world!(Root);
    let other = world.add_user("other");
    let login = world.portzero(&["login", "--local", "--json"]).json();
    let port: u16 = login["server"].as_str().unwrap().rsplit(':').next().unwrap().parse().unwrap();
    for host in ["127.0.0.1", "::1"] {
        world.portzero(&["stop"]).ok();
        wait_until("the server to stop", || !world.is_listening(port));
        let mut server = world.command_as(&other, "python3");
        server.arg(world.fixture("server.py")).env("HOST", host).env("PORT", port.to_string());
        let theirs = world.listen_on(port, &mut server);
        let refusal = world.portzero(&["whoami"]).run();
        assert!(refusal.stderr.contains("The local server does not start"), "{host}: {refusal:?}");
        assert_eq!(theirs.output(), "", "it got a request, and with it the token");
    }
}
