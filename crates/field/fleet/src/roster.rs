//! What only the site's folder knows: who should be there, and whose order has no receipt yet.
//! Times are in seconds since 1970.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    /// With the M4 nodes, which publish as gateways do.
    pub gateways: BTreeMap<String, Member>,
    pub subscribers: BTreeMap<String, Member>,
    /// By the name of a gateway, or of the broker.
    pub orders: BTreeMap<String, WaitingOrder>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// None if release 0.1.0 has added it.
    pub added: Option<i64>,
    /// The end of its newest certificate or, for a subscriber, of an earlier one that is still valid.
    pub expires: i64,
    /// When its newest was revoked.
    pub revoked: Option<i64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_m4_node: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct WaitingOrder {
    pub sequence: u64,
    pub sent: i64,
}
