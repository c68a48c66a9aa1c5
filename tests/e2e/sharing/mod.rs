//! Cloud tunnels, who may use them, and the comments that reviewers pin on their pages.

mod approval;
mod carrying;
mod comments;
mod identity;
mod injection;
mod isolation;
mod linking;
mod privacy;
mod programs;
pub mod stage;
mod stream_limits;
mod whole_loop;
mod widget;
mod widget_react;
