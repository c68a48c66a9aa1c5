//! The commands that start, find, wait for and explain services.

mod addresses;
mod aliases;
mod doctor;
mod run;
mod services;
mod transparency;
mod views;
mod wait;
mod wiring;
