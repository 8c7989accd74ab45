//! A reading, its identity and its time.

use std::{fmt, str::FromStr};

use anyhow::Context;
use pqiot_radio::frame::{Climate, Fault};

#[derive(Debug, Clone, PartialEq)]
pub struct Reading {
    pub gateway: String,
    pub node: String,
    pub id: Id,
    pub time: Time,
    pub climate: Result<Climate, Fault>,
    pub supply_mv: u16,
    pub rssi_dbm: i16,
}

/// A reading's identity. It comes from the node, so it is the same in any gateway or database.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id {
    pub key_id: u64,
    pub epoch: u32,
    pub sequence: u32,
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x}-{}-{}", self.key_id, self.epoch, self.sequence)
    }
}

impl FromStr for Id {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let parse = || {
            let (key_id, rest) = text.split_once('-')?;
            let (epoch, sequence) = rest.split_once('-')?;
            let key_id = u64::from_str_radix(key_id, 16).ok()?;
            Some(Self { key_id, epoch: epoch.parse().ok()?, sequence: sequence.parse().ok()? })
        };
        parse().context("its id is not KEY-EPOCH-SEQUENCE")
    }
}

/// When a reading was measured.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Time {
    At {
        unix_ms: i64,
    },
    /// The gateway's clock is not set, but the reading arrived during this boot.
    Ago {
        ms: i64,
    },
    /// The gateway's clock was never set in the boot in which the reading came.
    Unknown,
}
