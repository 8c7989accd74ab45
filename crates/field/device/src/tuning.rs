//! The settings that a gateway and its nodes must share to hear each other.

use std::fmt;

use pqiot_config::Radio;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    band: u16,
    channel: u8,
    network: u8,
}

impl Tuning {
    pub fn of(radio: &Radio) -> Self {
        Self { band: radio.band.into(), channel: radio.channel, network: radio.network }
    }

    /// Says why a gateway may not go from this tuning to `wanted`, and what to do.
    pub fn describe_stranding(self, wanted: Self, nodes: &[&str]) -> String {
        format!(
            "with {wanted} it would not hear the nodes that keep {self}: {}. Put the setting back, or \
             provision them again with `pqiot site add-node --replace`, or, if they have the new one already, add --allow-radio-change",
            nodes.join(", ")
        )
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "band {}, channel {} and network {}", self.band, self.channel, self.network)
    }
}
