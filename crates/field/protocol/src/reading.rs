//! A reading: an identity, a time and a list of named values.

use std::{fmt, ops::Range, str::FromStr};

use anyhow::{ensure, Context, Result};

use crate::{name::is_name, quantity, value::Value};

const MAX_VALUES: usize = 32;
/// From 1978, below which SenML takes a time as relative, to the last year with four digits.
const DATES_MS: Range<i64> = (1 << 28) * 1000..253_402_300_799_000;
const AGES_MS: Range<i64> = 0..1 << 40;
/// The columns of `pqiot subscribe` and `pqiot export` that hold no value.
const RESERVED_COLUMNS: [&str; 7] = ["time", "age_s", "clock", "received", "gateway", "node", "id"];

#[derive(Debug, Clone, PartialEq)]
pub struct Reading {
    pub gateway: String,
    pub node: String,
    pub id: Id,
    pub time: Time,
    pub values: Vec<Value>,
}

impl Reading {
    /// Fails, with the reason, unless the reading can be published, stored and exported whole.
    pub fn check(&self) -> Result<()> {
        ensure!(is_name(&self.node), "its node has no valid name");
        let is_possible = match self.time {
            Time::At { unix_ms } => DATES_MS.contains(&unix_ms),
            Time::Ago { ms } => AGES_MS.contains(&ms),
            Time::Unknown => true,
        };
        ensure!(is_possible, "it has no valid time");
        ensure!(
            (1..=MAX_VALUES).contains(&self.values.len()),
            "it has not 1 to {MAX_VALUES} values"
        );
        let mut columns = Vec::with_capacity(self.values.len());
        for value in &self.values {
            value.check()?;
            let column = value.column();
            let is_taken = columns.contains(&column)
                || RESERVED_COLUMNS.contains(&&*column)
                || ["id", "clock"].contains(&&*value.name)
                || (quantity::has_column(&column) && value.quantity().is_none());
            ensure!(!is_taken, "its {} needs the column {column}, which is taken", value.name);
            columns.push(column);
        }
        Ok(())
    }
}

/// A reading's identity. It comes from the node, so it is the same in any gateway or database.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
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

    fn from_str(text: &str) -> Result<Self> {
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
