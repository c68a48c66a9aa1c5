//! Cloud tunnels, and the link that carries them.
//!
//! The daemon opens a WebSocket, and inside it serves HTTP/2 to the server. Requests for a tunnel
//! bear its public host. Those for [`CONTROL_HOST`] keep the two sides in step.

use serde::{Deserialize, Serialize};

use super::Repository;
use crate::fault::Failure;
use crate::view::TunnelStatus;

pub const LINK_PATH: &str = "/api/link";
/// Names a run of the daemon, so that its new link replaces one that has died unnoticed.
pub const INSTANCE_HEADER: &str = "x-pz-instance";
/// Identifies the visitor's connection, unless that may carry several visitors' requests. The server
/// removes a visitor's own value, and declares that it does by sending the header on control requests.
pub const CONNECTION_ID_HEADER: &str = "x-pz-connection";
pub const CONTROL_HOST: &str = "link";
/// POST a [`Verdicts`]. The answer, [`Offers`], comes once the offers differ from those judged.
pub const SYNC_PATH: &str = "/sync";
/// GET with a label appended, for its [`Served`].
pub const SERVED_PATH: &str = "/served/";
pub const MAX_OFFERS: usize = 500;
pub const MAX_CONTROL_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    /// `<name>--<user or team>`
    pub label: String,
    /// Approval holds for this repository or folder only.
    pub repository: Repository,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offers(pub Vec<Offer>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub status: TunnelStatus,
    /// Without the share link's key.
    pub url: String,
    /// The page of the record that the approval is for. It stays the same when the repository's key changes.
    pub repository_url: String,
}

/// None before the first offers have been seen.
pub type Verdicts = Option<Vec<(Offer, Result<Standing, Failure>)>>;

/// The code behind a tunnel at this moment.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Served {
    pub branch: Option<String>,
    pub commit: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Approval {
    pub offer: Offer,
    /// Anyone may visit, with or without the share link.
    pub is_public: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Published {
    pub share_link: String,
    pub url: String,
    pub is_public: bool,
    /// What the publisher should know before passing the link on.
    #[serde(default)]
    pub notes: Vec<String>,
}
