//! Each name always means the right service.

pub mod ask;
mod checkouts;
mod claims;
mod helpers;
mod listeners;
mod placeholders;
mod restarts;
mod shared_ports;
mod stopped;
mod surroundings;
mod tags;
mod wildcards;
