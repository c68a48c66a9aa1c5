//! The self-hosted server's API. A failure is a [`Failure`](crate::fault::Failure) with a 4xx or 5xx status.

pub mod account;
pub mod feedback;
pub mod owner;
pub mod patch;
pub mod repository;
pub mod tunnel;

pub use self::repository::Repository;
