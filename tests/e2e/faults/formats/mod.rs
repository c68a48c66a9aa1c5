//! What each version stored is kept in `fixtures/formats`, and every later build must open it whole.
//!
//! After adding a migration, add its fixtures with `cargo test -p portzero-tests formats::writing -- --ignored`,
//! as root. Those that were released are never changed.

mod accounts;
mod first_release;
mod owners;
mod threads;
mod writing;

use std::fs;
use std::path::{Path, PathBuf};

use portzero_tests::{Cloud, Database, Need, Run, Value, World, json, wait_until, world};

use crate::server::person::{PASSWORD, cookie, sign_in};

/// Logins and share links name it.
const SERVER_PORT: u16 = 7780;
/// What is stored in the shop's git directory. Version 0.1.0 stored nothing there.
const GIT_DIRECTORY_FILES: [&str; 2] = ["portzero-id", "portzero-repository"];
/// The pages that show what no command does, and what each must show.
const PAGES: [(&str, &str); 5] = [
    ("/reviews/1", "Pay now"),
    ("/reports", "It broke"),
    ("/teams/acme", "guest"),
    ("/tokens", "Deploys"),
    ("/repositories/1", "dev agreed to terms"),
];

pub fn sql(world: &World, database: &Path, statement: &str) -> String {
    world.python("faults/stored.py").arg("sql").arg(database).arg(statement).ok()
}

/// Makes the databases of this build, and returns their paths and the name of their fixture.
fn present_format(world: &World) -> ([PathBuf; 2], String) {
    let (daemon, server) = (world.home().join("new/state.db"), world.home().join("new/cloud.db"));
    for args in [&["url", "web"][..], &["stop"], &["cloud", "user", "add", "dev", "--token", "--data", "new"]]
    {
        world.portzero(args).env("PORTZERO_HOME", world.home().join("new")).ok();
    }
    let versions = [(&daemon, "PRAGMA user_version"), (&server, "SELECT max(id) FROM migrations")];
    let [of_daemon, of_server] = versions.map(|(database, query)| sql(world, database, query));
    ([daemon, server], format!("daemon{of_daemon}-server{of_server}"))
}

/// All that the commands tell of the stored data, while no service runs.
fn answers(world: &World) -> Value {
    let ask = |dir: &str, args: &str| {
        let args: Vec<_> = args.split(' ').chain(["--json"]).collect();
        world.portzero(&args).current_dir(world.mkdir(dir)).json()
    };
    // First, so that only what was stored can have given the plain name to the other checkout.
    let namesake = ask("other/shop", "url web.{worktree}");
    let overview = ask("shop", "inspect --all");
    let mut answers = json!({"namesake": namesake["addr"], "own port": ask("shop", "url web")["addr"]});
    for list in ["services", "tunnels", "observed_edges", "exercised_routes"] {
        answers[list] = overview[list].clone();
    }
    for question in ["whoami", "feedback show PZ-1", "cost commit", "cost report"] {
        answers[question] = ask("shop", question);
    }
    answers
}

/// A later build may add fields.
#[track_caller]
fn assert_includes(now: &Value, then: &Value, place: &str) {
    match then {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, then)| assert_includes(&now[key], then, &format!("{place}/{key}")));
        }
        Value::Array(rows) => {
            assert_eq!(now.as_array().map(Vec::len), Some(rows.len()), "{place}: {now}");
            (0..).zip(rows).for_each(|(n, then)| assert_includes(&now[n], then, &format!("{place}/{n}")));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

/// Returns the server, stopped, with the data of `fixture`.
fn unpack<'w>(world: &'w World, fixture: &Path, database: Database) -> Cloud<'w> {
    let mut cloud = world.cloud_on(SERVER_PORT, database, &[]);
    assert_eq!(cloud.request("GET", "/health").send().status, 200);
    cloud.server.terminate();
    fs::remove_dir_all(&cloud.data).unwrap();
    world.python("faults/stored.py").arg("unpack").arg(fixture.join("home")).arg(world.home()).ok();
    if let Some(postgres) = &cloud.postgres {
        world.psql(postgres.port, "DROP SCHEMA public CASCADE; CREATE SCHEMA public");
        world.psql(postgres.port, &fs::read_to_string(fixture.join("postgres.sql")).unwrap());
    }
    let import = "git init -b checkout; git fast-import <\"$0\"; git reset --hard
        git remote add origin git@git.example:acme/shop.git";
    world
        .command("sh")
        .args(["-ec", import])
        .arg(fixture.join("shop.git-export"))
        .current_dir(world.mkdir("shop"))
        .ok();
    for name in GIT_DIRECTORY_FILES {
        if let Ok(contents) = fs::read(fixture.join(name)) {
            world.write(format!("shop/.git/{name}"), contents);
        }
    }
    cloud
}

fn assert_opens_whole(world: &World, fixture: &Path, database: Database) {
    let mut cloud = unpack(world, fixture, database);
    cloud.start_again();
    let read = |path: &Path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    let mut expected = read(&fixture.join("expected.json"));
    // The URL is derived and not stored. That of the alias `db:5432` is its address.
    let database_tunnel = &mut expected["answers"]["tunnels"][0];
    database_tunnel["url"] = database_tunnel["addr"].clone();
    let days = read(&world.state().join("days-of-use.json"));

    assert_includes(&answers(world), &expected["answers"], &fixture.display().to_string());
    assert_eq!(world.overview()["problems"], json!([]));
    // The file is started afresh when it cannot be read.
    assert_eq!(read(&world.state().join("days-of-use.json"))[0], days[0]);

    let session = cookie(&sign_in(&cloud, "dev", PASSWORD));
    for (page, words) in PAGES {
        assert!(
            cloud.request("GET", page).header("Cookie", &session).send().text().contains(words),
            "{page}"
        );
    }
    let _web =
        world.listen(world.python("server.py").env("PZ_TUNNEL", "web").current_dir(world.mkdir("shop")));
    let link = expected["share link"].as_str().unwrap();
    wait_until("the share link", || world.command("curl").args(["-f", link]).run().code == Some(0));
    assert_eq!(world.portzero(&["feedback", "reply", "PZ-1", "Still here"]).run().code, Some(0));

    assert!(world.home().join(".cursor/mcp.json").exists());
    world.portzero(&["agents", "remove"]).ok();
    assert!(!world.home().join(".cursor").exists());
}

fn open_every_fixture(database: Database, needs: &[Need]) {
    let formats = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/formats");
    for format in fs::read_dir(formats).unwrap().map(|folder| folder.unwrap().file_name()) {
        // A world is its thread's.
        let open = || {
            let Some(world) = World::with(needs) else { return };
            assert_opens_whole(&world, &fixture_of(&world, format.to_str().unwrap(), database), database);
        };
        std::thread::scope(|scope| drop(scope.spawn(open)));
    }
}

fn fixture_of(world: &World, format: &str, database: Database) -> PathBuf {
    world.fixture(&format!("formats/{format}/{database:?}").to_lowercase())
}

#[test]
fn every_stored_format_opens_whole_on_sqlite() {
    open_every_fixture(Database::Sqlite, &[Need::Root]);
}

#[test]
fn every_stored_format_opens_whole_on_postgres() {
    open_every_fixture(Database::Postgres, &[Need::Root, Need::Postgres]);
}

#[test]
fn the_present_format_has_a_fixture_with_the_same_tables() {
    let world = world!();
    let (databases, format) = present_format(&world);
    let [on_sqlite, on_postgres] =
        [Database::Sqlite, Database::Postgres].map(|of| fixture_of(&world, &format, of));
    assert!(on_sqlite.exists() && on_postgres.exists(), "{format} has no fixtures. See {}", file!());
    world.python("faults/stored.py").arg("unpack").arg(on_sqlite.join("home")).arg("kept").ok();
    let kept = ["kept/.portzero/state.db".into(), format!("kept/cloud-{SERVER_PORT}/cloud.db")];
    for (new, kept) in databases.iter().zip(kept) {
        let schema = |database| sql(&world, database, "SELECT sql FROM sqlite_master ORDER BY name");
        assert!(schema(new) == schema(kept.as_ref()), "a migration was changed in place. See {}", file!());
    }
}

#[test]
fn a_database_from_a_newer_version_is_refused_and_left_as_it_is() {
    let world = world!();
    let ([daemon, server], _) = present_format(&world);
    let serve =
        "cloud serve --data new --listen 127.0.0.1:0 --url http://a.localhost --tunnel-domain a.localhost";
    for (database, upgrade, command) in [
        (daemon, "PRAGMA user_version = 9999", "start"),
        (server, "INSERT INTO migrations VALUES (9999)", serve),
    ] {
        sql(&world, &database, upgrade);
        let before = fs::read(&database).unwrap();
        let mut command = world.portzero(&command.split(' ').collect::<Vec<_>>());
        let refused = command.env("PORTZERO_HOME", world.home().join("new")).run();
        assert!(refused.code == Some(1) && refused.stderr.contains("newer version"), "{refused:?}");
        assert!(fs::read(&database).unwrap() == before);
    }
}
