//! Which account a checkout's tunnels, threads, reviews and cost go to.

mod cost;
mod publishing;
mod selection;

use std::path::{Path, PathBuf};
use std::process::Command;

use portzero_tests::{Cloud, Output, Run, Service, Value, json};

use super::person::Person;

/// `dev` is logged in, has a checkout with one commit to review, and is a member of `lead`'s teams `acme` and `beta`.
struct Fixture<'c> {
    cloud: &'c Cloud<'c>,
    lead: Person<'c>,
    dev: Person<'c>,
    directory: PathBuf,
}

impl<'c> Fixture<'c> {
    fn new(cloud: &'c Cloud) -> Self {
        let [lead, dev] = ["lead", "dev"].map(|name| Person::join(cloud, name, &[]));
        dev.log_in();
        let fixture = Self { cloud, lead, dev, directory: cloud.world.repo("shop") };
        fixture.create_team("acme");
        fixture.create_team("beta");
        fixture.run_git("remote add origin git@git.example:acme/shop.git");
        fixture.run_git("switch --create topic");
        fixture.run_git("commit --allow-empty --message Topic");
        fixture
    }

    fn create_team(&self, team: &str) {
        self.lead.change("/teams", &format!("name={team}"));
        self.lead.change(&format!("/teams/{team}"), "name=dev&role=member");
        self.dev.accept(team);
    }

    /// Gives `team` a record of the repository, without any action of `dev`.
    fn register_repository(&self, team: &str) {
        let repository = json!({"key": "git.example/acme/shop", "name": "shop"});
        let review =
            json!({"repository": repository, "team": team, "branch": "other", "commits": [], "diff": ""});
        assert_eq!(self.lead.api("POST", "/api/reviews", review).status, 200);
    }

    #[track_caller]
    fn run_git(&self, arguments: &str) -> String {
        self.cloud.world.git(&self.directory, &arguments.split(' ').collect::<Vec<_>>())
    }

    /// Returns a fresh clone on the branch `topic`, with the same remote.
    fn create_clone(&self, name: &str) -> PathBuf {
        self.run_git(&format!("clone . ../{name}"));
        self.run_git(&format!("-C ../{name} remote set-url origin git@git.example:acme/shop.git"));
        self.run_git(&format!("-C ../{name} symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main"));
        self.cloud.world.home().join(name)
    }

    fn build_command(&self, arguments: &str) -> Command {
        self.build_command_in(&self.directory, arguments)
    }

    fn build_command_in(&self, directory: &Path, arguments: &str) -> Command {
        let mut command = self.cloud.world.portzero(&arguments.split(' ').collect::<Vec<_>>());
        command.current_dir(directory);
        command
    }

    /// Runs `portzero` on a terminal, types `input`, and returns what the terminal shows as stdout.
    fn run_in_terminal(&self, arguments: &str, input: &str) -> Output {
        let mut command = self.cloud.world.python("type_lines.py");
        command.args([input, "portzero"]).args(arguments.split(' ')).current_dir(&self.directory).run()
    }

    /// Returns the name of the owner of the checkout at `directory`, or null if it is ambiguous.
    #[track_caller]
    fn get_owner(&self, directory: &Path) -> Value {
        self.build_command_in(directory, "repository owner --json").json()["owner"].take()
    }

    fn start_service(&self, tag: &str, directory: &Path) -> Service {
        let world = self.cloud.world;
        let service = world.listen(world.python("server.py").current_dir(directory).env("PZ_TUNNEL", tag));
        world.wait_for_row("services", json!({"source": {"pid": service.pid()}, "state": "serving"}));
        service
    }
}

#[track_caller]
fn assert_failure(output: &Output, expected_parts: &[&str]) {
    assert!(output.code != Some(0), "{output:?}");
    assert_output(output, expected_parts);
}

#[track_caller]
fn assert_output(output: &Output, expected_parts: &[&str]) {
    for part in expected_parts {
        assert!(output.text().contains(part), "no {part:?} in {output:?}");
    }
}
