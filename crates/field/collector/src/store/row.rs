//! Turns a row into a reading. No row is trusted, since SQLite checks no content.

use std::fmt;

use anyhow::{ensure, Context, Result};
use pqiot_protocol::{Compact, Id, Reading, Time};
use rusqlite::{types::ValueRef, Row};
use serde::de::DeserializeOwned;

use crate::time;

/// Selects what `decode` needs.
pub const READINGS: &str = "SELECT r.id, gateway, node, key_id, r.epoch, r.sequence, received_ms,
    time_ms, age_ms, temperature, humidity, fault, supply_mv, rssi_dbm, list
    FROM readings r CROSS JOIN series s ON s.id = r.series LEFT JOIN reading_values v
    ON v.series = r.series AND v.epoch = r.epoch AND v.sequence = r.sequence";
const FIRST_COMPACT: usize = 9;
const LIST: usize = 14;

pub struct Stored {
    pub reading: Reading,
    pub received_ms: i64,
}

impl Stored {
    /// Returns when the reading was measured, and by whose clock.
    pub fn time(&self) -> Option<(i64, &'static str)> {
        time::measured(&self.reading, Some(self.received_ms))
    }
}

/// A row that the collector cannot have written.
#[derive(Debug)]
pub struct Impossible {
    pub table: &'static str,
    pub rowid: i64,
    pub why: anyhow::Error,
}

impl fmt::Display for Impossible {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "row {} of the table {} is left out: {:#}", self.rowid, self.table, self.why)
    }
}

pub fn decode(row: &Row) -> Result<Stored, Impossible> {
    let rowid = row.get(0).unwrap_or_default();
    try_decode(row).map_err(|why| Impossible { table: "readings", rowid, why })
}

pub fn has_list(row: &Row) -> bool {
    row.get_ref_unwrap(LIST) != ValueRef::Null
}

/// Returns the default if the column holds no JSON of that type.
pub fn json<T: DeserializeOwned + Default>(row: &Row, column: usize) -> T {
    let bytes = row.get_ref_unwrap(column).as_bytes().unwrap_or_default();
    serde_json::from_slice(bytes).unwrap_or_default()
}

fn try_decode(row: &Row) -> Result<Stored> {
    let time = match (row.get(7)?, row.get(8)?) {
        (Some(unix_ms), _) => Time::At { unix_ms },
        (None, Some(ms)) => Time::Ago { ms },
        (None, None) => Time::Unknown,
    };
    let values = if has_list(row) {
        ensure!(row.get_ref(LIST)? != ValueRef::Text(b""), "a salvage has lost its values");
        json(row, LIST)
    } else {
        let field = |index| row.get(FIRST_COMPACT + index);
        Compact([field(0)?, field(1)?, field(2)?, field(3)?, field(4)?]).values()?
    };
    let id = || -> rusqlite::Result<Id> {
        Ok(Id { key_id: row.get::<_, i64>(3)? as u64, epoch: row.get(4)?, sequence: row.get(5)? })
    };
    let id = id().ok().context("it has no valid id")?;
    let reading = Reading { gateway: row.get(1)?, node: row.get(2)?, id, time, values };
    reading.check()?;
    let received_ms = row.get(6)?;
    ensure!(time::RANGE_MS.contains(&received_ms), "it has no valid arrival time");
    Ok(Stored { reading, received_ms })
}
