//! A real rootless Podman.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::process::Command;

use portzero_tests::{Process, Run, World, wait_until, world};

use super::{LOG_SCRIPT, assert_follows_log_script, assert_served_by};

fn build_podman_command(world: &World, arguments: &[&str]) -> Command {
    let mut command = world.command("podman");
    command.env("XDG_RUNTIME_DIR", format!("/run/user/{}", world.user.uid));
    // Neither systemd nor FUSE is available, and crun rejects hybrid control groups.
    command.args([
        "--runtime=runc",
        "--cgroup-manager=cgroupfs",
        "--events-backend=file",
        "--storage-driver=vfs",
    ]);
    command.args(arguments);
    command
}

/// Starts Podman's API service on its usual socket, with the image `busybox`.
fn start_podman(world: &World) -> Process {
    for file in ["/etc/subuid", "/etc/subgid"] {
        fs::write(file, format!("{}:100000:65536\n", world.user.name)).unwrap();
    }
    let runtime_directory = format!("/run/user/{}", world.user.uid);
    fs::create_dir_all(&runtime_directory).unwrap();
    chown(&runtime_directory, Some(world.user.uid), None).unwrap();
    let service = world.spawn(&mut build_podman_command(world, &["system", "service", "--time=0"]));
    let socket = format!("{runtime_directory}/podman/podman.sock");
    wait_until("Podman's socket", || fs::metadata(&socket).is_ok_and(|file| file.uid() == world.user.uid));
    let mut import = world.command("sh");
    import
        .arg(world.fixture("import-image.sh"))
        .arg("busybox")
        .env("DOCKER_HOST", format!("unix://{socket}"))
        .ok();
    service
}

fn run_on_host_network(world: &World, port: u16, script: &str) {
    let mut command = build_podman_command(world, &["run", "--detach", "--name=site", "--network=host"]);
    command.args(["--log-driver=k8s-file", "--env=PATH=/bin"]).arg(format!("--env=PZ_TUNNEL=web={port}"));
    let server = format!("echo site >/tmp/index.html; httpd -p 127.0.0.1:{port} -h /tmp; {script}");
    command.args(["busybox", "sh", "-c", &server]).ok();
}

#[test]
fn rootless_host_network_container_is_served() {
    let world = world!(Podman);
    let _service = start_podman(&world);
    run_on_host_network(&world, world.free_port(), "sleep 600");
    world.portzero(&["wait", "web", "--timeout", "20"]).ok();
    assert_served_by(&world, "web", "site");
}

#[test]
fn followed_logs_under_podman_have_every_line_once() {
    let world = world!(Podman);
    let _service = start_podman(&world);
    run_on_host_network(&world, world.free_port(), LOG_SCRIPT);
    world.start();
    assert_follows_log_script(&world, &mut build_podman_command(&world, &[]));
}
