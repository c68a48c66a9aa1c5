//! Follows the checkout of each claim, so that one that moved keeps its services and one that is gone
//! serves nothing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use portzero_proto::fault::Failure;
use portzero_proto::name::Domain;

use super::NameRecord;
use crate::checkout::{Checkout, CheckoutId, CheckoutState};
use crate::discovery::{Claim, Claimant};
use crate::host::{Host, Process};

/// The code of the rejection of a claim whose checkout is gone.
pub const CHECKOUT_DELETED: &str = "checkout_deleted";

/// A directory's inode and creation time, which change when it is replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DirectoryIdentity(u64, Option<SystemTime>);

impl DirectoryIdentity {
    pub fn read(checkout: &Checkout) -> Option<Self> {
        let metadata = checkout.path().metadata().ok()?;
        Some(Self(metadata.ino(), metadata.created().ok()))
    }
}

pub struct Relocation {
    pub from: Checkout,
    pub to: Checkout,
}

struct Tracked {
    claimant: Claimant,
    checkout: Checkout,
    id: Option<CheckoutId>,
    /// The root directory at the last check. While it is unchanged, so is `state`.
    directory: Option<DirectoryIdentity>,
    state: CheckoutState,
}

pub struct Checkouts {
    /// By the claimant's key.
    tracked: HashMap<String, Tracked>,
    /// Moves that the registry has yet to apply to names and observations.
    pub relocations: Vec<Relocation>,
}

impl Checkouts {
    /// Starts with the moves of running services' checkouts that happened while no daemon ran.
    pub fn new(records: &BTreeMap<Domain, NameRecord>, host: &dyn Host) -> Self {
        let find_move = |record: &NameRecord| {
            let from = record.tenure.checkout.clone()?;
            let id = Claimant::parse_process_key(record.tenure.holder.as_deref()?)?;
            let process = host
                .process(id.pid)
                .filter(|process| process.id == id && !process.cwd.starts_with(from.path()))?;
            let to = Checkout::of(&process.cwd);
            (to.read_id()? == *record.checkout_id.as_ref()?).then_some(Relocation { from, to })
        };
        Self { tracked: HashMap::new(), relocations: records.values().filter_map(find_move).collect() }
    }

    /// Checks each root directory, and returns whether any has changed.
    pub fn refresh(&mut self, host: &dyn Host) -> bool {
        let mut has_changed = false;
        let mut directories = HashMap::new();
        for tracked in self.tracked.values_mut() {
            let entry = directories.entry(tracked.checkout.root.clone());
            if *entry.or_insert_with(|| DirectoryIdentity::read(&tracked.checkout)) != tracked.directory {
                self.relocations.extend(tracked.locate(host));
                has_changed = true;
            }
        }
        has_changed
    }

    /// Finds missing checkouts at `checkout`, in which a command was run. Returns whether there were any.
    pub fn find_missing_at(&mut self, checkout: &Checkout) -> bool {
        let mut missing =
            self.tracked.values_mut().filter(|tracked| tracked.state != CheckoutState::Present).peekable();
        let Some(id) = missing.peek().and_then(|_| checkout.read_id()) else { return false };
        let moved = missing.filter(|tracked| tracked.id.as_ref() == Some(&id));
        let relocations: Vec<_> = moved.map(|tracked| tracked.move_to(checkout.clone())).collect();
        let has_found = !relocations.is_empty();
        self.relocations.extend(relocations);
        has_found
    }

    /// Gives each claim its checkout's present path, and rejects those whose checkout is gone.
    pub fn apply(&mut self, claims: &mut [Claim], records: &BTreeMap<Domain, NameRecord>, host: &dyn Host) {
        let keys: HashSet<_> = claims.iter().map(|claim| claim.claimant.key()).collect();
        self.tracked.retain(|key, _| keys.contains(key));
        for claim in claims {
            let Some(checkout) = claim.claimant.checkout() else { continue };
            let tracked = self.tracked.entry(claim.claimant.key()).or_insert_with(|| {
                let mut tracked = Tracked::new(&claim.claimant, checkout, records.get(&claim.domain));
                self.relocations.extend(tracked.locate(host));
                tracked
            });
            if tracked.checkout != *checkout {
                claim.claimant.relocate(&tracked.checkout);
            }
            if tracked.state != CheckoutState::Present {
                claim.rejection = Some(describe_loss(claim, tracked));
            }
        }
    }

    pub fn get_id(&self, claimant: &Claimant) -> Option<&CheckoutId> {
        self.tracked.get(&claimant.key())?.id.as_ref()
    }
}

impl Tracked {
    /// A claimant that served before the daemon restarted belongs to the checkout in `record`.
    fn new(claimant: &Claimant, checkout: &Checkout, record: Option<&NameRecord>) -> Self {
        let recorded = record
            .filter(|record| record.tenure.holder == Some(claimant.key()))
            .and_then(|record| record.tenure.checkout.clone().zip(record.checkout_id.clone()));
        let is_adoption =
            matches!(claimant, Claimant::Process(holder) if predates_directory(&holder.process, checkout));
        let (checkout, id) = match recorded {
            Some((checkout, id)) => (checkout, Some(id)),
            None if is_adoption => (checkout.clone(), None),
            None => (checkout.clone(), checkout.ensure_id()),
        };
        Self { claimant: claimant.clone(), checkout, id, directory: None, state: CheckoutState::Present }
    }

    fn locate(&mut self, host: &dyn Host) -> Option<Relocation> {
        let previous_directory =
            std::mem::replace(&mut self.directory, DirectoryIdentity::read(&self.checkout));
        let process = self.claimant.pid().and_then(|pid| host.process(pid));
        let state = match process {
            Some(Process { is_cwd_deleted: false, cwd, .. }) if cwd.starts_with(self.checkout.path()) => {
                CheckoutState::Present
            }
            Some(Process { is_cwd_deleted: false, cwd, .. }) => {
                let current = Checkout::of(&cwd);
                let has_same_id = self.id.is_some() && current.read_id() == self.id;
                let is_same_directory =
                    previous_directory.is_some() && DirectoryIdentity::read(&current) == previous_directory;
                if has_same_id || is_same_directory {
                    CheckoutState::Moved(current)
                } else {
                    self.checkout.locate(self.id.as_ref())
                }
            }
            Some(process)
                if self.id.is_none()
                    && self.directory.is_some()
                    && predates_directory(&process, &self.checkout) =>
            {
                CheckoutState::Recreated
            }
            _ => self.checkout.locate(self.id.as_ref()),
        };
        if let CheckoutState::Moved(checkout) = state {
            return Some(self.move_to(checkout));
        }
        self.state = state;
        None
    }

    fn move_to(&mut self, checkout: Checkout) -> Relocation {
        self.state = CheckoutState::Present;
        self.directory = DirectoryIdentity::read(&checkout);
        self.id = checkout.ensure_id();
        Relocation { from: std::mem::replace(&mut self.checkout, checkout.clone()), to: checkout }
    }
}

/// Whether `process` was started in an earlier directory at the path of `checkout`.
fn predates_directory(process: &Process, checkout: &Checkout) -> bool {
    let started =
        SystemTime::UNIX_EPOCH + Duration::from_millis(process.started.as_millisecond().unsigned_abs());
    let created = DirectoryIdentity::read(checkout).and_then(|directory| directory.1);
    process.is_cwd_deleted && created.is_none_or(|created| created > started)
}

fn describe_loss(claim: &Claim, tracked: &Tracked) -> Failure {
    let event = match tracked.state {
        CheckoutState::Removed => "was removed",
        CheckoutState::Recreated => "was deleted, and another checkout is at that path now",
        _ => "is missing: it was deleted, moved or unmounted",
    };
    let stop = match &claim.claimant {
        Claimant::Alias { .. } => format!("Remove the alias: `portzero remove {}`.", claim.domain.stem()),
        // By now the name may stand for a new service, which `service stop` would stop.
        Claimant::Process(holder) => format!("Stop it: `kill {}`.", holder.process.id.pid),
        Claimant::Container(container) => format!("Stop it: `docker stop {}`.", container.name),
    };
    let hint = match tracked.state {
        CheckoutState::Missing if tracked.id.is_some() => {
            " If the checkout moved, run `portzero inspect` in it."
        }
        _ => "",
    };
    let cause = format!(
        "{} is still claimed by {}, but its checkout {} {event}.",
        claim.domain,
        claim.claimant.source(),
        tracked.checkout.root
    );
    Failure::new(CHECKOUT_DELETED, cause, format!("{stop}{hint}"))
}
