//! The collector's acknowledgement to a gateway (see docs/field/broker.md).

use anyhow::{ensure, Context, Result};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

/// The ids of what is on the collector's disk. An empty `Ack` says only that it is online.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Ack {
    version: u32,
    #[serde(default)]
    pub readings: Vec<String>,
    #[serde(default)]
    pub benchmarks: Vec<String>,
}

impl Default for Ack {
    fn default() -> Self {
        Self { version: VERSION, readings: Vec::new(), benchmarks: Vec::new() }
    }
}

impl Ack {
    const MAX_BYTES: usize = 512 << 10;

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("text is JSON")
    }

    pub fn from_json(payload: &[u8]) -> Result<Self> {
        ensure!(payload.len() <= Self::MAX_BYTES, "it is larger than {} bytes", Self::MAX_BYTES);
        let ack: Self = serde_json::from_slice(payload).ok().context("it is not an ack")?;
        ensure!(ack.version == VERSION, "it has version {}, not {VERSION}", ack.version);
        Ok(ack)
    }
}
