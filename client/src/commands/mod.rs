//! One file for each command.

pub mod account;
pub mod agents;
pub mod alias;
pub mod autostart;
pub mod cloud;
mod cloud_user;
pub mod cost;
mod deletion;
pub mod demo;
pub mod doctor;
pub mod env;
pub mod export;
pub mod feedback;
pub mod inspect;
pub mod lifecycle;
pub mod logs;
pub mod open;
mod owner;
pub mod publish;
pub mod purge;
pub mod repository;
pub mod requests;
pub mod review;
pub mod run;
pub mod service;
pub mod setup;
pub mod skill;
pub mod smoke;
pub mod trust;
pub mod url;
pub mod wait;

pub type Outcome = anyhow::Result<std::process::ExitCode>;
