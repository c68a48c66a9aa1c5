//! What goes wrong around the daemon and the server, and what must hold when it does.

mod backend;
mod clock;
mod crashes;
mod disks;
mod floods;
mod formats;
mod homes;
mod peers;
mod pids;
mod random;
mod recovery;
mod soak;
mod upgrades;
mod usage;
