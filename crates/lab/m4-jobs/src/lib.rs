//! What the m4 suite asks of its firmware, and the answers.
//!
//! The firmware starts, connects, sends a [`Report`] and gets a [`Job`]. It does that, connects again,
//! sends a second report, gets an empty message and restarts. Each message is in postcard's encoding,
//! after its length in four bytes, most significant first. So it never starts as TLS does.
#![no_std]

extern crate alloc;

use alloc::{string::String, vec::Vec};

use pqiot_m4::identity::Credentials;
use serde::{Deserialize, Serialize};

/// It changes with any of the types below. It is the first field of a report.
pub const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub enum Job<'a> {
    /// Each of the algorithm's three operations, once.
    Operations { algorithm: &'a str },
    /// Two connections up to MQTT's CONNACK: one with a full handshake, and one that resumes it.
    Connections {
        group: &'a str,
        /// The algorithms that the node offers to verify.
        signatures: Vec<&'a str>,
        #[serde(borrow)]
        credentials: Credentials<'a>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    pub firmware: Firmware,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Firmware {
    pub release: String,
    pub board: String,
    /// If it is, it counts instructions, and otherwise cycles.
    pub is_emulated: bool,
    pub libraries: String,
    pub compilers: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Outcome {
    /// It has just started, after this fault if there was one.
    Started {
        fault: Option<String>,
    },
    Measured(Vec<Measurement>),
    Failed(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Measurement {
    pub operation: String,
    /// Instructions or cycles, without those that it slept through.
    pub count: u64,
    pub stack_bytes: u32,
    /// The most that the operation added to the heap.
    pub heap_bytes: u32,
    /// The code and constants of its algorithms.
    pub flash_bytes: u32,
    pub traffic: Option<Traffic>,
}

/// Both directions together.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Traffic {
    pub tls_bytes: u32,
    /// With TCP, IP and SLIP.
    pub link_bytes: u32,
}
