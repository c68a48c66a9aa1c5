//! End-to-end tests, in one binary so that they link once. Each module is a topic.
#![cfg(target_os = "linux")]

mod addresses;
mod agents;
mod containers;
mod cost;
mod dashboard;
mod dev_servers;
mod discovery;
mod engines;
mod faults;
mod forwarding;
mod guards;
mod inspect;
mod installing;
mod isolation;
mod lifecycle;
mod mcp;
mod mcp_server;
mod naming;
mod observations;
mod operating;
mod picture;
mod real_clients;
mod real_names;
mod recipes;
mod replicas;
mod server;
mod sharing;
mod worktrees;
