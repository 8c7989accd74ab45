//! A request is an order that changes nothing on the device, and that does not wait for one that
//! is offline. It is signed and encrypted like any order, and has a sequence of its own.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Higher than that of every earlier request to this device.
    pub sequence: u64,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Action {
    /// The response has what `pqiot doctor --json` prints.
    Doctor,
    /// The last lines of this boot's log.
    Log {
        lines: u32,
    },
    /// The last lines of the log of warnings, which outlasts a restart.
    Warnings {
        lines: u32,
    },
    Restart,
    /// An action of a later release.
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub sequence: u64,
    /// What was asked for, or why there is none.
    pub result: Result<String, String>,
}
