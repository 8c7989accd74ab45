//! The parts of the collector's ack that a node uses.

use alloc::{string::String, vec::Vec};

use serde::Deserialize;

#[derive(Debug, Deserialize)]
pub struct Ack {
    version: u32,
    #[serde(default)]
    pub(crate) readings: Vec<String>,
    #[serde(default)]
    pub(crate) refused: Vec<Refusal>,
    pub(crate) answer: Option<Answer>,
    pub(crate) mark: Option<(u32, u32)>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Refusal {
    pub reason: String,
}

#[derive(Debug, Clone, Copy, Deserialize)]
pub(crate) struct Answer {
    pub probe: u32,
    pub time_ms: Option<u64>,
}

impl Ack {
    /// Returns None for anything but an ack of version 1.
    pub fn from_json(payload: &[u8]) -> Option<Self> {
        serde_json::from_slice(payload).ok().filter(|ack: &Self| ack.version == 1)
    }
}
