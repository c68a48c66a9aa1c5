//! How often anyone may ask, and how much they may send.

mod length;
mod rate;
mod streams;

pub use self::length::{MAX_BODY_BYTES, body_too_long, limit_body, optional, required, too_long};
pub use self::rate::{Address, RateLimit};
pub use self::streams::{StreamLimit, StreamPermit};

pub const MAX_HEADER_BYTES: u32 = 256 << 10;
