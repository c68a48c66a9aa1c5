//! `setup`, and taking it back.

use std::fs;
use std::os::unix::fs::MetadataExt;

use portzero_tests::{Run, is_alive, json, world};

use super::machine::Machine;

#[test]
fn a_dry_run_says_what_would_change_and_changes_nothing() {
    let machine = Machine::new(world!(Root));
    let before = machine.snapshot();
    let plan = machine.portzero(&["setup", "--dry-run"]).ok();
    for subject in ["/etc/hosts", "nftables", "portzero0", "198.19.0.0/20", "/usr/local/lib/portzero"] {
        assert!(plan.contains(subject), "no {subject} in {plan}");
    }
    assert_eq!(machine.as_root(&["setup", "--dry-run"]).ok(), plan);
    assert_eq!(machine.snapshot(), before);
}

#[test]
fn without_root_it_gives_the_absolute_command() {
    let machine = Machine::new(world!(Root));
    let refusal = machine.portzero(&["setup"]).run();
    assert_eq!(refusal.code, Some(1));
    assert!(refusal.stderr.contains(&format!("sudo {} setup", machine.binary().display())), "{refusal:?}");
}

#[test]
fn repeating_it_changes_nothing_and_undo_leaves_nothing() {
    let machine = Machine::new(world!(Root));
    machine.administer("nft add table inet theirs");
    machine.start();
    let web = machine.serve("web");
    let before = machine.snapshot();
    let report = machine.setup();
    assert!(report["notes"].to_string().contains("again after a reboot"), "{report}");
    machine.address("web");
    let once = machine.snapshot();

    machine.setup();
    assert_eq!(machine.pid_at("web.portzero.local"), web.pid());
    machine.as_root(&["setup", "--undo", "--dry-run"]).ok();
    assert_eq!(machine.snapshot(), once);

    let helper = machine.helper_pid();
    for _ in 0..2 {
        machine.as_root(&["setup", "--undo"]).ok();
        assert_eq!(machine.snapshot(), before);
    }
    assert!(!is_alive(helper));
    assert_eq!(machine.overview()["problems"], json!([]));
    assert_eq!(machine.get("web", "/").json()["pid"], web.pid());
    assert!(machine.portzero(&["url", "web"]).ok().starts_with("http://127.0.0.1:"));
}

#[test]
fn a_first_attempt_that_fails_leaves_nothing() {
    let machine = Machine::new(world!(Root));
    machine.administer("mount -t tmpfs none /dev/net");
    let before = machine.snapshot();
    let failure = machine.as_root(&["setup"]).run();
    assert!(failure.code == Some(1) && failure.stderr.contains("tuntap"), "{failure:?}");
    assert_eq!(machine.snapshot(), before);
}

#[test]
fn root_runs_its_own_copy_and_leaves_nothing_in_the_home() {
    let machine = Machine::set_up(world!(Root));
    let owner = |path: &str| fs::metadata(path).map(|file| (file.uid(), file.mode() & 0o022)).unwrap();
    let program = fs::read_link(format!("/proc/{}/exe", machine.helper_pid())).unwrap();
    assert!(program.ancestors().all(|path| owner(path.to_str().unwrap()) == (0, 0)), "{program:?}");
    assert_eq!(owner(&format!("/proc/{}", machine.daemon_pid())).0, machine.user.uid);
    assert_eq!(machine.command("find").args([".", "-uid", "0"]).ok(), "");
}

#[test]
fn a_second_user_does_not_take_over() {
    let machine = Machine::set_up(world!(Root));
    let web = machine.serve("web");
    machine.address("web");
    let (other, before) = (machine.add_user("other"), machine.snapshot());
    let refusal = machine.as_root(&["setup"]).env("SUDO_UID", other.uid.to_string()).run();
    assert!(refusal.code == Some(1) && refusal.stderr.contains("another user (dev"), "{refusal:?}");

    let mut theirs = machine.command_as(&other, machine.binary());
    assert!(theirs.args(["url", "web"]).env("PORTZERO_PORT", "7771").ok().starts_with("http://127.0.0.1:"));
    assert_eq!(machine.snapshot(), before);
    assert_eq!(machine.pid_at("web.portzero.local"), web.pid());
}

#[test]
fn a_range_in_use_is_avoided_and_left_when_it_comes_into_use() {
    let machine = Machine::new(world!(Root));
    machine.administer(
        "ip link add vpn type veth peer name far; ip link set vpn up
         ip address add 198.19.3.1/24 dev vpn; ip route add 128.0.0.0/1 dev vpn",
    );
    machine.start();
    let web = machine.serve("web");
    machine.setup();
    assert!(machine.address("web").starts_with("198.19.16."));

    machine.administer("ip route add 198.18.0.0/15 dev vpn");
    machine.setup();
    assert!(machine.address("web").starts_with("10.213.0."));
    assert_eq!(machine.pid_at("web.portzero.local"), web.pid());

    machine.administer("ip route add 10.0.0.0/8 dev vpn");
    let refusal = machine.as_root(&["setup"]).run();
    assert!(refusal.code == Some(1) && refusal.stderr.contains("in use"), "{refusal:?}");
}

/// nftables 1.0.2, which Ubuntu 22.04 has, rejects such a set.
#[test]
fn rules_after_setup_have_no_wildcard_in_a_set() {
    let machine = Machine::set_up(world!(Root));
    let rules = machine.administer("nft list chain ip portzero guard");
    let guard = rules.lines().find(|line| line.contains("br-*")).expect("the rule for interfaces");
    assert!(!guard.contains('{'), "{guard}");
}
