//! The operations that a client asks of the daemon. A connection carries one line of JSON each way.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::fault::Failure;
use crate::view;

/// Raised whenever a message changes shape. `status` and `stop` work across versions.
pub const PROTOCOL: u32 = 2;
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const MAX_REQUEST_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Envelope<R = Request> {
    pub protocol: u32,
    pub place: Place,
    pub request: R,
}

pub type Reply<T> = Result<T, Failure>;

/// Each end of the socket checks the other's user.
pub fn not_the_owner() -> Failure {
    let fix = "Run portzero as that user, without sudo, or set PORTZERO_HOME to a folder of your own.";
    Failure::new("not_the_owner", "This daemon is another user's.", fix)
}

/// Where the caller stands. Placeholders are filled from it, and its checkout comes first in lists.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Place {
    pub dir: Option<PathBuf>,
    pub variables: BTreeMap<String, String>,
}

/// Ties a request to the type of its reply.
pub trait Operation: Into<Request> {
    type Reply: Serialize + DeserializeOwned;
}

macro_rules! operations {
    ($($name:ident -> $reply:ty),+ $(,)?) => {
        #[derive(Debug, Clone, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Request { $($name($name)),+ }

        $(
            impl From<$name> for Request {
                fn from(operation: $name) -> Self {
                    Self::$name(operation)
                }
            }

            impl Operation for $name {
                type Reply = $reply;
            }
        )+
    };
}

operations! {
    Status -> view::Status,
    Stop -> view::Done,
    Overview -> view::Overview,
    Services -> view::Services,
    Tunnels -> view::Tunnels,
    Edges -> view::Edges,
    Routes -> view::Routes,
    Requests -> view::Requests,
    Clear -> view::Done,
    Health -> Vec<view::Health>,
    Dashboard -> view::Dashboard,
    FollowLogin -> view::Done,
    Publish -> crate::cloud::owner::PublishOutcome,
    Unpublish -> view::Done,
    Locate -> view::Location,
    Locations -> Vec<view::Location>,
    Wait -> view::Location,
    PlanRun -> view::RunPlan,
    Add -> view::Location,
    Remove -> view::Done,
    Logs -> view::Logs,
    Control -> view::Done,
    Doctor -> view::Diagnosis,
}

/// Narrows a report. A field that does not apply to a list leaves that list whole.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    pub domain: Option<String>,
    /// Only the caller's checkout.
    pub here: bool,
    /// Also each dev-server asset, and what a name's earlier checkouts were seen to do.
    pub all: bool,
    pub method: Option<String>,
    /// A part of the path.
    pub path: Option<String>,
    /// A part of a test's name.
    pub test: Option<String>,
    pub via: Option<view::Via>,
    /// The most rows in each list. With a limit, routes come busiest first.
    pub limit: Option<usize>,
    /// Requests of the caller's checkout go before newer ones of others.
    pub own_first: bool,
    /// The caller asks again and again, so a recent sample of the socket tables will do.
    pub is_polling: bool,
}

impl Filter {
    pub fn admits_request(&self, method: &str, path: &str, tests: &[String]) -> bool {
        self.method.as_ref().is_none_or(|wanted| method.eq_ignore_ascii_case(wanted))
            && self.path.as_ref().is_none_or(|part| path.contains(part))
            && self.test.as_ref().is_none_or(|part| tests.iter().any(|test| test.contains(part)))
    }
}

macro_rules! messages {
    ($($item:item)+) => { $(#[derive(Debug, Clone, Serialize, Deserialize)] $item)+ };
}

messages! {
    pub struct Status {}
    pub struct Stop {}
    pub struct Overview(pub Filter);
    pub struct Services(pub Filter);
    pub struct Tunnels(pub Filter);
    pub struct Edges(pub Filter);
    pub struct Routes(pub Filter);
    pub struct Requests { pub filter: Filter, pub status: Option<String>, pub after: Option<u64> }
    pub struct Clear { pub name: Option<String>, pub own_checkout_only: bool }
    pub struct Health {}
    pub struct Dashboard {}
    pub struct FollowLogin {}
    pub struct Publish { pub name: String, pub is_public: bool, pub team: Option<String>, pub replace: bool }
    pub struct Unpublish { pub name: String }
    pub struct Locate { pub name: String }
    pub struct Locations {}
    pub struct Wait { pub name: String, pub healthy: bool, pub timeout_ms: u64 }
    pub struct PlanRun { pub tag: Option<String>, pub program: String, pub needs_worktree_label: bool }
    pub struct Add { pub name: String, pub port: u16 }
    pub struct Remove { pub name: String }
    pub struct Logs { pub name: String, pub lines: usize, pub cursor: Option<String> }
    pub struct Control { pub name: String, pub action: Action, pub own_checkout_only: bool }
    pub struct Doctor { pub name: Option<String> }

    #[derive(Copy, PartialEq, Eq)]
    pub enum Action { Stop, Restart }
}
