//! Limits on input, text that must stay text, and the machine's other users.

mod forwarders;
mod limits;
mod markup;
mod other_users;
mod server_limits;
mod shell;
mod terminal;
