//! One service's routes: counted on the request path, and read back as an API. Also the redaction of
//! secrets, in paths and in free text. No I/O.

mod assets;
mod eviction;
mod guess;
mod path;
mod redact;
mod route;
mod table;
mod tally;
mod template;

pub use self::assets::{ASSETS, collapse_assets};
pub use self::path::without_secrets;
pub use self::redact::{is_secret_key, redact};
pub use self::route::{OVERFLOW, Route};
pub use self::table::{Changes, RouteTable};
pub use self::tally::{Hit, Tally};
pub use self::template::parameters;
