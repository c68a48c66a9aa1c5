//! The proxy as an intermediary that neither side can notice.

mod bodies;
mod connections;
mod endings;
mod endpoints;
mod floods;
mod framing;
mod headers;
mod health;
mod host_checks;
mod http2;
mod large_bodies;
mod origins;
pub mod stage;
mod tcp;
