//! A forwarder or a container that runs as the owner does not pass as the owner.

use std::fs;

use portzero_tests::http::Request;
use portzero_tests::{Run, Service, World, world};

/// Starts a relay to the shared port, as the owner and under the name `program`.
fn start_forwarder(world: &World, program: &str, options: &[&str]) -> Service {
    let python =
        world.command("python3").args(["-c", "import os, sys; print(os.path.realpath(sys.executable))"]).ok();
    let link = world.mkdir("bin").join(program);
    world.command("ln").args(["-sf", &python]).arg(&link).ok();
    let mut command = world.command(link);
    world.listen(command.arg(world.fixture("guards/forwarder.py")).arg(world.port.to_string()).args(options))
}

fn assert_forwarder_is_refused(world: &World, forwarder: &Service) {
    let build_request = |host, path| Request::new(forwarder.port, "GET", path).host(host);
    for path in ["/", "/api/overview", "/mcp", "/server"] {
        assert_eq!(build_request("portzero.localhost", path).send().status, 403, "{path}");
    }
    let error_page = build_request("private.localhost", "/").send().text();
    assert!(!error_page.contains("private-name"), "{error_page}");
    assert_eq!(build_request("private-name.localhost", "/").send().status, 200);

    let secret = fs::read_to_string(world.state().join("dashboard-secret")).unwrap();
    let request = build_request("portzero.localhost", "/api/overview");
    assert_eq!(request.header("Authorization", &format!("Bearer {secret}")).send().status, 200);
}

#[test]
fn known_forwarder_of_owner_gets_no_dashboard_or_error_details() {
    for_each_discovery_source(|world| {
        for program in ["com.docker.backend", "slirp4netns", "ssh"] {
            assert_forwarder_is_refused(world, &start_forwarder(world, program, &[]));
        }
        let error_page =
            world.command("curl").args(["--silent", &format!("private.localhost:{}", world.port)]).ok();
        assert!(error_page.contains("private-name"), "{error_page}");
    });
}

#[test]
fn unidentifiable_process_of_owner_gets_no_dashboard_or_error_details() {
    for_each_discovery_source(|world| {
        assert_forwarder_is_refused(world, &start_forwarder(world, "client", &["--opaque"]));
    });
}

fn for_each_discovery_source(check: impl Fn(&World)) {
    let world = world!(Root);
    let _web = world.serve("private-name");
    for source in ["native", "portable"] {
        world.portzero(&["restart"]).env("PORTZERO_DISCOVERY", source).ok();
        world.portzero(&["wait", "private-name"]).ok();
        check(&world);
    }
}

#[test]
fn container_with_host_network_and_owner_uid_gets_no_dashboard() {
    let world = world!(Root);
    world.start();
    let get_status = |marker: &str| {
        let script = format!(
            "mount -t tmpfs tmpfs /run && touch /run/{marker} && exec setpriv --reuid $SUDO_UID --regid $SUDO_GID \
             --clear-groups curl -so /dev/null -w '%{{http_code}}' portzero.localhost:{}/api/overview",
            world.port
        );
        world.sudo("unshare").args(["--mount", "--wd=/", "sh", "-c", &script]).ok()
    };
    assert_eq!([".containerenv", "unrelated"].map(get_status), ["403", "200"]);
}
