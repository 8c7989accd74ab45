//! The collector's acknowledgement to a gateway, and the probe in a gateway's status that asks for
//! one (see docs/field/delivery.md). Both grow only by optional parts.

use anyhow::{ensure, Context, Result};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

/// The ids of what is on the collector's disk. An empty `Ack` says only that it is online.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ack {
    version: u32,
    #[serde(default)]
    pub readings: Vec<String>,
    #[serde(default)]
    pub benchmarks: Vec<String>,
    /// Every reading in these batches is stored, or is listed in `refused`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub batches: Vec<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<Refusal>,
    /// The state of the database that holds what is confirmed. A collector that sends one stores
    /// every value of a reading; one of release 0.1.0 sends none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Answer>,
    /// Why the collector can store nothing. Such an ack says nothing else, and goes only to a
    /// gateway that sends probes: any other would take it for a working collector's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// A reading or a benchmark run that the collector will not store.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub id: String,
    pub reason: String,
}

/// A moment in the life of a collector's database, as one gateway sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(u32, u32)", into = "(u32, u32)")]
pub struct Mark {
    /// The random number of one connection of the collector. In a run, the database only grows.
    pub run: u32,
    /// How many transactions of that run have stored something of this gateway's.
    pub commits: u32,
}

impl From<(u32, u32)> for Mark {
    fn from((run, commits): (u32, u32)) -> Self {
        Self { run, commits }
    }
}

impl From<Mark> for (u32, u32) {
    fn from(mark: Mark) -> Self {
        (mark.run, mark.commits)
    }
}

/// The `probe` in a gateway's status. A gateway that sends one can wait for its acks.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub id: u32,
    /// The run whose history the gateway has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<u32>,
    /// The most seconds until the next status.
    pub next_s: u32,
}

/// The answer to a probe. By then, the collector has confirmed all that it got before the probe.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub probe: u32,
    /// The collector's time, if it trusts its clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_ms: Option<i64>,
    pub takes_batches: bool,
    /// The last mark of each recent run that the database holds. None if the probe has this run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<Mark>>,
}

impl Default for Ack {
    fn default() -> Self {
        Self {
            version: VERSION,
            readings: Vec::new(),
            benchmarks: Vec::new(),
            batches: Vec::new(),
            refused: Vec::new(),
            mark: None,
            answer: None,
            failure: None,
        }
    }
}

impl Ack {
    const MAX_BYTES: usize = 512 << 10;

    pub fn of_failure(cause: String) -> Self {
        Self { failure: Some(cause), ..Self::default() }
    }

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
