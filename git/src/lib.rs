//! What both the daemon and the client need to know of a git checkout.

mod checkout;
mod checkout_id;
mod identity;
mod jujutsu;
mod remote;
mod ssh_config;

pub use self::checkout::{Checkout, Head, same, shown};
pub use self::checkout_id::{CheckoutId, CheckoutState};
pub use self::identity::local_identity;
pub use self::remote::{Remote, parse_remote_key};
