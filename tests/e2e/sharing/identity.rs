//! A share link stays with its repository, wherever that is and whatever its remote is.

use std::fs;

use portzero_tests::{Run, json, wait_until, world};

use super::stage::{NAME, Stage, app, publish, refusal};

#[test]
fn link_survives_a_move_and_new_remotes_across_restarts() {
    let world = world!(NodePackages);
    let mut stage = Stage::new(&world);
    let visit = stage.request("GET", "/");
    let moved = world.home().join("moved");
    fs::rename(world.home().join("shop"), &moved).unwrap();
    world.portzero(&["restart"]).ok();
    wait_until("the link after the daemon's restart", || visit.send().status == 200);

    for git_arguments in
        ["status", "remote add origin git.example:acme/shop", "remote set-url origin git.example:acme/store"]
    {
        stage.app.terminate();
        world.git(&moved, &git_arguments.split(' ').collect::<Vec<_>>());
        stage.app = app(&world, NAME, &moved);
        wait_until(&format!("the link after `git {git_arguments}`"), || visit.send().status == 200);
    }
    assert_eq!(publish(&world, &[NAME]), stage.key);
}

#[test]
fn new_repository_at_the_same_path_is_pending() {
    let world = world!(NodePackages);
    let mut stage = Stage::new(&world);
    stage.app.terminate();
    fs::remove_dir_all(world.home().join("shop")).unwrap();
    let replacement = app(&world, NAME, &world.repo("shop"));
    wait_until("it to be pending", || refusal(&stage.request("GET", "/").send()) == Some("not_published"));
    assert_eq!(replacement.output(), "");
}

#[test]
fn new_remote_does_not_approve_another_program() {
    let world = world!(NodePackages);
    let mut stage = Stage::new(&world);
    let shop = world.home().join("shop");
    stage.app.terminate();
    world.git(&shop, &["remote", "add", "origin", "git.example:acme/shop"]);
    let _other = world.listen(world.python("server.py").env("PZ_TUNNEL", NAME).current_dir(&shop));
    world.wait_for_row("problems", json!({"code": "program_changed"}));
    assert_eq!(refusal(&stage.request("GET", "/").send()), Some("not_offered"));
}
