//! The team acme, whose owner and member each have a clone and one recorded request.

use portzero_tests::{Cloud, Run, Value};

use super::ledger::desk;
use super::person::Person;
use crate::cost::shop::Shop;

pub const URL: &str = "git@git.example:acme/shop.git";

pub struct TeamLedger<'c> {
    pub lead: Person<'c>,
    pub dev: Person<'c>,
    pub lead_clone: Shop<'c>,
    pub dev_clone: Shop<'c>,
}

impl<'c> TeamLedger<'c> {
    /// `lead` is also the server's admin. The ledger's id is 1.
    pub fn new(cloud: &'c Cloud) -> Self {
        let lead = Person::join(cloud, "lead", &["--admin"]);
        let dev = Person::join(cloud, "dev", &[]);
        lead.change("/teams", "name=acme");
        let lead_clone = desk(cloud, "lead", &lead, URL);
        let dev_clone = desk(cloud, "dev", &dev, URL);
        dev_clone.sh("git fetch ../../lead/shop main; git reset --hard FETCH_HEAD");
        let team = Self { lead, dev, lead_clone, dev_clone };
        team.add_dev();
        for (clone, file) in [(&team.lead_clone, "leads"), (&team.dev_clone, "devs")] {
            clone.portzero("cost enable --yes --team acme").ok();
            clone.commits(file, 1);
            clone.cost("report");
        }
        team
    }

    pub fn add_dev(&self) {
        self.lead.change("/teams/acme", "name=dev&role=member");
        self.dev.accept("acme");
    }

    /// Returns a person's total as the owner sees it.
    pub fn get_total(&self, person: &str) -> Value {
        self.lead_clone.cost("report")["by_person"][person]["cost_usd"].take()
    }

    /// Returns a new clone of dev's, with `url` as its remote.
    pub fn clone_for_dev(&self, directory: &str, url: &str) -> Shop<'c> {
        let Shop { world, home, .. } = &self.dev_clone;
        self.dev_clone
            .sh(&format!("git clone . ../{directory}; git -C ../{directory} remote set-url origin {url}"));
        Shop::at(world, home.join(directory), home.clone())
    }
}
