//! Services that do not take plain HTTP on the listener that their name stands for.

use portzero_tests::http::{Request, exchange};
use portzero_tests::{Run, Service, World, world};

fn start_https_app(world: &World) -> Service {
    let arguments = "req -x509 -newkey ed25519 -nodes -keyout app.pem -out app.pem -subj /CN=app";
    world.command("openssl").args(arguments.split(' ')).ok();
    let mut command = world.python("forwarding/strict_app.py");
    let app = world.listen(command.env("PZ_TUNNEL", "web").env("CERTIFICATE", "app.pem"));
    world.start();
    app
}

/// Starts `web` with an echo listener on its lowest port. Returns it, and the ports of its HTTP listeners.
fn start_listeners(world: &World, http_count: usize) -> (Service, Vec<String>) {
    let mut ports: Vec<_> = (0..=http_count).map(|_| world.free_port()).collect();
    ports.sort_unstable();
    let arguments: Vec<_> = ports.iter().map(u16::to_string).collect();
    let mut command = world.python("forwarding/several_listeners.py");
    let app = world.listen_on(ports[http_count], command.args(&arguments).env("PZ_TUNNEL", "web"));
    world.start();
    (app, arguments[1..].to_vec())
}

#[test]
fn https_backend_serves_plain_http_clients() {
    let world = world!();
    let _app = start_https_app(&world);
    assert_eq!(world.get("web", "/").status, 200);
    assert_eq!(Request::new(world.own_port("web"), "POST", "/").body("a=1").send().status, 200);
    assert!(world.portzero(&["doctor", "web"]).ok().contains("over TLS"));
}

#[test]
fn https_backend_passes_health_check() {
    let world = world!();
    let _app = start_https_app(&world);
    world.portzero(&["wait", "web", "--healthy", "--timeout", "20"]).ok();
}

#[test]
fn single_http_alternative_gets_http_while_tcp_stays_on_chosen_listener() {
    let world = world!();
    let (_app, http_ports) = start_listeners(&world, 1);
    let own_port = world.own_port("web");
    assert_eq!(world.get("web", "/").header("x-port"), Some(&*http_ports[0]));
    assert_eq!(Request::new(own_port, "POST", "/").send().header("x-port"), Some(&*http_ports[0]));
    assert_eq!(exchange(own_port, b"hello\n"), b"ECHO HELLO\n");
    let expected = format!("HTTP requests go to 127.0.0.1:{}", http_ports[0]);
    assert!(world.portzero(&["doctor", "web"]).ok().contains(&expected));
}

#[test]
fn post_written_to_other_protocol_is_redirected_and_not_resent() {
    let world = world!();
    let (app, _) = start_listeners(&world, 1);
    let post = world.request("POST", "web", "/orders");
    assert_eq!(post.send().status, 307);
    assert!(!app.output().contains("POST"), "{}", app.output());
    assert_eq!(post.send().status, 200);
}

#[test]
fn several_http_alternatives_are_named_with_the_fix() {
    let world = world!();
    let (_app, http_ports) = start_listeners(&world, 2);
    let response = world.command("curl").args(["-si", &format!("http://web.localhost:{}", world.port)]).ok();
    assert!(response.starts_with("HTTP/1.1 502"), "{response}");
    for text in [response, world.portzero(&["doctor", "web"]).run().text()] {
        assert!(text.contains(&format!("{} (HTTP), {} (HTTP)", http_ports[0], http_ports[1])), "{text}");
        assert!(text.contains("PZ_TUNNEL=web=PORT"), "{text}");
    }
}
