//! Has this build store one of everything, and keeps that as the fixture of its format.

use std::fs;

use nix::sched::{CloneFlags, unshare};
use portzero_tests::{Cloud, Database, Run, World, json, wait_until, world};

use super::{GIT_DIRECTORY_FILES, SERVER_PORT, answers, fixture_of, present_format};
use crate::cost::shop::Shop;
use crate::server::person::{Person, with_json};
use crate::server::shop::pin;

const KEPT: [&str; 6] = [
    ".portzero/state.db",
    ".portzero/days-of-use.json",
    ".portzero/credentials.json",
    ".portzero/agents.json",
    ".cursor",
    "cloud-7780",
];

/// Returns the share link.
fn use_everything(cloud: &Cloud) -> String {
    let world = cloud.world;
    let (dev, _guest) = (Person::join(cloud, "dev", &["--admin"]), Person::join(cloud, "guest", &[]));
    dev.log_in();
    dev.change("/teams", "name=acme");
    dev.change("/teams/acme", "name=guest&role=member");
    assert_eq!(dev.submit("/tokens", "label=Deploys").status, 200);
    let shop = Shop::new(world);
    shop.sh("git remote add origin git@git.example:acme/shop.git; git switch --create checkout");
    shop.portzero("agents setup --host cursor").ok();
    shop.portzero("url web.{worktree}").ok();

    let serve = |tag| world.listen(world.python("server.py").env("PZ_TUNNEL", tag).current_dir(&shop.dir));
    let (_web, api) = (serve("web"), serve("api"));
    shop.portzero(&format!("add db:5432 {}", api.port)).ok();
    let call = format!("/call?url=http://127.0.0.1:{}/users/7", world.own_port("api"));
    world.request("GET", "web", &call).header("X-PZ-Test", "lists%20caf%C3%A9s").send().json();
    world.request("POST", "api", "/status/503").body("{}").send();

    let link = shop.portzero("publish web").ok();
    let comment = cloud.visit("POST", "web--dev", "/.portzero/threads");
    let comment = with_json(comment.header("X-PZ-Key", link.rsplit('=').next().unwrap()), &pin("Misspelt."));
    wait_until("the comment to be taken", || comment.send().status == 200);
    shop.portzero("cost enable --yes").ok();
    shop.works("echo 'Pay now' > cart.html; git add .; git commit -m 'Spell it right'");
    shop.portzero("feedback reply PZ-1 Thanks").ok();
    shop.portzero("feedback fix PZ-1 --summary Respelt").ok();
    shop.portzero("review").ok();
    shop.cost("report");
    world.mcp().call("submit_bug_report", json!({"title": "A bug", "body": "It broke."}));
    link
}

fn write(world: &World, database: Database) {
    // Tokens are labelled with the machine's name.
    unshare(CloneFlags::CLONE_NEWUTS).unwrap();
    nix::unistd::sethostname("laptop").unwrap();
    let fixture = fixture_of(world, &present_format(world).1, database);
    assert!(!fixture.exists(), "{fixture:?} is there already");
    let mut cloud = world.cloud_on(SERVER_PORT, database, &[]);
    let link = use_everything(&cloud);
    fs::remove_dir_all(world.home().join(".claude")).unwrap();
    world.portzero(&["restart"]).ok();
    let expected = json!({"share link": link, "answers": answers(world)});
    world.portzero(&["stop"]).ok();
    cloud.server.terminate();

    let mut pack = world.sudo("python3");
    pack.arg(world.fixture("faults/stored.py")).arg("pack").arg(world.home()).arg(fixture.join("home"));
    pack.args(KEPT).ok();
    let keep = |name, text: String| fs::write(fixture.join(name), text + "\n").unwrap();
    keep("expected.json", format!("{expected:#}"));
    keep("shop.git-export", world.git(&world.home().join("shop"), &["fast-export", "--all"]));
    for name in GIT_DIRECTORY_FILES {
        keep(name, fs::read_to_string(world.home().join("shop/.git").join(name)).unwrap());
    }
    if let Some(postgres) = &cloud.postgres {
        let url = format!("postgres://postgres@127.0.0.1:{}", postgres.port);
        let dump = world.command("pg_dump").args(["--inserts", "--no-owner", &url]).ok();
        // A backslash starts a command of psql's own.
        let statements = dump.lines().filter(|line| !line.starts_with('\\'));
        keep("postgres.sql", statements.collect::<Vec<_>>().join("\n"));
    }
}

#[test]
#[ignore = "writes to the repository"]
fn on_sqlite() {
    write(&world!(Root), Database::Sqlite);
}

#[test]
#[ignore = "writes to the repository"]
fn on_postgres() {
    write(&world!(Root, Postgres), Database::Postgres);
}
