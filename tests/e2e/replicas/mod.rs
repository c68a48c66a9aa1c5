//! Two replicas on one PostgreSQL database, behind nginx.

mod cluster;
mod failover;
mod routing;
mod shared_state;
mod startup;
