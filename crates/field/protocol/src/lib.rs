//! A reading as subscribers see it (see docs/field/gateway.md).

mod ack;
mod row;
mod senml;
pub mod topic;

use std::{fmt, str::FromStr};

pub use ack::Ack;
use anyhow::Context;
use pqiot_radio::frame::{Climate, Fault};
pub use row::Row;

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

/// All of it comes from the node, so it is the same through any gateway and any database.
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

/// When it was measured.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Time {
    At {
        unix_ms: i64,
    },
    /// The gateway's clock is not set, but it has run since then.
    Ago {
        ms: i64,
    },
    /// The gateway's clock was never set in the boot in which the reading came.
    Unknown,
}

pub const NAME_RULE: &str =
    "must be 1 to 63 letters (a to z), digits, hyphens and underscores, and start with a letter or a digit";

/// Whether it can name a gateway or a node. Such a name means nothing to MQTT, SenML, a
/// spreadsheet or a terminal.
pub fn is_name(name: &str) -> bool {
    name.len() <= 63
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
