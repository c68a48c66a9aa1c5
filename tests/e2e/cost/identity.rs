//! A repository keeps its ledger when its remote or location changes, and no other repository gets it.

use nix::sched::{CloneFlags, unshare};
use portzero_tests::{Run, World, json, world};

use super::shop::{REQUEST, Shop, contents};

const URL: &str = "git@git.example:acme/shop.git";

/// Returns a repository with one recorded request, and `url` as its remote if there is one.
fn record_work<'w>(world: &'w World, url: Option<&str>) -> Shop<'w> {
    let shop = Shop::new(world);
    if let Some(url) = url {
        shop.sh(&format!("git remote add origin {url}"));
    }
    shop.portzero("login --local").ok();
    shop.portzero("cost enable --yes").ok();
    shop.commits("one", 1);
    assert_eq!(shop.cost("commit")["cost_usd"], REQUEST);
    shop
}

fn open_checkout<'w>(world: &'w World, directory: &str) -> Shop<'w> {
    Shop::at(world, world.home().join(directory), world.home().into())
}

/// Returns the key of the ledger that takes the user's work, after checking that it has the request.
#[track_caller]
fn get_ledger_key(shop: &Shop) -> String {
    assert_eq!(shop.already_recorded("report")["total"]["cost_usd"], REQUEST);
    let status = shop.already_recorded("status");
    assert_eq!(status["enabled"], true);
    status["ledger"]["key"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_has_no_ledger(shop: &Shop) {
    let status = shop.cost("status");
    assert!(status["enabled"] == false && status["ledger"].is_null(), "{status}");
}

#[test]
fn ledger_follows_a_move_a_new_host_name_a_first_remote_and_a_rename() {
    let world = world!(Root);
    unshare(CloneFlags::CLONE_NEWUTS).unwrap();
    let shop = record_work(&world, None);
    let local_key = get_ledger_key(&shop);
    shop.sh("cd ..; mv shop moved");
    nix::unistd::sethostname("another-name").unwrap();
    let moved = open_checkout(&world, "moved");
    assert_eq!(get_ledger_key(&moved), local_key);

    moved.sh("git remote add origin https://user:hunter2@git.example/acme/shop");
    assert_eq!(get_ledger_key(&moved), "git.example/acme/shop");
    moved.sh("git remote remove origin");
    assert_eq!(get_ledger_key(&moved), "git.example/acme/shop");
    moved.sh("git remote add origin git@git.example:acme/store.git");
    assert_eq!(get_ledger_key(&moved), "git.example/acme/store");
    assert!(!contents(&world.state()).contains("hunter2"));
}

#[test]
fn ssh_alias_and_instead_of_reach_the_same_ledger() {
    let world = world!();
    let shop = record_work(&world, Some(URL));
    world.write(".ssh/config", "Include hosts/*\n");
    world.write(".ssh/hosts/work", "Host work\n  HostName git.example\n");
    for (name, url, rewrite) in [
        ("alias", "git@work:acme/shop.git", None),
        ("shorthand", "acme:shop", Some(("git@work:acme/", "acme:"))),
        (
            "mirror",
            "https://git.example/acme/shop",
            Some(("https://mirror.example/", "https://git.example/")),
        ),
    ] {
        shop.sh(&format!("git clone . ../{name}; git -C ../{name} remote set-url origin {url}"));
        let clone = open_checkout(&world, name);
        if let Some((replacement, prefix)) = rewrite {
            clone.sh(&format!("git config url.{replacement}.insteadOf {prefix}"));
        }
        assert_eq!(clone.cost("status")["ledger"]["key"], "git.example/acme/shop", "{name}");
    }
}

#[test]
fn copy_and_new_repository_at_the_same_path_inherit_nothing() {
    let world = world!();
    let shop = record_work(&world, None);
    shop.sh("cd ..; cp -a shop copy; rm -rf shop");
    assert_has_no_ledger(&open_checkout(&world, "copy"));
    let replacement = Shop::new(&world);
    assert_has_no_ledger(&replacement);
    assert!(!replacement.dir.join(".git/portzero-repository").exists(), "it was written to without consent");
}

#[test]
fn copy_or_clone_with_a_new_remote_is_a_new_project_until_it_is_linked() {
    let world = world!();
    let shop = record_work(&world, Some(URL));
    shop.sh(&format!("cp -a . ../copy; git clone . ../clone; git -C ../clone remote set-url origin {URL}"));
    for name in ["copy", "clone"] {
        let derived = open_checkout(&world, name);
        assert_eq!(get_ledger_key(&derived), "git.example/acme/shop");
        derived.sh(&format!("git remote set-url origin git@git.example:acme/{name}.git"));
        assert_has_no_ledger(&derived);
        assert!(derived.portzero("cost commit").run().stderr.contains("portzero repository link"));
    }
    assert_eq!(get_ledger_key(&shop), "git.example/acme/shop");

    let clone = open_checkout(&world, "clone");
    assert_eq!(clone.portzero("repository link git.example/acme/unknown").run().code, Some(1));
    clone.portzero("repository link").ok();
    assert_eq!([get_ledger_key(&clone), get_ledger_key(&shop)], ["git.example/acme/clone"; 2]);
    clone.portzero("repository unlink").ok();
    assert_has_no_ledger(&clone);
    assert_eq!(get_ledger_key(&shop), "git.example/acme/shop");
}

#[test]
fn clone_that_has_pushed_follows_a_rename() {
    let world = world!();
    let shop = record_work(&world, Some(URL));
    shop.sh("git clone --bare . ../forge.git; git clone ../forge.git ../clone");
    let clone = open_checkout(&world, "clone");
    clone.sh(&format!("git remote set-url origin {URL}; git config remote.origin.pushurl ../forge.git"));
    clone.sh("git push origin HEAD:topic");
    assert_eq!(get_ledger_key(&clone), "git.example/acme/shop");
    clone.sh("git remote set-url origin git@git.example:acme/store.git");
    assert_eq!(get_ledger_key(&clone), "git.example/acme/store");
}

#[test]
fn new_remote_with_another_history_inherits_nothing() {
    let world = world!();
    let shop = record_work(&world, Some(URL));
    world.write("other/README", "Another project");
    world.repo("other");
    shop.sh("git remote set-url origin git@git.example:acme/other.git; git fetch ../other main:refs/remotes/origin/main");
    assert_has_no_ledger(&shop);
}

#[test]
fn fork_as_origin_keeps_the_ledger_and_does_not_rename_it() {
    let world = world!();
    let shop = record_work(&world, Some(URL));
    shop.sh("git remote rename origin upstream; git remote add origin git@git.example:dev/shop.git");
    assert_eq!(get_ledger_key(&shop), "git.example/acme/shop");
    assert!(
        !shop.cost("status")["ledger"]["aliases"]
            .as_array()
            .unwrap()
            .contains(&json!("git.example/dev/shop"))
    );
}

#[test]
fn clone_that_enabled_cost_keeps_its_ledger_through_a_rename_before_any_push() {
    let world = world!();
    Shop::new(&world).sh(&format!("git clone . ../clone; git -C ../clone remote set-url origin {URL}"));
    let clone = open_checkout(&world, "clone");
    clone.portzero("login --local").ok();
    clone.portzero("cost enable --yes").ok();
    clone.commits("one", 1);
    assert_eq!(clone.cost("commit")["cost_usd"], REQUEST);
    clone.sh("git remote set-url origin git@git.example:acme/store.git");
    assert_eq!(get_ledger_key(&clone), "git.example/acme/store");
}
