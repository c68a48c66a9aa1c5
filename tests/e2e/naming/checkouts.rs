//! Checkouts that are moved, removed or recreated while their services run.

use std::fs;
use std::path::Path;

use portzero_tests::{Run, Signal, World, find_row, json, row, signal, wait_for, world};

use super::ask::{
    assert_mentions, assert_nothing_wrong, claim_of, name_of, problem, serve_in, served_by, server_in,
    unserved,
};

fn recreate_worktree(world: &World, repository: &Path, worktree: &Path) {
    let path = worktree.to_str().unwrap();
    world.git(repository, &["worktree", "remove", "--force", path]);
    world.git(repository, &["worktree", "add", "--detach", path]);
}

#[test]
fn removed_worktree_serves_nothing_and_frees_its_name() {
    let world = world!();
    let shop = world.repo("shop");
    let old = world.worktree(&shop, "old", "old");
    let stale = serve_in(&world, &old, "web");
    world.portzero(&["wait", "web"]).ok();
    world.git(&shop, &["worktree", "remove", "../old"]);
    unserved(&world, "web");
    assert_mentions(&problem(&world, json!({"code": "checkout_deleted"})), &["was removed"]);

    let current = serve_in(&world, &shop, "web");
    assert_eq!(served_by(&world, "web"), current.pid());
    assert_eq!(stale.output(), "");
}

#[test]
fn recreated_worktree_does_not_adopt_old_process() {
    let world = world!();
    let shop = world.repo("shop");
    let task = world.worktree(&shop, "task", "task");
    let stale = serve_in(&world, &task, "web.{worktree}");
    world.portzero(&["wait", "web.task"]).ok();
    recreate_worktree(&world, &shop, &task);
    for command in ["status", "restart"] {
        world.portzero(&[command]).ok();
        assert_mentions(
            &problem(&world, json!({"source": {"pid": stale.pid()}})),
            &["another checkout is at that path"],
        );
    }
    let current = serve_in(&world, &task, "web.{worktree}");
    assert_eq!(served_by(&world, "web.task"), current.pid());
    assert_mentions(
        &problem(&world, json!({"source": {"pid": stale.pid()}})),
        &[&format!("kill {}", stale.pid())],
    );
}

#[test]
fn worktree_recreated_before_daemon_starts_does_not_adopt_old_process() {
    let world = world!();
    let shop = world.repo("shop");
    let task = world.worktree(&shop, "task", "task");
    let stale = serve_in(&world, &task, "web");
    recreate_worktree(&world, &shop, &task);
    world.start();
    assert_eq!(claim_of(&world, stale.pid())["state"], "rejected");
    unserved(&world, "web");
}

#[test]
fn deleted_directory_of_listed_worktree_is_missing_and_not_removed() {
    let world = world!();
    let task = world.worktree(&world.repo("shop"), "task", "task");
    let _web = serve_in(&world, &task, "web");
    world.start();
    fs::remove_dir_all(&task).unwrap();
    assert_mentions(&problem(&world, json!({"code": "checkout_deleted"})), &["is missing"]);
}

#[test]
fn recreated_subdirectory_keeps_service() {
    let world = world!();
    world.repo("shop");
    let output_directory = world.mkdir("shop/dist");
    let web = serve_in(&world, &output_directory, "web");
    world.start();
    fs::remove_dir(&output_directory).unwrap();
    world.portzero(&["restart"]).ok();
    assert_eq!(claim_of(&world, web.pid())["state"], "serving");
}

fn check_move(world: &World, before: &Path) {
    let web = serve_in(world, before, "web.{worktree}");
    world.start();
    world.get("web.before", "/cart").json();
    let after = world.home().join("after");
    fs::rename(before, &after).unwrap();

    assert_eq!(served_by(world, "web.before"), web.pid());
    let location =
        world.portzero(&["wait", "web.{worktree}", "--timeout=5", "--json"]).current_dir(&after).json();
    assert_eq!(location["checkout"], json!(after));
    assert_nothing_wrong(&world.overview()["problems"]);
    row(&world.overview()["exercised_routes"], json!({"path": "/cart", "checkout": after}));
}

#[test]
fn moved_repository_keeps_its_services_names_and_routes() {
    let world = world!();
    check_move(&world, &world.repo("before"));
}

#[test]
fn moved_plain_directory_keeps_its_services_names_and_routes() {
    let world = world!();
    check_move(&world, &world.mkdir("before"));
}

#[test]
fn alias_follows_moved_worktree_and_moved_repository() {
    let world = world!();
    let shop = world.repo("shop");
    let task = world.worktree(&shop, "task", "task");
    let server = world.listen(&mut world.python("server.py"));
    for (name, directory) in [("main", &shop), ("linked", &task)] {
        world.portzero(&["add", name, &server.port.to_string()]).current_dir(directory).ok();
    }
    world.git(&shop, &["worktree", "move", "../task", "../renamed"]);
    assert_eq!(served_by(&world, "linked"), server.pid());

    let moved = world.home().join("moved");
    fs::rename(&shop, &moved).unwrap();
    assert_mentions(&problem(&world, json!({"domain": "main.portzero.local"})), &["portzero inspect"]);
    world.portzero(&["inspect"]).current_dir(&moved).ok();
    assert_eq!(served_by(&world, "main"), server.pid());
}

#[test]
fn copied_repository_is_not_taken_for_the_moved_one() {
    let world = world!();
    let shop = world.repo("shop");
    let server = world.listen(&mut world.python("server.py"));
    world.portzero(&["add", "web", &server.port.to_string()]).current_dir(&shop).ok();
    world.command("cp").args(["-a", "shop", "copy"]).ok();
    fs::remove_dir_all(&shop).unwrap();
    let overview = world.portzero(&["inspect", "--json"]).current_dir(world.home().join("copy")).json();
    assert_eq!(overview["services"][0]["state"], "rejected");
}

#[test]
fn reload_of_shadowed_project_does_not_take_name() {
    let world = world!();
    world.start();
    let shop = world.repo("shop");
    let mut owner = serve_in(&world, &shop, "api");
    assert_eq!(served_by(&world, "api"), owner.pid());
    let mut reloader = world.command("sh");
    reloader.args(["-c", "python3 $0; python3 $0; true"]).arg(world.fixture("server.py"));
    let _rival = world.listen(reloader.current_dir(world.repo("blog")).env("PZ_TUNNEL", "api"));
    let get_rival_pid =
        || find_row(&world.overview()["services"], &json!({"state": "shadowed"}))?["source"]["pid"].as_u64();
    let first_child = wait_for("the shadowed claim", get_rival_pid);

    owner.terminate();
    signal(first_child as u32, Signal::SIGKILL);
    let second_child =
        wait_for("the reloaded claim to be shadowed", || get_rival_pid().filter(|pid| *pid != first_child));
    unserved(&world, "api");
    assert_mentions(&problem(&world, json!({"code": "shadowed"})), &["portzero remove api"]);
    world.portzero(&["remove", "api"]).ok();
    assert_eq!(u64::from(served_by(&world, "api")), second_child);
}

#[test]
fn jj_workspace_is_a_checkout() {
    let world = world!(Jujutsu);
    world.write("shop/apps/web/index.html", "");
    let shop = world.repo("shop");
    for arguments in [&["git", "init", "--colocate"][..], &["workspace", "add", "../second"]] {
        world.command("jj").args(arguments).current_dir(&shop).ok();
    }
    let second = world.home().join("second");
    let web = serve_in(&world, &second.join("apps/web"), "web.{worktree}.{project}");
    world.start();
    assert_eq!(name_of(&world, web.pid()), "web.second.shop");
    assert_eq!(claim_of(&world, web.pid())["checkout"], json!(second));
}

#[test]
fn copy_of_linked_worktree_is_another_checkout() {
    let world = world!();
    let task = world.worktree(&world.repo("shop"), "task", "task");
    world.command("cp").args(["-a", "task", "copy"]).ok();
    let original = serve_in(&world, &task, "web.{worktree}");
    let copy = serve_in(&world, &world.home().join("copy"), "web.{worktree}");
    world.start();
    assert_eq!([name_of(&world, original.pid()), name_of(&world, copy.pid())], ["web.task", "web.copy"]);
}

#[test]
fn linked_worktree_moved_without_git_is_not_taken_for_its_replacement() {
    let world = world!();
    let shop = world.repo("shop");
    let task = world.worktree(&shop, "task", "task");
    let web = serve_in(&world, &task, "web.{worktree}");
    world.start();
    let moved = world.home().join("moved");
    fs::rename(&task, &moved).unwrap();
    assert_eq!(served_by(&world, "web.task"), web.pid());

    world.git(&shop, &["worktree", "prune"]);
    world.worktree(&shop, "task", "second");
    world.portzero(&["restart"]).ok();
    assert_eq!(claim_of(&world, web.pid())["checkout"], json!(moved));
    assert_eq!(served_by(&world, "web.task"), web.pid());
    let wait = world.portzero(&["wait", "web.{worktree}", "--timeout=0"]).current_dir(&task).run();
    assert_eq!(wait.code, Some(1), "{wait:?}");
}

#[test]
fn checkout_moved_while_daemon_is_stopped_keeps_its_names() {
    let world = world!();
    let before = world.repo("before");
    let web = serve_in(&world, &before, "web.{worktree}");
    world.start();
    world.portzero(&["stop"]).ok();
    fs::rename(&before, world.home().join("after")).unwrap();
    world.start();
    assert_eq!(name_of(&world, web.pid()), "web.before");
}

#[test]
fn process_in_pruned_worktree_is_not_adopted_through_its_pwd() {
    let world = world!();
    let shop = world.repo("shop");
    let task = world.worktree(&shop, "task", "task");
    let web = world.listen(server_in(&world, &task, "web.{worktree}").env("PWD", &task));
    world.git(&shop, &["worktree", "move", "../task", "../moved"]);
    world.worktree(&shop, "task", "second");
    let pruned = world.home().join("pruned");
    fs::rename(world.home().join("moved"), &pruned).unwrap();
    world.git(&shop, &["worktree", "prune"]);
    world.start();
    assert_eq!(claim_of(&world, web.pid())["checkout"], json!(pruned));
}
