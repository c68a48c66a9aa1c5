//! What is stored about each name.

use jiff::Timestamp;
use portzero_proto::view::Protocol;
use serde::{Deserialize, Serialize};

use super::aliases::Alias;
use super::tenure::Tenure;
use crate::checkout::{Checkout, CheckoutId};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct NameRecord {
    pub own_port: Option<u16>,
    pub tenure: Tenure,
    /// The id of `tenure.checkout`.
    #[serde(default)]
    pub checkout_id: Option<CheckoutId>,
    /// The protocol of its last service, if that is known not to speak HTTP.
    #[serde(default)]
    pub protocol: Option<Protocol>,
    pub alias: Option<Alias>,
    pub shared: Option<Shared>,
    #[serde(default)]
    pub approval: Option<ApprovedProgram>,
    pub last_used: Timestamp,
}

/// The cloud tunnel as which `publish` shares a local name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Shared {
    pub label: String,
    pub server: String,
}

/// The one program that visitors may reach under the server's approval for `repository`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ApprovedProgram {
    /// The URL of the repository's record.
    pub repository: String,
    pub program: String,
}

impl NameRecord {
    pub fn relocate(&mut self, from: &Checkout, to: &Checkout) {
        let alias_checkout = self.alias.as_mut().and_then(|alias| alias.checkout.as_mut());
        for checkout in self.tenure.checkout.iter_mut().chain(alias_checkout) {
            if checkout.root == from.root {
                *checkout = to.clone();
            }
        }
    }
}
